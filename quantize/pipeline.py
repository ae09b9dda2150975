"""From an image to its result: read, fit a palette, map the pixels to it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from quantize.errors import naming
from quantize.fitting.choose import choose_colors, histogram_for
from quantize.formats.picture import Source
from quantize.jit import threads
from quantize.job import Job, ResolvedOptions, read_job, resolve
from quantize.mapping.steps import finish, map_pixels
from quantize.options import ColorCount, Keywords, Options
from quantize.result import Result

if TYPE_CHECKING:
    from quantize.search.sweep import Sweep


def quantize(image: Source, k: ColorCount | None = None, **options: Unpack[Keywords]) -> Result:
    """Reduce `image` to `k` colors, 16 by default.

    `image` is a path, bytes, a file object, a PIL image or an array, and is never modified.
    It may be a video, or a list of images that become the frames of an animation.
    The command line's options are keywords: `space="srgb"`, `dither="diffusion"`,
    `palette="gameboy"`, `max_size="200KB"` and so on. Bad input raises `QuantizeError`.
    """
    resolved = resolve(Options.of(k=k, **options))
    with naming(image):
        result = run(image, resolved)
    if resolved.outline_file:
        result.save_outline(resolved.outline_file)
    return result


def sweep(
    image: Source, counts: Sequence[int] | None = None, **options: Unpack[Keywords]
) -> "Sweep":
    """What `quantize(image, k, **options)` gives for each k in `counts`."""
    from quantize.search.sweep import compare_counts

    with naming(image):
        return compare_counts(image, counts, Options.of(**options), reduce)


def run(source: Source, options: ResolvedOptions) -> Result:
    """As `quantize`, but errors do not name the file."""
    with threads.limit(options.jobs):
        job = read_job(source, options)
        if options.has_budget:
            from quantize.search.budget import meet_budget

            return meet_budget(job, reduce)
        return reduce(job)


def reduce(given: Job) -> Result:
    job, histogram = given, histogram_for(given)
    if job.may_shimmer and histogram.every_color is None:
        from quantize.mapping.steady import steadied

        pixels = steadied(job.picture.pixels, job.options.max_entries)
        job = replace(job, picture=replace(job.picture, pixels=pixels))
        histogram = histogram_for(job)
    if job.options.smooth:
        from quantize.fitting.poster import make_poster

        mapped = finish(make_poster(job, histogram), job.options)
    elif job.refines:
        from quantize.search.best import best_mapping

        mapped = best_mapping(job, histogram)
    else:
        mapped = map_pixels(job.picture.pixels, choose_colors(histogram, job.options), job.options)
    return Result(given, mapped.indices, mapped.palette.colors)
