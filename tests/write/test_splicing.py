"""Pieces that were compressed apart are one stream to zlib."""

import io
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import photo

from quantize import quantize
from quantize.write.splicing import compress_in_pieces

KINDS = {
    "stored": lambda random, size: random.integers(0, 256, size),
    "runs": lambda random, size: random.integers(0, 256, size // 300 + 1).repeat(300)[:size],
    "long codes": lambda random, size: random.geometric(0.3, size),
    "far copies": lambda random, size: np.resize(random.integers(0, 9, 30_000), size),
}


@given(
    st.lists(
        st.tuples(st.sampled_from(list(KINDS)), st.integers(5, 150_000)), min_size=1, max_size=3
    ),
    st.integers(1, 5),
    st.sampled_from([2, 7, 9]),
)
def test_zlib_reads_back_the_data(parts, count, level):
    random = np.random.default_rng(0)
    data = np.concatenate([KINDS[kind](random, size) for kind, size in parts]).astype(np.uint8)
    assert zlib.decompress(compress_in_pieces(data, count, level)) == data.tobytes()


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_a_large_png_is_whole_and_the_same_on_any_threads(effort):
    pixels = np.tile(photo(), (3, 3, 1))
    one, many = (quantize(pixels, 32, effort=effort, jobs=jobs) for jobs in (1, 3))
    assert one.encode() == many.encode()
    assert np.array_equal(Image.open(io.BytesIO(one.encode())), one.indices)
