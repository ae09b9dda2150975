import numpy as np
import pytest
from batch_helpers import slow
from hypothesis import given, settings
from hypothesis import strategies as st
from islands import islands
from PIL import Image, ImageDraw, ImageFont
from scenes import badge, discs, noise, photo, through_jpeg

from quantize import OptionError, Palette, quantize, quantize_files, sweep
from quantize.color.pixels import pack
from quantize.color.spaces import named_space
from quantize.poster.smoothing import potts

INKS = [(255, 255, 255), (20, 20, 20), (136, 136, 136), (220, 30, 30)]


def outline_length(indices):
    return (indices[1:] != indices[:-1]).sum() + (indices[:, 1:] != indices[:, :-1]).sum()


def resized(pixels, side):
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.LANCZOS))


@pytest.mark.parametrize("name", ["astronaut", *slow("coffee")])
def test_outlines_shorten_with_the_strength_at_little_cost(name):
    plain = quantize(photo(name), 8)
    results = [quantize(photo(name), 8, smooth=strength) for strength in (0.2, 0.5, 1)]
    lengths = [outline_length(it.indices) / outline_length(plain.indices) for it in results]
    assert lengths == sorted(lengths, reverse=True) and lengths[1] < 0.55
    assert results[1].delta_e < 1.25 * plain.delta_e
    assert len(results[1].palette) == 8


def test_no_strength_is_the_plain_result():
    assert quantize(photo(), 8, smooth=0).encode() == quantize(photo(), 8).encode()


def test_a_larger_picture_gets_the_same_shapes():
    palette = quantize(photo(), 6, smooth=0.5).palette
    small, large = (
        quantize(it, palette=palette, smooth=0.5).indices
        for it in (photo(), resized(photo(), 2560))
    )
    assert (large[2::5, 2::5] == small).mean() > 0.93
    assert outline_length(large) / 5 == pytest.approx(outline_length(small), rel=0.15)


@pytest.mark.parametrize("strength", [0.5, *slow(0.1, 1)])
@pytest.mark.parametrize("scale", [1, 9])
def test_corners_and_thin_lines_are_exact(strength, scale):
    pixels = np.full((150 * scale, 170 * scale, 3), INKS[0], np.uint8)
    pixels[20 * scale + 1 : 70 * scale, 15 * scale + 2 : 90 * scale] = INKS[1]
    pixels[50 * scale + 3 : 110 * scale, 60 * scale : 120 * scale + 1] = INKS[3]
    pixels[130 * scale] = pixels[:, 150 * scale] = INKS[2]
    shown = quantize(pixels, 8, smooth=strength).to_array()
    assert np.array_equal(shown, pixels)


@pytest.mark.parametrize("k", [8, *slow(4, 16, "auto")])
@pytest.mark.parametrize("size", [240, 900])
def test_antialiased_edges_get_no_halo(k, size):
    result = quantize(discs(INKS, size, scale=3), k, smooth=0.5)
    assert set(result.palette) == set(INKS)
    # Gray lies between black and white, yet stays within its own disc.
    columns = np.flatnonzero((result.to_array() == INKS[2]).all(axis=2).any(axis=0))
    assert size / 4 <= columns.min() and columns.max() < size / 2


def test_a_logo_saved_as_jpeg_comes_out_in_whole_shapes():
    result = quantize(through_jpeg(discs(INKS)), 4, smooth=0.5)
    assert len(list(islands(result.indices))) == 4


def test_lettering_saved_as_jpeg_gets_no_halo():
    logo = Image.new("RGB", (300, 200), "#1e2882")
    draw = ImageDraw.Draw(logo)
    draw.text((20, 20), "RADIO", "#fad214", ImageFont.load_default(60))
    draw.rectangle((0, 150, 300, 200), "#d21e28")
    result = quantize(through_jpeg(np.asarray(logo)), palette="#1e2882,#fad214,#d21e28", smooth=0.5)
    assert np.count_nonzero(result.indices[:140] == 2) < 10


