"""Resizing in batches: what is planned from headers, and what `in_place` may replace."""

import numpy as np
import pytest
from image_files import noise, saved
from PIL import Image
from scenes import photo

from quantize import OptionError, quantize, quantize_files
from quantize.batch.planning.inputs import Scanner
from quantize.options import Options
from quantize.resolving import resolve


def test_in_place_refuses_a_percentage(tmp_path):
    with pytest.raises(OptionError, match="again on every run"):
        quantize_files(tmp_path, in_place=True, k=8, resize="50%")


@pytest.mark.parametrize("options", [{"k": 8}, {"max_size": "1MB"}])
def test_in_place_resizes_a_reduced_file_once(tmp_path, options):
    path = tmp_path / "a.png"
    quantize(photo()[:400].repeat(2, 0).repeat(2, 1), 8).save(path)
    runs = [list(quantize_files(path, in_place=True, resize="512x", **options)) for _ in range(2)]
    assert [outcome.status for (outcome,) in runs] == ["done", "skipped"]
    with Image.open(path) as image:
        assert image.size == (512, 400)


@pytest.mark.parametrize(("resize", "pixels"), [("10%", 200), ("1000%", 20_000)])
def test_memory_is_planned_for_the_larger_size(tmp_path, resize, pixels):
    (tmp_path / "a.png").write_bytes(saved(noise(10, 20, 3), "PNG"))
    (task,) = Scanner(False, lambda path: False).find([tmp_path], resolve(Options(resize=resize)))
    assert task.pixels == pixels


def test_a_batch_shares_a_mask_and_a_palette_and_reports_the_cropped_source(tmp_path):
    wide = np.zeros((20, 60, 3), np.uint8)
    wide[:, 20:40] = 255
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    for path in paths:
        path.write_bytes(saved(wide, "PNG"))
    options = {"k": 2, "resize": "10x10", "fit": "cover", "mask": np.ones((20, 60))}
    outcomes = quantize_files(paths, shared_palette=True, report=tmp_path / "r.html", **options)
    for outcome in outcomes:
        assert outcome.palette.hex == ["#ffffff"]
        assert outcome.thumbnails[0] == outcome.thumbnails[1]


@pytest.mark.parametrize(
    ("resize", "size"),
    [
        ("80x", (40, 20)),
        ("x30", (40, 20)),
        ("99x99", (40, 20)),
        ("20x", (20, 10)),
        ("99x5", (10, 5)),
    ],
)
def test_scale_down_never_enlarges(resize, size):
    result = quantize(noise(20, 40, 3), 4, resize=resize, fit="scale-down")
    assert (result.width, result.height) == size


@pytest.mark.parametrize("resize", [None, "50%"])
def test_scale_down_needs_a_size(resize):
    with pytest.raises(OptionError, match="needs a size"):
        quantize(noise(20, 40, 3), 4, resize=resize, fit="scale-down")
