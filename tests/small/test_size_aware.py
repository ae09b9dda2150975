"""The mapping that counts bits, at a given lambda."""

import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import badge, noise, photo

from quantize.color.pixels import pack
from quantize.color.spaces import named_space
from quantize.fitting.fit import fit
from quantize.mapping.nearest import map_to_nearest
from quantize.options import Options
from quantize.resolving import resolve
from quantize.search.patches import PATCH, patch_errors
from quantize.settings import read_job
from quantize.small.coding import deflate
from quantize.small.coding.mapper import Mapper
from quantize.small.coding.visibility import visibility_of

NO_COLORS = np.empty(0, np.int32)


def prepared(pixels, flat=NO_COLORS, **options):
    job = read_job(pixels, resolve(Options(**options)))
    picture = job.picture
    nearest = map_to_nearest(picture.pixels, fit(job.histogram(), job.fit))
    return nearest, Mapper(nearest, visibility_of(picture.pixels, picture.has_alpha, None), flat)


def squared_errors(mapped):
    space = mapped.palette.space
    shown = space.rows(mapped.palette.colors)[mapped.indices.ravel()]
    return np.square(space.rows(mapped.pixels) - shown).sum(axis=1)


def test_dearer_bits_give_fewer_bytes_and_more_error():
    _, mapper = prepared(photo()[:100], k=256)
    results = [mapper.map(rd_lambda, 0.5) for rd_lambda in (1e-6, 1e-5, 1e-4, 1e-3)]
    sizes = [len(zlib.compress(result.indices.tobytes())) for result in results]
    assert (np.diff(np.log(sizes)) < -0.15).all()
    assert (np.diff([squared_errors(result).mean() for result in results]) > 0).all()


def test_free_bits_and_a_whole_palette_change_nothing():
    pixels = photo()[:90, :130] // 64 * 64
    _, mapper = prepared(pixels, k=64)
    assert not squared_errors(mapper.map(1e-9, 0.74)).any()


def test_diffusion_keeps_a_tone_that_no_entry_has():
    tone = np.full((64, 64, 3), 128, np.uint8)
    nearest, mapper = prepared(tone, palette="#787878,#8c8c8c")
    mapped = mapper.map(1e-7, 1)
    assert nearest.indices.max() == 0
    assert mapped.palette.colors[mapped.indices][..., 0].mean() == pytest.approx(128, abs=1)


@settings(max_examples=20)
@given(
    height=st.integers(1, 40),
    width=st.integers(1, 300),
    channels=st.sampled_from([3, 4]),
    k=st.sampled_from([4, 33, 300]),
    rd_lambda=st.sampled_from([1e-8, 1e-5, 1e-1]),
    seed=st.integers(0, 99),
)
def test_no_lambda_buys_a_kept_clear_or_opaque_pixel(height, width, channels, k, rd_lambda, seed):
    pixels, kinds = noise(height, width, 4, seed), noise(height, width, 1, seed + 1)[..., 0]
    kinds[:, width // 3 : width // 2] = 0
    pixels[kinds > 128, 3] = 255
    pixels[kinds < 96], pixels[kinds < 48] = 0, (10, 200, 30, 255)
    nearest, mapper = prepared(pixels[..., :channels], k=k, keep="#0ac81e")
    mapped = mapper.choose(rd_lambda, 0.74)
    source, shown = nearest.pixels[0], mapped.palette.colors[mapped.indices[0]]
    is_forced = (kinds < 48) | (source[..., 3] == 0)
    assert np.array_equal(shown[is_forced], source[is_forced])
    assert (shown[source[..., 3] == 255, 3] == 255).all()


def test_a_flat_color_keeps_its_pixels_beside_a_near_twin():
    pixels = np.full((32, 200, 3), 255, np.uint8)
    pixels[noise(32, 200, 1)[..., 0] < 128] = 255, 255, 254
    pixels[0, :2] = (255, 0, 0), (0, 255, 0)
    white = np.full((1, 4), 255, np.uint8)
    nearest, mapper = prepared(pixels, pack(white))
    mapped, is_white = mapper.map(1e-3, 0.5), (nearest.pixels == 255).all(axis=3)
    assert (mapped.palette.colors[mapped.indices][is_white] == 255).all()


def test_the_length_codes_are_those_of_the_standard():
    firsts = {257: 3, 264: 10, 265: 11, 269: 19, 273: 35, 277: 67, 281: 131, 284: 227, 285: 258}
    codes = list(deflate.LENGTH_CODES[3:] + 257)
    assert {code: codes.index(code) + 3 for code in firsts} == firsts


def test_error_shows_less_in_texture_and_under_a_dark_mask():
    pixels = np.full((1, 40, 60, 4), 255, np.uint8)
    pixels[0, :, 30:, :3] = noise(40, 30)
    mask = np.ones((40, 60), np.float32)
    mask[20:] = 0
    shown = visibility_of(pixels, False, mask)[0]
    assert shown[:20, :26].min() >= 254
    assert shown[:20, 34:].max() < 32
    assert (shown[20:, :26] == 13).all()


@pytest.mark.parametrize("pixels", [photo()[:301, :403], badge()[50:119, 40:171]])
def test_patch_errors_are_the_means_over_squares(pixels):
    nearest, _ = prepared(pixels, k=5)
    space, (height, width) = named_space("perceptual", pixels.shape[2] == 4), pixels.shape[:2]
    shown = nearest.palette.colors[nearest.indices]
    errors = space.points(pack(nearest.pixels)).rows() - space.rows(shown)
    edges = (0, -height % PATCH), (0, -width % PATCH), (0, 0)
    errors = np.pad(errors.reshape(height, width, -1), edges)
    errors = errors.reshape(len(errors) // PATCH, PATCH, -1, PATCH, space.dimensions)
    remaining, total = patch_errors(nearest.pixels, nearest.indices, nearest.palette.colors, space)
    assert remaining == pytest.approx(np.square(errors.mean(axis=(1, 3))).sum(axis=2), abs=1e-6)
    assert total == pytest.approx(np.square(errors).sum(axis=4).mean(axis=(1, 3)), abs=1e-6)


def test_a_flat_area_gets_fewer_dots_than_a_grainy_one():
    flat = np.full((64, 64, 3), 124, np.uint8)
    grainy = flat + np.indices((64, 64)).sum(axis=0, dtype=np.uint8)[..., None] % 2
    flat, grainy = (prepared(it, palette="#787878,#8c8c8c")[1] for it in (flat + 1, grainy))
    assert not flat.map(1e-7, 0.74).indices.any()
    assert grainy.map(1e-7, 0.74).indices.mean() > 0.05
