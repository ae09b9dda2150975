"""Choosing k: budgets, `auto` and sweeps."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scenes import badge, discs, noise, photo, through_jpeg

from quantize import QuantizeError, quantize, sweep
from quantize.write import writing

INKS = [
    (255, 255, 255), (200, 30, 40), (20, 60, 180), (250, 200, 20), (10, 10, 10), (30, 160, 80),
    (128, 128, 128), (240, 130, 180), (110, 60, 20), (90, 200, 230), (130, 40, 170), (255, 120, 0),
]  # fmt: skip


@pytest.mark.parametrize("budget", [1.2, 3, 8])
def test_max_error_takes_the_fewest_colors_that_meet_it(budget):
    result = quantize(photo("coffee"), max_error=budget)
    assert result.delta_e <= budget < quantize(photo("coffee"), len(result.palette) - 1).delta_e


def test_a_wide_border_does_not_lower_the_count():
    subject = photo("coffee")[100:250, 200:400]
    bordered = np.pad(subject, ((500, 500), (500, 500), (0, 0)), constant_values=255)
    counts = [len(quantize(pixels, max_error=2).palette) for pixels in (subject, bordered)]
    assert counts[0] <= counts[1] <= counts[0] + 4


def test_no_error_at_all_takes_the_picture_s_own_colors():
    assert len(quantize(noise(3, 7).repeat(5, axis=0), max_error=0).palette) == 21


@pytest.mark.parametrize("budget", [12_000, 45_000, 100_000])
def test_max_size_comes_close_in_a_handful_of_encodes(budget, monkeypatch):
    encodes, encode = [], writing.encode
    monkeypatch.setattr(writing, "encode", lambda *a: encodes.append(1) or encode(*a))
    result = quantize(photo(), max_size=budget, dither="none")
    assert len(result.encode()) <= budget
    assert len(encodes) <= 10
    assert len(quantize(photo(), round(len(result.palette) * 1.15) + 1).encode()) > budget


def test_a_budget_never_gives_up_transparency():
    assert quantize(badge(), max_error=99).palette.rgba[:, 3].tolist() == [0, 255]


def test_a_budget_out_of_reach_gives_the_closest_figure():
    with pytest.raises(QuantizeError, match=f"{quantize(photo(), 8).delta_e:.3g} with 8 colors"):
        quantize(photo(), 8, max_error=0.1)
    with pytest.raises(QuantizeError, match="bytes") as caught:
        quantize(photo()[::4, ::4], max_size=20)
    closest = int(str(caught.value).split()[4].replace(",", ""))
    assert len(quantize(photo()[::4, ::4], max_size=closest).encode()) <= closest


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8, 12])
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


def test_a_sweep_reports_what_each_k_gives():
    swept = sweep(photo(), [16, 4], space="lab")
    for row, k in zip(swept.rows, [4, 16], strict=True):
        result = quantize(photo(), k, space="lab")
        assert (row.k, row.mse, row.bytes) == (k, result.mse, len(result.encode()))
    assert sweep(discs(INKS[:5])).elbow == 5


@pytest.mark.parametrize("blemish", ["specks", "outline", "jpeg"])
def test_an_imperfect_border_does_not_lower_the_count_either(blemish):
    subject = photo("coffee")[100:250, 200:400]
    bordered = np.pad(subject, ((300, 300), (300, 300), (0, 0)), constant_values=255)
    if blemish == "specks":
        bordered[5, 5] = bordered[-5, -5] = 100
    if blemish == "outline":
        bordered = np.pad(bordered, ((1, 1), (1, 1), (0, 0)))
    source = through_jpeg(bordered, 95) if blemish == "jpeg" else bordered
    assert len(quantize(source, max_error=3).palette) >= len(quantize(subject, max_error=3).palette)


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


@pytest.mark.parametrize("seed", range(8))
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


def test_a_sweep_ends_with_a_given_palette_and_takes_any_iterable():
    assert [row.k for row in sweep(photo(), palette="gameboy").rows] == [2, 3, 4]
    assert [row.k for row in sweep(photo(), (k for k in (4, 2))).rows] == [2, 4]
