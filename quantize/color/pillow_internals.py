"""Every use of what Pillow does not document, so that a new Pillow can break only this module.

Each function has a test in tests/test_pillow_internals.py.
"""

import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImagePalette, _imaging

# The plugins that decode into the storage that `load_prepare` leaves them.
DECODES_IN_PLACE = ("PNG", "JPEG", "BMP", "PPM", "TIFF")
# What a plugin raises for a file of another format.
_WRONG_FORMAT = (SyntaxError, IndexError, TypeError, struct.error)
# Bytes that a plugin needs to recognize its format. In a WebP they end before the size.
_SIGNATURE_BYTES = 16
# What starts a JPEG segment: its marker, and a length that counts its own two bytes.
_JPEG_SEGMENT = struct.Struct(">HH")
# What starts the data of a JPEG's frame header: bits a sample, height, width and channels.
_JPEG_FRAME = struct.Struct(">BHHB")


# Memory that Pillow shares with NumPy


def paste_unconverted(source: Image.Image, target: Image.Image) -> None:
    """Copy a loaded RGB or RGBA image to an RGBA one. RGB leaves any value in alpha."""
    target.im.paste(source.im, (0, 0, *source.size))


def load_into(image: Image.Image, frame: NDArray[np.uint8]) -> bool:
    """Load an RGB or RGBA image, straight into `frame` if Pillow can. False if it is elsewhere.

    The storage is handed over only once Pillow asks for it. A plugin that found storage there
    beforehand could take the image for loaded, and decode nothing.
    """

    def load_prepare() -> None:
        # `Image.frombuffer` would copy an RGB buffer, though Pillow's core can share one.
        image.im = _imaging.map_buffer(frame, image.size, "raw", 0, (image.mode, 0, 1))
        cast(Any, type(image)).load_prepare(image)

    vars(image)["load_prepare"] = load_prepare
    try:
        image.load()
    finally:
        del vars(image)["load_prepare"]
    return shares_memory(image, frame)


def shares_memory(image: Image.Image, frame: NDArray[np.uint8]) -> bool:
    """Whether the pixels of a loaded image are those in `frame`: it sees a change to the array."""
    before = image.getpixel((0, 0))
    frame[0, 0, 0] ^= 1
    after = image.getpixel((0, 0))
    frame[0, 0, 0] ^= 1
    return before != after


# Pillow's pixel limit is a global. These do without it, since we check a limit of our own.


def open_unlimited(file: IO[bytes], formats: list[str]) -> Image.Image | None:
    """Like `Image.open`, but None if the file has none of the `formats`."""
    Image.init()
    file.seek(0)
    signature = file.read(_SIGNATURE_BYTES)
    for name in filter(Image.OPEN.__contains__, formats):
        plugin, accepts = Image.OPEN[name]
        with suppress(*_WRONG_FORMAT):
            if accepts is None or accepts(signature):
                file.seek(0)
                return plugin(file, "")
    return None


def open_webp_unlimited(file: IO[bytes]) -> Image.Image:
    """The plugin applies the limit to the size that it finds in its first read of the file."""
    from PIL.WebPImagePlugin import WebPImageFile

    class ShortReads:
        def read(self, size: int = -1) -> bytes:
            return file.read(min(size, _SIGNATURE_BYTES))

    return WebPImageFile(cast(IO[bytes], ShortReads()))


def open_jpeg_unlimited(file: IO[bytes]) -> Image.Image:
    """The first view of an MPO is the photo, and is all that this reads of one."""
    return _jpeg_class()(file)


@cache
def _jpeg_class() -> Callable[[IO[bytes]], Image.Image]:
    from PIL.JpegImagePlugin import MARKER, SOF, JpegImageFile

    frame_markers = {marker for marker, (*_, handler) in MARKER.items() if handler is SOF}

    class OnePixelHeader:
        """The plugin applies the limit to the size in the frame header, which it reads whole."""

        def __init__(self, file: IO[bytes]) -> None:
            self._file, self._last_bytes = file, bytes(_JPEG_SEGMENT.size)
            self.size: tuple[int, int] | None = None

        def read(self, size: int = -1) -> bytes:
            data, (marker, length) = self._file.read(size), _JPEG_SEGMENT.unpack(self._last_bytes)
            self._last_bytes = (self._last_bytes + data)[-_JPEG_SEGMENT.size :]
            if marker not in frame_markers or not _JPEG_FRAME.size <= len(data) == length - 2:
                return data
            bits, height, width, channels = _JPEG_FRAME.unpack_from(data)
            self.size = width, height
            return _JPEG_FRAME.pack(bits, 1, 1, channels) + data[_JPEG_FRAME.size :]

        def __getattr__(self, name: str) -> Any:
            return getattr(self._file, name)

    class UnlimitedJpeg(JpegImageFile):
        def _open(self) -> None:
            file = cast(IO[bytes], self.fp)
            header = OnePixelHeader(file)
            self.fp = cast(IO[bytes], header)
            super()._open()
            self.fp, self._size = file, header.size or self.size
            # No box means the whole image. One made for a single pixel must not reach the decoder.
            self.tile = [tile._replace(extents=None) for tile in self.tile]

        def getexif(self) -> Image.Exif:
            """Pillow would parse EXIF as it opens the file, and warn of any flaw in it."""
            return Image.Exif()

    return UnlimitedJpeg


