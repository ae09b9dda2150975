"""Every quantizer under test, ours included, behind one interface.

A rival gets its input in the form it likes best and returns its own form of result; converting
either is not timed. Ours gets a plain RGB array.
"""

import io
import subprocess
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import cv2
import imagequant
import numpy as np
from PIL import Image
from sklearn.cluster import KMeans

from benchmarks.inputs import load
from benchmarks.timing import time_call
from quantize import quantize

PIXEL_CRITERIA = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 0.2)

Timed = tuple[float, np.ndarray]  # Seconds, and the RGB pixels of the result.


class Score(NamedTuple):
    seconds: float
    mse: float


def ours(image: Image.Image, k: int, **options: Any) -> Timed:
    seconds, result = time_call(partial(quantize, np.asarray(image), k, **options))
    return seconds, result.palette.colors[result.indices]


def libimagequant(image: Image.Image, k: int, dithering: float = 0.0) -> Timed:
    rgba = image.convert("RGBA").tobytes()
    call = partial(imagequant.quantize_raw_rgba_bytes, rgba, *image.size, dithering, k)
    seconds, (indices, colors) = time_call(call)
    return seconds, np.array(colors, np.uint8).reshape(-1, 4)[np.frombuffer(indices, np.uint8), :3]


def pillow(image: Image.Image, k: int, method: Image.Quantize) -> Timed:
    seconds, result = time_call(partial(image.quantize, k, method, dither=Image.Dither.NONE))
    return seconds, np.asarray(result.convert("RGB"))


def opencv(image: Image.Image, k: int) -> Timed:
    rows = pixel_rows(image)

    def cluster() -> Any:
        cv2.setRNGSeed(1)
        return cv2.kmeans(rows, k, None, PIXEL_CRITERIA, 1, cv2.KMEANS_PP_CENTERS)

    seconds, (_, labels, centers) = time_call(cluster, runs=1)
    return seconds, centers.round()[labels]


def scikit_learn(image: Image.Image, k: int) -> Timed:
    cluster = partial(KMeans(k, n_init=1, random_state=0).fit, pixel_rows(image))
    seconds, model = time_call(cluster, runs=1)
    return seconds, model.cluster_centers_.round()[model.labels_]


def pngquant(image: Image.Image, k: int) -> Timed:
    """The one tool whose time includes starting, decoding and encoding: it is only a program."""
    seconds, data = time_call(partial(pngquant_file, png_bytes(image), k, dithered=False))
    return seconds, np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


TOOLS: dict[str, Callable[[Image.Image, int], Timed]] = {
    "quantize": ours,
    "quantize fast": partial(ours, effort="fast"),
    "quantize srgb": partial(ours, space="srgb"),
    "quantize srgb best": partial(ours, space="srgb", effort="best"),
    "quantize diffusion": partial(ours, dither="diffusion"),
    "libimagequant": libimagequant,
    "libimagequant dithered": partial(libimagequant, dithering=1.0),
    "Pillow median cut": partial(pillow, method=Image.Quantize.MEDIANCUT),
    "Pillow fast octree": partial(pillow, method=Image.Quantize.FASTOCTREE),
    "cv2.kmeans": opencv,
    "scikit-learn": scikit_learn,
    "pngquant (whole process)": pngquant,
}


def pixel_rows(image: Image.Image) -> np.ndarray:
    return np.asarray(image, np.float32).reshape(-1, 3)


def pngquant_command(k: int, dithered: bool) -> list[str]:
    return ["pngquant", *([] if dithered else ["--nofs"]), str(k)]


def pngquant_file(png: bytes, k: int, dithered: bool) -> bytes:
    return subprocess.check_output([*pngquant_command(k, dithered), "-"], input=png)


def png_bytes(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()


@cache
def score(tool: str, path: Path, k: int, size: tuple[int, int] | None = None) -> Score:
    image = load(path, size)
    seconds, pixels = TOOLS[tool](image, k)
    errors = pixel_rows(image) - pixels.reshape(-1, 3)
    # A geometric mean needs a floor: an exact result counts as off by one level in one pixel.
    return Score(seconds, max(np.square(errors).sum(dtype=np.float64), 1) / len(errors))


def mean_score(
    tool: str, paths: Sequence[Path], k: int, size: tuple[int, int] | None = None
) -> Score:
    scores = [score(tool, path, k, size) for path in paths]
    return Score(*map(geometric_mean, zip(*scores, strict=True)))
