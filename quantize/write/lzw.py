"""Pack LZW codes as GIF stores them: ever wider, lowest bit first, in blocks of 255 bytes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quantize.jit import Bytes1, Ints1, kernel

MIN_CODE_SIZE = 2  # The format has no 1-bit symbols.
MAX_WIDTH = 12
MAX_CODES = 1 << MAX_WIDTH
BLOCK_BYTES = 255


def code_size(symbols: int) -> int:
    return max((symbols - 1).bit_length(), MIN_CODE_SIZE)


def compress(indices: NDArray[np.uint8]) -> bytes:
    """A frame's data, by Pillow's coder. Its GIF writer offers no choice of the code size."""
    size = code_size(int(indices.max()) + 1)
    return bytes([size]) + Image.fromarray(indices).tobytes("gif", "L", size) + b"\0"


def pack_codes(runs: Sequence[Ints1], size: int) -> bytes:
    """A frame's data, from runs of codes that each start with an empty dictionary."""
    clear = np.array([1 << size], np.int32)
    codes = np.concatenate([*(part for run in runs for part in (clear, run)), clear + 1])
    packed = np.empty(2 * len(codes), np.uint8)
    data = packed[: _pack(codes, size, packed)].tobytes()
    blocks = (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))
    return b"".join([bytes([size]), *(bytes([len(block)]) + block for block in blocks), b"\0"])


@kernel
def _pack(codes: Ints1, size: int, packed: Bytes1) -> int:
    """Returns the number of bytes. A code is as wide as the highest that the decoder could get."""
    clear = 1 << size
    width, highest, waiting, bits, count = size + 1, clear + 1, 0, 0, 0
    for code in codes:
        waiting |= int(code) << bits
        bits += width
        while bits >= 8:
            packed[count] = waiting & 255
            waiting, bits, count = waiting >> 8, bits - 8, count + 1
        highest += 1
        if code == clear:
            width, highest = size + 1, clear + 1
        elif highest >> width and width < MAX_WIDTH:
            width += 1
    packed[count] = waiting
    return count + (bits > 0)
