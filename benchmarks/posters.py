"""`--smooth 0.5` against the plain result, and SVG against vtracer from the same raster."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import resvg_py
import vtracer
from PIL import Image

from benchmarks.inputs import Settings, load
from benchmarks.table import Table, at_least, at_most, duration, ratio
from benchmarks.timing import time_call
from quantize import Result, quantize
from quantize.color.picture import Details
from quantize.poster import svg

PHOTOS = 45
COLORS, SMOOTH = 8, 0.5
# The first photo is enlarged to each of these, to see how the time grows.
SIZES = {"0.4MP": (768, 512), "1.5MP": (1500, 1000), "6MP": (3000, 2000), "24MP": (6000, 4000)}


class Smoothing(NamedTuple):
    """Each figure over that of the plain result."""

    outline: float
    delta_e: float
    time: float


class Trace(NamedTuple):
    agreement: float  # In percent of the pixels.
    bytes: int
    seconds: float


def run(settings: Settings) -> None:
    paths = settings.paths(PHOTOS)
    if settings.wants("smoothing"):
        compare_smoothing(paths)
    for name, smooth in (("poster", SMOOTH), ("plain", None)):
        if settings.wants(f"svg {name}"):
            compare_tracing(paths, smooth)
    if settings.wants("growth"):
        show_growth(paths[0], settings)


def compare_smoothing(paths: Sequence[Path]) -> None:
    table = Table(
        f"--smooth {SMOOTH} over the plain result at k={COLORS}, {len(paths)} photos",
        *("geometric mean", "       target", "worst", "worst picture"),
    )
    columns = zip(*map(smoothing, paths), strict=True)
    targets = {"outline length": 0.45, "delta_e": 1.15, "time in memory": 25}
    for (name, target), values in zip(targets.items(), columns, strict=True):
        mean, (worst, path) = geometric_mean(values), max(zip(values, paths, strict=True))
        table.add(name, ratio(mean), at_most(mean, target), ratio(worst), path.stem)


def smoothing(path: Path) -> Smoothing:
    call = partial(quantize, np.asarray(load(path)), COLORS)
    plain_seconds, plain = time_call(call)
    seconds, poster = time_call(partial(call, smooth=SMOOTH))
    return Smoothing(
        outline_length(poster) / outline_length(plain),
        poster.delta_e / plain.delta_e,
        seconds / plain_seconds,
    )


def outline_length(result: Result) -> int:
    """The pairs of adjacent pixels that differ."""
    return sum(np.count_nonzero(np.diff(result.indices, axis=axis)) for axis in (0, 1))


def compare_tracing(paths: Sequence[Path], smooth: float | None) -> None:
    results = [quantize(load(path), COLORS, smooth=smooth) for path in paths]
    ours, theirs = (
        np.array([traced(tracer(result), result) for result in results])
        for tracer in (our_tracer, vtracer_tracer)
    )
    our, their = (Trace(*map(geometric_mean, it.T)) for it in (ours, theirs))
    _, most_bytes, most_time = (ours / theirs).max(axis=0)
    size, time = our.bytes / their.bytes, our.seconds / their.seconds
    table = Table(
        f"SVG of the {f'--smooth {smooth}' if smooth else 'plain'} result at k={COLORS} against "
        f"vtracer with path_precision=1, geometric means over {len(paths)} photos",
        *("ours", "vtracer", "ratio", "      target", "our worst"),
    )
    table.add(
        "pixels that agree",
        *(f"{our.agreement:.1f}%", f"{their.agreement:.1f}%", ""),
        *(at_least(our.agreement, 95), f"{ours[:, 0].min():.1f}%"),
    )
    table.add(
        "bytes",
        *(f"{our.bytes / 1000:.0f} kB", f"{their.bytes / 1000:.0f} kB", ratio(size)),
        *(at_most(size, 0.5), ratio(most_bytes)),
    )
    table.add(
        "time",
        *(duration(our.seconds), duration(their.seconds), ratio(time)),
        *(at_most(time, 1), ratio(most_time)),
    )


def our_tracer(result: Result) -> Callable[[], str]:
    """The writer itself, since a result encodes only once."""
    arguments = result.indices[None], result.palette.rgba, Details()
    return lambda: svg.encode(*arguments).decode()


def vtracer_tracer(result: Result) -> Callable[[], str]:
    """It gets a BMP, which takes next to no time to decode."""
    result.to_image().convert("RGB").save(file := io.BytesIO(), "bmp")
    return partial(vtracer.convert_raw_image_to_svg, file.getvalue(), "bmp", path_precision=1)


def traced(tracer: Callable[[], str], result: Result) -> Trace:
    """A pixel agrees if its entry is the nearest to what resvg draws there, with antialiasing."""
    seconds, text = time_call(tracer, runs=2)
    png = resvg_py.svg_to_bytes(svg_string=text, skip_system_fonts=True)
    drawn = np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"), np.int32)
    nearest = np.square(drawn[:, :, None] - result.palette.rgba).sum(axis=3).argmin(axis=2)
    return Trace(100 * np.mean(nearest == result.indices), len(text), seconds)


def show_growth(path: Path, settings: Settings) -> None:
    table = Table(
        f"--smooth {SMOOTH} at k={COLORS} in memory, on {path.name} at several sizes",
        *("time", "a megapixel", "tracing it", "SVG"),
    )
    for name, size in SIZES.items():
        image = load(path, settings.scaled_size(size))
        seconds, poster = time_call(partial(quantize, np.asarray(image), COLORS, smooth=SMOOTH))
        tracing, text = time_call(our_tracer(poster))
        each = seconds / (image.width * image.height / 1e6)
        table.add(name, *map(duration, (seconds, each, tracing)), f"{len(text) / 1000:.0f} kB")
