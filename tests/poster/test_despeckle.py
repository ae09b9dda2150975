import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from islands import islands

from quantize.jit import threads
from quantize.poster import despeckle as module
from quantize.poster.despeckle import despeckle


def oracle(image, distances, protected, min_size):
    image, limit = image.copy(), 1
    while limit < min_size:
        limit = min(2 * limit, min_size)
        for where, color, border in islands(image):
            distance, closest = min(((distances[color, b], b) for b in border), default=(np.inf, 0))
            if len(where[0]) < limit and not protected[color] and distance < np.inf:
                image[where] = closest
    return image


def scene(seed, shape, k):
    """Blotches and specks. Of the entries, 0 may be clear and 1 kept; distances often tie."""
    random = np.random.default_rng(seed)
    blotches = random.integers(k, size=shape).repeat(3, 0).repeat(2, 1)[: shape[0], : shape[1]]
    image = np.where(
        random.random(shape) < random.random(), random.integers(k, size=shape), blotches
    )
    tones = random.integers(12, size=k)
    distances = np.abs(tones[:, None] - tones).astype(np.float32)
    protected = (np.arange(k) < 2) & (random.random(k) < 0.4)
    if protected[0]:
        distances[:, 0] = np.inf
    return image.astype(np.uint8 if k <= 256 else np.uint16), distances, protected


seeds, sides, counts = st.integers(0, 10**6), st.integers(1, 16), st.sampled_from([2, 3, 6, 300])


@given(seeds, sides, sides, counts, st.integers(1, 20) | st.just(10**12))
@settings(max_examples=40)
def test_islands_merge_as_a_flood_fill_would(seed, height, width, k, min_size):
    image, distances, protected = scene(seed, (height, width), k)
    image.flags.writeable = False
    result = despeckle(image, distances, protected, min_size)
    assert result.dtype == image.dtype
    np.testing.assert_array_equal(result, oracle(image, distances, protected, min(min_size, 999)))


@given(seeds, st.integers(1, 8), counts, st.integers(2, 7))
@settings(max_examples=20)
def test_across_seams_small_islands_go_and_the_others_stay(seed, width, k, min_size):
    image, distances, protected = scene(seed, (130, width), k)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "BAND_PIXELS", 1)
        result = despeckle(image, distances, protected, min_size)
    for where, color, _ in islands(image):
        if len(where[0]) >= min_size or protected[color]:
            assert (result[where] == color).all()
    for where, color, border in islands(result):
        if len(where[0]) < min_size and not protected[color]:
            assert np.isinf(distances[color, list(border)]).all()


def test_a_speck_takes_the_closest_color_not_the_most_common():
    image = np.array([[0, 0, 2, 2], [0, 1, 2, 2], [0, 0, 2, 2]], np.uint8)
    distances = np.abs(np.subtract.outer([0, 8, 9], [0, 8, 9])).astype(np.float32)
    assert despeckle(image, distances, np.zeros(3, bool), 2)[1].tolist() == [0, 2, 2, 2]


def test_the_result_is_the_same_on_any_number_of_threads_and_a_rerun_changes_nothing(monkeypatch):
    monkeypatch.setattr(module, "BAND_PIXELS", 1 << 15)
    image, distances, protected = scene(1, (600, 250), 8)
    with threads.limit(1):
        alone = despeckle(image, distances, protected, 9)
    with threads.limit(4):
        np.testing.assert_array_equal(despeckle(image, distances, protected, 9), alone)
    np.testing.assert_array_equal(despeckle(alone, distances, protected, 9), alone)
