"""From a file's bytes to those that replace them, or to the reason why it stays as it is.

`_shrink` is all that one run does to a file. It is repeated on its own output until it has nothing
left to do, so the next run has nothing to do either.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from quantize.batch.in_place.metadata import gif
from quantize.batch.in_place.metadata.carrying import carry, without_dropped
from quantize.batch.in_place.planning import read_unchanged
from quantize.batch.in_place.reduced import is_reduced, needs_signature
from quantize.batch.in_place.shown import CLEAR, Shown
from quantize.batch.outcome import Skip
from quantize.batch.planning.inputs import Task
from quantize.batch.work import Encoded, encode_result
from quantize.choices import FormatName
from quantize.color.pixels import Colors, Indices
from quantize.errors import BudgetMissed, QuantizeError
from quantize.palettes.palette import Palette
from quantize.pipeline import run
from quantize.read.metadata import upright
from quantize.read.resize.geometry import Geometry
from quantize.read.stored import Indexed, Loss, indexed_frame, loss_of
from quantize.resolving import TIGHTER, ResolvedOptions
from quantize.result import Result
from quantize.write import writing

if TYPE_CHECKING:
    from quantize.views.previews import PreviewSizes

REDUCED = "it is reduced already"
NOT_SMALLER = "the result is no smaller"
UNSTABLE = "a second run would change its result again; give an output"
# The reason to skip a file, by what its result could not hold.
LOSSES: dict[Loss, str] = {
    "depth": "its samples use more than 8 bits",
    "floats": "its samples are floats",
    "cmyk": "its colors are CMYK",
    "lab": "its colors are Lab",
    "channels": "it has channels besides color and alpha",
    "gamut": "its colors would be clipped to sRGB",
}


class _Version(NamedTuple):
    data: bytes
    shown: Shown
    result: Result | None = None  # Only if it was quantized, and not just repacked.


def encode_in_place(
    options: ResolvedOptions,
    strip: bool,
    measure: bool,
    sizes: PreviewSizes | None,
    task: Task,
    threads: int,
) -> Encoded:
    """As `encode`, but raises `Skip` if the file is to stay as it is."""
    start = time.perf_counter()
    options = replace(options, format=task.format, jobs=threads)
    assert isinstance(task.source, Path)
    data = read_unchanged(task.source, task.digest)
    original = _Version(data, Shown.in_file(data, options.max_pixels))
    if loss := loss_of(data, options.max_pixels):
        raise Skip(LOSSES[loss])
    first = _shrink(original, options, strip)
    image = _settle(first, options, strip)
    result = first.result or _exact_result(original, options)
    return encode_result(task, result, options, measure, sizes, start, image)


def _settle(version: _Version, options: ResolvedOptions, strip: bool) -> bytes:
    """The file that further runs would end at, which must show what this one shows."""
    while True:
        try:
            following = _shrink(version, options, strip)
        except Skip:
            return version.data
        if not following.shown.plays_like(version.shown):
            raise Skip(UNSTABLE)
        version = following


def _shrink(old: _Version, options: ResolvedOptions, strip: bool) -> _Version:
    """A smaller file that has been decoded and checked. Raises `Skip` if there is none."""
    if not (options.scaling and Geometry.of(options.scaling, *old.shown.size).shrinks):
        options = replace(options, resize=None, fit=None)
        indexed = indexed_frame(old.data, options.max_pixels)
        if is_reduced(old.data, old.shown, indexed is not None, options):
            # An outline needs its regions merged, so it cannot go with the same pixels.
            best = old if options.outline else _repack(old, indexed, options, strip)
            if len(best.data) <= (options.max_bytes or len(best.data)):
                if best is old:
                    raise Skip(REDUCED)
                return best
    return _quantize(old, options, strip)


def _quantize(old: _Version, options: ResolvedOptions, strip: bool) -> _Version:
    format, details = _format(options), old.shown.details

    def finished(image: bytes) -> bytes:
        image = gif.signed(image) if needs_signature(old.shown, options) else image
        return carry(old.data, image, format, strip)

    # What is carried over takes no more bytes in the result than in a picture of one pixel.
    dot = np.zeros((len(old.shown.frames) if format == "tiff" else 1, 1, 1), np.uint8)
    bare = writing.encode(dot, np.full((1, 4), 255, np.uint8), details, format)
    carried = len(finished(bare)) - len(bare)
    if options.max_bytes and carried:
        if carried >= options.max_bytes:
            raise Skip("its text alone is over max-size; raise that, or add --strip")
        options = replace(options, max_size=options.max_bytes - carried)
    try:
        result = run(old.data, options)
    except BudgetMissed as error:
        note = f" (kept text takes {carried:,} more bytes)" if options.max_bytes and carried else ""
        raise Skip(f"{error}{note}") from None
    image = finished(result.encode())
    if len(image) >= len(old.data):
        raise Skip(NOT_SMALLER)
    shown = _decode_as(image, Shown.in_result(result, details), options)
    if shown is None:
        raise QuantizeError(
            "the new file did not decode to the result, so the original stays; report this bug"
        )
    return _Version(image, shown, result)


def _repack(
    old: _Version, indexed: Indexed | None, options: ResolvedOptions, strip: bool
) -> _Version:
    """The smallest file that shows exactly the same, which may be the old one."""
    for image in sorted(_repackings(old, indexed, options, strip), key=len):
        if len(image) < len(old.data) and (shown := _decode_as(image, old.shown, options)):
            return _Version(image, shown)
    return old


def _repackings(
    old: _Version, indexed: Indexed | None, options: ResolvedOptions, strip: bool
) -> Iterator[bytes]:
    format, shown = _format(options), old.shown
    yield without_dropped(old.data, format, strip)

    def encoded(indices: Indices, table: Colors) -> bytes:
        compression = TIGHTER[options.effort] if options.seeks_size else options.effort
        return writing.encode(indices, table, shown.details, format, compression)

    if indexed and len(shown.frames) == 1:
        if indexed.indices.max() < len(indexed.table):
            image = encoded(_upright_indices(indexed, shown)[None], indexed.table)
            yield carry(old.data, image, format, strip, keeps_table=True)
    elif not (format == "gif" and gif.is_signed(old.data)):  # No plain encoding beats a search.
        result = _exact_result(old, options)
        indices = result.indices.reshape(-1, result.height, result.width)
        yield carry(old.data, encoded(indices, result.palette.rgba), format, strip)


def _upright_indices(indexed: Indexed, shown: Shown) -> Indices:
    """EXIF is dropped, so the turn that it states is made."""
    if shown.orientation == 1:
        return indexed.indices
    return upright(indexed.indices[..., None].repeat(4, axis=2), shown.orientation)[..., 0].copy()


def _exact_result(version: _Version, options: ResolvedOptions) -> Result:
    """The file's own pixels as a result, with its own table as the palette if it has one."""
    colors = version.shown.colors
    assert colors
    plain = ResolvedOptions(format="png", jobs=options.jobs, max_pixels=options.max_pixels)
    indexed = indexed_frame(version.data, options.max_pixels)
    is_still = len(version.shown.frames) == 1
    # Under a color profile, the table's values are not the colors that are shown.
    if indexed and is_still and colors <= {CLEAR, *map(tuple, indexed.table.tolist())}:
        return run(version.data, replace(plain, palette=Palette(indexed.table)))
    return run(version.data, replace(plain, k=len(colors)))


def _decode_as(image: bytes, expected: Shown, options: ResolvedOptions) -> Shown | None:
    """What the file shows, if that is what is expected."""
    try:
        shown = Shown.in_file(image, options.max_pixels)
    except QuantizeError:
        return None
    return shown if shown.plays_like(expected) else None


def _format(options: ResolvedOptions) -> FormatName:
    assert options.format
    return options.format
