"""Given palettes, kept colors, masks, layers, and the palette of several images."""

import io
from functools import reduce
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from scenes import badge, discs, noise, photo

from quantize import OptionError, Palette, QuantizeError, extract_palette, quantize
from quantize.batch.extract import palette_of, survey
from quantize.fitting.extraction import merging as pool
from quantize.options import Options
from quantize.resolving import resolve

DITHERS = ["none", "diffusion", "atkinson", "ordered", "blue-noise"]


def test_a_given_palette_keeps_its_order_and_unused_entries():
    result = quantize(np.full((9, 9), 255, np.uint8), palette="#fcfcfc,red,#ffffff,#ffffff")
    assert result.palette.hex == ["#fcfcfc", "#ff0000", "#ffffff", "#ffffff"]
    assert (result.indices == 2).all()


@pytest.mark.parametrize("dither", DITHERS)
def test_an_opaque_palette_gains_one_clear_entry_at_the_end(dither):
    result = quantize(badge(), palette="bw", dither=dither)
    assert result.palette.hex == [*Palette.of("bw").hex, "#00000000"]
    assert np.array_equal(result.indices == 2, badge()[..., 3] < 128)


@pytest.mark.parametrize("dither", DITHERS)
def test_opaque_pixels_pass_over_the_translucent_entries_of_a_given_palette(dither):
    indices = quantize(photo(), palette="#80808080,#00000000,black,white", dither=dither).indices
    assert set(indices.ravel()) == {2, 3}


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_k_picks_the_best_of_a_given_palette(k):
    pixels, offered = photo()[::16, ::16], noise(1, 9, seed=3)[0]
    best = min(
        quantize(pixels, palette=offered[list(c)], space="srgb").mse
        for c in combinations(range(9), k)
    )
    result = quantize(pixels, k, palette=offered, space="srgb")
    assert result.mse <= 1.01 * best
    assert list(result.palette) == [c for c in Palette(offered) if c in set(result.palette)]
    assert len(result.palette) == k


@pytest.mark.parametrize("dither", DITHERS)
@pytest.mark.parametrize("space", ["perceptual", "mahalanobis"])
def test_pixels_of_a_kept_color_keep_it(dither, space):
    pixels = photo().copy()
    pixels[::37, ::41] = 190, 150, 121
    result = quantize(pixels, 6, keep=[(190, 150, 121), "lime"], dither=dither, space=space)
    assert (result.to_array()[::37, ::41] == (190, 150, 121)).all()
    assert len(result.palette) == 6
    assert "#00ff00" in result.palette.hex


def test_other_colors_are_fitted_around_a_kept_one():
    pixels = np.tile(np.arange(90, dtype=np.uint8), (4, 1))
    grays = quantize(pixels, 2, keep="#000000", space="srgb").palette.colors[:, 0]
    assert grays.tolist() == [0, pytest.approx(60, abs=1)]


@pytest.mark.parametrize("step", [1, 4])
def test_a_mask_spends_the_colors_where_it_is_light(step):
    pixels = photo()[::step, ::step]
    mask, face = (
        np.zeros(pixels.shape[:2]),
        np.s_[80 // step : 160 // step, 180 // step : 260 // step],
    )
    mask[face] = 3
    plain, masked = (
        np.square(quantize(pixels, 8, mask=m).to_array()[face] - pixels[face].astype(float)).mean()
        for m in (None, mask)
    )
    assert masked < 0.5 * plain
    as_image = Image.fromarray(mask > 0)
    assert quantize(pixels, mask=as_image).encode() == quantize(pixels, mask=mask).encode()
    assert quantize(pixels, mask=mask * 0 + 1).encode() == quantize(pixels).encode()


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.ones((4, 5)), "5×4"),
        (np.zeros((512, 512)), "all black"),
        (-np.ones((512, 512)), "negative"),
    ],
)
def test_a_useless_mask_is_refused(mask, message):
    with pytest.raises(QuantizeError, match=message):
        quantize(photo(), mask=mask)


def test_despeckling_keeps_clear_and_opaque_pixels_so():
    result, plain = quantize(badge(), 16, despeckle=40), quantize(badge(), 16)
    alpha = result.to_array()[..., 3]
    assert np.array_equal(alpha == 0, plain.to_array()[..., 3] == 0)
    assert (alpha[badge()[..., 3] == 255] == 255).all()
    assert result.shares.all()
    assert len(result.encode()) < len(plain.encode())


def test_layers_cover_each_visible_pixel_once(tmp_path):
    source = io.BytesIO()
    Image.fromarray(badge()).save(source, "PNG", dpi=(300, 300))
    result = quantize(source.getvalue(), 5)
    result.save_layers(tmp_path)
    paths = sorted(tmp_path.iterdir())
    assert [path.stem for path in paths] == [
        f"0{n}-{result.palette.hex[n][1:]}" for n in range(1, 5)
    ]
    for entry, path in enumerate(paths, 1):
        with Image.open(path) as layer:
            assert (layer.mode, round(layer.info["dpi"][0])) == ("1", 300)
            assert np.array_equal(~np.asarray(layer), result.indices == entry)


def test_a_palette_lists_the_most_used_first():
    first, second = np.zeros((10, 10, 3), np.uint8), np.full((10, 30, 3), 255, np.uint8)
    second[:5, :10] = 255, 0, 0
    palette = extract_palette([first, second], 8)
    assert palette.hex == ["#ffffff", "#000000", "#ff0000"]
    assert np.allclose(palette.shares, [0.625, 0.25, 0.125], atol=1e-3)


