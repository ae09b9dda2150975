"""What Deflate (RFC 1951) charges for literals and matches, learned from the choices so far."""

from typing import Any, NamedTuple

import numpy as np

from quantize.jit import LANES, Floats1, Ints1, Lanes, inline, lanes

MIN_MATCH, MAX_MATCH, WINDOW = 3, 258, 32768
# The extra bits that follow each code of a length, and of a distance.
LENGTH_EXTRA_BITS = np.array([max(code // 4 - 1, 0) for code in range(28)] + [0])
DISTANCE_EXTRA_BITS = np.array([max(code // 2 - 1, 0) for code in range(30)])
# The code of each length. Those under MIN_MATCH are never used.
LENGTH_CODES = np.concatenate(
    [[0] * MIN_MATCH, np.repeat(np.arange(28), 1 << LENGTH_EXTRA_BITS[:28])[:-1], [28]]
)
# From 2 up, a distance code is the exponent and first binary digit of the distance less one. These
# turn the bits of that number as a float into the code.
FLOAT_SHIFT, FLOAT_BIAS = 22, 254

# Before anything is counted, all literals together are taken to have had this many uses.
PRIOR_LITERALS = 2000
# The shortest length has had so many, and each longer code this many times those of the one before.
PRIOR_SHORTEST, PRIOR_FALL = 75, 0.85
# Each distance code has had so many.
PRIOR_DISTANCE = 10
# The counts fade by this factor with each band, as the compressor starts new tables too.
MEMORY = 0.8


class BitCosts(NamedTuple):
    """Bits times lambda, which makes them units of error."""

    literals: Floats1  # Padded to whole vectors.
    lengths: Floats1
    distance_codes: Floats1


class SymbolCounts(NamedTuple):
    literals: Ints1
    lengths: Ints1
    distance_codes: Ints1


class BitCostModel:
    """Symbols in common use are cheap, which makes them more common still."""

    def __init__(self, color_count: int) -> None:
        sizes = color_count, MAX_MATCH + 1, len(DISTANCE_EXTRA_BITS)
        self.counts = SymbolCounts(*(np.zeros(size, np.int32) for size in sizes))
        self._prior = np.append(
            np.full(color_count, PRIOR_LITERALS / color_count),
            PRIOR_SHORTEST * PRIOR_FALL ** np.arange(len(LENGTH_EXTRA_BITS)),
        )
        # Literals and lengths share one Huffman table.
        self._symbols, self._distances = np.zeros_like(self._prior), np.zeros(sizes[2])

    def next_costs(self, rd_lambda: float) -> BitCosts:
        """Take in what was counted, and give the costs for the next band."""
        literals, lengths, distances = self.counts
        self._symbols = self._symbols * MEMORY + np.append(
            literals, np.bincount(LENGTH_CODES, lengths)
        )
        self._distances = self._distances * MEMORY + distances
        for counted in self.counts:
            counted.fill(0)
        bits, padding = _bits(self._symbols + self._prior), np.full(-len(literals) % LANES, np.inf)
        tables = (
            np.append(bits[: len(literals)], padding),
            (bits[len(literals) :] + LENGTH_EXTRA_BITS)[LENGTH_CODES],
            _bits(self._distances + PRIOR_DISTANCE) + DISTANCE_EXTRA_BITS,
        )
        return BitCosts(*((table * rd_lambda).astype(np.float32) for table in tables))


def _bits(uses: Any) -> Any:
    # Rounded, so that the last digit of a logarithm, which CPUs differ in, changes no choice.
    return np.log2(uses.sum() / uses).round(2)


@inline
def distance_codes(distances: Lanes) -> Lanes:
    """Exact from 3 up. Distances 1 and 2 share a code here, and are both cheap."""
    return lanes.maximum((lanes.reinterpret((distances - 1) * 1.0) >> FLOAT_SHIFT) - FLOAT_BIAS, 0)
