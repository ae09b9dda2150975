"""Write SVG: one group of traced shapes for each visible color, or one file for each."""

import numpy as np

from quantize.color.picture import Details
from quantize.color.pixels import Colors, Indices
from quantize.poster.vector.markup import MM_PER_INCH, document, fill, number
from quantize.poster.vector.path_data import path_data
from quantize.poster.vector.rings import exact_rings
from quantize.poster.vector.stacking import stack_levels, stacked_rings
from quantize.poster.vector.tracing import trace
from quantize.write.writing import check


def encode(indices: Indices, colors: Colors, details: Details) -> bytes:
    check(indices, colors, "svg")
    tracing = trace(indices[0], len(colors))
    levels = stack_levels(tracing, colors[:, 3] == 255)
    paths = path_data(*stacked_rings(tracing, levels), len(colors))
    order = np.argsort(levels[:-1], kind="stable")
    groups = [_group(colors[entry], paths[entry]) for entry in order if colors[entry, 3]]
    return document(_size(indices[0], tracing.curves.units, details), groups)


def encode_layers(
    indices: Indices, colors: Colors, entries: list[int], details: Details
) -> list[bytes]:
    """For one frame, the shapes of each of these entries. They abut, and never overlap."""
    tracing = trace(indices, len(colors))
    paths = path_data(tracing.curves, exact_rings(tracing), len(colors))
    size = _size(indices, tracing.curves.units, details)
    return [document(size, [_group(colors[entry], paths[entry])]) for entry in entries]


def _size(indices: Indices, units: int, details: Details) -> str:
    height, width = indices.shape
    box = f'viewBox="0 0 {width * units} {height * units}"'
    if details.dpi is None:
        return f'width="{width}" height="{height}" {box}'
    across, down = details.dpi
    stretch = ' preserveAspectRatio="none"' * (across != down)
    wide, tall = (number(MM_PER_INCH * inches, 4) for inches in (width / across, height / down))
    return f'width="{wide}mm" height="{tall}mm" {box}{stretch}'


def _group(color: Colors, path: str) -> str:
    return f'<g {fill(color)}><path d="{path}"/></g>' if path else f"<g {fill(color)}/>"
