"""The geometry of an outline sheet, in millimeters. Merging and drawing both go by it."""

import math
from dataclasses import dataclass

import numpy as np

from quantize.color.pixels import Indices
from quantize.color.regions import EDGE_ROOM

PAPER = (210.0, 297.0)  # A4.
MARGIN = 10.0
# The picture and the legend are this far apart.
GAP = 6.0
# Each color has a cell of at least this size in the legend.
CELL_WIDTH, CELL_HEIGHT = 46.0, 8.5
# The picture gives up no more than this share of the page to the legend; then the page grows.
MAX_LEGEND_SHARE = 0.45
# The page also grows to keep a panorama's short side this long.
MIN_SIDE = 20.0
# No number has a font size under this, which is 7 points.
MIN_FONT = 2.5
# A digit measures this many font sizes in the widest of the usual sans-serif fonts.
DIGIT_WIDTH, DIGIT_HEIGHT = 0.64, 0.73
# A number's corner stays this far from the border of its region.
PADDING = 0.35
# Regions are measured on pixels that are small enough for a number's radius to span this many.
MIN_RADIUS_PIXELS = 3


def number_radius(number: int) -> float:
    """The radius of the circle around the number, at a font size of 1."""
    return math.hypot(len(str(number)) * DIGIT_WIDTH, DIGIT_HEIGHT) / 2


def min_room(number: int) -> float:
    """The radius of the circle that a region with this number must hold."""
    return MIN_FONT * number_radius(number) + PADDING


@dataclass(frozen=True)
class Page:
    width: float
    height: float
    pixel: float  # The printed side of one of the picture's pixels.
    picture_left: float
    legend_top: float
    legend_columns: int

    def cell(self, place: int) -> tuple[float, float, float]:
        """The left, top and width of a color's cell in the legend."""
        row, column = divmod(place, self.legend_columns)
        width = (self.width - 2 * MARGIN) / self.legend_columns
        return MARGIN + column * width, self.legend_top + row * CELL_HEIGHT, width

    @property
    def zoom(self) -> int:
        """How many times a small picture is enlarged to measure its regions."""
        radius = min_room(1) / self.pixel
        return 1 if radius <= EDGE_ROOM else math.ceil(MIN_RADIUS_PIXELS / radius)

    def zoomed(self, indices: Indices) -> Indices:
        return np.repeat(np.repeat(indices, self.zoom, 0), self.zoom, 1)


def lay_out(width: int, height: int, colors: int) -> Page:
    """The page, upright or on its side, on which a picture with so many colors is largest.

    With fewer colors the picture is never smaller, so regions that were merged keep their room.
    """

    def on_paper(paper_width: float, paper_height: float) -> tuple[float, Page]:
        across, down = paper_width - 2 * MARGIN, paper_height - 2 * MARGIN
        columns = int(across / CELL_WIDTH)
        legend = GAP + CELL_HEIGHT * math.ceil(colors / columns)
        fitted = min(across / width, (down - min(legend, MAX_LEGEND_SHARE * down)) / height)
        pixel = max(fitted, MIN_SIDE / min(width, height))
        page_width = max(paper_width, width * pixel + 2 * MARGIN)
        page_height = max(paper_height, height * pixel + legend + 2 * MARGIN)
        left, legend_top = (page_width - width * pixel) / 2, MARGIN + height * pixel + GAP
        return fitted, Page(page_width, page_height, pixel, left, legend_top, columns)

    return max(on_paper(*PAPER), on_paper(*PAPER[::-1]), key=lambda it: it[0])[1]
