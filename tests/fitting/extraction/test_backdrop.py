"""`ignore_background` leaves out a plain backdrop, and nothing else."""

from io import BytesIO

import numpy as np
import pytest
from batch_helpers import cli_fixture, in_empty_folder_fixture  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter
from scenes import badge, photo

from quantize import QuantizeError, extract_palette
from quantize.fitting.extraction.backdrop import find_backdrop

SIDE = 400
WHITE, RED, BLUE = (255, 255, 255), (200, 30, 40), (20, 60, 160)


SLOW = pytest.mark.slow


def mug(backdrop=WHITE, body=RED, shift=0, fade=0, grain=0):
    """A JPEG of a mug with a blue band, a handle and a soft shadow; and the band's share of it."""
    large = Image.new("L", (3 * SIDE, 3 * SIDE))
    draw = ImageDraw.Draw(large)
    draw.ellipse((660 + shift, 400, 1020 + shift, 800), outline=255, width=48)
    draw.rounded_rectangle((280 + shift, 300, 760 + shift, 920), 60, 255)
    shape = large.reduce(3)
    cover = np.asarray(shape)[..., None] / 255
    shadow = np.roll(shape.filter(ImageFilter.GaussianBlur(9)), (12, 8), (0, 1))[..., None] / 255
    y, x = np.mgrid[:SIDE, :SIDE, :1][:2] / SIDE
    behind = (np.array(backdrop) - fade * (y + (x - 0.5) ** 2)) * (1 - 0.4 * shadow)
    is_band = (y > 0.45) & (y < 0.55) & (x < (760 + shift) / (3 * SIDE))
    pixels = behind * (1 - cover) + np.where(is_band, BLUE, body) * cover
    pixels += np.random.default_rng(0).normal(0, grain, pixels.shape)
    file = BytesIO()
    Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8)).save(file, "jpeg", quality=80)
    return file.getvalue(), (cover * is_band).sum() / cover.sum()


def assert_unchanged(image, **options):
    plain = extract_palette(image, 5, **options)
    found = extract_palette(image, 5, ignore_background=True, **options)
    assert (found, found.shares.tolist()) == (plain, plain.shares.tolist())


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param({}, marks=SLOW),
        {"shift": -400},
        pytest.param({"body": (20, 20, 20)}, marks=SLOW),
        pytest.param({"body": (130, 130, 130)}, marks=SLOW),
        {"body": (240, 230, 205)},
        pytest.param({"backdrop": (180, 180, 180), "body": WHITE}, marks=SLOW),
        {"backdrop": (225, 225, 225), "body": WHITE},
        {"backdrop": (210, 210, 214), "fade": 35},
        {"backdrop": (210, 210, 214), "fade": 35, "grain": 3},
        pytest.param({"backdrop": (40, 160, 170), "body": WHITE}, marks=SLOW),
        pytest.param({"backdrop": (8, 8, 8), "grain": 2}, marks=SLOW),
    ],
    ids=str,
)
def test_a_product_gives_its_own_colors_and_shares(scene):
    image, band_share = mug(**scene)
    inks = np.array([scene.get("body", RED), BLUE])
    two = extract_palette(image, 2, ignore_background=True)
    assert two.colors.astype(int) == pytest.approx(inks, abs=10)
    assert two.shares[1] == pytest.approx(band_share, abs=0.025)
    many = extract_palette(image, 8, ignore_background=True)
    is_stray = np.abs(many.colors[:, None] - inks).max(axis=2).min(axis=1) > 50
    assert many.shares[is_stray].sum() < 0.03


def test_a_graphic_keeps_exactly_its_inks_with_lines_one_pixel_wide():
    pixels = np.full((24, 24, 3), 255, np.uint8)
    pixels[4:20, 4:20], pixels[5:19, 5:19], pixels[9:15, 9:15] = RED, 0, 255
    found = extract_palette(pixels, ignore_background=True)
    assert list(found) == [(0, 0, 0), RED]
    assert found.shares == pytest.approx([160 / 220, 60 / 220])


Y, X = np.mgrid[:160, :160]
RADII = np.hypot(X - 80, Y - 80)[..., None]


def spot(color, behind, radius=35, softness=1):
    """A disc whose edge takes `softness` pixels to fade into what is `behind` it."""
    cover = np.clip((radius - RADII) / softness + 0.5, 0, 1)
    return cover * color + (1 - cover) * np.broadcast_to(behind, (160, 160, 3))


def backdrop_of(levels):
    pixels = np.dstack([np.rint(levels).clip(0, 255), np.full((160, 160), 255)])
    return find_backdrop(pixels.astype(np.uint8))


