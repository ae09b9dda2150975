// Lists the entries. Names and messages go in as text, never as markup.

// Only a page of each list is in the document at first, however many files there are.
const CARDS_A_PAGE = 48, ROWS_A_PAGE = 12;

const byId = (id) => document.getElementById(id);
const entries = JSON.parse(byId("entries").textContent);
const options = JSON.parse(byId("options").textContent);
const failed = entries.filter((entry) => entry.error);
const skipped = entries.filter((entry) => entry.skipped);
const done = entries.filter((entry) => !entry.error && !entry.skipped);

// The folder that all the paths share is stated once, and left out of each name.
function sharedFolder(paths) {
  let shared = paths[0] ?? "";
  for (const path of paths) while (!path.startsWith(shared)) shared = shared.slice(0, -1);
  return shared.replace(/[^/\\]*$/, "");
}
const inputFolder = sharedFolder(entries.map((entry) => entry.input));
const outputFolder = sharedFolder(entries.flatMap((entry) => entry.output ?? []));
const inputName = (entry) => entry.input.slice(inputFolder.length);
const outputName = (entry) => entry.output?.slice(outputFolder.length) ?? "";

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  while (bytes >= 999.5 && units.length > 1) { bytes /= 1000; units.shift(); }
  return `${Number(bytes.toPrecision(3))} ${units[0]}`;
}

function add(parent, tag, text = "") {
  return Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text });
}

function fill(template, entry, texts) {
  const element = byId(template).content.firstElementChild.cloneNode(true);
  for (const [name, text] of Object.entries(texts)) element.querySelector(`.${name}`).textContent = text;
  Object.assign(element.querySelector(".name"), { textContent: inputName(entry), title: entry.input });
  const output = element.querySelector(".output");
  if (entry.link) Object.assign(output, { href: entry.link, textContent: outputName(entry), title: entry.output });
  return element;
}

const row = (entry) => fill("row", entry, { reason: entry.error ?? entry.skipped });

// Whatever makes a card's pictures other than the input and the file of this run.
function notes(entry, isOneToOne) {
  const [left, top] = entry.corner ?? [];
  return [
    isOneToOne && (entry.close_ups ? `Exact pixels from x ${left}, y ${top}.` : "Exact pixels."),
    entry.frames > 1 && "The first frame.",
    entry.for_panel && (isOneToOne
      ? "After: the file's codes for the inks."
      : "After: as the panel's inks look; the file holds their codes."),
    /\.svg$/i.test(entry.output) && "The pixels that the shapes were traced from.",
    !entry.corner && "From an earlier version's report, with rough previews; --force redoes it.",
    entry.options != null && `Kept from a run with ${entry.options || "the default options"}.`,
  ].filter(Boolean).join(" ");
}

// The Clipboard API is missing on a page that is served over plain HTTP.
function copy(element, status, message) {
  getSelection().selectAllChildren(element);
  status.textContent = document.execCommand("copy") ? message : "Selected; now copy it";
}

function listColors(panel, colors) {
  const values = panel.querySelector(".values"), status = panel.querySelector(".copied");
  for (const color of colors) {
    const button = add(values, "button", color);
    button.style.setProperty("--color", color);
    button.onclick = () => copy(button, status, `Copied ${color}`);
    values.append(" ");
  }
  panel.querySelector(".all").onclick = () => copy(values, status, `Copied ${counted(colors.length, "color")}`);
}

