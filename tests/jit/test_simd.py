"""Each vector operation gives what NumPy gives."""

from typing import NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from quantize.jit import LANES, SQUARE, Floats1, Floats2, Ints1, Ints2, Longs1, kernel, lanes

SEEDS = st.integers(0, 1000)


@kernel
def float_operations(a: Floats1, b: Floats1, out: Floats2) -> None:
    x, y = lanes.load(a), lanes.load(b)
    results = (x + y, x - y, x * y, x / y, 2.0 - x, min(x, y), max(x, 0.5), lanes.sqrt(x * x))
    for row in range(8):
        lanes.store(results[row], out, row)
    lanes.store(lanes.where(x < y, x, 7), out, 8)
    lanes.store(lanes.truncate(x) * 0.5, out, 9)
    out[10, 0], out[10, 1], out[10, 2] = lanes.lowest(x), lanes.total(x), lanes.highest(x)
    lanes.store(lanes.clip(x, -2, y * y), out, 11)


@given(SEEDS)
def test_float_operations(seed):
    x, y = np.random.default_rng(seed).normal(0, 9, (2, LANES)).astype(np.float32)
    out = np.zeros((12, LANES), np.float32)
    float_operations(x, y, out)
    expected = [x + y, x - y, x * y, x / y, 2 - x, np.minimum(x, y), np.maximum(x, 0.5), abs(x)]
    assert np.array_equal(out[:10], [*expected, np.where(x < y, x, 7), np.trunc(x) / 2])
    assert (out[10, 0], out[10, 2]) == (x.min(), x.max())
    assert np.array_equal(out[11], x.clip(-2, y * y))
    assert abs(out[10, 1] - x.sum(dtype=float)) < 1e-4


@kernel
def integer_operations(a: Ints1, b: Ints1, out: Ints2, masks: Longs1) -> None:
    x, y = lanes.load(a), lanes.load(b)
    results = (x + y, x - y, x * y, x & y, x | y, x << 3, x >> 28, min(x, y), max(x, 0))
    for row in range(9):
        lanes.store(results[row], out, row)
    lanes.store(lanes.clip(lanes.numbers(), lanes.highest(x), 9) + lanes.lowest(x), out, 9)
    lanes.store(lanes.reinterpret(x * 1.0), out, 10)
    tests = (x < y, x <= y, x > y, x == y, x != y, (x < y) & (x > 0), (x < y) | (x > 0))
    for row in range(7):
        masks[row] = lanes.bits(tests[row])
    masks[7] = lanes.first_bit(masks[4])


@given(SEEDS)
def test_integer_operations_and_masks(seed):
    x, y = np.random.default_rng(seed).integers(-3, 4, (2, LANES), np.int32)
    out, masks = np.zeros((11, LANES), np.int32), np.zeros(8, np.int64)
    integer_operations(x, y, out, masks)
    unsigned_shift = x.view(np.uint32) >> 28
    expected = [x + y, x - y, x * y, x & y, x | y, x << 3, unsigned_shift, np.minimum(x, y)]
    expected += [np.maximum(x, 0), np.arange(LANES).clip(x.max(), 9) + x.min()]
    expected += [x.astype(np.float32).view(np.int32)]
    assert np.array_equal(out, expected)
    tests = np.array([x < y, x <= y, x > y, x == y, x != y, (x < y) & (x > 0), (x < y) | (x > 0)])
    assert masks.tolist() == [*(tests @ (1 << np.arange(LANES))), (x != y).argmax()]


@kernel
def moves(table: Floats2, places: Ints1, out: Floats2) -> None:
    lanes.store(lanes.load(table, 1, 5), out, 0)
    lanes.store(lanes.gather(lanes.load(places), table, 1, 2), out, 1)
    lanes.store(lanes.full(3.0), out, 2, 1)


@given(SEEDS)
def test_loads_gathers_and_stores_start_at_their_index(seed):
    random = np.random.default_rng(seed)
    table, places = random.random((2, 50), np.float32), random.integers(0, 48, LANES, np.int32)
    out = np.zeros((3, LANES + 2), np.float32)
    moves(table, places, out)
    assert np.array_equal(out[:2, :LANES], [table[1, 5 : 5 + LANES], table[1, 2 + places]])
    assert out[2].tolist() == [0, *[3] * LANES, 0]


@kernel
def edges(row: Floats1, out: Floats2, short: Floats1) -> None:
    part = lanes.load_part(row, LANES)
    lanes.store(lanes.absolute(part), out, 0)
    lanes.store(lanes.pair_sums(lanes.load_part(row, 0), part), out, 1)
    lanes.store_part(lanes.full(7.0), short, 1)


@given(st.integers(1, LANES + 3))
def test_parts_of_vectors_stop_at_the_end_of_their_row(extra):
    row, out = -np.arange(LANES + extra, dtype=np.float32), np.ones((2, LANES), np.float32)
    memory = np.zeros(3 * LANES, np.float32)
    edges(row, out, memory[: 1 + extra])
    whole = np.append(row, np.zeros(LANES))[: 2 * LANES]
    assert np.array_equal(out, [-whole[LANES:], whole.reshape(-1, 2).sum(axis=1)])
    assert np.flatnonzero(memory).tolist() == list(range(1, 1 + min(extra, LANES)))


class Pair(NamedTuple):
    source: Floats2
    row: int


@kernel
def turns(pair: Pair, out: Floats2, flags: Longs1) -> None:
    lanes.transpose(pair.source, pair.row, 5, out, 1, 2)
    lanes.publish(lanes.observe(flags, 0) + 1, flags, 1)


def test_a_square_is_transposed_from_a_named_tuple_of_arguments():
    source, flags = np.random.default_rng(0).random((20, 30), np.float32), np.array([2**40, 0])
    out, expected = np.zeros((2, SQUARE + 2, SQUARE + 3), np.float32)
    turns(Pair(source, 3), out, flags)
    expected[1:-1, 2:-1] = source[3 : 3 + SQUARE, 5 : 5 + SQUARE].T
    assert np.array_equal(out, expected)
    assert flags[1] == 2**40 + 1
