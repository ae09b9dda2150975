"""Collect frames as they are decoded. Only one source frame for each thread is held at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

import numpy as np

from quantize.color.frames import Spool
from quantize.color.picture import Details, Picture
from quantize.color.pixels import Colors, settle_alpha
from quantize.jit.streaming import run_streamed
from quantize.progress import report
from quantize.read.source import Header

T = TypeVar("T")


def places_of(numbers: Sequence[int]) -> dict[int, list[int]]:
    """For each source frame in `numbers`, its places in that list."""
    runs = groupby(range(len(numbers)), numbers.__getitem__)
    return {number: list(places) for number, places in runs}


def gather(
    decoded: Iterator[tuple[list[int], T]], finish: Callable[[T], Colors], header: Header
) -> Picture:
    """The picture that has `finish(frame)` at each frame's places. The caller adds its details.

    One thread at a time advances `decoded`, while the others finish the frames that they took.
    """
    spool = Spool((header.frames, header.height, header.width, 4))
    has_alpha: list[bool] = []  # For each place that is filled.

    def store(item: tuple[list[int], T]) -> None:
        places, source = item
        with np.errstate(all="ignore"):  # A broken profile can overflow.
            frame = finish(source)
        is_translucent = settle_alpha(frame)
        for place in places:
            spool[place] = frame
            has_alpha.append(is_translucent)
        report("reading", len(has_alpha), header.frames)

    report("reading", 0, header.frames)
    run_streamed(store, decoded, header.frames)
    assert len(has_alpha) == header.frames
    return Picture(spool.pixels(), any(has_alpha), Details())
