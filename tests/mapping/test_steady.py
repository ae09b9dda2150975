"""Looks on noisy footage: no shimmer where it is still, no trail where it moved, and fades fade."""

from unittest.mock import patch

import numpy as np
import pytest
from batch_helpers import slow
from clips import clip
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from quantize import quantize
from quantize.mapping import steady

LOOKS = [
    {"smooth": 0.5},
    *slow({"despeckle": 6}),
    {"recolor": "black,navy,purple,maroon,red,orange,yellow,white"},
    {"dither": "diffusion"},
    *slow(*({"dither": name} for name in ("atkinson", "ordered", "blue-noise"))),
]


def filmed(noise=2.5):
    """A soft scene with sensor noise, and a white square that crosses its top."""
    y, x = np.mgrid[:96, :128]
    scene = np.dstack([40 + x * 1.2, 100 + 50 * np.sin(x / 19 + y / 13), 30 + y * 1.5])
    frames = scene + np.random.default_rng(0).normal(0, noise, (12, *scene.shape))
    for number, frame in enumerate(frames):
        frame[4:16, 10 * number : 10 * number + 12] = 255
    return frames.round().astype(np.uint8)


def changing_share(result):
    return (result.indices[1:, 40:] != result.indices[:-1, 40:]).mean()


@pytest.mark.parametrize("look", LOOKS, ids=str)
def test_still_areas_do_not_shimmer(look):
    assert changing_share(quantize(filmed(), 8)) > 0.02
    assert changing_share(quantize(list(filmed()), 8, **look)) < 0.0005


def test_a_video_is_steady_without_any_look():
    pytest.importorskip("av")
    assert changing_share(quantize(clip(filmed(), "y4m"), 8)) < 0.0005


@pytest.mark.parametrize("look", LOOKS, ids=str)
def test_what_moves_leaves_no_trail(look):
    indices = quantize(filmed(), 8, **look).indices
    white = indices[5, 10, 56]
    for number, frame in enumerate(indices):
        assert (frame[6:14, 10 * number + 2 : 10 * number + 10] == white).all()
        # A dither may use a few dots of white anywhere.
        assert (frame[4:16, : 10 * number] == white).sum() <= 0.05 * 12 * 10 * number


def test_a_slow_fade_is_followed_to_the_end():
    frames = np.full((200, 24, 24, 4), 255, np.uint8)
    noise = np.random.default_rng(0).normal(0, 2, (200, 24, 24, 3))
    frames[..., :3] = (np.linspace(100, 140, 200)[:, None, None, None] + noise).round()
    lag = (frames.astype(int) - steady.steadied(frames, 8))[..., :3].mean(axis=(1, 2, 3))
    assert np.abs(lag).max() < 2


def test_figures_compare_with_the_source_as_it_was():
    result = quantize(filmed(), 8, dither="ordered")
    squares = (result.to_array().astype(int) - filmed()) ** 2
    assert result.mse == pytest.approx(squares.sum(axis=3).mean(), rel=1e-4)


@settings(max_examples=20)
@given(st.integers(1, 40), st.integers(1, 70), st.integers(0, 99))
def test_the_kernel_follows_the_definition(height, width, seed):
    random = np.random.default_rng(seed)
    first = random.integers(30, 200, (height, width, 4))
    change = random.integers(-4, 12, first.shape) * (1, 1, 1, 0)
    change[random.random((height, width)) < 0.01, 3] = 1
    frames = np.stack([first, first + change]).astype(np.uint8)
    around = sliding_window_view(np.pad(change, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
    amount = np.square(around.mean(axis=(3, 4)))[..., :3].sum(axis=2)
    amount += steady.OWN_SHARE * np.square(change).sum(axis=2)
    moves = (amount > steady.CAMERA_NOISE) | (change[..., 3] != 0)
    expected = np.where(moves[..., None], frames[1], frames[0])
    with patch.object(steady, "MAX_DRIFT", np.inf):
        assert np.array_equal(steady.steadied(frames, 8), [frames[0], expected])
