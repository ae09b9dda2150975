"""`ignore_background` leaves out a plain backdrop, and nothing else."""

from io import BytesIO

import numpy as np
import pytest
from batch_helpers import cli_fixture, in_empty_folder_fixture  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter
from scenes import badge, photo

from quantize import QuantizeError, extract_palette

SIDE = 400
WHITE, RED, BLUE = (255, 255, 255), (200, 30, 40), (20, 60, 160)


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
        {},
        {"shift": -400},
        {"body": (20, 20, 20)},
        {"body": (130, 130, 130)},
        {"body": (240, 230, 205)},
        {"backdrop": (180, 180, 180), "body": WHITE},
        {"backdrop": (225, 225, 225), "body": WHITE},
        {"backdrop": (210, 210, 214), "fade": 35, "grain": 3},
        {"backdrop": (40, 160, 170), "body": WHITE},
        {"backdrop": (8, 8, 8), "grain": 2},
    ],
    ids=str,
)
def test_a_product_gives_its_own_colors_and_shares(scene):
    image, band_share = mug(**scene)
    inks = np.array([scene.get("body", RED), BLUE])
    two = extract_palette(image, 2, ignore_background=True)
    assert two.colors == pytest.approx(inks, abs=10)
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


def landscape(top, horizon):
    pixels = np.linspace(np.full((300, 3), top), np.full((300, 3), horizon), 200).astype(np.uint8)
    pixels[170:] = np.random.default_rng(0).integers(40, 120, (30, 300, 3))
    return pixels


@pytest.mark.parametrize(
    "image",
    [
        photo(),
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
    images = [square(1600, RED), np.stack([square(40, BLUE)] * 400)]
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
    Image.open(BytesIO(mug()[0])).save("a.png")
    (record,) = cli("palette a.png -k 3 --ignore-background --json").records
    assert record["palette"] == extract_palette("a.png", 3, ignore_background=True).hex
