"""The report: its data without a browser, and its behavior in one."""

import json
import os
import re
import shutil
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from batch_helpers import contents, in_empty_folder_fixture, picture, pictures, slow  # noqa: F401
from browser import CHROMIUM_FLAGS
from PIL import Image
from shown import decoded

from quantize import Palette, QuantizeError, quantize_files
from quantize.batch import report
from quantize.color.srgb import from_srgb, to_srgb
from quantize.options import Options
from quantize.views.previews import PreviewSizes, make_previews

pytestmark = pytest.mark.usefixtures("in_empty_folder")

MARKUP = "in/<!--<script><img src=x onerror=\"document.title='run'\">&amp;</script>.png"


def data_of(path, name):
    text = Path(path).read_text("utf-8")
    return json.loads(re.search(f'id="{name}" type="application/json">(.*?)</script>', text)[1])


def entries_of(path):
    return data_of(path, "entries")


def test_entries_are_worst_first_and_include_failures():
    pictures("in", 5)[2].write_bytes(b"bad")
    outcomes = list(quantize_files("in", k=3, report="r.html", measure=False))
    entries = entries_of("r.html")
    errors = sorted(it.score for it in outcomes if not it.error)
    assert [entry.get("score") for entry in entries] == [*errors, None]
    assert entries[-1] == outcomes[2].to_dict()


def test_thumbnails_show_the_input_and_the_output():
    picture("a.png", size=(1280, 64))
    list(quantize_files("a.png", palette=["black"], report="r.html"))
    urls = entries_of("r.html")[0]["thumbnails"]
    before, after = map(decoded, urls)
    assert before.size == after.size == (640, 32)
    assert np.mean(before) == pytest.approx(np.mean(Image.open("a.png")), abs=2)
    assert np.max(after) == 0


@pytest.mark.parametrize("size", [(40, 30), (5, 4)])
@pytest.mark.parametrize(
    "options",
    [{"quality": 60}, {"max_size": 900}, {"max_error": 3}, {"effort": "best"}, {"format": "svg"}],
)
def test_every_search_leaves_the_source_for_the_previews(size, options):
    (outcome,) = quantize_files(picture("a.png", size=size), report="r.html", **options)
    before = decoded(outcome.thumbnails[0])
    assert np.array_equal(before, Image.open("a.png"))


@pytest.mark.parametrize("dither", ["ordered", *slow("diffusion", "blue-noise")])
def test_the_thumbnail_of_a_large_dither_is_as_even_and_as_bright_as_the_file(dither):
    Image.new("L", (5300, 200), 120).save("a.png")
    (outcome,) = quantize_files("a.png", palette="bw", dither=dither, report="r.html")
    level = 255 * to_srgb(np.mean(Image.open(outcome.output).convert("L")) / 255)
    after = np.asarray(decoded(outcome.thumbnails[1]))[2:-2, 2:-2]
    assert after.mean() == pytest.approx(level, abs=1.5)
    assert after.std() < 3


def test_an_icon_is_shown_exactly():
    (outcome,) = quantize_files(picture("a.png", size=(64, 64)), k=4, report="r.html")
    files = (Image.open(path).convert("RGB") for path in ("a.png", outcome.output))
    assert all(map(np.array_equal, map(decoded, outcome.thumbnails), files))


@pytest.mark.parametrize("palette", ["bw", "eink6"])
def test_the_close_up_has_the_files_pixels_where_the_error_is(palette):
    pixels = np.zeros((700, 1500, 3), np.uint8)
    pixels[500:650, 1100:1400] = (240, 60, 240)
    Image.fromarray(pixels).save("a.png")
    (outcome,) = quantize_files("a.png", palette=palette, dither="diffusion", report="r.html")
    (entry,) = entries_of("r.html")
    (left, top), after = entry["corner"], decoded(entry["close_ups"][1])
    right, bottom = left + after.width, top + after.height
    assert left <= 1105 < 1395 <= right and top <= 505 < 645 <= bottom
    file = Image.open(outcome.output).convert("RGB")
    assert np.array_equal(after, file.crop((left, top, right, bottom)))


