"""What we rely on in Pillow beyond its documentation. A failure here means that Pillow changed."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from image_files import noise, png, saved, tiff
from PIL import AvifImagePlugin, Image, PngImagePlugin

from quantize.color import pillow_internals as internals
from quantize.color.buffers import drawing_on, shared_image

pytestmark = pytest.mark.filterwarnings("error")

RGB = noise(16, 16, 3)
FRAMES = [RGB, 255 - RGB]


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.fixture
def low_limit(monkeypatch):
    return lambda: monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)


def test_no_other_module_uses_pillows_internals():
    names = "im|tile|fp|_fp|_im|_new|_decoder|readonly|decoderconfig|blend_op|core|OPEN"
    private = re.compile(rf"\.({names})\b|\b_imaging\b|PIL\._|\bImage\._|vars\(image\)")
    modules = Path(internals.__file__).parents[1].rglob("*.py")
    users = {
        path.name
        for path in modules
        if re.search(r"\bPIL\b", text := path.read_text("utf-8"))
        and private.search(text.replace("np.tile", ""))
    }
    assert users == {"pillow_internals.py"}


def test_a_shared_image_is_drawn_on_in_place():
    array = np.zeros((2, 2, 4), np.uint8)
    image = shared_image(array)
    image.paste((1, 2, 3, 4), (0, 0, 2, 2))
    assert internals.shares_memory(image, array)
    assert not internals.shares_memory(image.copy(), array)
    assert (array == (1, 2, 3, 4)).all()


def test_a_drawing_reaches_the_array_even_from_a_copy():
    array = np.zeros((2, 2, 4), np.uint8)
    with drawing_on(array) as image:
        image.readonly = 1  # Pillow copies such an image before it changes it.
        image.paste((1, 2, 3, 4), (0, 0, 2, 2))
        assert not array.any()
    assert (array == (1, 2, 3, 4)).all()


def test_paste_unconverted_copies_rgb_into_rgba():
    target = Image.new("RGBA", (16, 16))
    internals.paste_unconverted(Image.fromarray(RGB), target)
    assert np.array_equal(np.asarray(target)[..., :3], RGB)


@pytest.mark.parametrize("format", internals.DECODES_IN_PLACE)
def test_load_into_decodes_into_the_array(format):
    data, frame = saved(RGB, format), np.zeros((16, 16, 4), np.uint8)
    assert internals.load_into(opened(data), frame)
    assert np.array_equal(frame[..., :3], opened(data))


class LoadedIfItHasStorage(PngImagePlugin.PngImageFile):
    def load(self):
        return super().load() if self._im is None else Image.Image.load(self)


class WithStorageOfItsOwn(PngImagePlugin.PngImageFile):
    def load_prepare(self):
        super().load_prepare()
        self.im = self.im.copy()


class CopiedOnceLoaded(PngImagePlugin.PngImageFile):
    def load_end(self):
        self.im = self.im.transpose(Image.Transpose.FLIP_TOP_BOTTOM)


@pytest.mark.parametrize(
    ("plugin", "format"),
    [(it, "PNG") for it in (LoadedIfItHasStorage, WithStorageOfItsOwn, CopiedOnceLoaded)]
    + [(Image.open, it) for it in ("AVIF", "WEBP", "TGA", "QOI", "ICO", "JPEG2000")],
)
def test_load_into_tells_where_the_pixels_are_whatever_the_plugin_does(plugin, format):
    data, frame = saved(RGB, format), np.zeros((16, 16, 4), np.uint8)
    image, expected = plugin(io.BytesIO(data)), np.asarray(plugin(io.BytesIO(data)))
    assert expected.any()
    assert internals.load_into(image, frame) == np.array_equal(frame[..., :3], expected)
    assert np.array_equal(image, expected)


def test_open_unlimited_tries_only_the_given_formats(low_limit):
    low_limit()
    file = io.BytesIO(saved(RGB, "TGA"))
    assert internals.open_unlimited(file, ["QOI", "NO SUCH FORMAT"]) is None
    assert np.array_equal(internals.open_unlimited(file, ["QOI", "SPIDER", "TGA"]), RGB)


def test_open_webp_unlimited_passes_the_limit(low_limit):
    low_limit()
    file = io.BytesIO(saved(RGB, "WEBP", lossless=True))
    assert np.array_equal(internals.open_webp_unlimited(file), RGB)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("gap", [b"", b"\xff\xff", b"junk"])
def test_open_jpeg_unlimited_passes_the_limit(progressive, gap, low_limit):
    # The comment holds what looks like a frame header, as an EXIF thumbnail does.
    decoy = b"\xff\xc0\0\x0b\x08\0\x02\0\x02\x01\x01\x11\0"
    data = saved(RGB[:9], "JPEG", progressive=progressive, comment=decoy)
    data = data.replace(b"\xff\xdb", gap + b"\xff\xdb", 1)
    whole, half = opened(data), opened(data)
    half.draft(None, (8, 4))
    low_limit()
    assert np.array_equal(internals.open_jpeg_unlimited(io.BytesIO(data)), whole)
    image = internals.open_jpeg_unlimited(io.BytesIO(data))
    image.draft(None, (8, 4))
    assert image.size == (8, 5)
    assert np.array_equal(image, half)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_open_tiff_unlimited_passes_the_limit(compression, low_limit):
    low_limit()
    file = io.BytesIO(saved(RGB[:9], "TIFF", compression=compression))
    assert np.array_equal(internals.open_tiff_unlimited(file), RGB[:9])


def test_lift_avif_limit_passes_the_limit(low_limit):
    data = saved(RGB, "AVIF")
    expected, image = np.asarray(opened(data)), AvifImagePlugin.AvifImageFile(io.BytesIO(data))
    low_limit()
    internals.lift_avif_limit(image)
    assert np.array_equal(image, expected)


def test_crop_unlimited_keeps_the_palette_and_transparency(low_limit):
    image = opened(saved(Image.fromarray(RGB).quantize(4), "PNG", transparency=1))
    expected = np.asarray(image.convert("RGBA"))[2:9]
    low_limit()
    assert np.array_equal(internals.crop_unlimited(image, slice(2, 9)).convert("RGBA"), expected)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "TIFF", "BMP", "AVIF", "WEBP"])
def test_an_undecoded_image_is_known_and_has_its_file(format):
    file = io.BytesIO(saved(RGB, format))
    image = Image.open(file)
    assert internals.is_undecoded(image)
    assert internals.file_of(image) is file
    image.load()
    assert not internals.is_undecoded(image)
    assert internals.file_of(image) is (file if format in ("PNG", "GIF", "TIFF") else None)


def test_a_closed_or_new_image_has_no_file(tmp_path):
    (tmp_path / "a.png").write_bytes(saved(RGB, "PNG"))
    with Image.open(tmp_path / "a.png") as image:
        pass
    assert internals.file_of(image) is None
    assert internals.file_of(Image.fromarray(RGB)) is None


@pytest.mark.parametrize("format", ["PNG", "GIF", "TIFF"])
def test_an_animation_is_known_once_its_frames_are_counted(format):
    image, still = opened(saved(FRAMES, format)), opened(saved(RGB, format))
    assert (image.n_frames, still.n_frames) == (2, 1)
    assert internals.is_known_animation(image)
    assert not internals.is_known_animation(still)


@pytest.mark.parametrize("write", [lambda samples: png(samples, 16), lambda it: tiff(it, ">")])
def test_another_raw_mode_yields_the_low_bytes_of_a_twin(write):
    samples = noise(4, 4, 3, dtype=np.uint16)
    image = opened(write(samples))
    assert internals.raw_modes(image) == ["RGB;16B"]
    twin = internals.open_again(image)
    internals.set_raw_modes(twin, ["RGB;16L"])
    assert np.array_equal(image, samples >> 8)
    assert np.array_equal(twin, samples & 0xFF)


@pytest.mark.parametrize("bits", [2, 8])
def test_lzw_round_trips(bits):
    indices = noise(8, 5) >> (8 - bits)
    data = memoryview(internals.encode_lzw(indices, bits))
    assert np.array_equal(internals.decode_lzw(data, (5, 8), interlaced=False), indices)
    passes = [0, 4, 2, 6, 1, 3, 5, 7]
    assert np.array_equal(internals.decode_lzw(data, (5, 8), interlaced=True)[passes], indices)


@pytest.mark.skipif(sys.platform != "linux", reason="other builds may not export the function")
@pytest.mark.parametrize("silenced", [False, True])
def test_silence_libtiff_stops_its_messages(silenced):
    script = (
        "import contextlib, io, sys, PIL.Image, quantize.formats.pillow_internals as internals\n"
        f"if {silenced}: internals.silence_libtiff()\n"
        "with contextlib.suppress(OSError): PIL.Image.open(sys.stdin.buffer).load()"
    )
    not_deflate = tiff(RGB, tags={259: [8]})
    run = subprocess.run([sys.executable, "-c", script], input=not_deflate, capture_output=True)
    assert (run.returncode, bool(run.stderr)) == (0, not silenced)
