"""Choose an output format, check that it can hold the result, and encode it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import PurePath
from typing import Literal

import numpy as np
from PIL import Image

from quantize.choices import Compression, FormatName
from quantize.color.frames import changed, frames_of
from quantize.color.picture import MAX_INDEXED_COLORS, Details, Picture
from quantize.color.pixels import Colors, Indices, all_opaque, bands, expand, make_opaque, words
from quantize.errors import QuantizeError

# Where alpha is on or off, a pixel with at least this much becomes opaque and any other clear.
BINARY_ALPHA_THRESHOLD = 128

_JPEG_EXTENSIONS = (".jpg", ".jpeg", ".jpe", ".jfif")


@dataclass(frozen=True)
class Format:
    """What an output format can hold. A raster one is encoded by the module of its name."""

    title: str
    extensions: tuple[str, ...]  # The usual one first.
    alpha: Literal["full", "binary", "none"] = "full"
    holds_frames: bool = True
    compresses: bool = True
    is_traced: bool = False  # Whether it holds shapes, and not pixels.
    max_colors: int | None = None
    max_side: int | None = None
    max_fps: int | None = None
    is_kept_for_stills: bool = False  # Whether a still input in it is written in it by default.

    def check_count(self, colors: int) -> None:
        if self.max_colors and colors > self.max_colors:
            raise QuantizeError(
                f"{self.title} holds at most {self.max_colors} colors, not {colors}; "
                "use PNG or WebP"
            )

    def check_rate(self, fps: float | None) -> None:
        if fps and self.max_fps and fps > self.max_fps:
            raise QuantizeError(
                f"{self.title} plays at most {self.max_fps} frames a second, not {fps:g}; "
                "lower fps, or use PNG or WebP"
            )

    def check_picture(self, frames: int, width: int, height: int, has_alpha: bool) -> None:
        if frames > 1 and self.is_traced:
            raise QuantizeError(animation_problem(self.title, frames))
        if frames > 1 and not self.holds_frames:
            raise QuantizeError(
                f"{self.title} holds one frame, not {frames}; use GIF, PNG, WebP or TIFF"
            )
        if has_alpha and (problem := self.alpha_problem([0])):
            raise QuantizeError(f"{problem}, or add --background")
        if self.max_side and max(width, height) > self.max_side:
            raise QuantizeError(
                f"{self.title} holds at most {self.max_side} pixels a side, "
                f"not {width}×{height}; use PNG"
            )

    def alpha_problem(self, alphas: Iterable[int]) -> str | None:
        """Why colors with these alphas cannot be written, if they cannot."""
        if self.alpha == "none" and any(alpha < 255 for alpha in alphas):
            return f"{self.title} cannot hold transparency; use PNG or WebP"
        if self.alpha == "binary" and any(0 < alpha < 255 for alpha in alphas):
            return f"{self.title} cannot hold partly transparent colors; use PNG or WebP"
        return None


FORMATS: dict[FormatName, Format] = {
    "png": Format("PNG", (".png", ".apng")),
    "gif": Format(
        "GIF",
        (".gif",),
        alpha="binary",
        max_colors=MAX_INDEXED_COLORS,
        max_side=65535,
        max_fps=50,
        is_kept_for_stills=True,
    ),
    "webp": Format("WebP", (".webp",), max_side=16383),
    "tiff": Format("TIFF", (".tiff", ".tif")),
    "bmp": Format("BMP", (".bmp",), alpha="none", holds_frames=False, compresses=False),
    "svg": Format("SVG", (".svg",), holds_frames=False, compresses=False, is_traced=True),
}


def animation_problem(traced: str, frames: int) -> str:
    return f"{traced} is traced from one frame, not {frames}; give a still image"


def format_of_path(path: str | os.PathLike[str]) -> FormatName:
    extension = PurePath(path).suffix.lower()
    if extension in _JPEG_EXTENSIONS:
        raise QuantizeError("JPEG cannot hold a palette, it would blur the colors; write a .png")
    for name, format in FORMATS.items():
        if extension in format.extensions:
            return name
    *others, last = (format.extensions[0] for format in FORMATS.values())
    raise QuantizeError(
        f"cannot tell a format from the name {PurePath(path).name!r}; "
        f"end it with {', '.join(others)} or {last}"
    )


def default_format(
    source_format: FormatName | None, frames: int, is_footage: bool = False
) -> FormatName:
    """PNG, but a GIF, an animation or a set of pages keeps its format, and footage becomes GIF."""
    if is_footage:
        return "gif"
    if source_format and (frames > 1 or FORMATS[source_format].is_kept_for_stills):
        return source_format
    return "png"


def with_binary_alpha(picture: Picture) -> Picture:
    """The picture with alpha on or off, or the very same one if it has no other.

    This comes before the fit, so that no color is fitted to what would be lost.
    """
    alphas = (frame[..., 3] for _, frame in frames_of(picture.pixels))
    if not picture.has_alpha or not any((alpha % 255).any() for alpha in alphas):
        return picture
    has_alpha = False

    def rounded(frame: Colors) -> Colors:
        nonlocal has_alpha
        frame = frame.copy()
        for band in bands(*frame.shape[:2]):
            visible = frame[band, :, 3] >= BINARY_ALPHA_THRESHOLD
            make_opaque(frame[band])
            words(frame)[band] *= visible
            has_alpha |= not visible.all()
        return frame

    pixels = changed(picture.pixels, rounded)
    return Picture(pixels, has_alpha, picture.details)


def check(indices: Indices, colors: Colors, name: FormatName) -> None:
    """Refuse (frames, height, width) indices, or colors, that the format cannot hold."""
    format, (frames, height, width) = FORMATS[name], indices.shape
    format.check_count(len(colors))
    format.check_picture(frames, width, height, has_alpha=not all_opaque(colors))
    if problem := format.alpha_problem(colors[:, 3].tolist()):
        raise QuantizeError(f"{problem}, or quantize with the format set to {name}")


def encode(
    indices: Indices,
    colors: Colors,
    details: Details,
    name: FormatName,
    compression: Compression = "normal",
) -> bytes:
    """The raster file that shows `colors[indices]`."""
    check(indices, colors, name)
    data: bytes = import_module(f"{__package__}.{name}").encode(
        indices, colors, details, compression
    )
    return data


def to_pil(indices: Indices, colors: Colors) -> Image.Image:
    """One frame as a palette image, or as RGB or RGBA above 256 colors."""
    mode = "RGB" if all_opaque(colors) else "RGBA"
    if len(colors) > MAX_INDEXED_COLORS:
        return Image.fromarray(expand(indices, colors)).convert(mode)
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(colors[:, : len(mode)].tobytes(), mode)
    return image
