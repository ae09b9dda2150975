"""Every image under the folder that QUANTIZE_CORPUS names, through every format that holds it."""

import os
from pathlib import Path

import numpy as np
import pytest
from image_files import pillow_frames, read

import quantize
from quantize.read.reading import IMAGE_EXTENSIONS

FOLDER = os.environ.get("QUANTIZE_CORPUS")
FILES = sorted(Path(FOLDER).rglob("*")) if FOLDER else []
IMAGES = [path for path in FILES if path.suffix.lower() in IMAGE_EXTENSIONS]
COLORS = 16
GIF_ROUNDING = 5  # Milliseconds.

pytestmark = pytest.mark.skipif(not FOLDER, reason="QUANTIZE_CORPUS is not set")


def start_times(picture):
    return np.cumsum([0, *picture.details.durations[:-1]])


def frames_at(times, picture):
    if len(times) == len(picture.pixels):
        return picture.pixels
    return picture.pixels[np.searchsorted(start_times(picture), times + GIF_ROUNDING, "right") - 1]


def test_the_folder_holds_images():
    assert IMAGES


@pytest.mark.parametrize("path", IMAGES, ids=lambda path: path.name)
def test_every_format_reads_back_exactly(path):
    source = read(path)
    frames = len(source.pixels)
    formats = ["png", "gif", "webp", "tiff"] + ["bmp"] * (frames == 1 and not source.has_alpha)
    for format in formats:
        result = quantize.quantize(path, k=COLORS, format=format, effort="fast")
        assert len(result.palette) <= COLORS
        expected = result.palette.rgba[result.indices].reshape(source.pixels.shape)
        data = result.encode()
        written = read(data)
        assert np.array_equal(pillow_frames(data), written.pixels), format
        if source.details.durations and format != "tiff":
            # A GIF may hold a frame longer in place of repeating it.
            shown = frames_at(start_times(source), written)
            assert np.array_equal(shown, expected), format
            assert sum(written.details.durations) == pytest.approx(
                sum(source.details.durations), abs=10
            )
            assert written.details.plays == source.details.plays
        else:
            assert np.array_equal(written.pixels, expected), format
