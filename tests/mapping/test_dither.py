"""A dither gives off the light of its source, with as little contrast as it can."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from scenes import linear, noise, photo, ramp

from quantize import Palette, quantize
from quantize.color.panel import INKS
from quantize.color.srgb import to_srgb

METHODS = ["diffusion", "ordered", "blue-noise"]
PRIMARIES = "black,white,red,lime,blue"
DULL_INKS = "#1f2226 #b9c7c9 #c1bb1e #62201e #233f8e #35563a"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "palette", ["bw", "#000,#0a0a0a,#141414,#fff", "#000 #fff #ff0 #f00 #00f #0f0"]
)
@pytest.mark.parametrize("space", ["perceptual", "srgb"])
def test_a_dithered_ramp_gives_off_the_light_of_the_ramp(method, palette, space):
    source = ramp(256, 1024)
    shown = quantize(source, palette=palette, dither=method, space=space).to_array()
    difference = linear(shown) - linear(source)[..., None]
    bands = difference.reshape(256, 16, 64, 3).mean(axis=(0, 2))
    assert np.abs(bands @ (0.2126, 0.7152, 0.0722)).max() < 0.015
    # A pattern's mix of saturated inks stops a little short of neutral.
    assert np.abs(bands).max() < (0.015 if method == "diffusion" else 0.05)


@pytest.mark.parametrize("method", METHODS)
def test_a_dithered_alpha_ramp_fades_smoothly(method):
    pixels = np.dstack([np.full((128, 512, 3), (20, 90, 200), np.uint8), ramp()])
    alpha = quantize(pixels, 4, dither=method).to_array()[..., 3]
    assert np.abs((alpha - ramp().astype(float)).reshape(128, 32, 16).mean(axis=(0, 2))).max() < 4


@pytest.mark.parametrize("level", [60, 128, 240])
def test_diffusion_shows_no_seam(level):
    shown = quantize(np.full((1200, 1600), level, np.uint8), palette="bw", dither="diffusion")
    light = shown.indices[64:1184].astype(float)
    for bands in (light.reshape(-1, 200, 8).mean(axis=(0, 2)), light.reshape(140, -1).mean(axis=1)):
        assert np.abs(bands - linear(level)).max() < 0.008


def test_error_does_not_pile_up_where_the_palette_cannot_reach():
    pixels = np.full((200, 150), 100, np.uint8)
    pixels[:100] = 255
    shown = quantize(pixels, palette="#505050,#787878", dither="diffusion").to_array()[..., 0]
    assert linear(shown[106:116]).mean() == pytest.approx(linear(100), rel=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_strength_scales_the_dithering_down_to_none(method):
    plain = quantize(photo(), palette="cga").indices
    changed = [
        (quantize(photo(), palette="cga", dither=method, dither_strength=s).indices != plain).mean()
        for s in (0, 0.4, 1)
    ]
    assert 0 == changed[0] < changed[1] < changed[2]


def test_a_palette_fitted_for_dithering_is_truer_from_a_distance():
    fitted = quantize(photo(), 8, dither="diffusion")
    plain = quantize(photo(), palette=quantize(photo(), 8).palette, dither="diffusion")
    assert distant_error(fitted, photo()) < 0.7 * distant_error(plain, photo())


@pytest.mark.parametrize("method", ["none", *METHODS])
def test_still_pixels_stay_still(method):
    frames = np.stack([photo()[:96, :160]] * 4)
    for number, frame in enumerate(frames):
        frame[30:50, 20 * number : 20 * number + 20] = 255, 0, 0
    indices = quantize(frames, 8, dither=method).indices
    still = (frames[1:] == frames[:-1]).all(axis=3)
    assert np.array_equal(indices[1:][still], indices[:-1][still])


def test_a_ramp_is_mixed_from_adjacent_entries_only():
    pixels = np.tile(np.linspace(60, 200, 480).astype(np.uint8), (300, 1))
    indices = quantize(pixels, palette="#4c4c4c,#828282,#b8b8b8", dither="diffusion").indices
    assert not ((indices == 0).any(axis=0) & (indices == 2).any(axis=0)).any()


def shares_of(color, palette, method, **options):
    return quantize(
        np.full((128, 128, 3), color, np.uint8), palette=palette, dither=method, **options
    ).shares


@pytest.mark.parametrize("method", ["none", *METHODS, "atkinson"])
@pytest.mark.parametrize("palette", ["eink6", " ".join(INKS), DULL_INKS, PRIMARIES])
def test_every_gray_is_made_of_black_and_white(method, palette):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16).repeat(16, axis=0).repeat(16, axis=1)
    written = Image.open(BytesIO(quantize(levels, palette=palette, dither=method).encode()))
    shown = {color for _, color in written.convert("RGB").getcolors()}
    assert shown == set(list(Palette.of(palette))[:2])


@pytest.mark.parametrize("method", METHODS)
def test_skin_and_a_pale_sky_still_get_colored_ink(method):
    for color in [(205, 169, 146), (170, 200, 230)]:
        assert shares_of(color, "eink6", method)[2:].sum() > 0.2


@pytest.mark.parametrize(
    "palette", ["black,white,red", "#1a171a #e9ecd7 #233e5a #60829a #901720 #dabe41"]
)
def test_undithered_colors_that_are_no_set_of_inks_stand_for_middle_tones(palette):
    assert shares_of((128,) * 3, palette, "none")[2:].sum() == 1


def test_magenta_is_made_of_red_and_blue_alike():
    _, _, _, red, blue, _ = shares_of(
        (255, 0, 255), "black,white,yellow,red,blue,lime", "diffusion"
    )
    assert min(red, blue) > 0.33


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("effort", ["normal", "best"])
@pytest.mark.parametrize("color", [(255, 255, 0), (0, 0, 255), (200, 40, 90), (25, 25, 25)])
def test_black_and_white_give_off_the_light_of_any_color(method, effort, color):
    white = shares_of(color, "bw", method, effort=effort)[1]
    assert white == pytest.approx(linear(color) @ (0.2126, 0.7152, 0.0722), abs=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_skin_gets_no_green_from_pico8(method):
    for skin in [(205, 169, 146), (190, 140, 110), (141, 85, 60)]:
        assert shares_of(skin, "pico8", method)[[3, 11]].sum() < 0.01


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("effort", ["normal", "best"])
def test_the_gray_wall_gets_no_orange_dots(method, effort):
    wall = (
        quantize(photo(), 16, dither=method, effort=effort).to_array()[30:160, 305:345].astype(int)
    )
    assert (wall[..., 0] - wall[..., 2] > 90).mean() < 0.001


def test_deep_blue_keeps_its_color():
    pixels = np.zeros((96, 384, 3), np.uint8)
    pixels[..., 2], pixels[..., 0] = np.linspace(60, 255, 384), np.linspace(0, 40, 96)[:, None]
    shown = quantize(pixels, 32, dither="diffusion").to_array()
    seen, true = (linear(it).reshape(6, 16, 24, 16, 3).mean(axis=(1, 3)) for it in (shown, pixels))
    assert np.abs(to_srgb(seen) - to_srgb(true))[..., 1:].max() * 255 < 3
    assert (
        np.abs(seen - true)[..., 0].max() < 0.015
    )  # Beside so much blue, that much red is unseen.


def test_diffusion_leaves_a_soft_shadow_smooth():
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    pixels = np.zeros((256, 256, 4), np.uint8)
    pixels[..., 3] = 160 * np.exp(-3 * (x * x + y * y))
    pixels[96:160, 96:160] = np.insert(photo()[:64, :64], 3, 255, axis=2)
    diffused = quantize(pixels, 256, dither="diffusion")
    alpha = pixels[..., 3].astype(int)
    # A gap between the palette's levels is no fault of the dither.
    allowed = np.abs(np.arange(256)[:, None] - diffused.palette.rgba[:, 3]).min(axis=1).clip(1)
    assert (np.abs(diffused.to_array()[..., 3] - alpha) > allowed[alpha]).mean() < 0.001
    assert diffused.score > quantize(pixels, 256).score - 1


def test_error_ends_near_an_entry_in_a_flat_area_but_not_in_texture():
    def shown(pixels):
        palette = "#646464 #666666 #787878 #7a7a7a"
        return quantize(pixels.astype(np.uint8), palette=palette, dither="diffusion").indices

    assert len(np.unique(shown(np.full((64, 64), 101))[1:])) == 1
    assert len(np.unique(shown(101 + np.indices((64, 64)).sum(axis=0) % 2 * 20))) == 4


def test_a_pixel_whose_color_is_an_entry_keeps_it():
    pixels = np.where(noise(64, 64)[..., 0] < 64, 128, 95).astype(np.uint8)
    shown = quantize(pixels, palette="#000 #808080 #888 #fff", dither="diffusion").indices
    assert (shown[pixels == 128] == 1).all()


@pytest.mark.parametrize("method", METHODS)
def test_one_color_can_be_dithered(method):
    assert shares_of((9, 99, 199), "red", method)[0] == 1


def distant_error(result, source):
    difference = linear(result.to_array()) - linear(source)
    return np.square(difference.reshape(len(source) // 8, 8, -1, 8, 3).mean(axis=(1, 3))).mean()


def test_hard_edges_get_less_noise(monkeypatch):
    usual = quantize(noise(64, 64), palette="web", dither="diffusion").mse
    monkeypatch.setattr("quantize.mapping.diffusion.EDGE_GAPS", 1e5)
    assert usual < 0.9 * quantize(noise(64, 64), palette="web", dither="diffusion").mse


def test_chroma_weighs_less_than_lightness(monkeypatch):
    usual = quantize(photo()[::3, ::3], palette="pico8", dither="diffusion").score
    monkeypatch.setattr("quantize.mapping.contrast.FINE_CHROMA", 1.0)
    assert usual > quantize(photo()[::3, ::3], palette="pico8", dither="diffusion").score


def test_few_inks_get_longer_mixes_which_are_truer(monkeypatch):
    source = photo()[::4, ::4]
    usual = distant_error(quantize(source, palette=PRIMARIES, dither="ordered"), source)
    monkeypatch.setattr("quantize.mapping.ordered.MAX_INGREDIENTS", 4)
    assert usual < distant_error(quantize(source, palette=PRIMARIES, dither="ordered"), source)


def test_floyd_steinberg_is_diffusion_and_atkinson_has_cleaner_ends():
    def made(method):
        return quantize(ramp(), palette="bw", dither=method).indices

    assert np.array_equal(made("floyd-steinberg"), made("diffusion"))
    assert made("atkinson")[:, -24:].all()
    assert not made("diffusion")[:, -24:].all()
    assert 0.3 < made("atkinson")[:, 360:390].mean() < 0.7


def test_nearby_entries_mix_as_well_as_all_of_a_large_palette(monkeypatch):
    source = photo()[:192]
    pixels = np.dstack([source, np.broadcast_to(np.arange(512).clip(0, 255), (192, 512))])

    def tone_error():
        shown = quantize(pixels.astype(np.uint8), 600, dither="ordered").to_array()[:, 256:]
        assert (shown[..., 3] == 255).all()
        errors = linear(shown[..., :3]) - linear(source[:, 256:])
        return np.abs(errors.reshape(12, 16, 16, 16, 3).mean(axis=(1, 3))).mean()

    nearby = tone_error()
    monkeypatch.setattr("quantize.mapping.ordered.MANY_ENTRIES", 601)
    assert nearby < 1.15 * tone_error()


def test_a_colored_dot_in_a_shadow_does_not_call_for_its_opposite():
    result = quantize(photo()[::2, ::2], palette="black,#e05020,white", dither="diffusion")
    assert result.score > -40  # It is -56 if error may take a channel below zero.


@pytest.mark.parametrize("light", ["white", "yellow"])
def test_a_vivid_dark_ink_draws_the_shadows(light):
    pixels = photo()[::4, ::4]
    result = quantize(pixels, palette=["navy", light], dither="diffusion")
    assert (result.indices[pixels.max(axis=2) < 30] == 0).mean() > 0.9
    assert result.score > -110
