"""The contact sheet of a sweep: a card for each number of colors, above the error curve.

Lengths are in pixels of the finished sheet.
"""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from quantize.color.checkers import CHECKER_COLORS
from quantize.color.shrinking import shrink
from quantize.search.sweep import Row
from quantize.views.units import size_text

PAPER, CARD, RULE = "#f3f2ef", "#ffffff", "#e2e0db"
INK, MUTED, ACCENT, TINT = "#1f2430", "#6f7480", "#e2553d", "#eef1f6"
CHECKER_SIZE = 8  # The side of a square behind transparent pixels.

MARGIN, GAP, PADDING, RADIUS = 28, 16, 12, 10
PICTURE_SIZE, STRIP_HEIGHT, CAPTION_HEIGHT, CURVE_HEIGHT = 256, 18, 34, 320
# The curve needs the width of three cards; more than five make the sheet too wide for a screen.
COLUMN_CHOICES = (4, 5, 3)
# Pillow does not antialias lines, so the curve is drawn this many times too large and reduced.
OVERSAMPLING = 3
MAX_GRID_LINES = 5  # Of the curve's vertical axis.
TICK_SPACING = 34  # The least room that a label of four digits needs.


def draw_sheet(rows: Sequence[Row], elbow: int) -> Image.Image:
    """The sheet for `rows`, with the one whose k is `elbow` marked."""
    pictures = [_picture(row.thumbnail) for row in rows]
    card_width = PICTURE_SIZE + 2 * PADDING
    card_height = pictures[0].height + STRIP_HEIGHT + CAPTION_HEIGHT + 2 * PADDING
    columns = min(COLUMN_CHOICES, key=lambda count: -len(rows) % count)
    width = columns * (card_width + GAP) - GAP
    curve_top = MARGIN + math.ceil(len(rows) / columns) * (card_height + GAP)
    sheet = Image.new("RGB", (width + 2 * MARGIN, curve_top + CURVE_HEIGHT + MARGIN), PAPER)

    for number, (row, picture) in enumerate(zip(rows, pictures, strict=True)):
        line, column = divmod(number, columns)
        card = _card(row, picture, (card_width, card_height), row.k == elbow)
        sheet.paste(
            card, (MARGIN + column * (card_width + GAP), MARGIN + line * (card_height + GAP))
        )
    sheet.paste(_curve(sorted(rows, key=lambda row: row.k), elbow, width), (MARGIN, curve_top))
    return sheet


class _Panel:
    """A rounded white panel that takes smooth lines and text."""

    def __init__(self, size: tuple[int, int], outline: str = RULE, weight: int = 1) -> None:
        width, height = self._scale(size)
        self._image = Image.new("RGB", (width, height), PAPER)
        self._draw = ImageDraw.Draw(self._image)
        radius, weight = self._scale((RADIUS, weight))
        self._draw.rounded_rectangle((0, 0, width - 1, height - 1), radius, CARD, outline, weight)

    def text(self, x: float, y: float, text: str, size: int, color: str, anchor: str) -> None:
        font = ImageFont.load_default(size * OVERSAMPLING)
        left, top = self._scale((x, y))
        self._draw.text((left, top), text, color, font, anchor)

    def line(self, points: Sequence[float], color: str, weight: int = 1) -> None:
        self._draw.line(self._scale(points), color, weight * OVERSAMPLING, "curve")

    def area(self, points: Sequence[float], color: str) -> None:
        self._draw.polygon(self._scale(points), color)

    def dot(self, x: float, y: float, radius: int, color: str) -> None:
        for fill, reach in ((CARD, radius + 2), (color, radius)):
            self._draw.circle(self._scale((x, y)), reach * OVERSAMPLING, fill)

    def finish(self) -> Image.Image:
        return self._image.reduce(OVERSAMPLING)

    @staticmethod
    def _scale(lengths: Sequence[float]) -> list[int]:
        return [round(length * OVERSAMPLING) for length in lengths]


def _picture(thumbnail: Image.Image) -> Image.Image:
    """The thumbnail at the card's size. Enlarged ones keep hard pixels, as icons should."""
    small = Image.fromarray(shrink(np.asarray(thumbnail.convert("RGBA")), PICTURE_SIZE))
    width, height = (round(side * PICTURE_SIZE / max(small.size)) for side in small.size)
    return _on_checkers(small.resize((width, height), Image.Resampling.NEAREST))