GRAIN = np.random.default_rng(0).normal(0, 1, (160, 160, 3))
AROUND = {
    "a steep shadow": spot(130, 230, 44, 18),
    "a tinted shadow": spot((165, 150, 146), 230, 55, 30),
    "a glow on black": spot(22, 8, 55, 30),
    "coarse grain": spot(130, 200, 55, 30) + 9 * GRAIN,
    "a steep fade": np.broadcast_to(240 - 0.7 * Y[..., None], (160, 160, 3)),
}


@pytest.mark.parametrize("name", AROUND)
def test_what_the_light_does_to_a_backdrop_goes_with_it(name):
    found = backdrop_of(spot(RED, AROUND[name]))
    assert found[RADII[..., 0] > 37].mean() > 0.98 and not found[RADII[..., 0] < 32].any()


SUBJECTS = {
    "black, out of focus": spot(0, 230, 50, 40),
    "white, shaded to the backdrop's gray": spot(spot(200, 255, 52, 24), 200, 70),
    "red and large, out of focus": spot(RED, 230, 60, 36),
}


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_subject_without_a_clear_edge_or_color_stays(name):
    found = backdrop_of(SUBJECTS[name])
    assert found[RADII[..., 0] > 79].all() and not found[RADII[..., 0] < 34].any()


def test_a_fade_is_not_bent_toward_a_pale_subject_at_the_border():
    is_subject = (Y > 100) & (abs(X - 80) < 30)
    found = backdrop_of(AROUND["a steep fade"] + 14 * is_subject[..., None])
    assert found[~is_subject].all() and not found[125:, 75:85].any()


def test_a_colored_gradient_is_no_backdrop():
    assert not backdrop_of(spot(RED, (80, 140, 230) - 0.4 * Y[..., None])).any()


def landscape(top, horizon):
    pixels = np.linspace(np.full((300, 3), top), np.full((300, 3), horizon), 200).astype(np.uint8)
    pixels[170:] = np.random.default_rng(0).integers(40, 120, (30, 300, 3))
    return pixels


@pytest.mark.parametrize(
    "image",
    [
        photo()[::3, ::3],
        badge(),
        np.full((20, 20, 3), 255, np.uint8),
        landscape(WHITE, WHITE),
        landscape((90, 150, 230), (90, 150, 230)),
        landscape((20, 70, 170), (170, 200, 235))[:170],
    ],
    ids=["photo", "cut-out", "blank", "overcast", "clear sky", "only sky"],
)
def test_a_picture_without_a_backdrop_or_a_subject_is_unchanged(image):
    assert_unchanged(image)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 1000))
@settings(max_examples=12)
def test_any_small_picture_keeps_some_of_its_own_colors(height, width, seed):
    colors = np.array([(*WHITE, 255), (*RED, 255), (0, 0, 0, 255), (*BLUE, 99)], np.uint8)
    pixels = np.random.default_rng(seed).choice(colors, (height, width), p=[0.7, 0.1, 0.1, 0.1])
    found = extract_palette(pixels[None], ignore_background=True)
    assert set(found.hex) <= set(extract_palette(pixels[None]).hex)
    assert found.shares.sum() == pytest.approx(1)


def square(side, color):
    pixels = np.full((side, side, 3), 255, np.uint8)
    pixels[side // 4 : -side // 4, side // 4 : -side // 4] = color
    return pixels


def test_images_and_frames_count_by_their_subjects_size():
    images = [square(720, RED), np.stack([square(40, BLUE)] * 81)]
    found = extract_palette(images, ignore_background=True)
    assert list(found) == [RED, BLUE]
    assert found.shares == pytest.approx([0.8, 0.2], abs=0.01)


def test_a_mask_weighs_the_subject_and_must_touch_it():
    pixels, mask = square(800, RED), np.zeros((800, 800))
    pixels[400:600, 200:600], mask[:300] = BLUE, 1
    found = extract_palette(pixels, mask=mask, ignore_background=True)
    assert (found[0], found.shares[0]) == (RED, pytest.approx(1, abs=0.001))
    mask[100:] = 0
    with pytest.raises(QuantizeError, match="only the backdrop"):
        extract_palette(pixels, mask=mask, ignore_background=True)


@pytest.mark.parametrize("options", [{"k": "auto"}, {"palette": "cga"}, {"k": 3, "keep": "white"}])
def test_other_options_see_the_subject_as_a_cut_out(options):
    pixels = square(80, RED)
    pixels[30:40, 20:60] = BLUE
    cut_out = np.dstack([pixels, 255 * (pixels < 255).any(axis=2)]).astype(np.uint8)
    assert extract_palette(pixels, ignore_background=True, **options) == extract_palette(
        cut_out, **options
    )


def test_the_command_prints_what_the_library_finds(cli):
    Image.fromarray(square(40, RED)).save("a.png")
    (record,) = cli("palette a.png -k 3 --ignore-background --json").records
    assert record["palette"] == extract_palette("a.png", 3, ignore_background=True).hex
