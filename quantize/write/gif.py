"""Write GIF, each frame cut down to what changed.

Pillow supplies only the LZW coder, where the mapping has not chosen the codes itself: its own
writer renumbers colors and leaves trails.
"""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.choices import Compression
from quantize.color.picture import GIF_TICK, MAX_INDEXED_COLORS, Details
from quantize.color.pixels import Colors, Indices
from quantize.jit import Ints1
from quantize.jit.streaming import map_streamed
from quantize.write.changes import Box, bounds, ticks
from quantize.write.lzw import code_size, compress, pack_codes

# Browsers play a delay under two ticks as ten, so a quick frame must not round below this.
MIN_DELAY = 2
# Unchanged runs shorter than these are redrawn, since breaking up the changed pixels around them
# costs more than it saves. Each length is tried, and the smallest frame wins.
HOLE_LENGTHS = (1, 4, 16)
# Repeated frames are kept, so that frame numbers match the source's, until they take more than this
# share of the file. Then each run becomes one longer frame.
REPEAT_SHARE = 0.08
# In a file of any size, repeated frames may take this many bytes.
REPEAT_ALLOWANCE = 128

END = b";"
# This end has a comment, which tells a later run that the pixels were chosen for size.
SIGNED_END = b"!\xfe\x08quantize\0" + END

KEEP, ERASE = 1, 2  # What happens to a frame's box once it has been shown.
_MAX_FIELD = 0xFFFF
_FRAME_HEADER_BYTES = 18


class Extent(NamedTuple):
    """The part of the picture that a frame covers."""

    box: Box
    erases: bool  # Whether the box is cleared once it has been shown.


class Frame(NamedTuple):
    """What a frame draws."""

    extent: Extent
    data: bytes  # Its code size and its blocks of codes.
    transparent: int | None
    table: int = 0  # Which of the color tables it uses.


# One transparent pixel, which stands for any frame that draws and erases nothing.
EMPTY_FRAME = Frame(Extent((slice(0, 1), slice(0, 1)), False), b"\x02\x02\x44\x01\0", 0)


def encode(indices: Indices, colors: Colors, details: Details, compression: Compression) -> bytes:
    clear_entries = np.flatnonzero(colors[:, 3] == 0)
    clear = int(clear_entries[0]) if len(clear_entries) else None
    symbols = np.arange(len(colors), dtype=np.uint8)
    symbols[clear_entries] = clear or 0  # GIF has a single transparent index.
    levels = symbols[indices] if len(clear_entries) > 1 else indices.astype(np.uint8, copy=False)
    frames = map_streamed(partial(_frame, clear), _changes(levels, clear), len(levels), "writing")
    return assemble(list(frames), [colors], indices.shape[1:], details)


def extent_of(
    frames: NDArray[Any], number: int, clear: int | None, changed: NDArray[np.bool_]
) -> Extent:
    """The extent of a frame that draws the `changed` pixels. `clear` is a value in `frames`.

    A frame cannot draw transparency, so the one before it erases what must vanish. The next frame
    then has to draw whatever else was in that box.
    """
    if clear is not None:
        vanishing = (frames[(number + 1) % len(frames)] == clear) & (frames[number] != clear)
        if vanishing.any():
            return Extent(bounds(changed | vanishing), erases=True)
    return Extent(bounds(changed), erases=False)


def coded_frame(
    extent: Extent, runs: Sequence[Ints1], symbols: int, transparent: int | None, table: int
) -> Frame:
    """A frame from runs of LZW codes that the mapping chose, for this many symbols."""
    return Frame(extent, pack_codes(runs, code_size(symbols)), transparent, table)


