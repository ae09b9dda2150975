"""From a file's bytes to those that replace them, or to the reason why it stays as it is.

`_shrink` is all that one run does to a file. It is repeated on its own output until it has nothing
left to do, so the next run has nothing to do either.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from quantize.batch.in_place.metadata import gif
from quantize.batch.in_place.metadata.carrying import carry
from quantize.batch.in_place.planning import read_unchanged
from quantize.batch.in_place.reduced import is_reduced, needs_signature
from quantize.batch.in_place.repacking import exact_result, repack
from quantize.batch.in_place.shown import Shown, Version
from quantize.batch.in_place.stored import Loss, indexed_frame, loss_of
from quantize.batch.outcome import Skip
from quantize.batch.planning.inputs import Task
from quantize.errors import BudgetMissed, QuantizeError
from quantize.pipeline import run
from quantize.read.resize.geometry import Geometry
from quantize.result import Result
from quantize.settings import Settings
from quantize.write import writing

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


def replacement(task: Task, settings: Settings, strip: bool) -> tuple[Result, bytes]:
    """What the new file shows, and its bytes. Raises `Skip` if the old one is to stay."""
    assert isinstance(task.source, Path)
    data = read_unchanged(task.source, task.digest)
    original = Version(data, Shown.in_file(data, settings.read.max_pixels))
    if loss := loss_of(data, settings.read.max_pixels):
        raise Skip(LOSSES[loss])
    first = _shrink(original, settings, strip)
    image = _settle(first, settings, strip)
    return first.result or exact_result(original, settings), image


def _settle(version: Version, settings: Settings, strip: bool) -> bytes:
    """The file that further runs would end at, which must show what this one shows."""
    while True:
        try:
            following = _shrink(version, settings, strip)
        except Skip:
            return version.data
        if not following.shown.plays_like(version.shown):
            raise Skip(UNSTABLE)
        version = following


def _shrink(old: Version, settings: Settings, strip: bool) -> Version:
    """A smaller file that has been decoded and checked. Raises `Skip` if there is none."""
    scaling = settings.read.scaling
    if not (scaling and Geometry.of(scaling, *old.shown.size).shrinks):
        settings = replace(settings, read=settings.read._replace(scaling=None))
        indexed = indexed_frame(old.data, settings.read.max_pixels)
        if is_reduced(old.data, old.shown, indexed is not None, settings):
            # An outline needs its regions merged, so it cannot go with the same pixels.
            best = old if settings.has_outline else repack(old, indexed, settings, strip)
            if len(best.data) <= (settings.max_bytes or len(best.data)):
                if best is old:
                    raise Skip(REDUCED)
                return best
    return _quantize(old, settings, strip)


def _quantize(old: Version, settings: Settings, strip: bool) -> Version:
    format, details = settings.format, old.shown.details
    assert format

    def finished(image: bytes) -> bytes:
        image = gif.signed(image) if needs_signature(old.shown, settings) else image
        return carry(old.data, image, format, strip)

    # What is carried over takes no more bytes in the result than in a picture of one pixel.
    dot = np.zeros((len(old.shown.frames) if format == "tiff" else 1, 1, 1), np.uint8)
    bare = writing.encode(dot, np.full((1, 4), 255, np.uint8), details, format)
    carried = len(finished(bare)) - len(bare)
    if settings.max_bytes and carried:
        if carried >= settings.max_bytes:
            raise Skip("its text alone is over max-size; raise that, or add --strip")
        settings = replace(settings, max_bytes=settings.max_bytes - carried)
    try:
        result = run(old.data, settings)
    except BudgetMissed as error:
        note = (
            f" (kept text takes {carried:,} more bytes)" if settings.max_bytes and carried else ""
        )
        raise Skip(f"{error}{note}") from None
    image = finished(result.encode())
    if len(image) >= len(old.data):
        raise Skip(NOT_SMALLER)
    new = Version.if_it_shows(image, Shown.in_result(result, details), settings.read.max_pixels)
    if new is None:
        raise QuantizeError(
            "the new file did not decode to the result, so the original stays; report this bug"
        )
    return new._replace(result=result)