def _on_checkers(image: Image.Image) -> Image.Image:
    squares = (np.indices((image.height, image.width)) // CHECKER_SIZE).sum(axis=0) % 2
    colors = np.array([ImageColor.getrgb(color) for color in CHECKER_COLORS], np.uint8)
    board = Image.fromarray(colors[squares])
    board.paste(image, mask=image)
    return board


def _strip(colors: np.ndarray) -> Image.Image:
    """The palette from dark to light, which makes neighboring cards easy to compare."""
    lightness = np.asarray(ImageOps.grayscale(Image.fromarray(colors[None])))[0]
    strip = Image.fromarray(colors[None, np.argsort(lightness, kind="stable")])
    return _on_checkers(strip.resize((PICTURE_SIZE, STRIP_HEIGHT), Image.Resampling.NEAREST))


def _card(row: Row, picture: Image.Image, size: tuple[int, int], is_elbow: bool) -> Image.Image:
    width, height = size
    panel = _Panel(size, ACCENT, 3) if is_elbow else _Panel(size)
    baseline = height - PADDING - 3
    title = "1 color" if row.k == 1 else f"{row.k} colors"
    panel.text(PADDING, baseline, title, 18, ACCENT if is_elbow else INK, "ls")
    quality = f"error {row.delta_e:.2f}" if row.score is None else f"score {row.score:.0f}"
    figures = f"{quality}  ·  {size_text(row.bytes)}"
    panel.text(width - PADDING, baseline, figures, 13, MUTED, "rs")
    card = panel.finish()
    card.paste(picture, ((width - picture.width) // 2, PADDING))
    card.paste(_strip(row.palette.rgba), (PADDING, PADDING + picture.height + 6))
    return card


def _curve(rows: Sequence[Row], elbow: int, width: int) -> Image.Image:
    panel = _Panel((width, CURVE_HEIGHT))
    left, top, right, bottom = 64, 64, width - 36, CURVE_HEIGHT - 44
    panel.text(20, 32, "Error by number of colors", 18, INK, "ls")
    panel.text(width - 20, 32, "mean Oklab distance, times 100", 13, MUTED, "rs")

    # Counts usually double, so they get a logarithmic axis.
    logs = np.log([row.k for row in rows])
    xs = np.interp(logs, (logs[0], logs[-1]), (left + GAP, right - GAP)).tolist()
    levels = _grid_levels(max(row.delta_e for row in rows))
    ys = [bottom + (top - bottom) * row.delta_e / levels[-1] for row in rows]
    points = [value for point in zip(xs, ys, strict=True) for value in point]

    panel.area([xs[0], bottom, *points, xs[-1], bottom], TINT)
    for level, y in zip(levels, np.linspace(bottom, top, len(levels)).tolist(), strict=True):
        panel.line((left, y, right, y), RULE)
        panel.text(left - 10, y, f"{level:g}", 13, MUTED, "rm")
    panel.line(points, INK, 2)

    elbow_x, elbow_y = next(
        (x, y) for row, x, y in zip(rows, xs, ys, strict=True) if row.k == elbow
    )
    panel.line((elbow_x, elbow_y, elbow_x, bottom), ACCENT)
    labeled = [elbow_x]
    for row, x, y in zip(rows, xs, ys, strict=True):
        panel.dot(x, y, 3, INK)
        if all(abs(x - other) >= TICK_SPACING for other in labeled):
            labeled.append(x)
            panel.text(x, bottom + 22, str(row.k), 13, MUTED, "ms")
    panel.dot(elbow_x, elbow_y, 6, ACCENT)
    panel.text(elbow_x, bottom + 22, str(elbow), 13, ACCENT, "ms")
    panel.text(elbow_x, elbow_y - 16, "elbow", 15, ACCENT, "ms")
    return panel.finish()


def _grid_levels(highest: float) -> list[float]:
    """Round values from 0 to just past `highest`."""
    highest = highest or 1
    unit = 10.0 ** math.floor(math.log10(highest / MAX_GRID_LINES))
    step = next(unit * times for times in (1, 2, 5, 10) if highest / unit <= times * MAX_GRID_LINES)
    return [step * number for number in range(math.ceil(highest / step) + 1)]
