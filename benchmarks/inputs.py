"""What a benchmark runs on: the user's choices, their photos, and generated images."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from quantize.read.reading import IMAGE_EXTENSIONS

CLIP_EXTENSIONS = (".gif", ".mkv", ".mov", ".mp4", ".webm")
ICON_SIZE = (64, 64)
LARGE_SIZE = (6000, 4000)


@dataclass(frozen=True)
class Settings:
    folders: list[Path]
    graphics: bool
    chart: Path | None
    photos: int | None
    skip: int
    k: list[int]
    only: str
    scale: float

    def all_paths(self) -> list[Path]:
        return self._files(IMAGE_EXTENSIONS)

    def clips(self) -> list[Path]:
        return self._files(CLIP_EXTENSIONS)

    def _files(self, extensions: Container[str]) -> list[Path]:
        files = [path for it in self.folders for path in sorted(it.resolve().iterdir())]
        return [path for path in files if path.is_file() and path.suffix.lower() in extensions]

    def paths(self, default: int) -> list[Path]:
        paths, count = self.all_paths(), self.photos or default
        return paths[self.skip :: max(1, len(paths) // count)][:count]

    def counts(self, *offered: int) -> list[int]:
        return [k for k in offered if k in self.k or not self.k]

    def wants(self, row: str) -> bool:
        return all(word in row.lower() for word in self.only.lower().split())

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def scaled_size(self, size: tuple[int, int]) -> tuple[int, int]:
        width, height = (max(ICON_SIZE[0], round(side * self.scale**0.5)) for side in size)
        return width, height


def load(path: Path, size: tuple[int, int] | None = None) -> Image.Image:
    """The pixels alone, so that no tool spends time on a color profile."""
    with Image.open(path) as file:
        image = file.convert("RGB")
    image.info.clear()
    return image.resize(size, Image.Resampling.LANCZOS) if size else image


def noise(size: tuple[int, int]) -> Image.Image:
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))


def darkened(photo: Image.Image) -> Image.Image:
    return photo.point(lambda level: 8 + level // 8)


def screenshot(photo: Image.Image) -> Image.Image:
    """Flat panels, antialiased text and a small photo."""
    width, height = photo.size
    image = Image.new("RGB", photo.size, "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, width // 5, height), "#e8eaed")
    draw.rectangle((0, 0, width, height // 12), "#2b579a")
    line = "The quick brown fox jumps over the lazy dog, 0123456789. " * (1 + width // 300)
    for number, top in enumerate(range(height // 10, height, 18)):
        draw.text((8, top), line[number % 50 :], ("#202124", "#1a73e8", "#c5221f")[number % 3])
    image.paste(photo.reduce(3), (width // 2, height // 2))
    return image