@pytest.mark.parametrize(("patch", "is_exact"), [(10, True), (1, False)])
def test_a_large_batch_gets_small_previews_of_which_a_graphic_is_lossless(patch, is_exact):
    sizes = PreviewSizes.for_batch(1000)
    assert sizes == (200, 77)  # As the manual's table says.
    levels = np.random.default_rng(0).integers(0, 256, (200 // patch,) * 2, np.uint8)
    indices = levels.repeat(patch, 0).repeat(patch, 1)
    grays = np.uint8([(level, level, level, 255) for level in range(256)])
    before = decoded(make_previews(grays[indices], indices, grays, sizes).thumbnails[0])
    assert np.array_equal(before.convert("L"), indices) == is_exact


def test_the_thumbnails_for_a_panel_show_the_source_and_the_inks():
    Image.new("RGB", (40, 30), "red").save("a.png")
    (outcome,) = quantize_files("a.png", palette="eink6", report="r.html")
    before, after = (decoded(url).getpixel((0, 0)) for url in outcome.thumbnails)
    assert (before, after) == ((255, 0, 0), (0xB2, 0x13, 0x18))
    assert before == Image.open(outcome.output).convert("RGB").getpixel((0, 0))


def test_the_page_states_the_options_that_shape_the_files():
    options = {
        "k": 3,
        "keep": [(255, 0, 0), "blue"],
        "resize": (20, None),
        "smooth": 0.5,
        "palette": "red blue gray",
    }
    options |= {"recolor": Palette("red blue white"), "mask": np.ones((30, 40)), "jobs": 1}
    list(quantize_files(picture("a.png"), report="r.html", shared_palette=True, **options))
    assert data_of("r.html", "options") == (
        "-k 3 --palette 'red blue gray' --keep '#ff0000' --keep blue --mask (given in Python) "
        "--smooth 0.5 --recolor '#ff0000,#0000ff,#ffffff' --resize 20x --shared-palette"
    )


def test_a_report_is_replaced_only_with_force():
    Path("r.html").write_text("precious")
    with pytest.raises(QuantizeError, match="exists"):
        list(quantize_files(picture("a.png"), report="r.html"))
    assert Path("r.html").read_text() == "precious"
    assert not Path("a-quantized.png").exists()
    list(quantize_files("a.png", report="r.html", force=True))
    assert len(entries_of("r.html")) == 1


def test_a_rerun_finds_its_own_report_and_any_other_run_is_refused_before_the_work():
    paths = pictures("in", 4)
    paths[0].write_bytes(b"bad")
    paths[1].write_bytes(paths[1].read_bytes()[:900])
    for _ in range(2):
        list(quantize_files(paths, k=3, report="r.html"))
    for inputs, k in ((paths, 4), (paths[1:], 3), ([*paths, picture("new.png")], 3)):
        with pytest.raises(QuantizeError, match="exists"):
            quantize_files(inputs, k=k, report="r.html")


def resume(paths, **keywords):
    """Run again with skip_existing, and return the number of files that were quantized."""
    totals = []
    keywords |= {"skip_existing": True, "progress": lambda *counts: totals.append(counts[2])}
    list(quantize_files(paths, "out", report="r.html", **keywords))
    return max(totals, default=0)


def test_resuming_brings_the_report_up_to_date_and_redoes_only_what_it_lacks():
    paths = pictures("in", 4)
    list(quantize_files("in", "out", report="whole.html"))
    shutil.rmtree("out")
    good = paths[1].read_bytes()
    paths[1].write_bytes(b"bad")
    picture("in/deleted.png").write_bytes(b"bad")
    assert resume("in") == 3
    assert sum("error" in entry for entry in entries_of("r.html")) == 2

    paths[1].write_bytes(good)
    Path("in/deleted.png").unlink()
    assert resume("in") == 1
    assert Path("r.html").read_bytes() == Path("whole.html").read_bytes()
    assert resume("in") == 0


def test_the_report_drops_the_figures_of_an_output_that_was_replaced():
    picture("a.png")
    resume("a.png", format="bmp")
    size = Path("out/a.bmp").stat().st_size
    list(quantize_files("a.png", "out", format="bmp", space="srgb", force=True))
    os.utime("out/a.bmp", (Path("r.html").stat().st_mtime + 5,) * 2)
    assert Path("out/a.bmp").stat().st_size == size
    resume("a.png", format="bmp")
    assert list(entries_of("r.html")[0]) == ["input", "output", "skipped", "link"]


def test_a_kept_file_keeps_the_options_that_made_it():
    def options():
        return {entry["input"]: entry.get("options") for entry in entries_of("r.html")}

    resume(picture("a.png"), k=3)
    resume(["a.png", picture("b.png")], k=5)
    assert options() == {"a.png": "-k 3", "b.png": None}
    resume(["a.png", "b.png"], k=3)
    assert options() == {"a.png": None, "b.png": "-k 5"}


def write_page_of_version_1():
    """For a.png. It had no options, scores, links or close-ups."""
    resume(picture("a.png"))
    (entry,) = entries_of("r.html")
    new = ("score", "link", "close_ups", "corner", "for_panel")
    old = {name: value for name, value in entry.items() if name not in new}
    Path("r.html").write_text(
        '<!doctype html>\n<html lang="en">\n<title>quantize report</title>\n'
        f'<script id="entries" type="application/json">{json.dumps([old])}</script></html>'
    )
    return old


def test_a_page_of_version_1_is_resumed():
    old = write_page_of_version_1()
    assert resume(["a.png", picture("b.png")]) == 1
    assert resume(["a.png", "b.png"], k=3) == 0
    assert entries_of("r.html")[1] == old | {"link": "out/a.png"}


def test_resuming_replaces_no_page_but_a_report_on_the_same_inputs():
    paths = pictures("in", 3)
    resume(paths[:2])
    for page in (Path("r.html").read_bytes(), b"precious", b"[]"):
        Path("r.html").write_bytes(page)
        for inputs in (paths[2:], paths[1:]):
            with pytest.raises(QuantizeError, match="not a report on these inputs"):
                resume(inputs)
        assert (Path("r.html").read_bytes(), len(contents("out"))) == (page, 2)


@pytest.fixture
def page(request):
    """Its parameter, if it has one, is the screen's pixels for each of CSS."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the browser tests need chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(offline=True, device_scale_factor=getattr(request, "param", 1))
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda it: it.is_navigation_request() or faults.append(it.url))
        yield page
        browser.close()
    assert not faults


def visit(page, name="r.html"):
    page.goto(Path(name).absolute().as_uri())


def shot(page, selector):
    """The screen's pixels of an element of the first card, once that is drawn."""
    page.wait_for_selector(".card:first-child[aria-busy=false]")
    image = Image.open(BytesIO(page.locator(selector).first.screenshot()))
    return np.asarray(image.convert("RGB"))


def shot_of_after(page):
    page.locator(".compare input").first.fill("0")
    page.locator(".handle").first.evaluate("handle => handle.hidden = true")
    page.locator(".compare input").first.blur()
    return shot(page, ".after canvas")


def names(page):
    return page.locator(".card .name").all_inner_texts()


@pytest.mark.browser
@pytest.mark.skipif(os.name == "nt", reason="needs < and > in a file name")
def test_the_page_shows_names_as_text_worst_first(page):
    pictures("in", 2), picture(MARKUP, 7)
    Path("in/<b>bad.png").write_bytes(b"bad")
    outcomes = list(quantize_files("in", k=3, report="r.html", recursive=True))
    visit(page)

    done = sorted((it for it in outcomes if not it.error), key=lambda it: it.score)
    assert names(page) == [str(it.input.relative_to("in")) for it in done]
    assert MARKUP.removeprefix("in/") in page.inner_text("#done")
    assert page.inner_text("#failed .name") == "<b>bad.png"
    assert page.title() == "quantize report"
    sliders = page.get_by_role("slider").evaluate_all("all => all.map(it => it.ariaLabel)")
    assert all(name in label for name, label in zip(names(page), sliders, strict=True))

    card = page.locator(".card").first
    swatches = card.locator(".palette i").evaluate_all("all => all.map(swatch => swatch.title)")
    assert swatches == done[0].palette.hex


@pytest.mark.browser
def test_the_slider_moves_between_before_and_after(page):
    Image.new("RGB", (60, 30), "white").save("a.png")
    list(quantize_files("a.png", palette=["black"], report="r.html"))
    visit(page)
    for position, lightness in ((0, 0), (25, 0.25), (100, 1)):
        page.locator(".compare input").fill(str(position))
        row = shot(page, ".after canvas")[50]
        assert row.mean() / 255 == pytest.approx(lightness, abs=0.03)


@pytest.mark.browser
def test_ten_thousand_files_are_paged_and_can_be_searched(page):
    (outcome,) = quantize_files(picture("a.png"), report="one.html")
    many = (replace(outcome, input=Path(f"{n:05}.png"), score=-n / 100) for n in range(10_000))
    list(report.Report(Path("r.html"), [], Options()).record(many))
    visit(page)

    shown = len(names(page))
    assert shown < 100
    assert names(page)[0] == "09999.png"
    page.click("#done .more")
    assert len(names(page)) == 2 * shown
    page.reload()
    assert len(names(page)) == 2 * shown
    page.fill("#filter", "00042")
    assert names(page) == ["00042.png"]


@pytest.mark.browser
@pytest.mark.parametrize("page", [1, 1.25, 2], indirect=True)
@pytest.mark.parametrize("size", [(150, 100), (600, 400), (2400, 1600)])
def test_a_dither_is_as_bright_on_the_screen_as_in_the_file(page, size):
    Image.new("L", size, 100).save("a.png")
    (outcome,) = quantize_files("a.png", palette="bw", dither="diffusion", report="r.html")
    visit(page)
    light = from_srgb(shot_of_after(page)[12:-12, 12:-12] / 255).mean()
    assert light == pytest.approx(np.mean(Image.open(outcome.output).convert("L")) / 255, rel=0.03)


@pytest.mark.browser
@pytest.mark.parametrize(("page", "zoom"), [(1, 1), (2, 2)], indirect=["page"])
@pytest.mark.parametrize("size", [(64, 64), (900, 700)])
def test_one_to_one_puts_the_files_pixels_on_the_screen(page, zoom, size):
    (outcome,) = quantize_files(picture("a.png", size=size), k=4, report="r.html")
    visit(page)
    page.click(".exact")
    shown = shot_of_after(page)
    left, top = outcome.previews.corner
    file = np.asarray(Image.open(outcome.output).convert("RGB"))
    expected = file[top : top + 60, left : left + 60].repeat(zoom, 0).repeat(zoom, 1)
    # The screenshot may start a pixel early, where a card lies between two.
    windows = np.lib.stride_tricks.sliding_window_view(shown, expected.shape)[:3, :3, 0]
    assert (windows == expected).all(axis=(2, 3, 4)).any()


@pytest.mark.browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("level", [0, 255])
def test_black_and_white_stand_out_from_what_is_behind_them(page, scheme, level):
    image = Image.new("RGBA", (60, 30))
    image.paste((level, level, level, 255), (0, 0, 30, 30))
    image.save("a.png")
    list(quantize_files("a.png", report="r.html"))
    page.emulate_media(color_scheme=scheme)
    visit(page)
    behind = from_srgb(shot_of_after(page)[5:-5, -100:-5] / 255) + 0.05  # As WCAG's contrast does.
    ink = level / 255 + 0.05
    assert np.maximum(behind / ink, ink / behind).min() >= 3
    page.select_option("#backdrop select", label="black")
    assert shot_of_after(page)[5:-5, -100:-5].max() == 0


@pytest.mark.browser
def test_the_keyboard_shows_its_focus_and_copies_the_colors(page):
    (outcome,) = quantize_files(picture("a.png"), k=3, report="r.html")
    visit(page)
    unfocused = shot(page, ".compare")
    page.focus("#backdrop select")
    page.keyboard.press("Tab")
    assert (shot(page, ".compare")[2, 20:-20] != unfocused[2, 20:-20]).any(axis=1).mean() > 0.95

    page.evaluate("""document.body.insertAdjacentHTML("beforeend", "<input id=paste>")""")

    def pasted(*keys):
        for key in keys:
            page.keyboard.press(key)
        focused = page.evaluate_handle("document.activeElement")
        page.fill("#paste", "")
        page.press("#paste", "ControlOrMeta+V")
        focused.focus()
        return page.input_value("#paste")

    assert pasted("Tab", "Tab", "Enter", "Tab", "Tab", "Enter").split() == outcome.palette.hex
    assert pasted("Tab", "Tab", "Enter") == outcome.palette.hex[1]


@pytest.mark.browser
def test_the_filter_finds_outputs_says_when_nothing_matches_and_survives_back(page):
    picture("in/Cafe\u0301 #1 100%.jpg"), picture("in/deep/other.jpg")
    first, _ = quantize_files(Path("in").absolute(), "out", recursive=True, report="pages/r.html")
    visit(page, "pages/r.html")
    assert str(Path("in").absolute()) in page.inner_text("#run")
    page.fill("#filter", "nothing")
    assert (names(page), page.inner_text("#matches")) == ([], "No file matches “nothing”.")
    for typed in (" café ", str(first.input), "100%.png"):
        page.fill("#filter", typed)
        assert names(page) == [first.input.name]

    page.click(".card .output")
    page.wait_for_url(first.output.absolute().as_uri())
    page.go_back()
    assert (page.input_value("#filter"), names(page)) == ("100%.png", [first.input.name])


@pytest.mark.browser
def test_a_card_of_version_1_is_drawn_and_marked(page):
    write_page_of_version_1()
    resume("a.png")
    visit(page)
    assert shot_of_after(page).std() > 0
    assert "earlier version" in page.inner_text(".note")
    assert not page.is_visible(".exact")
