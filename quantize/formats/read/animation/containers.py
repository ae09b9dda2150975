"""Check that a video's container is whole.

FFmpeg's demuxers are made to play what they can: they end quietly where a file is cut, and skip
what they cannot parse. Either would give a short animation and no error.
"""

import io
import re
import zlib
from typing import IO

from quantize.formats.read.signatures import SEARCH_BYTES, bytes_at

CUT_SHORT = "the file ends too early"

# The boxes of an MP4 that hold frames or their index. Cameras append data that is no box at all.
_MEDIA_BOXES = (b"moov", b"moof", b"mdat")
# The IDs of Matroska's elements.
_SEGMENT, _CLUSTER, _CHECKSUM = 0x18538067, 0x1F43B675, 0xBF
# Void, timestamp, position, previous size, simple block, block group and silent tracks.
_IN_CLUSTER = frozenset({_CHECKSUM, 0xEC, 0xE7, 0xA7, 0xAB, 0xA3, 0xA0, 0x5854})
# Seek head, info, tracks, cues, attachments, chapters and tags. A cluster of unstated size has no
# end of its own, so its elements are found among these.
_IN_SEGMENT = _IN_CLUSTER | {
    *(_CLUSTER, 0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367)
}
# The longest ID and the longest size.
_ELEMENT_HEAD_BYTES = 4 + 8


def check_whole(file: IO[bytes], demuxer: str, used: range, is_to_end: bool) -> None:
    """`used` spans the bytes of the packets that were read, which `is_to_end` if none followed."""
    length = file.seek(0, io.SEEK_END)
    if demuxer == "mov":
        _check_boxes(file, length)
    elif demuxer == "matroska":
        _check_segment(file, length, range(used.start, length) if is_to_end else used)
    elif is_to_end and used.stop < length:  # A y4m file is nothing but whole frames.
        raise EOFError(CUT_SHORT)


def _check_boxes(file: IO[bytes], length: int) -> None:
    """Where a file is in fragments, each has its own index, so every box has to be found."""
    position, name, has_fragments = 0, b"", False
    while position < length:
        head = bytes_at(file, position, 16)
        size, name = int.from_bytes(head[:4]), head[4:8]
        size = {0: length - position, 1: int.from_bytes(head[8:])}.get(size, size)
        if not re.fullmatch(rb"[ -~]{4}", name) or not 8 <= size <= length - position:
            if has_fragments or name in _MEDIA_BOXES:
                raise EOFError(f"there is no whole box at byte {position}")
            return
        position += size
        has_fragments |= name == b"moof"
    if name == b"moof":  # A fragment's index, without its frames.
        raise EOFError(CUT_SHORT)


def _check_segment(file: IO[bytes], length: int, used: range) -> None:
    name, start, end = _element(file, 0, length)
    while name != _SEGMENT:
        name, start, end = _element(file, end or start, length)
    position, limit = start, end or length
    while position < limit:
        name, start, end = _element(file, position, length)
        if name not in _IN_SEGMENT:
            raise ValueError(f"there is no element at byte {position}")
        if name == _CLUSTER and end and position <= used.stop and end >= used.start:
            _check_cluster(file, start, end, length)
        position = end or start


def _check_cluster(file: IO[bytes], position: int, limit: int, length: int) -> None:
    while position < limit:
        name, start, end = _element(file, position, length)
        if name not in _IN_CLUSTER or end is None or end > limit:
            raise ValueError(f"there is no block at byte {position}")
        if name == _CHECKSUM:  # It covers the rest of the cluster.
            found = 0
            for first in range(end, limit, SEARCH_BYTES):
                found = zlib.crc32(bytes_at(file, first, min(SEARCH_BYTES, limit - first)), found)
            if found != int.from_bytes(bytes_at(file, start, 4), "little"):
                raise ValueError(f"the checksum at byte {position} is wrong")
            return
        position = end


def _element(file: IO[bytes], position: int, length: int) -> tuple[int, int, int | None]:
    """The ID of an EBML element, and where its data starts and ends. A live stream has no ends.

    The leading zeros of the ID and of the size each say how many more bytes that has.
    """
    head = bytes_at(file, position, _ELEMENT_HEAD_BYTES).ljust(_ELEMENT_HEAD_BYTES, b"\x80")
    id_bytes = 9 - head[0].bit_length()
    size_bytes = 9 - head[id_bytes].bit_length()
    unstated = (1 << 7 * size_bytes) - 1
    size = int.from_bytes(head[id_bytes : id_bytes + size_bytes]) & unstated
    start = position + id_bytes + size_bytes
    end = None if size == unstated else start + size
    if (end or start) > length:
        raise EOFError(CUT_SHORT)
    return int.from_bytes(head[:id_bytes]), start, end
