"""One zlib stream from pieces that libdeflate compresses on all threads.

libdeflate marks the last block of each piece as final, and does not say where that starts. So a
piece is read through once, which takes a tenth as long as making it. Then the mark is taken off,
and an empty stored block brings the piece to a whole byte (RFC 1951).
"""

from typing import NamedTuple

import deflate
import numpy as np

from quantize.jit import Bytes1, Ints1, Longs1, Shorts2, inline, kernel
from quantize.jit.streaming import map_streamed

ZLIB_HEADER = b"\x78\xda"
EMPTY_STORED_BLOCK = b"\0\0\xff\xff"  # After its three bits of header, which are zero.
HEADER_BITS = 3
STORED, FIXED = 0, 1
MAX_CODE_BITS = 15
END_OF_BLOCK = 256
# The order in which a block gives the lengths of the code for its other lengths.
LENGTH_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
# The lengths of the fixed code: 288 for literals and matches, and 32 for distances.
FIXED_LENGTHS = np.repeat(np.array([8, 9, 7, 8, 5], np.int32), [144, 112, 24, 8, 32])
# Bytes past the end that a read may touch.
OVERREAD = 4


class Reader(NamedTuple):
    data: Bytes1
    order: Ints1
    fixed: Ints1
    lengths: Ints1  # scratch
    tables: Shorts2  # scratch: the next bits look up a symbol times 16, plus its code's length


def compress_in_pieces(data: Bytes1, count: int, level: int) -> bytes:
    def compress(number: int) -> bytes:
        piece = data[len(data) * number // count : len(data) * (number + 1) // count]
        stream = deflate.deflate_compress(piece.data, level)
        return bytes(stream) if number == count - 1 else _left_open(stream)

    pieces = map_streamed(compress, iter(range(count)), count)
    return b"".join([ZLIB_HEADER, *pieces, deflate.adler32(data.data).to_bytes(4)])


def _left_open(stream: bytes) -> bytes:
    """The same data, as blocks that others can follow."""
    data, marks = np.zeros(len(stream) + OVERREAD, np.uint8), np.empty(2, np.int64)
    data[: len(stream)] = np.frombuffer(stream, np.uint8)
    order, tables = np.array(LENGTH_ORDER, np.int32), np.empty((2, 1 << MAX_CODE_BITS), np.uint16)
    _find_last_block(Reader(data, order, FIXED_LENGTHS, FIXED_LENGTHS.copy(), tables), marks)
    start, end = marks.tolist()
    data[start // 8] ^= 1 << start % 8
    data[end // 8] &= (1 << end % 8) - 1
    return data[: -(-(end + HEADER_BITS) // 8)].tobytes() + EMPTY_STORED_BLOCK


@kernel
def _find_last_block(reader: Reader, marks: Longs1) -> None:
    """Fill `marks` with the bits at which it starts and ends."""
    data, lengths = reader.data, reader.lengths
    place = is_final = 0
    while not is_final:
        marks[0], is_final, kind = place, _bits(data, place, 1), _bits(data, place + 1, 2)
        place += HEADER_BITS
        if kind == STORED:
            place = (place + 7) // 8 * 8
            place += 32 + 8 * _bits(data, place, 16)
            continue
        literals, distances = 288, 32
        if kind == FIXED:
            for symbol in range(literals + distances):
                lengths[symbol] = reader.fixed[symbol]
        else:
            literals, distances = 257 + _bits(data, place, 5), 1 + _bits(data, place + 5, 5)
            place = _read_lengths(reader, place + 10, literals + distances)
        literal_bits = _fill_table(reader, 0, 0, literals)
        distance_bits = _fill_table(reader, 1, literals, distances)
        symbol = 0
        while symbol != END_OF_BLOCK:
            symbol, place = _decode(reader, 0, literal_bits, place)
            if symbol > END_OF_BLOCK:  # A match: skip its extra bits, and its distance with those.
                place += (symbol - 261) >> 2 if 265 <= symbol < 285 else 0
                distance, place = _decode(reader, 1, distance_bits, place)
                place += max((distance >> 1) - 1, 0)
    marks[1] = place


@inline
def _bits(data: Bytes1, place: int, count: int) -> int:
    word = 0
    for byte in range(OVERREAD):
        word |= int(data[np.uint64((place >> 3) + byte)]) << (8 * byte)
    return (word >> (place & 7)) & ((1 << count) - 1)


@inline
def _decode(reader: Reader, table: int, bits: int, place: int) -> tuple[int, int]:
    """The symbol there, and the place after it."""
    entry = np.int64(reader.tables[table, np.uint64(_bits(reader.data, place, bits))])
    return int(entry >> 4), int(place + (entry & 15))


@inline
def _read_lengths(reader: Reader, place: int, count: int) -> int:
    """Read `count` lengths of codes, and return the place after them."""
    data, lengths, given = reader.data, reader.lengths, 4 + _bits(reader.data, place, 4)
    for number in range(len(LENGTH_ORDER)):
        lengths[reader.order[number]] = (
            _bits(data, place + 4 + 3 * number, 3) if number < given else 0
        )
    place += 4 + 3 * given
    bits, done = _fill_table(reader, 0, 0, len(LENGTH_ORDER)), 0
    while done < count:
        length, place = _decode(reader, 0, bits, place)
        repeats = 1
        if length > MAX_CODE_BITS:  # A run of the last length, or a short or long one of zeros.
            extra, least = (2, 3) if length == 16 else (3, 3) if length == 17 else (7, 11)
            repeats, place = least + _bits(data, place, extra), place + extra
            length = lengths[done - 1] if length == 16 else 0
        for symbol in range(done, done + repeats):
            lengths[symbol] = length
        done += repeats
    return place


@inline
def _fill_table(reader: Reader, table: int, first: int, count: int) -> int:
    """Build the canonical code for `count` lengths from `first` on, and return the longest."""
    longest = code = 0
    for symbol in range(count):
        longest = max(longest, reader.lengths[first + symbol])
    for length in range(1, longest + 1):
        for symbol in range(count):
            if reader.lengths[first + symbol] == length:
                backward = 0
                for bit in range(length):
                    backward |= ((code >> bit) & 1) << (length - 1 - bit)
                for index in range(backward, 1 << longest, 1 << length):
                    reader.tables[table, index] = symbol << 4 | length
                code += 1
        code <<= 1
    return longest