def test_the_palette_of_one_image_is_the_one_it_is_quantized_to():
    palette, result = extract_palette(photo(), 8), quantize(photo(), 8)
    shares = dict(zip(result.palette.hex, result.shares, strict=True))
    assert np.allclose(palette.shares, [shares[color] for color in palette.hex], atol=0.02)


def test_a_pool_is_bounded_and_the_same_in_any_order(monkeypatch):
    monkeypatch.setattr(pool, "MAX_CELLS", 3000)
    monkeypatch.setattr(pool, "WAITING_ENTRIES", 9000)
    options = resolve(Options(k=12))
    parts = [
        survey(p, options)
        for p in (badge(), photo()[:60], *(noise(50, 50, seed=s) for s in range(5)))
    ]
    pools = [
        reduce(pool.MergedHistogram.merge, order)
        for order in (parts, parts[::-1], parts[3:] + parts[:3])
    ]
    assert len({palette_of(each, options) for each in pools}) == 1
    assert all(len(each.histogram().colors) <= 3000 for each in pools)
    assert "#00000000" in palette_of(pools[0], options, with_clear=True).hex


def test_a_gif_takes_a_given_palette_with_its_translucent_entries_on_or_off():
    result = quantize(badge(), palette="#ff0000c0,#00ff0020,blue", format="gif")
    assert result.palette.hex == ["#ff0000", "#00000000", "#0000ff"]
    assert result.encode().startswith(b"GIF")


@pytest.mark.parametrize(
    "keep", [{"red"}, Palette(["red"]), (1.0, 0.0, 0.0), np.uint8([255, 0, 0])]
)
def test_keep_takes_any_form_of_color_or_collection(keep):
    assert "#ff0000" in quantize(photo(), 3, keep=keep).palette.hex


def test_k_picks_opaque_entries_for_an_opaque_image():
    assert quantize(photo(), 1, palette="#8f6a6080,#00000000,white").palette.hex == ["#ffffff"]


def test_a_palette_is_found_when_the_last_image_fills_the_pool(monkeypatch):
    images = [noise(20, 20, seed=seed) for seed in range(3)]
    expected = extract_palette(images, 4)
    monkeypatch.setattr(pool, "WAITING_ENTRIES", 1000)
    assert extract_palette(images, 4) == expected
    with pytest.raises(QuantizeError, match="no images"):
        extract_palette([])


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("scale", [1, 4])
def test_a_palette_leaves_clear_pixels_out(k, scale):
    inks = [(20, 60, 200), (230, 120, 20), (20, 160, 60)]
    pixels = discs([(0, 0, 0, 0), *((*ink, 255) for ink in inks)], scale=scale)
    palette = extract_palette(pixels, k)
    assert list(palette) == inks
    areas = np.square([0.11, 0.105, 0.1])
    assert np.allclose(palette.shares, areas / areas.sum(), atol=0.01)


def test_a_palette_lists_clear_only_when_asked_to():
    assert extract_palette(badge(), palette="bw").shares.sum() == pytest.approx(1)
    assert sorted(extract_palette(badge(), palette="bw").hex) == ["#000000", "#ffffff"]
    kept = extract_palette(badge(), 4, keep="transparent")
    assert len(kept) == 4
    assert "#00000000" in kept.hex
    with pytest.raises(QuantizeError, match="every pixel is clear"):
        extract_palette(np.zeros((9, 9, 4), np.uint8))


@pytest.mark.parametrize("count", [{}, {"k": 8}, {"k": "auto"}, {"max_error": 9}])
@pytest.mark.parametrize("chance", [{"seed": 1}, {"attempts": 2}])
def test_seed_and_attempts_are_refused_with_a_given_palette(count, chance):
    with pytest.raises(OptionError, match="nothing to chance"):
        quantize(photo(), palette="web", **count, **chance)


@pytest.mark.parametrize(
    "options", [{"palette": "red,transparent"}, {"palette": "red,#0008", "k": 1}, {"keep": "#0008"}]
)
def test_bmp_refuses_a_transparent_color_before_reading_the_image(options):
    with pytest.raises(OptionError, match="BMP cannot hold transparency"):
        quantize("absent.png", format="bmp", **options)


def test_gif_needs_room_for_clear_beside_the_given_colors():
    full = noise(1, 256)[0]
    for k in (None, 256):
        with pytest.raises(QuantizeError, match="no entry for the clear pixels; add -k 255"):
            quantize(badge(), k, palette=full, format="gif")
    for options in ({"k": 255}, {"max_size": "1MB"}):
        assert len(quantize(badge(), palette=full, format="gif", **options).palette) == 256
    assert quantize(photo(), palette=full, format="gif").encode().startswith(b"GIF")


@pytest.mark.parametrize("format", ["png", "gif"])
def test_names_stay_with_their_colors(format):
    inks = Palette(["black", "red", "white", "red"], names=["Jet", "Cherry", "Snow", "Ruby"])
    assert quantize(badge(), palette=inks, format=format).palette.names == [*inks.names, ""]
    gray = photo()[..., 1]
    assert quantize(gray, 2, palette=inks, format=format).palette.names == ["Jet", "Snow"]
    assert extract_palette(gray // 4, 2, palette=inks).names[0] == "Jet"
