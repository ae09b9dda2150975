"""From an image to its result: pixels, histogram, palette, indices."""

from typing import Any, Literal

from quantize import threads
from quantize.color.paint import paint
from quantize.errors import naming
from quantize.formats.picture import ImageSource
from quantize.inputs import Subject, read_subject, resolve
from quantize.options import Options
from quantize.result import Result
from quantize.selection import choose_colors


def quantize(image: ImageSource, k: int | Literal["auto"] | None = None, **options: Any) -> Result:
    """Reduce `image` to `k` colors, 16 by default.

    `image` is a path, bytes, a file object, a PIL image or an array, and is never modified.
    The command line's options are keywords: `space="srgb"`, `dither="diffusion"`,
    `palette="gameboy"`, `max_size="200KB"` and so on. Bad input raises `QuantizeError`.
    """
    settings = resolve(Options.of(k=k, **options))
    with naming(image):
        return run(image, settings)


def run(source: ImageSource, options: Options) -> Result:
    """`options` have been through `resolve`. Errors do not name the file."""
    with threads.limit(options.jobs):
        subject = read_subject(source, options)
        if options.has_budget:
            from quantize.budget import meet_budget

            result = meet_budget(subject, lambda k: reduce(subject.with_k(k)))
        else:
            result = reduce(subject)
        if result.frames > 1:
            result.release_source()  # Decoded frames take four times the room of their indices.
        return result


def reduce(subject: Subject) -> Result:
    options, pixels = subject.options, subject.picture.pixels
    choice = choose_colors(subject.histogram(), options)
    indices, colors = paint(
        pixels, choice, options.dither, options.dither_strength, options.despeckle
    )
    return Result(subject, indices, colors)
