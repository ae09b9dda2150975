"""Redraw the manual's pictures: `python docs/draw.py`, with the benchmark extra and pngquant."""

import io
import re
import subprocess
from pathlib import Path

import numpy as np
import resvg_py
from PIL import Image, ImageDraw, ImageFont

from quantize import quantize, sweep

DOCS = Path(__file__).parent
SAMPLES = DOCS.parent / "sample_images"
FONT = ImageFont.load_default(15)
GAP, CAPTION = 8, 26
DOT_COLORS = ("#2a6fdb", "#e4572e", "#17a673", "#8c4fd1")
HERO_SIDE, HERO_FRAMES = 256, 20
POSTER_INKS = "#10263b,#c8372d,#e9a04b,#f8e7b9"


def save_grid(name: str, panels: dict[str, Image.Image], columns: int, colors: int = 0) -> None:
    """With `colors`, the file is reduced to so many, which suits flat pictures."""
    width, height = next(iter(panels.values())).size
    step_x, step_y = width + GAP, height + CAPTION
    page = Image.new("RGB", (columns * step_x - GAP, -(-len(panels) // columns) * step_y), "white")
    for number, (caption, panel) in enumerate(panels.items()):
        left, top = number % columns * step_x, number // columns * step_y
        page.paste(translucent := panel.convert("RGBA"), (left, top), translucent)
        ImageDraw.Draw(page).text((left + 2, top + height + 4), caption, "#333333", FONT)
    if colors:
        quantize(page, colors, effort="best").save(DOCS / "images" / name)
    else:
        page.save(DOCS / "images" / name, optimize=True)


def ours(sample: str, k: int | None = None, **options: object) -> Image.Image:
    return quantize(SAMPLES / f"{sample}.png", k, **options).to_image()


def pngquant_file(sample: str, k: int, *flags: str) -> bytes:
    source = (SAMPLES / f"{sample}.png").read_bytes()
    return subprocess.check_output(["pngquant", *flags, str(k), "-"], input=source)


def pngquant(sample: str, k: int, *flags: str) -> Image.Image:
    return Image.open(io.BytesIO(pngquant_file(sample, k, *flags)))


def small_files() -> None:
    source = SAMPLES / "coffee.png"
    files = {"original": source.read_bytes(), "pngquant": pngquant_file("coffee", 256)}
    files |= {f"--quality {q}": quantize(source, quality=q).encode() for q in (80, 70)}
    panels = {
        f"{name}, {len(data) / 1000:.0f} kB": Image.open(io.BytesIO(data))
        .crop((260, 60, 440, 180))
        .resize((360, 240), Image.Resampling.NEAREST)
        for name, data in files.items()
    }
    save_grid("quality.png", panels, 2)


def drawn(svg: bytes, height: int) -> Image.Image:
    png = resvg_py.svg_to_bytes(svg_string=svg.decode(), height=height, dpi=96)
    return Image.open(io.BytesIO(png))


def posters() -> None:
    def poster(sample: str, k: int, **options: object) -> Image.Image:
        return drawn(
            quantize(SAMPLES / f"{sample}.png", k, smooth=0.5, **options).encode("svg"), 400
        )

    cup = (80, 0, 480, 400)
    panels = {
        "-k 8 --smooth 0.5": poster("astronaut", 8),
        "-k 7 --smooth 0.5": poster("coffee", 7).crop(cup),
        "-k 4 --smooth 0.5 --recolor ...": poster("coffee", 4, recolor=POSTER_INKS).crop(cup),
    }
    save_grid("posters.png", panels, 3, colors=96)

    painting = quantize(SAMPLES / "coffee.png", 10, smooth=0.7, outline=True)
    panels = {
        "numbers.svg": drawn(painting.outline(), 600),
        "painted.svg": drawn(painting.encode("svg"), 566),  # As wide as the sheet.
    }
    save_grid("numbers.png", panels, 1, colors=48)


def first_screen() -> None:
    """Real results, each as large as the README shows it."""
    square = {"resize": (HERO_SIDE, HERO_SIDE), "fit": "cover"}
    poster = quantize(SAMPLES / "astronaut.png", 8, smooth=0.5).encode("svg")
    quantize(drawn(poster, HERO_SIDE), 64).save(DOCS / "images" / "first-poster.png")
    small = quantize(SAMPLES / "badge.png", quality=80, **square)
    small.save(DOCS / "images" / "first-small.png")

    cup, frames = Image.open(SAMPLES / "coffee.png"), []
    for turn in np.linspace(0, 2 * np.pi, HERO_FRAMES, endpoint=False):
        half = 170 + 25 * np.cos(turn)
        box = 290 - half, 200 - half, 290 + half, 200 + half
        frames.append(cup.resize(square["resize"], Image.Resampling.LANCZOS, box))
    quantize(frames, fps=12.5, quality=75).save(DOCS / "images" / "first-clip.gif")


def scatter(points: np.ndarray, labels: np.ndarray, side: int = 300) -> Image.Image:
    """Drawn at twice the size and scaled down, for smooth dots."""
    canvas = Image.new("RGB", (2 * side, 2 * side), "#f4f4f2")
    middle, span = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).max()
    places = side + (points - middle) * (1, -1) * 1.85 * side / span
    for place, label in zip(places.tolist(), labels.ravel(), strict=True):
        ImageDraw.Draw(canvas).circle(place, 2.5, DOT_COLORS[label])
    return canvas.reduce(2)


def main() -> None:
    face = (80, 10, 440, 330)
    first_screen()
    small_files()
    posters()

    for sample, box in (("astronaut", face), ("badge", None)):
        panels = {
            "pngquant --nofs 16": pngquant(sample, 16, "--nofs"),
            "quantize -k 16": ours(sample, 16),
            "pngquant 16": pngquant(sample, 16),
            "quantize -k 16 --dither diffusion": ours(sample, 16, dither="diffusion"),
        }
        save_grid(f"{sample}.png", {name: it.crop(box) for name, it in panels.items()}, 2)

    panels = {
        "-k 8 --dither ordered": ours("astronaut", 8, dither="ordered"),
        "-k 8 --dither blue-noise": ours("astronaut", 8, dither="blue-noise"),
        "-k 8 --dither atkinson": ours("astronaut", 8, dither="atkinson"),
        "--palette bw --dither diffusion": ours("astronaut", palette="bw", dither="diffusion"),
    }
    save_grid("styles.png", {name: it.crop(face) for name, it in panels.items()}, 2)
    sheet = sweep(SAMPLES / "coffee.png", [2, 4, 8, 16]).sheet()
    quantize(sheet, 256).save(DOCS / "images" / "sweep.png")

    example: dict = {}
    exec(re.findall(r"```python\n(.*?)```", (DOCS / "kmeans.md").read_text(), re.S)[0], example)
    panels = {
        f"elbow: k = {example['k']}": scatter(example["blobs"], example["blob_labels"]),
        "euclidean": scatter(example["lanes"], example["plain_labels"]),
        "elliptical": scatter(example["lanes"], example["lane_labels"]),
    }
    save_grid("kmeans.png", panels, 3)


if __name__ == "__main__":
    main()
