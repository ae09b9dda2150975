"""Open a file with Pillow's plugin for its content, and add the tags that Pillow does not report.

The common formats get their plugin directly, since `Image.open` would import all the others first.
"""

import io
import re
import struct
from importlib import import_module
from typing import IO

from PIL import Image, UnidentifiedImageError

from quantize.errors import QuantizeError
from quantize.read.formats.png import open_png
from quantize.read.signatures import bytes_at, demuxer_for, first_match, format_at

# The module and the class that open each format.
_PLUGINS = {
    "JPEG": ("quantize.read.formats.jpeg", "JpegWithoutExif"),
    "AVIF": ("quantize.read.formats.avif", "open_avif"),
    "WEBP": ("PIL.WebPImagePlugin", "WebPImageFile"),
    "BMP": ("PIL.BmpImagePlugin", "BmpImageFile"),
    "PPM": ("PIL.PpmImagePlugin", "PpmImageFile"),
    "HEIF": ("pillow_heif", "HeifImageFile"),
}
# The less common formats that Pillow decodes itself, in the order to try them. EPS is left out
# because it starts Ghostscript, and IPTC because it can wrap an EPS.
_OTHER_FORMATS = (
    "AVIF PPM DIB BLP CUR PCX DCX DDS FITS FLI FTEX GBR JPEG2000 ICNS ICO IM IMT MCIDAS MSP PCD "
    "PIXAR PSD QOI SGI SPIDER SUN TGA XBM XPM XVTHUMB"
)
_TO_PNG = "is not supported; export it as PNG first"
_TO_MP4 = "is not supported; convert it to MP4, MOV, MKV or WebM first"
# What to say of a file that starts with these bytes. The first match wins.
_REFUSALS = {
    "the file is empty; check that it was saved or copied in full": rb"\Z",
    f"PostScript {_TO_PNG}": rb"%!PS|\xc5\xd0\xd3\xc6",
    f"PDF {_TO_PNG}": rb"%PDF",
    f"SVG {_TO_PNG}": rb".{0,512}<svg",
    f"JPEG XL {_TO_PNG}": rb"\xff\x0a|....JXL ",
    f"MXF {_TO_MP4}": rb"\x06\x0e\x2b\x34",
    f"RealMedia {_TO_MP4}": rb"\.RMF",
    f"raw H.264 or HEVC {_TO_MP4}": rb"\0\0\0\x01[\x09\x27\x40\x46\x67]",
    # These are HLS, FFmpeg's own lists, PLS, DASH and SDP.
    "it is a playlist, which is never followed; give the video itself": (
        rb"(\xef\xbb\xbf)?(#EXTM3U|ffconcat |\[playlist\]|.{0,512}<MPD|v=0\r?\n)"
    ),
    "not an image in a known format; give a PNG, JPEG, GIF, WebP, AVIF, TIFF or BMP file": b"",
}
# The bytes of a BMP file that come before its bitmap header.
_BMP_FILE_HEADER = 14
# A version 5 bitmap header has its size, its kind of color space, and a profile's offset and size.
_BMP_PROFILE_FIELDS = struct.Struct("<I52x4s52xII4x")


def open_image(file: IO[bytes], format: str | None) -> Image.Image:
    if format not in _PLUGINS:
        return _open_other(file)
    module, name = _PLUGINS[format]
    try:
        plugin = getattr(import_module(module), name)
    except ImportError:  # No other plugin is optional.
        raise QuantizeError(
            "HEIC needs an extra decoder; run: pip install 'quantize-image[heic]'"
        ) from None
    file.seek(0)
    image: Image.Image = plugin(file)
    if format == "BMP":
        image.info["icc_profile"] = bmp_profile(file)
    return image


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


def _open_other(file: IO[bytes]) -> Image.Image:
    head = bytes_at(file, 0)
    if demuxer_for(head):
        raise QuantizeError("it is a video, where a still image is needed; give one of its frames")
    Image.init()
    formats = [name for name in _OTHER_FORMATS.split() if name in Image.ID]
    try:
        return _png_icon(file) or Image.open(file, formats=formats)
    except UnidentifiedImageError:
        raise QuantizeError(first_match(_REFUSALS, head)) from None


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
