"""What we rely on in Pillow beyond its documentation. A failure here means that Pillow changed."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from image_files import noise, png, saved, tiff
from PIL import Image, PngImagePlugin

from quantize.color.buffers import shared_image, shares_memory
from quantize.read import pillow_internals as internals
from quantize.write.lzw import compress

pytestmark = pytest.mark.filterwarnings("error")

RGB = noise(16, 16, 3)
FRAMES = [RGB, 255 - RGB]


def opened(data):
    return Image.open(io.BytesIO(data))


def test_no_other_module_uses_pillows_internals():
    names = "im|_fp|_im|_new|_decoder|readonly|decoderconfig|blend_op|core|OPEN"
    private = re.compile(rf"\.({names})\b|\b_imaging\b|PIL\._|\bImage\._|vars\(image\)")
    modules = Path(internals.__file__).parents[1].rglob("*.py")
    users = {
        path.name
        for path in modules
        if re.search(r"\bPIL\b", text := path.read_text("utf-8")) and private.search(text)
    }
    assert users == {"pillow_internals.py", "process.py"}  # The latter silences libtiff.


def test_a_shared_image_is_drawn_on_in_place():
    array = np.zeros((2, 2, 4), np.uint8)
    image = shared_image(array)
    image.paste((1, 2, 3, 4), (0, 0, 2, 2))
    assert shares_memory(image, array)
    assert not shares_memory(image.copy(), array)
    assert (array == (1, 2, 3, 4)).all()


def test_copy_into_copies_rgb_into_rgba():
    internals.copy_into(Image.fromarray(RGB), frame := np.zeros((16, 16, 4), np.uint8))
    assert np.array_equal(frame[..., :3], RGB)


@pytest.mark.parametrize("format", internals.DECODES_IN_PLACE)
def test_load_into_decodes_into_the_array(format):
    data, frame = saved(RGB, format), np.zeros((16, 16, 4), np.uint8)
    internals.load_into(image := opened(data), frame)
    assert shares_memory(image, frame)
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
def test_load_into_fills_the_array_whatever_the_plugin_does(plugin, format):
    data, frame = saved(RGB, format), np.zeros((16, 16, 4), np.uint8)
    image, expected = plugin(io.BytesIO(data)), np.asarray(plugin(io.BytesIO(data)))
    assert expected.any()
    internals.load_into(image, frame)
    assert np.array_equal(frame[..., :3], expected)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "TIFF", "BMP", "AVIF", "WEBP"])
def test_an_image_has_its_file_until_it_is_loaded_unless_it_may_have_frames(format):
    file = io.BytesIO(saved(RGB, format))
    image = Image.open(file)
    assert internals.file_of(image) is file
    image.load()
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
    twin = opened(write(samples))
    internals.set_raw_modes(twin, ["RGB;16L"])
    assert np.array_equal(image, samples >> 8)
    assert np.array_equal(twin, samples & 0xFF)


@pytest.mark.parametrize("bits", [2, 8])
def test_lzw_round_trips(bits):
    indices = noise(8, 5) >> (8 - bits)
    data = memoryview(compress(indices))
    assert np.array_equal(internals.decode_lzw(data, (5, 8), interlaced=False), indices)
    passes = [0, 4, 2, 6, 1, 3, 5, 7]
    assert np.array_equal(internals.decode_lzw(data, (5, 8), interlaced=True)[passes], indices)
