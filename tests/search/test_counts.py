"""Choosing k: budgets and sweeps."""

import numpy as np
import pytest
from batch_helpers import slow
from scenes import badge, discs, noise, photo, through_jpeg

from quantize import QuantizeError, quantize, sweep
from quantize.write import writing

PHOTO = photo()[::4, ::4]
INKS = [(255, 255, 255), (200, 30, 40), (20, 60, 180), (250, 200, 20), (10, 10, 10)]


@pytest.mark.parametrize("budget", [3, *slow(1.2, 8)])
def test_max_error_takes_the_fewest_colors_that_meet_it(budget):
    pixels = photo("coffee")[::3, ::3]
    result = quantize(pixels, max_error=budget)
    assert result.delta_e <= budget
    with pytest.raises(QuantizeError, match="the error is still"):
        quantize(pixels, len(result.palette) - 1, max_error=budget)


def test_a_wide_border_does_not_lower_the_count():
    subject = photo("coffee")[100:250:2, 200:400:2]
    bordered = np.pad(subject, ((200, 200), (200, 200), (0, 0)), constant_values=255)
    counts = [len(quantize(pixels, max_error=2).palette) for pixels in (subject, bordered)]
    assert counts[0] <= counts[1] <= counts[0] + 4


def test_no_error_at_all_takes_the_picture_s_own_colors():
    assert len(quantize(noise(3, 7).repeat(5, axis=0), max_error=0).palette) == 21


@pytest.mark.parametrize("budget", [1500, 4000, 9000])
def test_max_size_comes_close_in_a_handful_of_encodes(budget, monkeypatch):
    encodes, encode = [], writing.encode
    monkeypatch.setattr(writing, "encode", lambda *a: encodes.append(1) or encode(*a))
    result = quantize(PHOTO, max_size=budget, dither="none")
    assert len(result.encode()) <= budget
    assert len(encodes) <= 10
    richer = quantize(PHOTO, round(len(result.palette) * 1.15) + 1, max_size="1GB", dither="none")
    assert len(richer.encode()) > budget


def test_a_budget_never_gives_up_transparency():
    assert quantize(badge()[::4, ::4], max_error=99).palette.rgba[:, 3].tolist() == [0, 255]


def test_a_budget_out_of_reach_gives_the_closest_figure():
    richest = quantize(PHOTO, 8, max_size="1GB", dither="none")
    with pytest.raises(QuantizeError, match=f"{richest.delta_e:.3g} with 8 colors"):
        quantize(PHOTO, 8, max_error=0.1)
    with pytest.raises(QuantizeError, match="bytes") as caught:
        quantize(PHOTO, max_size=20)
    closest = int(str(caught.value).split()[4].replace(",", ""))
    assert len(quantize(PHOTO, max_size=closest).encode()) <= closest


def test_a_sweep_reports_what_each_k_gives():
    swept = sweep(PHOTO, [16, 4], space="lab")
    for row, k in zip(swept.rows, [4, 16], strict=True):
        result = quantize(PHOTO, k, space="lab")
        assert (row.k, row.mse, row.bytes) == (k, result.mse, len(result.encode()))
    assert sweep(discs(INKS, size=120)).elbow == 5


@pytest.mark.parametrize("blemish", ["specks", "outline", "jpeg"])
def test_an_imperfect_border_does_not_lower_the_count_either(blemish):
    subject = photo("coffee")[100:250:2, 200:400:2]
    bordered = np.pad(subject, ((120, 120), (120, 120), (0, 0)), constant_values=255)
    if blemish == "specks":
        bordered[5, 5] = bordered[-5, -5] = 100
    if blemish == "outline":
        bordered = np.pad(bordered, ((1, 1), (1, 1), (0, 0)))
    source = through_jpeg(bordered, 95) if blemish == "jpeg" else bordered
    assert len(quantize(source, max_error=3).palette) >= len(quantize(subject, max_error=3).palette)


def test_a_sweep_ends_with_a_given_palette_and_takes_any_iterable():
    assert [row.k for row in sweep(PHOTO, palette="gameboy").rows] == [2, 3, 4]
    assert [row.k for row in sweep(PHOTO, (k for k in (4, 2))).rows] == [2, 4]
