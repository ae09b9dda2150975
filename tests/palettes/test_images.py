"""Images as palettes: padded color tables, and inputs that never end."""

import io
import os
import threading

import numpy as np
import pytest
from PIL import Image

from quantize import Palette, QuantizeError, quantize
from quantize.palettes import images

FOUR = ["#d21e28", "#1e2882", "#fad214", "#ffffff"]
FIVE = {
    "no black": [*FOUR, "#008c46"],
    "black first": ["#000000", *FOUR],
    "black last": [*FOUR, "#000000"],
    "clear first": ["#00000000", *FOUR],
    "clear last": [*FOUR, "#00000000"],
    "clear, then black": [*FOUR[:3], "#00000000", "#000000"],
}
needs_devices = pytest.mark.skipif(os.name != "posix", reason="needs /dev/zero and named pipes")


def stripes(colors):
    return Palette(colors).rgba[None].repeat(4, axis=0).repeat(4, axis=1)


@pytest.mark.parametrize("colors", FIVE.values(), ids=FIVE)
def test_our_gif_gives_its_palette_without_padding(tmp_path, colors):
    quantize(stripes(colors)[:, ::-1], palette=colors, format="gif").save(tmp_path / "a.gif")
    assert Palette.load(tmp_path / "a.gif").hex == colors
    with Image.open(tmp_path / "a.gif") as image:
        assert Palette.of(image).hex == colors


@pytest.mark.parametrize("colors", FIVE.values(), ids=FIVE)
@pytest.mark.parametrize("step", [0, 4], ids=["repeated frames", "moving"])
def test_our_animated_gif_gives_its_colors_without_padding(colors, step):
    frames = np.stack([np.roll(stripes(colors), step * number, axis=1) for number in range(20)])
    assert Palette.of(quantize(frames, palette=colors, format="gif").encode()).hex == colors


@pytest.mark.parametrize("format", ["gif", "tiff", "png", "bmp"])
@pytest.mark.parametrize("colors", [FIVE["no black"], ["#000000", *FOUR], [*FOUR, "#000000"]])
def test_a_table_keeps_its_unused_colors_and_gains_none(format, colors):
    used = stripes([colors[-1], colors[1]])
    assert Palette.of(quantize(used, palette=colors, format=format).encode()).hex == colors


def test_a_png_is_not_padded_so_its_unused_last_black_is_real():
    colors = FIVE["black last"]
    assert Palette.of(quantize(stripes(FOUR), palette=colors).encode()).hex == colors


def test_an_all_black_gif_gives_one_black():
    assert Palette.of(quantize(stripes(["black"]), k=1, format="gif").encode()).hex == ["#000000"]


class Endless(io.RawIOBase):
    def read(self, size=-1):
        assert size > 0
        return bytes(min(size, 65536))


@pytest.mark.slow
@needs_devices
def test_an_endless_device_is_refused_at_the_limit(tmp_path):
    with pytest.raises(QuantizeError, match="/dev/zero: over 250 MB"):
        Palette.of("/dev/zero")
    (tmp_path / "a.gpl").symlink_to("/dev/zero")
    with pytest.raises(QuantizeError, match="over 2 MB"):
        Palette.of(tmp_path / "a.gpl")


@needs_devices
def test_an_endless_open_file_is_refused(monkeypatch):
    monkeypatch.setattr(images, "MAX_STREAM_BYTES", 10**6)
    with open("/dev/zero", "rb") as device:  # noqa: PTH123
        for file in (device, Endless()):
            with pytest.raises(QuantizeError, match="over 1 MB"):
                Palette.of(file)


@pytest.fixture
def large_image(tmp_path):
    """Larger than a palette file may be."""
    pixels = stripes(FOUR)[..., :3].repeat(256, axis=0).repeat(64, axis=1)
    Image.fromarray(pixels).save(tmp_path / "large.bmp")
    return tmp_path / "large.bmp"


def test_an_image_file_has_no_limit_in_bytes(large_image, monkeypatch):
    monkeypatch.setattr(images, "MAX_STREAM_BYTES", 10**6)
    assert Palette.load(large_image).hex == FOUR


@needs_devices
def test_a_large_image_is_read_from_a_pipe(large_image, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[large_image.read_bytes()], daemon=True).start()
    assert Palette.load(pipe).hex == FOUR
