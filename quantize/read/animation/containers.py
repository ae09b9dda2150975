"""Walk a video's container, to check that it is whole.

FFmpeg's demuxers are made to play what they can: they end quietly where a file is cut, and skip
what they cannot parse. Either would give a short animation and no error.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from quantize.read.formats.boxes import find_box
from quantize.read.signatures import SEARCH_BYTES, bytes_at

CUT_SHORT = "the file ends too early"

# The boxes of an MP4 that hold frames or their index. Other data may be a camera's own trailer.
_MEDIA_BOXES = (b"moov", b"moof", b"mdat")
# The IDs of Matroska's elements.
_SEGMENT, _CLUSTER, _CHECKSUM = 0x18538067, 0x1F43B675, 0xBF
# A cluster may hold padding, a time, a position, a previous size, blocks and silent tracks.
_IN_CLUSTER = frozenset({_CHECKSUM, 0xEC, 0xE7, 0xA7, 0xAB, 0xA3, 0xA0, 0x5854})
# A segment adds clusters, a seek head, info, tracks, cues, attachments, chapters and tags. A
# cluster of unstated size has no end of its own, so its elements are found among these.
_IN_SEGMENT = _IN_CLUSTER | {
    *(_CLUSTER, 0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367)
}
# An element starts with an ID of up to 4 bytes, and a size of up to 8.
_ELEMENT_HEAD_BYTES = 4 + 8
# The longest header of an Ogg page: fixed fields, then the sizes of its segments.
_PAGE_HEAD_BYTES = 27 + 255
# The bytes of a transport stream's packet. Cameras and Blu-ray put four more before each.
_TRANSPORT_PACKET = 188
# An ASF's data states its size and its number of packets, and then the first packet begins.
_ASF_DATA = struct.Struct("<16xQ16xQ2xc")
# The first byte of every ASF packet that has a field for error correction, as most do.
_ASF_MARKER = b"\x82"
# Each byte with its bits in reverse order.
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def check_whole(file: IO[bytes], demuxer: str, used: range, is_to_end: bool) -> None:
    """`used` spans the bytes of the packets that were read. `is_to_end` says that none follow."""
    length = file.seek(0, io.SEEK_END)
    span = range(used.start, length) if is_to_end else used
    if demuxer == "mov":
        *_, (last_name, _, _) = _boxes(file, length)
        if last_name == b"moof":  # It is a fragment's index, without its frames.
            raise EOFError(CUT_SHORT)
    elif demuxer == "matroska":
        _check_segment(file, length, span)
    elif demuxer == "avi":
        _check_riff(file, length)
    elif demuxer == "asf":
        _check_asf(file, length)
    elif demuxer == "mpegts":
        _check_transport_stream(file, length, span)
    elif demuxer == "flv":
        first_tag = int.from_bytes(bytes_at(file, 5, 4)) + 4
        _check_records(file, first_tag, span.stop, length, _flv_tag_size)
    elif demuxer == "ogg":
        _check_records(file, 0, span.stop, length, _ogg_page_size)
    elif demuxer == "yuv4mpegpipe" and used.stop < span.stop:  # It is nothing but whole frames.
        raise EOFError(CUT_SHORT)


def _check_transport_stream(file: IO[bytes], length: int, span: range) -> None:
    prefix = 0 if bytes_at(file, 0)[: 3 * _TRANSPORT_PACKET : _TRANSPORT_PACKET] == b"GGG" else 4
    step = prefix + _TRANSPORT_PACKET
    if span.stop >= length and length % step:
        raise EOFError(CUT_SHORT)
    _check_markers(file, range(span.start // step * step + prefix, span.stop, step), b"G")


def _check_markers(file: IO[bytes], positions: range, marker: bytes) -> None:
    """Check that packets of one size each start with the same byte."""
    count = SEARCH_BYTES // positions.step + 1
    for first in positions[::count]:
        block = bytes_at(file, first, min(count * positions.step, positions.stop - first))
        if block[:: positions.step].strip(marker):
            raise ValueError(f"a packet after byte {first} is broken")


def _check_records(
    file: IO[bytes], position: int, stop: int, length: int, size_at: Callable[[IO[bytes], int], int]
) -> None:
    """Follow records that each state their size, up to `stop`. A size of 0 means a broken one."""
    while position < stop:
        size = size_at(file, position)
        if not 0 < size <= length - position:
            raise EOFError(f"there is no whole record at byte {position}")
        position += size


def _check_riff(file: IO[bytes], length: int) -> None:
    """An AVI is a RIFF chunk for each gigabyte. One that was written to a pipe states no size."""
    position = 0
    while (head := bytes_at(file, position, 8)).startswith(b"RIFF"):
        size = int.from_bytes(head[4:], "little")
        end = length if size in (0, 0xFFFFFFFF) else position + 8 + size
        # Some writers count the chunk's own header, or leave out the padding of the last chunk.
        if end > length + 8:
            raise EOFError(CUT_SHORT)
        _check_records(file, position + 12, min(end, length) - 8, length + 1, _riff_chunk_size)
        position = end


def _riff_chunk_size(file: IO[bytes], position: int) -> int:
    head = bytes_at(file, position, 8)
    if head.startswith(b"LIST"):  # Its chunks follow its name.
        return 12
    size = int.from_bytes(head[4:], "little")
    return 8 + size + size % 2 if re.match(rb"[ -~]{4}", head) else 0


def _check_asf(file: IO[bytes], length: int) -> None:
    """The header is followed by the data. Each states its size after a GUID of 16 bytes."""
    data = int.from_bytes(bytes_at(file, 16, 8), "little")
    size, count, marker = _ASF_DATA.unpack(bytes_at(file, data, _ASF_DATA.size))
    if data + size > length:
        raise EOFError(CUT_SHORT)
    first, end = data + _ASF_DATA.size - 1, data + size
    if marker == _ASF_MARKER and 0 < count < end - first:  # A live stream has no count.
        _check_markers(file, range(first, end, (end - first) // count), marker)


def _flv_tag_size(file: IO[bytes], position: int) -> int:
    """A tag is sound, video or script data, between a header and a repeat of its size."""
    head = bytes_at(file, position, 4)
    return 11 + int.from_bytes(head[1:]) + 4 if head[0] in (8, 9, 18) else 0


def _ogg_page_size(file: IO[bytes], position: int) -> int:
    """Ogg's checksum is zlib's, with the bits of each byte reversed and without the inversions."""
    head = bytes_at(file, position, _PAGE_HEAD_BYTES).ljust(_PAGE_HEAD_BYTES, b"\0")
    size = 27 + head[26] + sum(head[27 : 27 + head[26]])
    page = bytes_at(file, position, size).translate(_REVERSED_BITS)
    found = zlib.crc32(page[:22] + bytes(4) + page[26:], 0xFFFFFFFF) ^ 0xFFFFFFFF
    return size if head.startswith(b"OggS") and found == int.from_bytes(page[22:26]) else 0


def movie_box(file: IO[bytes]) -> memoryview:
    """The data of the box that describes an MP4's tracks."""
    boxes = _boxes(file, file.seek(0, io.SEEK_END))
    start, size = next(((start, size) for name, start, size in boxes if name == b"moov"), (0, 0))
    return find_box(memoryview(bytes_at(file, start, size)), b"moov")


def _boxes(file: IO[bytes], length: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, position and size of each box at the top of an MP4."""
    position, has_fragments = 0, False
    while position < length:
        head = bytes_at(file, position, 16)
        size, name = int.from_bytes(head[:4]), head[4:8]
        size = {0: length - position, 1: int.from_bytes(head[8:])}.get(size, size)
        if not re.fullmatch(rb"[ -~]{4}", name) or not 8 <= size <= length - position:
            if has_fragments or name in _MEDIA_BOXES:  # A fragment may have been lost.
                raise EOFError(f"there is no whole box at byte {position}")
            return
        yield name, position, size
        position += size
        has_fragments |= name == b"moof"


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
    """The ID of an EBML element, and where its data starts and ends, if it states its size.

    The ID and the size each have one more byte for each of their leading zero bits.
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
