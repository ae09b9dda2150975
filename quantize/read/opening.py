"""Turn a path, bytes or a file object into a Pillow image, by content and never by name.

The image's `info` also gets the tags that Pillow does not report.
"""

import io
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from PIL import Image

from quantize.color.frames import needing_room
from quantize.color.pillow_internals import open_jpeg_unlimited, open_unlimited, open_webp_unlimited
from quantize.errors import QuantizeError
from quantize.read.formats.png import open_png
from quantize.read.signatures import (
    HEAD_BYTES,
    bytes_at,
    demuxer_at,
    demuxer_for,
    first_match,
    format_at,
)
from quantize.read.source import OpenFile

# The less common formats that Pillow decodes itself, in the order to try them. EPS is left out
# because it starts Ghostscript, and IPTC because it can wrap an EPS.
_OTHER_FORMATS = (
    "AVIF PPM DIB BLP CUR PCX DCX DDS FITS FLI FTEX GBR JPEG2000 ICNS ICO IM IMT MCIDAS MSP PCD "
    "PIXAR PSD QOI SGI SPIDER SUN TGA XBM XPM XVTHUMB"
)
# The first bytes of formats that are refused by name.
_UNSUPPORTED = {
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "PDF": rb"%PDF",
    "SVG": rb".{0,512}<svg",
    "JPEG XL": rb"\xff\x0a|....JXL ",
}
# Those of videos that are refused by name.
_OTHER_VIDEOS = {
    "MXF": rb"\x06\x0e\x2b\x34",
    "RealMedia": rb"\.RMF",
    "raw H.264 or HEVC": rb"\0\0\0\x01[\x09\x27\x40\x46\x67]",
}
# Those of HLS, FFmpeg's own lists, PLS, DASH and SDP.
_PLAYLIST = rb"(\xef\xbb\xbf)?(#EXTM3U|ffconcat |\[playlist\]|.{0,512}<MPD|v=0\r?\n)"
# The bytes of a BMP file that come before its bitmap header.
_BMP_FILE_HEADER = 14
# Of a version 5 bitmap header: its own size, its kind of color space, a profile's offset and size.
_BMP_PROFILE_FIELDS = struct.Struct("<I52x4s52xII4x")


@contextmanager
def open_file(source: Any) -> Iterator[IO[bytes]]:
    """A seekable file with the bytes of `source`."""
    if isinstance(source, OpenFile):
        yield source.file
    elif isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(source)
    elif isinstance(source, str | os.PathLike):
        with (
            _open_path(source) as named,
            nullcontext(named) if named.seekable() else _borrowed(named) as file,
        ):
            yield file
    elif hasattr(source, "read"):
        with _borrowed(source) as file:
            yield file
    else:
        raise QuantizeError(
            f"a {type(source).__name__} is not an image; "
            "give a path, bytes, a binary file, a PIL image or a NumPy array"
        )


def rereadable(source: Any) -> Any:
    """The source in a form that can be read again, and on any thread."""
    return copy_of(source).read() if hasattr(source, "read") else source


def drained(pipe: Any) -> bytes | OpenFile:
    """All that a pipe gives. A video may be larger than memory, so it goes to a temporary file."""
    head = pipe.read(HEAD_BYTES)
    if not demuxer_for(head):
        return bytes(head + pipe.read())
    from shutil import copyfileobj
    from tempfile import TemporaryFile

    with needing_room():
        file = TemporaryFile()  # noqa: SIM115 (it has no name, and ends with its last use)
        file.write(head)
        copyfileobj(pipe, file)
    return OpenFile(file)


@contextmanager
def _borrowed(file: Any) -> Iterator[IO[bytes]]:
    """A caller's video is read where it lies, and an image from a copy."""
    if not _can_seek(file):
        with open_file(drained(file)) as copy, copy:
            yield copy
        return
    position = file.tell()
    try:
        yield file if demuxer_at(file) else copy_of(file)
    finally:
        file.seek(position)


def _can_seek(file: Any) -> bool:
    """Refuses a file that cannot be read at all."""
    if isinstance(file, io.TextIOBase):
        raise QuantizeError("the file is open as text; open it in binary mode, 'rb'")
    if getattr(file, "closed", False):
        raise QuantizeError("the file is closed; keep it open until the image is read")
    return hasattr(file, "seekable") and bool(file.seekable())


def copy_of(file: Any) -> IO[bytes]:
    """All of a caller's file, which is left at its position if it can seek."""
    if not _can_seek(file):
        return io.BytesIO(file.read())
    position = file.tell()
    file.seek(0)
    data = file.read()
    file.seek(position)
    return io.BytesIO(data)