def open_tiff_unlimited(file: IO[bytes]) -> Image.Image:
    """Open a TIFF that has no orientation."""
    return _tiff_class()(file)


@cache
def _tiff_class() -> Callable[[IO[bytes]], Image.Image]:
    from PIL.TiffImagePlugin import TiffImageFile

    class UnlimitedTiff(TiffImageFile):
        # The size before any turning. The plugin applies the limit to it while `size` is still 0×0.
        _tile_size = cast(Any, property(lambda self: self.size, lambda self, size: None))

    return UnlimitedTiff


def lift_avif_limit(image: Image.Image) -> None:
    """Let a frame be as large as the header says. The plugin would allow half of the limit."""
    decoder, pixels = vars(image)["_decoder"], image.width * image.height

    class Decoder:
        def get_frame(self, number: int, most_pixels: int) -> Any:
            return decoder.get_frame(number, most_pixels and max(most_pixels, pixels))  # 0 is any.

    vars(image)["_decoder"] = Decoder()


def crop_unlimited(image: Image.Image, rows: slice) -> Image.Image:
    """Some rows of a loaded image, with its palette and `info`."""
    return image._new(image.im.crop((0, rows.start, image.width, rows.stop)))


# The state of an opened image


def is_undecoded(image: Image.Image) -> bool:
    """Whether the pixels are still in the file, so that nobody can have drawn on them."""
    state = vars(image)
    # Some plugins have no tiles, and others keep the last frame's pixels until the next is loaded.
    return bool(state.get("tile")) or state["_im"] is None


def is_known_animation(image: Image.Image) -> bool:
    """Unlike `is_animated`, this never seeks, which would undo what a caller drew on a GIF."""
    state = vars(image)
    return bool(state.get("is_animated") or (state.get("_n_frames") or 1) > 1)


def file_of(image: Image.Image) -> IO[bytes] | None:
    """The file that `image` was opened from, if Pillow still has it and it is open."""
    from PIL._util import DeferredError

    state = vars(image)
    # Plugins with frames keep the file in `_fp`. The others drop or replace `fp` as they decode.
    file = state.get("_fp", state.get("fp") if is_undecoded(image) else None)
    if file is None or isinstance(file, DeferredError) or getattr(file, "closed", False):
        return None
    return cast(IO[bytes], file)


def open_again(image: Image.Image) -> Image.Image:
    """A second image on the file of an undecoded one."""
    file = file_of(image)
    assert file
    file.seek(0)
    twin: Image.Image = cast(Any, type(image))(file)
    return twin


def raw_modes(image: Image.Image) -> list[str]:
    """How each undecoded tile of a PNG, TIFF or BMP is packed, such as "RGB;16B"."""
    tiles = vars(image).get("tile", []) if image.format in ("PNG", "TIFF", "BMP") else []
    return [tile.args if isinstance(tile.args, str) else tile.args[0] for tile in tiles]


def set_raw_modes(image: Image.Image, modes: list[str]) -> None:
    """Have each tile unpacked in another way than `raw_modes` says."""
    vars(image)["tile"] = [
        tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:]))
        for tile, mode in zip(vars(image)["tile"], modes, strict=True)
    ]


def restore_bmp_palette(image: Image.Image) -> None:
    """Pillow drops a table of black and white, or of the first grays, and then misreads 4 bits."""
    if image.format == "BMP" and raw_modes(image) == ["L;4"]:
        levels = (0, 255) if image.mode == "1" else range(16)
        set_raw_modes(image, ["P;4"])
        image._mode = "P"
        image.palette = ImagePalette.raw("RGB", bytes(level for level in levels for _ in "RGB"))


# Codecs


def decode_lzw(data: memoryview, size: tuple[int, int], interlaced: bool) -> NDArray[np.uint8]:
    """The indices of a GIF frame, from its code size and the data blocks that follow."""
    no_transparency = -1
    arguments = (data[0], interlaced, no_transparency)
    return np.asarray(Image.frombytes("L", size, data[1:], "gif", arguments))


def encode_lzw(indices: NDArray[np.uint8], bits: int) -> bytes:
    """The code size and data blocks of a GIF frame."""
    return bytes([bits]) + Image.fromarray(indices).tobytes("gif", "L", bits) + b"\0"


def silence_libtiff() -> None:
    """Stop libtiff from printing its errors, in the whole process."""
    import ctypes

    with suppress(OSError, AttributeError):  # Some builds of Pillow do not export the function.
        ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)