@pytest.mark.parametrize("side", [400, 1600])
def test_small_print_survives(side):
    page = Image.new("RGB", (side, side), "white")
    font = ImageFont.load_default(20)
    for top in range(20, 200, 26):
        ImageDraw.Draw(page).text((20, top), "Sphinx of black quartz, judge my vow", "black", font)
    ink = np.asarray(page)[..., 0] < 128
    shown = quantize(page, palette="bw", smooth=0.5).indices == 0
    assert (shown & ink).sum() > 0.8 * ink.sum() and (shown & ~ink).sum() < 0.1 * ink.sum()


def test_noise_and_specks_go_and_a_small_accent_stays():
    pixels = np.zeros((300, 300, 3), int) + np.where(np.arange(300) < 150, 70, 170)[:, None]
    pixels += noise(300, 300) // 4 - 32
    pixels[10::20, 10::20] = 255
    pixels[200:208, 60:68] = (255, 60, 160)
    result = quantize(pixels.astype(np.uint8), palette="#464646 #aaa #fff #ff3ca0", smooth=0.5)
    assert sorted(len(it[0][0]) // 10 for it in islands(result.indices)) == [6, 4493, 4500]


def test_a_lighter_mask_keeps_more_detail():
    left = np.tile(np.arange(600) < 300, (400, 1))
    palette = quantize(photo("coffee"), 8).palette
    light, dark = (
        quantize(photo("coffee"), palette=palette, smooth=0.5, mask=mask).indices[:, :290]
        for mask in (left, ~left)
    )
    assert outline_length(light) > 1.4 * outline_length(dark)


@pytest.mark.parametrize("side", [384, 1000])
def test_clear_stays_clear_and_opaque_opaque(side):
    pixels = resized(badge(), side)
    alpha = quantize(pixels, 8, smooth=0.5).to_array()[..., 3]
    assert (alpha[pixels[..., 3] == 0] == 0).all() and (alpha[pixels[..., 3] == 255] == 255).all()


def test_kept_and_given_colors_do_not_move():
    assert "#e4572e" in quantize(photo(), 6, smooth=0.5, keep="#e4572e").palette.hex
    assert quantize(photo(), palette="pico8", smooth=0.5).palette == Palette.of("pico8")


def test_a_gray_picture_stays_gray():
    colors = quantize(photo()[..., 1], 6, smooth=0.5).palette.colors
    assert (colors == colors[:, :1]).all()


def test_despeckle_keeps_its_promise():
    indices = quantize(photo()[:200, 100:300], 8, smooth=0.5, despeckle=60).indices
    assert min(len(it[0][0]) for it in islands(indices)) >= 60


def test_a_sweep_and_a_shared_palette_smooth_too(tmp_path):
    assert sweep(photo(), [5], smooth=0.5).rows[0].mse == quantize(photo(), 5, smooth=0.5).mse
    for name in ("astronaut", "coffee"):
        Image.fromarray(photo(name)).save(tmp_path / f"{name}.png")
    first, second = quantize_files(tmp_path, tmp_path / "out", k=6, smooth=0.5, shared_palette=True)
    assert first.palette == second.palette
    plain = quantize(photo(), palette=first.palette).indices
    assert outline_length(np.asarray(Image.open(first.output))) < 0.6 * outline_length(plain)


def test_outlines_hold_still_under_sensor_noise():
    still = photo()[:200, 120:320].astype(int)
    frames = np.clip([still + noise(200, 200, seed=n) // 32 - 4 for n in range(6)], 0, 255)
    result = quantize(frames.astype(np.uint8), 6, smooth=0.5)
    assert (result.indices[2:] != result.indices[1:-1]).mean() < 0.004


def test_threads_do_not_change_the_result():
    pixels = resized(badge(), 1100)
    assert len({quantize(pixels, 8, smooth=0.5, jobs=jobs).encode() for jobs in (1, 3)}) == 1


@pytest.mark.parametrize("options", [{"smooth": 1.5}, {"smooth": 0.5, "dither": "ordered"}])
def test_wrong_usage(options):
    with pytest.raises(OptionError, match="smooth"):
        quantize(photo(), **options)


@settings(max_examples=25)
@given(
    st.integers(1, 70),
    st.integers(1, 110),
    st.sampled_from([3, 4]),
    st.sampled_from([1, 2, 5, 300, "auto"]),
    st.floats(0, 1, exclude_min=True),
    st.sampled_from(["perceptual", "srgb", "lab", "mahalanobis"]),
)
def test_any_picture_gets_used_entries_in_order(height, width, channels, k, strength, space):
    result = quantize(noise(height, width, channels), k, smooth=strength, space=space)
    assert result.indices.shape == (height, width)
    assert result.shares.all() and len(set(result.palette)) == len(result.palette)
    assert k == "auto" or len(result.palette) <= k


@pytest.mark.parametrize("shape", [(3, 140_000), *slow((1, 500_000), (500_000, 1))])
def test_a_long_strip_keeps_its_two_halves(shape):
    pixels = np.repeat(np.uint8([40, 200]), shape[0] * shape[1] // 2).reshape(shape, order="F")
    assert np.array_equal(quantize(pixels, 2, smooth=0.5).to_array()[..., 0], pixels)


def test_a_round_is_the_mean_field_update():
    pixels = np.dstack([photo()[100:180, 150:278], np.full((80, 128), 255, np.uint8)])
    space = named_space("perceptual", False)
    rows = space.rows(quantize(pixels, potts.RANKS).palette.rgba)
    field = potts.Field(space.points(pack(pixels)), np.ones((80, 128), np.float32))
    field.relax(potts.Energy(rows, 0.05, 4.0), [potts.Round(0, 0.5), potts.Round(2.0, 0.5)])

    squares = np.square(space.rows(pixels).reshape(80, 128, 3) - rows[:, None, None]).sum(axis=-1)
    errors = np.sqrt(squares + (potts.ROUNDING * 0.05) ** 2) / (4.0 * 0.05)
    shares = np.maximum(1 - (errors - errors.min(axis=0)) / 0.5, 0)
    support, taps = shares / shares.sum(axis=0), np.exp(-(np.arange(-4, 5) ** 2) / 8)
    for axis in (1, 2):
        support = np.apply_along_axis(np.convolve, axis, support, taps / taps.sum(), "same")
    expected = (errors - support).argmin(axis=0)
    assert (field.labels != expected).mean() < 0.001 < (errors.argmin(axis=0) != expected).mean()


def test_a_faint_line_survives_in_grainy_skin():
    levels = np.full((256, 256), 125)
    levels[:50], levels[-50:], levels[128, 100:156] = 65, 185, 83
    pixels = (levels + noise(256, 256, 1)[..., 0] // 10 - 12).astype(np.uint8)
    assert (quantize(pixels, 3, smooth=0.5).indices[128, 104:152] == 0).mean() > 0.6


def test_a_flickering_light_does_not_move_outlines_back_and_forth():
    still = photo()[:256:2, 128:384:2] // 2 + 40
    first, second = quantize([still, still + 5], palette="gray4", smooth=0.5).indices
    alone = quantize(still + 5, palette="gray4", smooth=0.5).indices
    assert (second != first).mean() < 0.5 * (alone != first).mean()


def test_no_entry_is_left_that_only_antialiasing_would_use():
    pixels = discs(INKS[:2]).copy()
    pixels[:40] = photo()[100:140, 150:390] // 2 + np.uint8([100, 0, 0])  # So it has no inks.
    grays = [it for it in quantize(pixels, 40, smooth=0.5).palette if max(it) - min(it) < 8]
    assert len(grays) == 2
