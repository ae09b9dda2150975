"""The one palette of any number of images, found without remapping any of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any, Literal

import numpy as np

from quantize import threads
from quantize.color.pool import Pool
from quantize.color.remap import Matcher
from quantize.errors import OptionError, QuantizeError, naming
from quantize.formats.picture import ImageSource
from quantize.inputs import read_subject, resolve
from quantize.options import Options
from quantize.palette import Palette
from quantize.selection import choose_colors


def extract_palette(
    images: ImageSource | Iterable[ImageSource],
    k: int | Literal["auto"] | None = None,
    **options: Any,
) -> Palette:
    """The `k` colors that serve one image or a list of them best, most used first, with shares."""
    settings = resolve(Options.of(k=k, **options))
    if settings.has_budget or settings.despeckle:
        raise OptionError("max-error, max-size and despeckle need a remapped image; use quantize")
    single = isinstance(images, str | bytes | bytearray | memoryview | np.ndarray)
    many = isinstance(images, Iterable) and not single and not hasattr(images, "read")

    def named_survey(image: Any) -> Pool:
        with naming(image):
            return survey(image, settings)

    pool = reduce(Pool.merge, map(named_survey, images if many else [images]), Pool(()))  # type: ignore[arg-type]
    if not pool.parts and not len(pool.cells):
        raise QuantizeError("there are no images to take a palette from")
    return palette_of(pool, settings)


def survey(source: ImageSource, options: Options) -> Pool:
    """The colors of one image, to be merged with those of others. `options` are resolved."""
    with threads.limit(options.jobs):
        return Pool((read_subject(source, options).histogram(),))


def palette_of(pool: Pool, options: Options) -> Palette:
    with threads.limit(options.jobs):
        histogram = pool.histogram()
        choice = choose_colors(histogram, options)
        labels = Matcher(choice.colors, choice.space).match(histogram.colors)
    uses = np.bincount(labels[: len(histogram.pixels)], histogram.pixels, len(choice.colors))
    order = np.argsort(-uses, kind="stable")
    return Palette(choice.colors[order], uses[order] / uses.sum())
