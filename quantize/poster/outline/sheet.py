"""The sheet for painting by numbers: thin borders, a number in each region, and a legend."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Indices
from quantize.color.regions import find_regions
from quantize.palettes.palette import Palette
from quantize.poster.outline.legend import Entry, legend, legend_entries
from quantize.poster.outline.numerals import numerals
from quantize.poster.outline.page import MARGIN, PADDING, lay_out, min_room
from quantize.poster.vector.markup import document, fill, number
from quantize.poster.vector.path_data import path_data
from quantize.poster.vector.rings import border_lines, exact_rings
from quantize.poster.vector.tracing import trace

# Lines and numbers are gray, so that paint covers them.
LINE_COLOR, NUMBER_COLOR = "#666", "#444"
FONTS = "Helvetica,Arial,'Liberation Sans','DejaVu Sans',sans-serif"
LINE_WIDTH = 0.18  # In millimeters.


def draw_outline(indices: Indices, palette: Palette, shares: NDArray[np.float64]) -> bytes:
    """The sheet for one frame, of which each entry covers its share."""
    (height, width), entries, colors = indices.shape, legend_entries(palette, shares), len(palette)
    page = lay_out(width, height, len(entries))
    regions = find_regions(page.zoomed(indices))
    numbers = np.array([entries[it].number if it in entries else 0 for it in range(colors)])
    least = np.array([min_room(it) - PADDING for it in numbers]) * page.zoom / page.pixel
    has_room = regions.radii >= least[regions.labels]
    # A speck with no neighbor to join is printed in its color, under a label of its own.
    is_speck = ((numbers[regions.labels] > 0) & ~has_room)[regions.ids[:: page.zoom, :: page.zoom]]
    shapes = _shapes(indices + np.uint16(colors) * is_speck, entries, colors, page.pixel)

    size = number(page.width), number(page.height)
    return document(
        'width="{0}mm" height="{1}mm" viewBox="0 0 {0} {1}" font-family="{2}"'.format(*size, FONTS),
        [
            "<style>@page{{size:{}mm {}mm;margin:0}}</style>".format(*size),
            '<rect width="{}" height="{}" fill="#fff"/>'.format(*size),
            f'<g id="picture" transform="translate({number(page.picture_left)} {number(MARGIN)})">',
            *shapes,
            f'<g id="numbers" fill="{NUMBER_COLOR}" text-anchor="middle">',
            *numerals(regions, numbers[regions.labels] * has_room, page.pixel / page.zoom),
            "</g></g>",
            '<g id="legend">',
            *legend(list(entries.values()), page),
            "</g>",
        ],
    )


def _shapes(labels: Indices, entries: dict[int, Entry], colors: int, pixel: float) -> Iterator[str]:
    tracing = trace(labels, 2 * colors)
    unit = pixel / tracing.curves.units
    yield f'<g transform="scale({number(unit, 9)})">'
    if labels.max() >= colors:
        specks = path_data(tracing.curves, exact_rings(tracing), 2 * colors)[colors:]
        for label, entry in entries.items():
            if specks[label]:
                yield f'<path {fill(entry.color)} d="{specks[label]}"/>'
    visible = [*entries, *(label + colors for label in entries)]
    is_drawn = np.logical_or(*np.isin(tracing.borders.sides, visible).T)
    (borders,) = path_data(tracing.curves, border_lines(tracing, is_drawn), 1, closes=False)
    yield (
        f'<path id="borders" fill="none" stroke="{LINE_COLOR}" '
        f'stroke-width="{number(LINE_WIDTH / unit, 4)}" stroke-linecap="round" '
        f'stroke-linejoin="round" d="{borders}"/></g>'
    )
