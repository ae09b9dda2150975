"""Pictures that the tests make for themselves, and slow but plain color arithmetic."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

SAMPLES = Path(__file__).parents[2] / "sample_images"


@cache
def photo(name="astronaut"):
    return np.asarray(Image.open(SAMPLES / f"{name}.png").convert("RGB"))


@cache
def badge():
    pixels = np.array(Image.open(SAMPLES / "badge.png").convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 0
    return pixels


def noise(height, width, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def ramp(height=128, width=512):
    return np.tile(np.linspace(0, 255, width).round().astype(np.uint8), (height, 1))


def discs(colors, size=240, scale=4):
    """Antialiased discs of the later colors on the first."""
    y, x = np.mgrid[: size * scale, : size * scale] / (size * scale)
    pixels = np.full((*x.shape, len(colors[0])), colors[0], np.uint8)
    for number, color in enumerate(colors[1:]):
        row, column = divmod(number, 4)
        radius = 0.11 - 0.005 * number
        pixels[np.hypot(x - 0.125 - column / 4, y - 0.17 - row / 3) < radius] = color
    return np.asarray(Image.fromarray(pixels).reduce(scale))


def through_jpeg(pixels, quality=85):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return file.getvalue()


def distinct(pixels):
    return np.unique(pixels.reshape(-1, pixels.shape[-1]), axis=0)


def linear(levels):
    values = np.asarray(levels) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def over(pixels, background):
    alpha = pixels[..., 3:] / 255
    return pixels[..., :3] * alpha + background * (1 - alpha)


def blobs(centers, sizes, spread=1.0, seed=0):
    """Gaussian points in random order, and the blob of each."""
    random, centers = np.random.default_rng(seed), np.asarray(centers, float)
    truth = random.permutation(np.repeat(np.arange(len(centers)), sizes))
    points = centers[truth] + spread * random.normal(size=(len(truth), centers.shape[1]))
    return points.astype(np.float32), truth


def same_partition(first, second):
    pairs = np.unique(np.stack([np.ravel(first), np.ravel(second)]), axis=1)
    return pairs.shape[1] == len(np.unique(first)) == len(np.unique(second))
