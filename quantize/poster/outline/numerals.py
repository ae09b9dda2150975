"""Put numbers in the regions of an outline sheet, so that one is in sight from every wide part."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from quantize.color.regions import Regions
from quantize.poster.outline.page import DIGIT_HEIGHT, MIN_FONT, min_room, number_radius
from quantize.poster.vector.markup import number

# Lengths are in millimeters. A number that has room to spare gets this font size.
MAX_FONT = 3.4
# A number fills no more than this share of its circle, unless it would be too small.
FONT_SHARE = 0.7
# Places for more numbers are looked for on a grid this fine.
GRID = 0.8
# A number serves all places within the first distance, and those in sight within the second.
MIN_SPACING, MAX_SPACING = 9, 36
# A place is in sight if the line to it has this much room all the way, and so passes no neck.
NECK = 0.5

Spots = NDArray[np.intp]  # Rows of (row, column).


def numerals(regions: Regions, numbers: NDArray[np.intp], pixel: float) -> Iterator[str]:
    """The text elements. `numbers` has each region's, or 0, and `pixel` is a pixel's side."""
    step = max(int(GRID / pixel), 1)
    grid = np.argwhere(regions.room[::step, ::step] * pixel >= min_room(1)) * step
    grid = grid[np.lexsort((-regions.room[*grid.T], regions.ids[*grid.T]))]
    starts = np.searchsorted(regions.ids[*grid.T], np.arange(len(numbers) + 1))
    for region in np.flatnonzero(numbers):
        label, spots = numbers[region], grid[starts[region] : starts[region + 1]]
        spots = spots[regions.room[*spots.T] * pixel >= min_room(label)]
        center = divmod(regions.centers[region], regions.ids.shape[1])
        spots = np.vstack([center, spots])
        while len(spots):  # The first is the roomiest spot that no number serves yet.
            row, column = spots[0]
            size = FONT_SHARE * float(regions.room[row, column]) * pixel / number_radius(label)
            size = min(max(size, MIN_FONT), MAX_FONT)
            x, y = (column + 0.5) * pixel, (row + 0.5) * pixel + size * DIGIT_HEIGHT / 2
            place = f'x="{number(x)}" y="{number(y)}"'
            yield f'<text {place} font-size="{number(size, 1)}">{label}</text>'
            spots = spots[~_served_by_first(regions, spots, pixel)]


def _served_by_first(regions: Regions, spots: Spots, pixel: float) -> NDArray[np.bool_]:
    ways = spots - spots[0]
    distances = np.hypot(*ways.T) * pixel
    is_served = distances < MAX_SPACING
    in_doubt = is_served & (distances >= MIN_SPACING)
    shares = np.linspace(0, 1, int(MAX_SPACING / (2 * NECK)))
    rows, columns = np.rint(spots[0] + np.multiply.outer(shares, ways[in_doubt])).astype(int).T
    is_open = regions.room[rows, columns] * pixel >= NECK
    is_open &= regions.ids[rows, columns] == regions.ids[*spots[0]]
    is_served[in_doubt] = is_open.all(axis=1)
    return np.asarray(is_served)
