// Draws a card's two pictures on the screen's own pixels. A browser would scale them down by
// averaging sRGB levels, which shows a black-and-white dither at half its brightness.

const LIGHT = Float32Array.from({ length: 256 }, (_, level) =>
  level <= 10 ? level / 255 / 12.92 : ((level / 255 + 0.055) / 1.055) ** 2.4);
const levelOf = (light) => 255 * (light <= 0.0031308 ? light * 12.92 : 1.055 * light ** (1 / 2.4) - 0.055);

// Scales the image down in linear light, under the same tent filter as the thumbnails had.
function shrink(image, width, height) {
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0);
  const source = context.getImageData(0, 0, image.width, image.height).data;
  // Each new pixel sums three lights times alpha, alpha, and the weight. There is a margin of one.
  const CELL = 5, stride = (width + 2) * CELL, sums = new Float32Array(stride * (height + 2));
  for (let y = 0, from = 0; y < image.height; y++) {
    const row = (y + 0.5) * height / image.height + 0.5, down = row % 1;
    for (let x = 0; x < image.width; x++, from += 4) {
      const column = (x + 0.5) * width / image.width + 0.5, across = column % 1;
      const first = Math.floor(row) * stride + Math.floor(column) * CELL;
      for (let corner = 0; corner < 4; corner++) {
        const to = first + (corner & 1 ? CELL : 0) + (corner & 2 ? stride : 0);
        const weight = (corner & 1 ? across : 1 - across) * (corner & 2 ? down : 1 - down);
        const alpha = weight * source[from + 3];
        for (let channel = 0; channel < 3; channel++) sums[to + channel] += alpha * LIGHT[source[from + channel]];
        sums[to + 3] += alpha;
        sums[to + 4] += weight;
      }
    }
  }
  const small = new ImageData(width, height);
  for (let y = 1, to = 0; y <= height; y++) {
    for (let x = 1; x <= width; x++, to += 4) {
      const from = y * stride + x * CELL;
      for (let channel = 0; channel < 3; channel++) small.data[to + channel] = levelOf(sums[from + channel] / sums[from + 3]);
      small.data[to + 3] = sums[from + 3] / sums[from + 4];
    }
  }
  return small;
}

// Centers the image in the canvas's parent, to fit it or at 1:1. `fullWidth` is that of the file.
function draw(canvas, image, fullWidth, isOneToOne) {
  const ratio = devicePixelRatio, box = canvas.parentElement;
  const room = [box.clientWidth * ratio, box.clientHeight * ratio];
  let scale = Math.min(room[0] / image.width, room[1] / image.height);
  // A file's own pixels are enlarged only by a whole number, which keeps them exact.
  const isSharp = isOneToOne || scale < 1 || image.width === fullWidth;
  if (isOneToOne) scale = Math.max(Math.round(ratio), 1);
  else if (isSharp && scale > 1) scale = Math.floor(scale);
  const [width, height] = [image.width, image.height].map((side) => Math.max(Math.round(side * scale), 1));

  [canvas.width, canvas.height] = scale < 1 ? [width, height] : [image.width, image.height];
  if (scale < 1) canvas.getContext("2d").putImageData(shrink(image, width, height), 0, 0);
  else canvas.getContext("2d").drawImage(image, 0, 0);
  Object.assign(canvas.style, {
    left: `${Math.floor((room[0] - width) / 2) / ratio}px`,
    top: `${Math.floor((room[1] - height) / 2) / ratio}px`,
    width: `${width / ratio}px`,
    height: `${height / ratio}px`,
    imageRendering: isSharp ? "pixelated" : "auto",
  });
}

const loaded = (url) => new Promise((resolve) => {
  const image = new Image();
  image.onload = () => resolve(image);
  image.src = url;
});

// Draws the pictures of a card, as its 1:1 button says.
async function paint(card) {
  const { entry } = card, request = (card.request = Symbol());
  const isOneToOne = card.querySelector(".exact").ariaPressed === "true";
  card.ariaBusy = true;
  const images = await Promise.all(((isOneToOne && entry.close_ups) || entry.thumbnails).map(loaded));
  if (request !== card.request || !card.isConnected) return;
  card.querySelectorAll("canvas").forEach((canvas, side) => draw(canvas, images[side], entry.width, isOneToOne));
  card.ariaBusy = false;
}

// Scaling takes a moment, so a card waits until it is within two screens of the view.
const painter = new IntersectionObserver((changes) => {
  for (const { target } of changes.filter((change) => change.isIntersecting)) {
    painter.unobserve(target);
    paint(target);
  }
}, { rootMargin: "200%" });

function paintWhenNear(card) {
  card.ariaBusy = true;
  painter.observe(card);
}

const allCards = () => document.querySelectorAll(".card");
addEventListener("resize", () => allCards().forEach(paintWhenNear));

