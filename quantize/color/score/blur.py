"""The blur of SSIMULACRA2: a recursive Gaussian of deviation 1.5 (Charalampidis, 2016).

It is three undamped oscillators, so its float32 rounding error runs on through flat areas. That
costs a bright screenshot up to four points in the reference program, and an exact blur would not
agree with it. So the arithmetic here is ordered as it is there.
"""

from functools import cache

import numpy as np

from quantize.jit import LANES, SQUARE, Floats2, Floats3, Lanes, inline, kernel, lanes

# Each oscillator is started by the value RADIUS ahead, and stopped by the one RADIUS + 2 behind.
RADIUS = 4
GAINS = (0.0552952357, -0.0588366870, 0.0129558186)
FEEDBACKS = (1.9021130326, 1.1755705046, 0.0)
# The reference takes this many steps at once in its first pass.
STRIDE = 4

_NO_FACTOR = np.empty((0, 0), np.float32)


def blur(
    plane: Floats2, factor: Floats2 | None, strides: bool, turned: Floats2, out: Floats2
) -> None:
    """Blur `plane`, times `factor` if there is one, down its columns and then along its rows.

    Its sides are multiples of LANES, and it is zero beyond them. `turned` is scratch space of the
    transposed shape. With `strides`, the first pass rounds as the reference's does, and is slower.
    """
    block, factor = np.empty((SQUARE, LANES), np.float32), _NO_FACTOR if factor is None else factor
    if strides:
        _stride_down(
            plane, factor, _stride_weights(), np.empty((3, 2, LANES), np.float32), block, turned
        )
    else:
        _step_down(plane, factor, block, turned)
    _step_down(turned, _NO_FACTOR, block, out)


@cache
def _stride_weights() -> Floats3:
    """By oscillator and step: the weights of a stride's inputs and of the last two outputs."""
    weights = np.zeros((3, 2 + STRIDE, STRIDE + 2))
    weights[:, 0, STRIDE] = weights[:, 1, STRIDE + 1] = 1
    for step in range(STRIDE):
        weights[:, step + 2] = (
            weights[:, step + 1] * np.array(FEEDBACKS)[:, None] - weights[:, step]
        )
        weights[:, step + 2, step] = GAINS
    return weights[:, 2:].astype(np.float32)


@inline
def _product(plane: Floats2, factor: Floats2, y: int, x: int) -> Lanes:
    if not 0 <= y < plane.shape[0]:
        return lanes.full(0.0)
    values = lanes.load(plane, y, x)
    return values * lanes.load(factor, y, x) if factor.shape[0] else values


@inline
def _ends(plane: Floats2, factor: Floats2, y: int, x: int) -> Lanes:
    return _product(plane, factor, y + RADIUS, x) + _product(plane, factor, y - RADIUS - 2, x)


@inline
def _turn_if_full(block: Floats2, turned: Floats2, rows_done: int, x: int) -> None:
    if rows_done > 0 and rows_done % SQUARE == 0:
        for left in range(0, LANES, SQUARE):
            lanes.transpose(block, 0, left, turned, x + left, rows_done - SQUARE)


@kernel
def _step_down(plane: Floats2, factor: Floats2, block: Floats2, turned: Floats2) -> None:
    """Blur down the columns, and write the result transposed."""
    for x in range(0, plane.shape[1], LANES):
        slow = mid = fast = old_slow = old_mid = old_fast = lanes.full(0.0)
        for y in range(-RADIUS, plane.shape[0]):
            ends = _ends(plane, factor, y, x)
            slow, old_slow = slow * FEEDBACKS[0] + (ends * GAINS[0] - old_slow), slow
            mid, old_mid = mid * FEEDBACKS[1] + (ends * GAINS[1] - old_mid), mid
            fast, old_fast = ends * GAINS[2] - old_fast, fast
            lanes.store(slow + (mid + fast), block, y & (SQUARE - 1))
            _turn_if_full(block, turned, y + 1, x)


@kernel
def _stride_down(
    plane: Floats2,
    factor: Floats2,
    weights: Floats3,
    state: Floats3,
    block: Floats2,
    turned: Floats2,
) -> None:
    """The same, with STRIDE rows worked out at once from the two before them."""
    for x in range(0, plane.shape[1], LANES):
        state[:] = 0
        for y in range(-RADIUS, plane.shape[0], STRIDE):
            a, b = _ends(plane, factor, y, x), _ends(plane, factor, y + 1, x)
            c, d = _ends(plane, factor, y + 2, x), _ends(plane, factor, y + 3, x)
            for part in range(2, -1, -1):
                older, old = lanes.load(state, part, 0), lanes.load(state, part, 1)
                for step in range(STRIDE):
                    by, row = weights[part, step], (y + step) & (SQUARE - 1)
                    value = (
                        a * by[0] + b * by[1] + c * by[2] + d * by[3] + older * by[4] + old * by[5]
                    )
                    lanes.store(value, state, part, step & 1)
                    lanes.store(value if part == 2 else value + lanes.load(block, row), block, row)
            _turn_if_full(block, turned, y + STRIDE, x)
