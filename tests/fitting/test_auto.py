"""`k="auto"`: the picture decides the number of colors."""

import numpy as np
import pytest
from batch_helpers import slow
from PIL import Image, ImageDraw
from scenes import discs, noise, photo, through_jpeg

from quantize import quantize

INKS = [
    (255, 255, 255), (200, 30, 40), (20, 60, 180), (250, 200, 20), (10, 10, 10), (30, 160, 80),
    (128, 128, 128), (240, 130, 180), (110, 60, 20), (90, 200, 230), (130, 40, 170), (255, 120, 0),
]  # fmt: skip


@pytest.mark.parametrize("count", [1, 5, *slow(2, 3, 8, 12)])
@pytest.mark.parametrize("spoil", [np.asarray, through_jpeg, lambda p: through_jpeg(p, 60)])
def test_auto_finds_the_inks_of_a_graphic(count, spoil):
    assert len(quantize(spoil(discs(INKS[:count], size=400, scale=2)), "auto").palette) == count


def test_auto_counts_clear_and_thin_lines():
    assert (
        len(quantize(discs([(0, 0, 0, 0), (200, 0, 0, 255), (0, 0, 90, 255)]), "auto").palette) == 3
    )
    page = np.full((200, 200, 3), 255, np.uint8)
    page[10:90:10], page[11:91:10], page[110:190:10] = 0, 150, (220, 0, 0)
    assert len(quantize(page, "auto").palette) == 3


@pytest.mark.parametrize("pixels", [photo(), photo("coffee"), photo()[..., 1], photo() // 5])
def test_auto_gives_a_photo_a_poster_s_count(pixels):
    assert 6 <= len(quantize(pixels, "auto").palette) <= 12


def test_auto_gives_thin_text_its_own_inks():
    page = Image.new("RGB", (400, 200), "white")
    for line, ink in enumerate(["black", (200, 0, 0)] * 4):
        ImageDraw.Draw(page).text(
            (5, 22 * line), "Sphinx of black quartz, judge my vow", ink, font_size=16
        )
    colors = quantize(page, "auto").palette.colors.astype(int)
    assert np.abs(colors - [(0, 0, 0), (200, 0, 0), (255, 255, 255)]).max() < 30


@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_auto_takes_a_photo_on_white_for_a_photo(name):
    padded = np.pad(photo(name)[::2, ::2], ((200, 200), (200, 200), (0, 0)), constant_values=255)
    assert len(quantize(padded, "auto").palette) >= 6


@pytest.mark.parametrize("seed", [0, *slow(*range(1, 8))])
@pytest.mark.parametrize("count", [20, 40])
def test_auto_finds_clean_inks_that_lie_close_together(seed, count):
    inks = noise(1, count, seed=seed)[0]
    gaps = np.linalg.norm(inks[:, None].astype(float) - inks, axis=2)
    inks = inks[~np.triu(gaps <= 14, 1).any(axis=0)]  # Closer ones count as one.
    stripes = np.tile(inks.repeat(20, axis=0), (400, 1, 1))
    assert np.array_equal(quantize(stripes, "auto").to_array(), stripes)


@pytest.mark.parametrize("k", ["auto", 4, 6])
@pytest.mark.parametrize("spoil", [np.asarray, lambda pixels: through_jpeg(pixels, 90)])
def test_a_logo_keeps_its_inks_undulled(k, spoil):
    inks = [(20, 40, 120), (190, 20, 60), (250, 200, 30), (255, 255, 255)]
    logo = Image.new("RGB", (400, 300), inks[3])
    draw = ImageDraw.Draw(logo)
    draw.rectangle((0, 0, 400, 130), inks[0])
    draw.text((20, 20), "HARBOR", inks[2], font_size=80)
    draw.text((20, 170), "market", inks[1], font_size=80)
    colors = quantize(spoil(np.asarray(logo)), k).palette.colors.astype(int)
    assert len(colors) == (4 if k == "auto" else k)
    assert np.abs(colors[:, None] - inks).max(axis=2).min(axis=0).max() <= 4
