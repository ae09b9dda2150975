"""Load what the options name, and the picture, and refuse what cannot work before any work."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.effort import effort_for
from quantize.color.histogram import Histogram, histogram_of
from quantize.errors import OptionError, QuantizeError, naming
from quantize.formats.picture import ImageSource, Picture
from quantize.formats.reading import read_picture
from quantize.formats.writing import check_format, default_format, prepare
from quantize.options import FormatName, Options
from quantize.palette import Palette

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Subject:
    """A picture that is ready to be quantized."""

    picture: Picture
    options: Options  # As they apply to this picture.
    format: FormatName
    mask: NDArray[np.float32] | None

    def with_k(self, k: int) -> "Subject":
        return replace(self, options=self.options.with_k(k))

    def histogram(self) -> Histogram:
        options, picture = self.options, self.picture
        effort, count = options.effort if options.fits_palette else "fast", options.color_count
        samples = effort_for(effort, options.space, count).samples
        return histogram_of(picture.pixels, picture.has_alpha, samples, count, self.mask)


@dataclass(frozen=True)
class Mask:
    weights: NDArray[np.float32]  # (H, W)


def resolve(options: Options) -> Options:
    """The same options with palette, kept colors and mask loaded, so that a batch does it once."""
    if options.format:
        check_format(options.format, colors=options.color_count if options.fits_palette else 1)
    if options.palette is None and not options.keep and options.mask is None:
        return options
    try:
        palette = None if options.palette is None else Palette.of(options.palette)
        keep = (
            tuple(dict.fromkeys(map(tuple, Palette(options.keep).rgba.tolist())))
            if options.keep
            else ()
        )
        mask = options.mask
        if mask is not None and not isinstance(mask, Mask):
            with naming(mask):
                mask = Mask(_mask_weights(mask, options.max_pixels))
    except QuantizeError as error:
        raise OptionError(str(error)) from None
    if len(keep) > options.color_count:
        raise OptionError(f"{len(keep)} kept colors do not fit in k={options.color_count}; raise k")
    return replace(options, palette=palette, keep=keep, mask=mask)


def read_subject(source: ImageSource, options: Options) -> Subject:
    picture = read_picture(source, options.max_pixels)
    frames, height, width, _ = picture.pixels.shape
    format = options.format or default_format(picture.details.source_format, frames)
    if format == "gif" and any(alpha % 255 for *_, alpha in options.keep):
        raise QuantizeError("GIF cannot keep a partly transparent color; use PNG or WebP")
    if format == "gif" and options.palette is not None:
        entries = Picture(options.palette.rgba[None, None], True, picture.details)
        options = replace(options, palette=Palette(prepare(entries, format).pixels[0, 0]))
    # A given palette without sheer entries can only show alpha as on or off, as a GIF does.
    on_or_off = options.palette is not None and not _has_sheer_entry(options.palette)
    picture = prepare(picture, "gif" if on_or_off else format)
    colors = options.color_count if options.fits_palette else len(options.palette)
    check_format(
        format,
        colors=colors,
        has_alpha=picture.has_alpha,
        frames=frames,
        width=width,
        height=height,
    )

    mask = None if options.mask is None else options.mask.weights
    if mask is not None and mask.shape != (height, width):
        raise QuantizeError(
            f"the mask is {mask.shape[1]}×{mask.shape[0]} but the image is {width}×{height}; "
            "give a mask of the same size"
        )
    return Subject(picture, options, format, mask)


def _has_sheer_entry(palette: Palette) -> bool:
    return bool((palette.rgba[:, 3] % 255).any())


def _mask_weights(source: Any, max_pixels: int) -> NDArray[np.float32]:
    """Any (H, W) numbers as they are; of an image its lightness, where clear counts as black."""
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf":
        if not source.size or not 0 <= source.min() <= source.max() < np.inf:
            raise QuantizeError("mask weights must be finite and not negative")
        weights = source
    else:
        frames = read_picture(source, max_pixels).pixels
        if len(frames) > 1:
            raise QuantizeError(f"the mask has {len(frames)} frames; give a still image")
        weights = (
            sum(frames[0, ..., channel] * LUMA[channel] for channel in range(3)) * frames[0, ..., 3]
        )
    if not weights.any():
        raise QuantizeError("the mask is all black, so no pixel counts; paint what matters white")
    return np.ascontiguousarray(weights / np.float64(weights.max()), np.float32)
