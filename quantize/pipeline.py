"""From an image to its result: read, fit a palette, map the pixels to it."""

from dataclasses import replace
from typing import Unpack

from quantize.errors import naming
from quantize.fitting.fit import fit
from quantize.jit import threads
from quantize.job import Job
from quantize.mapping.dither import map_pixels
from quantize.options import Options
from quantize.options.keywords import ColorCount, Keywords
from quantize.read.source import Source
from quantize.resolving import resolve
from quantize.result import Result
from quantize.settings import Settings, read_job
from quantize.trial import Trial


def quantize(image: Source, k: ColorCount | None = None, **options: Unpack[Keywords]) -> Result:
    """Reduce `image` to `k` colors, 16 by default.

    `image` is a path, bytes, a file object, a PIL image or an array, and is never modified.
    It may be a video, or a list of images that become the frames of an animation.
    The command line's options are keywords: `space="srgb"`, `dither="diffusion"`,
    `palette="gameboy"`, `max_size="200KB"` and so on. Bad input raises `QuantizeError`.
    """
    given = Options.of(options, k=k)
    settings = resolve(given)
    with naming(image):
        result = run(image, settings)
    if given.outline_file:
        result.save_outline(given.outline_file)
    return result


def run(source: Source, settings: Settings) -> Result:
    """As `quantize`, but errors do not name the file."""
    with threads.limit(settings.jobs):
        job = read_job(source, settings)
        if settings.max_error is not None:
            from quantize.search.count import CountSearch

            trial = CountSearch(job, reduce).within_error(settings.max_error)
        elif settings.seeks_size:
            from quantize.small.budget import meet_budget

            trial = meet_budget(job, settings.quality, settings.max_bytes, reduce)
        else:
            trial = reduce(job)
    return Result(job, trial, settings.jobs)


def reduce(job: Job) -> Trial:
    """Fit and map, just as the job's settings say."""
    histogram = job.histogram()
    if job.may_shimmer and histogram.every_color is None:
        from quantize.mapping.steady import steadied

        pixels = steadied(job.picture.pixels, job.fit.max_entries)
        job = replace(job, picture=replace(job.picture, pixels=pixels))
        histogram = job.histogram()
    if job.fit.effort == "best":
        from quantize.search.best import choose_palette

        palette = choose_palette(job, histogram)
    else:
        palette = fit(histogram, job.fit)
    if job.shaping:
        from quantize.poster.shaping import shape_regions

        return Trial.of(job, shape_regions(job, job.shaping, palette, histogram))
    mapped = map_pixels(job.picture.pixels, palette, job.dither)
    if job.fit.effort == "best" and job.dither:
        from quantize.search.best import improve_dither

        mapped = improve_dither(job, mapped)
    return Trial.of(job, mapped)