def open_image(file: IO[bytes]) -> Image.Image:
    """Unlike `Image.open`, this imports only the plugin it needs, and applies no pixel limit."""
    opener = _OPENERS.get(format_at(file), _open_other)
    file.seek(0)
    return opener(file)


def bmp_profile(file: IO[bytes]) -> bytes | None:
    """The ICC profile that a BMP embeds. One that it only links to is not followed."""
    fields = _BMP_PROFILE_FIELDS
    header = bytes_at(file, _BMP_FILE_HEADER, fields.size).ljust(fields.size, b"\0")
    header_size, color_space, offset, size = fields.unpack(header)
    if header_size < fields.size or color_space != b"DEBM":  # "MBED", stored little-endian.
        return None
    start = _BMP_FILE_HEADER + offset
    return bytes_at(file, start, size) if start + size <= file.seek(0, io.SEEK_END) else None


def webp_canvas(file: IO[bytes]) -> tuple[int, int] | None:
    """The size of a WebP with an extended header, the only kind that can be of any size."""
    header = re.match(rb"RIFF....WEBPVP8X.{8}(...)(...)", bytes_at(file, 0), re.DOTALL)
    if not header:
        return None
    return int.from_bytes(header[1], "little") + 1, int.from_bytes(header[2], "little") + 1


def _open_path(path: str | os.PathLike[str]) -> IO[bytes]:
    try:
        return Path(os.fsdecode(path)).open("rb")
    except FileNotFoundError as error:
        raise QuantizeError("no such file; check the path") from error
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise QuantizeError(f"cannot open it: {cause}; give a readable image file") from error


def _plugin(name: str) -> Callable[[IO[bytes]], Image.Image]:
    """An opener that imports Pillow's plugin when it is called."""
    return lambda file: getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(file)


def _open_bmp(file: IO[bytes]) -> Image.Image:
    image = _plugin("Bmp")(file)
    image.info["icc_profile"] = bmp_profile(file)
    return image


def _open_avif(file: IO[bytes]) -> Image.Image:
    from quantize.read.formats.avif import open_avif

    return open_avif(file)


def _open_heic(file: IO[bytes]) -> Image.Image:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise QuantizeError(
            "HEIC needs an extra decoder; run: pip install 'quantize-image[heic]'"
        ) from None
    image: Image.Image = HeifImageFile(file)
    return image


def _open_other(file: IO[bytes]) -> Image.Image:
    head = bytes_at(file, 0)
    if not head:
        raise QuantizeError("the file is empty; check that it was saved or copied in full")
    if demuxer_for(head):
        raise QuantizeError("it is a video, where a still image is needed; give one of its frames")
    if image := _png_icon(file) or open_unlimited(file, _OTHER_FORMATS.split()):
        return image
    if name := first_match(_UNSUPPORTED, head):
        raise QuantizeError(f"{name} is not supported; export it as PNG first")
    if name := first_match(_OTHER_VIDEOS, head):
        raise QuantizeError(f"{name} is not supported; convert it to MP4, MOV, MKV or WebM first")
    if re.match(_PLAYLIST, head, re.DOTALL):
        raise QuantizeError("it is a playlist, which is never followed; give the video itself")
    raise QuantizeError(
        "not an image in a known format; give a PNG, JPEG, GIF, WebP, AVIF, TIFF or BMP file"
    )


def _png_icon(file: IO[bytes]) -> Image.Image | None:
    """The largest image of an ICO, if it is a PNG.

    Pillow's plugin would decode it before its size can be checked, and warn if it is over 256
    pixels wide, which the ICO's directory cannot state.
    """
    from PIL.IcoImagePlugin import IcoFile

    file.seek(0)
    try:
        start = IcoFile(file).entry[0].offset
    except (SyntaxError, IndexError, struct.error):
        return None
    if format_at(file, start) != "PNG":
        return None
    return open_png(io.BytesIO(bytes_at(file, start, -1)))


# How to open each format that `format_at` names.
_OPENERS: dict[str | None, Callable[[IO[bytes]], Image.Image]] = {
    "PNG": open_png,
    "JPEG": open_jpeg_unlimited,
    "GIF": _plugin("Gif"),
    "WEBP": open_webp_unlimited,
    "TIFF": _plugin("Tiff"),
    "BMP": _open_bmp,
    "AVIF": _open_avif,
    "HEIF": _open_heic,
    "PPM": _plugin("Ppm"),
}