def assemble(
    frames: Sequence[Frame],
    tables: Sequence[Colors],
    shape: tuple[int, ...],
    details: Details,
    end: bytes = END,
) -> bytes:
    """The file. The table in most use is the global one."""
    common = Counter(it.table for it in frames if it is not EMPTY_FRAME).most_common(1)[0][0]
    clear_entries = np.flatnonzero(tables[common][:, 3] == 0)
    has_spare = len(frames) > 1 or frames[0].transparent is not None
    packed = [_table(colors, has_spare) for colors in tables]
    (bits, table), background = packed[common], clear_entries[0] if len(clear_entries) else 0
    parts = [struct.pack("<6sHHBBx", b"GIF89a", *shape[::-1], 0xF0 | (bits - 1), background), table]
    if len(frames) > 1 and details.plays != 1:  # The count is of repeats, and 0 is forever.
        repeats = min(max(details.plays - 1, 0), _MAX_FIELD)
        parts.append(b"!\xff\x0bNETSCAPE2.0" + struct.pack("<BBHx", 3, 1, repeats))

    delays = _delays(details.timing(len(frames))) if len(frames) > 1 else [0]
    held, size = _held(frames, delays), sum(len(it.data) + _FRAME_HEADER_BYTES for it in frames)
    repeat_bytes = (len(frames) - len(held)) * (len(EMPTY_FRAME.data) + _FRAME_HEADER_BYTES)
    merges = repeat_bytes > max(REPEAT_SHARE * size, REPEAT_ALLOWANCE)
    for number, delay in held.items() if merges else enumerate(delays):
        ((rows, columns), erases), data, transparent, own = frame = frames[number]
        bits, table = (0, b"") if own == common or frame is EMPTY_FRAME else packed[own]
        flags = (ERASE if erases else KEEP) << 2 | (transparent is not None)
        sides = columns.stop - columns.start, rows.stop - rows.start
        parts += [
            struct.pack("<3sBHBx", b"!\xf9\x04", flags, delay, transparent or 0),
            struct.pack(
                "<c4HB", b",", columns.start, rows.start, *sides, bits and 0x80 | (bits - 1)
            ),
            table,
            data,
        ]
    return b"".join([*parts, end])


def _table(colors: Colors, has_spare: bool) -> tuple[int, bytes]:
    """A color table's depth and bytes. Opaque colors get a spare entry for unchanged pixels."""
    entries = min(len(colors) + (has_spare and bool(colors[:, 3].all())), MAX_INDEXED_COLORS)
    bits = max((entries - 1).bit_length(), 1)
    return bits, colors[:, :3].tobytes().ljust(3 << bits, b"\0")


def _held(frames: Sequence[Frame], delays: list[int]) -> dict[int, int]:
    """Delays by frame number, once the time of each repeated frame is given to its original."""
    held, last = {0: delays[0]}, 0
    for number, delay in enumerate(delays[1:], 1):
        adds_up = min(held[last], delay) >= MIN_DELAY and held[last] + delay <= _MAX_FIELD
        # After an erasure, even an empty frame shows a new picture.
        if adds_up and frames[number] is EMPTY_FRAME and not frames[last].extent.erases:
            held[last] += delay
        else:
            held[number], last = delay, number
    return held


def _delays(durations: tuple[float, ...]) -> list[int]:
    return [
        min(max(delay, MIN_DELAY), _MAX_FIELD)
        if duration > GIF_TICK
        else round(duration / GIF_TICK)
        for duration, delay in zip(durations, ticks(durations, GIF_TICK), strict=True)
    ]


class _Change(NamedTuple):
    extent: Extent
    patch: NDArray[np.uint8]  # The frame's indices in its box.
    changed: NDArray[np.bool_]  # Where those differ from what the frame before left behind.


def _changes(levels: NDArray[np.uint8], clear: int | None) -> Iterator[_Change]:
    left_behind = None
    for number, frame in enumerate(levels):
        changed = np.ones(frame.shape, bool) if left_behind is None else frame != left_behind
        box, erases = extent = extent_of(levels, number, clear, changed)
        yield _Change(extent, frame[box], changed[box])
        left_behind = frame.copy() if erases else frame
        if erases:
            left_behind[box] = clear


def _frame(clear: int | None, change: _Change) -> Frame:
    extent, patch, changed = change
    if not (extent.erases or changed.any()):
        return EMPTY_FRAME
    candidates = _candidates(patch, changed, clear)
    frames = (Frame(extent, compress(indices), index) for indices, index in candidates)
    return min(frames, key=lambda frame: len(frame.data))


def _candidates(
    patch: NDArray[np.uint8], changed: NDArray[np.bool_], clear: int | None
) -> Iterator[tuple[NDArray[np.uint8], int | None]]:
    """Patches that all draw the same picture, each with its transparent index."""
    yield patch, clear
    if changed.all():
        return
    transparent = clear
    if transparent is None:  # Any index will do that this frame does not have to draw.
        uses = np.bincount(patch[changed], minlength=MAX_INDEXED_COLORS)
        transparent = int(uses.argmin())
        if uses[transparent]:
            return
    flat, mask = patch.ravel(), changed.ravel()
    starts = np.flatnonzero(np.concatenate([[True], mask[1:] != mask[:-1]]))
    lengths = np.diff(starts, append=len(mask))
    unchanged = ~mask[starts]
    # A run that only continues the color before it is cheaper to draw than to skip.
    varied = np.logical_or.reduceat(flat != np.roll(flat, 1), starts)
    choices = [unchanged, *(unchanged & varied & (lengths >= least) for least in HOLE_LENGTHS)]
    for skipped in choices:
        holes = np.repeat(skipped, lengths).reshape(patch.shape)
        yield np.where(holes, np.uint8(transparent), patch), transparent