function card(entry) {
  const name = inputName(entry), colors = entry.palette.split(" ");
  const element = fill("card", entry, {
    error: `${entry.score == null ? "" : `score ${entry.score.toFixed(1)} · `}ΔE ${entry.delta_e.toFixed(2)}`,
    shape: `${entry.width}×${entry.height}${entry.frames > 1 ? ` · ${entry.frames} frames` : ""}`,
    sizes: `${size(entry.bytes_in)} → ${size(entry.bytes_out)}`,
    list: counted(entry.k, "color"),
    note: notes(entry, false),
  });
  const part = (selector) => element.querySelector(selector);
  const slider = part("input"), exact = part(".exact"), list = part(".list"), panel = part(".colors");
  element.ariaLabel = name;
  part(".before canvas").ariaLabel = `${name} before`;
  part(".after canvas").ariaLabel = `${name} after`;
  slider.ariaLabel = `Divide ${name} between before and after`;
  exact.ariaLabel = `1:1 view of ${name}`;
  list.ariaLabel = `${list.textContent} of ${name}`;
  part(".error").title = `Mean squared sRGB distance ${entry.mse.toFixed(1)}`;
  part(".sizes").classList.toggle("grew", entry.bytes_out > entry.bytes_in);
  for (const color of colors) {
    const swatch = add(part(".palette"), "i");
    swatch.title = swatch.style.background = color;
  }

  slider.oninput = () => part(".compare").style.setProperty("--split", `${slider.value}%`);
  exact.hidden = !entry.corner;
  exact.onclick = () => {
    const isOneToOne = exact.ariaPressed !== "true";
    exact.ariaPressed = isOneToOne;
    part(".note").textContent = notes(entry, isOneToOne);
    paint(element);
  };
  list.onclick = () => {
    if (!part(".values").childElementCount) listColors(panel, colors);
    list.ariaExpanded = panel.hidden;
    panel.hidden = !panel.hidden;
  };
  paintWhenNear(Object.assign(element, { entry }));
  return element;
}

// The filter and the length of each list are kept in the history, so that Back returns to them.
let view = history.state ?? { filter: "" };
const remember = () => history.replaceState(view, "");

// macOS stores an accent apart from its letter, and a keyboard types them as one.
const folded = (text) => text.normalize().toLowerCase();

function matcher(filter) {
  const words = folded(filter).split(/\s+/);
  // A shared folder would match every file, so it counts only when a path is typed.
  const names = /[/\\]/.test(filter)
    ? (entry) => `${entry.input} ${entry.output ?? ""}`
    : (entry) => `${inputName(entry)} ${outputName(entry)}`;
  return (entry) => words.every((word) => folded(names(entry)).includes(word));
}

function showList(id, all, render, pageSize) {
  const section = byId(id), holder = section.querySelector("div"), more = section.querySelector(".more");
  const matches = all.filter(matcher(view.filter));
  function showUpTo(count) {
    holder.append(...matches.slice(holder.childElementCount, count).map(render));
    const left = matches.length - holder.childElementCount;
    more.hidden = !left;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
  }
  more.onclick = () => {
    showUpTo(view[id] = 2 * holder.childElementCount);
    remember();
  };
  section.hidden = !matches.length;
  holder.replaceChildren();
  showUpTo(view[id] ?? pageSize);
  return matches.length;
}

function showLists() {
  painter.disconnect();
  const count = showList("failed", failed, row, ROWS_A_PAGE) + showList("done", done, card, CARDS_A_PAGE)
    + showList("skipped", skipped, row, ROWS_A_PAGE);
  const filter = view.filter.trim();
  byId("matches").textContent = !filter ? "" : count
    ? `Showing ${count.toLocaleString("en")} of ${counted(entries.length, "file")}.`
    : `No file matches “${filter}”.`;
}

function describe(id, facts) {
  for (const [name, value] of Object.entries(facts)) {
    if (value === "") continue;
    const fact = add(byId(id), "div");
    add(fact, "dt", name);
    add(fact, "dd", value.toLocaleString("en"));
  }
}

const total = (name) => done.reduce((sum, entry) => sum + entry[name], 0);
const totals = { Done: done.length, Skipped: skipped.length, Failed: failed.length };
if (done.length) {
  totals.Size = `${size(total("bytes_in"))} → ${size(total("bytes_out"))}`;
  const scores = done.flatMap((entry) => entry.score ?? []);
  if (scores.length) totals["Mean score"] = (scores.reduce((a, b) => a + b) / scores.length).toFixed(1);
  totals["Mean ΔE"] = (total("delta_e") / done.length).toFixed(2);
}
describe("run", { Options: options || "the defaults", Inputs: inputFolder, Outputs: outputFolder });
describe("totals", totals);

byId("backdrop").onchange = ({ target }) => document.body.style.setProperty("--backdrop", target.value);
byId("filter").value = view.filter;
byId("filter").oninput = ({ target }) => {
  view = { filter: target.value };
  showLists();
  remember();
};
showLists();
