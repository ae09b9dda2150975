import numpy as np
import pytest
from PIL import Image
from scenes import badge, linear, photo, ramp

from quantize import OptionError, Palette, extract_palette, quantize, quantize_files, sweep
from quantize.color.panel import INKS

TONES = Palette("#00324d #d71a21 #7c9fa6 #fce4a8", names=["navy", "red", "sky", "cream"])
CODES = Palette.of("eink6")


@pytest.mark.parametrize("options", [{}, {"smooth": 0.5}, {"dither": "diffusion"}])
def test_inks_replace_the_fitted_colors_and_figures_come_before(options):
    plain, inked = quantize(photo(), 4, **options), quantize(photo(), recolor=TONES, **options)
    assert inked.palette == TONES and inked.palette.names == TONES.names
    assert np.array_equal(inked.to_image().convert("RGB"), TONES.colors[plain.indices])
    assert (inked.mse, inked.delta_e, inked.score) == (plain.mse, plain.delta_e, plain.score)


@pytest.mark.parametrize("options", [{}, {"k": 2}, {"max_size": "12KB"}, {"quality": 0}])
def test_inks_follow_the_entries_of_a_given_palette(options):
    given = Palette("#fff #000 #aaa #555")
    source = ramp(64, 256)
    plain = quantize(source, palette=given, **options)
    inked = quantize(source, palette=given, recolor=TONES, **options)
    assert np.array_equal(inked.indices, plain.indices)
    assert inked.palette.hex == [TONES.hex[given.hex.index(it)] for it in plain.palette.hex]


def test_clear_pixels_take_no_ink():
    result = quantize(badge(), 4, recolor=TONES)
    assert result.palette.hex == ["#00000000", *TONES.hex]
    assert np.array_equal(result.indices == 0, badge()[..., 3] < 128)


@pytest.mark.parametrize(
    ("levels", "inks"), [([255], [3]), ([0, 255], [0, 3]), ([0, 9, 20], [0, 1, 2])]
)
def test_with_inks_to_spare_colors_keep_their_lightness(levels, inks):
    result = quantize(np.uint8([levels]), recolor=TONES)
    assert result.palette.hex == [TONES.hex[ink] for ink in inks]


@pytest.mark.parametrize(
    "options", [{"k": 5}, {"palette": "bw"}, {"palette": "eink6"}, {"k": "auto"}, {"quality": 50}]
)
def test_a_count_that_differs_or_is_unknown_is_wrong_usage(options):
    with pytest.raises(OptionError, match="recolor"):
        quantize(photo(), recolor=TONES, **options)


def test_a_shared_palette_is_recolored_from_dark_to_light(tmp_path):
    Image.fromarray(ramp()[:, 100:]).save(tmp_path / "a.png")
    Image.fromarray(ramp()).save(tmp_path / "b.png")
    saved = tmp_path / "inks.gpl"
    _, second = quantize_files(
        tmp_path, tmp_path / "out", recolor=TONES, shared_palette=True, save_palette=saved
    )
    row = np.asarray(Image.open(second.output).convert("RGB"))[0]
    assert list(dict.fromkeys(map(tuple, row.tolist()))) == list(TONES)
    assert sorted(Palette.load(saved).names) == sorted(TONES.names)


@pytest.mark.parametrize("options", [{"recolor": list(TONES)[::-1]}, {"palette": "eink6"}])
def test_a_second_run_in_place_changes_nothing(tmp_path, options):
    Image.fromarray(photo()).save(path := tmp_path / "a.png")
    statuses = [next(quantize_files(path, in_place=True, **options)) for _ in range(2)]
    assert [it.skipped for it in statuses] == [None, "it is reduced already"]


@pytest.mark.parametrize("dither", [None, "diffusion", "ordered"])
def test_a_panel_gets_its_own_codes_back(dither):
    pixels = CODES.colors[np.arange(96) // 16][None].repeat(40, axis=0)
    result = quantize(pixels, palette="eink6", dither=dither)
    assert result.palette == CODES and np.array_equal(result.to_array(), pixels)


def test_a_panel_shows_a_gray_ramp_as_gray_within_its_range():
    source = ramp(256, 1024)
    light = linear(Palette(INKS).colors)
    shown = light[quantize(source, palette="eink6", dither="diffusion").indices]
    expected = light[0] + linear(source)[..., None] * (light[1] - light[0])
    assert np.abs((shown - expected).reshape(256, 16, 64, 3).mean(axis=(0, 2))).max() < 0.03


def test_a_panel_takes_its_codes_in_keep_and_gives_them_in_a_palette():
    assert "#0000ff" in quantize(photo("coffee"), 3, palette="eink6", keep="blue").palette.hex
    assert set(extract_palette(photo(), palette="eink6")) == set(CODES)


@pytest.mark.parametrize(
    "options",
    [
        {"palette": "eink6", "recolor": "#000000,#010101,#020202,#030303,#050505,#060606"},
        {"palette": "gray4", "k": 4, "keep": "red", "recolor": "#000000,#010101,#020202,#030303"},
    ],
)
def test_device_codes_survive_a_second_run_in_place(options, tmp_path):
    Image.fromarray(photo()).save(file := tmp_path / "a.png")
    statuses = [
        it.status for _ in range(2) for it in quantize_files(file, in_place=True, **options)
    ]
    assert statuses == ["done", "skipped"]


def test_what_recolor_cannot_follow_is_wrong_usage():
    with pytest.raises(OptionError, match="would replace the kept"):
        quantize(photo(), recolor="black,white", keep="lime")
    with pytest.raises(OptionError, match="needs a palette"):
        sweep(photo(), [2], recolor="black,white")
