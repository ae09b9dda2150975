"""Every feature, through the library and the command line, on inputs unlike the usual photos.

The library gets pixels and returns a result in memory; the command goes from file to file.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageChops

from benchmarks.inputs import ICON_SIZE, LARGE_SIZE, Settings, darkened, load, noise, screenshot
from benchmarks.table import Table, duration, ratio
from benchmarks.timing import QUANTIZE, time_call, time_process
from quantize import QuantizeError, elbow, extract_palette, kmeans, quantize, sweep

SIZES = {"icon": ICON_SIZE, "0.4MP": (768, 512), "24MP": LARGE_SIZE}
INPUTS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "photo": lambda photo: photo,
    "noise": lambda photo: noise(photo.size),
    "screenshot": screenshot,
    "dark": darkened,
}
FRAMES = 4


class Feature(NamedTuple):
    call: Callable[[Any], object]
    flags: str | None  # None: there is no command. "{}" stands for the input file.
    form: str = "rgb"


def _options(form: str = "rgb", **options: Any) -> Feature:
    flags = [
        f"{'-' if name == 'k' else '--'}{name.replace('_', '-')} {value}"
        for name, value in options.items()
    ]
    return Feature(partial(quantize, **options), " ".join(["{} -o out.png", *flags]), form)


def _shared(pixels: np.ndarray) -> object:
    images = [pixels, pixels]
    palette = extract_palette(images)
    return [quantize(image, palette=palette) for image in images]


def _features(pixel_count: int) -> dict[str, Feature]:
    return {
        "plain": _options(),
        **{f"k={k}": _options(k=k) for k in (256, 4096)},
        **{name: _options(space=name) for name in ("srgb", "lab", "mahalanobis")},
        **{name: _options(effort=name) for name in ("fast", "best")},
        **{
            name: _options(dither=name)
            for name in ("diffusion", "atkinson", "ordered", "blue-noise")
        },
        **{form: _options(form) for form in ("alpha", "gray", "animation")},
        "auto": _options(k="auto"),
        "quality": _options(quality=50),
        "max-error": _options(max_error=6),
        "max-size": _options(max_size=500 + pixel_count // 3),
        "score": Feature(lambda pixels: quantize(pixels).score, "{} -o out.png --json"),
        "fixed palette": _options(palette="web"),
        "keep": _options(keep="red"),
        "despeckle": _options(despeckle=16),
        "smooth": _options(smooth=0.5),
        "svg": Feature(
            lambda pixels: quantize(pixels, smooth=0.5).encode("svg"), "{} --smooth 0.5 -o out.svg"
        ),
        "outline": Feature(
            lambda pixels: quantize(pixels, smooth=0.5, outline=True).outline(),
            "{} --smooth 0.5 -o out.png --outline out.svg",
        ),
        "resize": _options(resize="50%"),
        "eink6": _options(palette="eink6", dither="diffusion"),
        "animation under a floor": _options("animation", quality=50, format="gif")._replace(
            flags="{} -o out.gif --quality 50"
        ),
        "backdrop": Feature(
            lambda pixels: extract_palette(pixels, ignore_background=True),
            "palette {} --ignore-background",
        ),
        "shared palette of 2": Feature(_shared, "{} {twin} --shared-palette -o out"),
        "layers": Feature(lambda pixels: list(quantize(pixels).layers()), "{} -o o.png --layers l"),
        "sweep": Feature(sweep, "sweep {}"),
        "palette": Feature(lambda pixels: extract_palette([pixels]), "palette {}"),
        "kmeans": Feature(lambda pixels: kmeans(pixels.reshape(-1, 3), 16), None),
        "elbow": Feature(lambda pixels: elbow(pixels.reshape(-1, 3)), None),
    }


def run(settings: Settings) -> None:
    for size_name, full_size in SIZES.items():
        size = settings.scaled_size(full_size)
        features = {
            name: feature
            for name, feature in _features(size[0] * size[1]).items()
            if settings.wants(f"{size_name} {name}")
        }
        if not features:
            continue
        # Every input at the largest size takes many minutes, so that must be asked for by name.
        is_large = full_size == LARGE_SIZE
        kinds = (
            ["photo"]
            if is_large and size_name.lower() not in settings.only.lower()
            else list(INPUTS)
        )
        photo = load(settings.paths(1)[0], size)
        title = f"{size_name}, k=16 unless stated: library (relative to plain) / command"
        table = Table(title, *(kind.rjust(28) for kind in kinds))
        with TemporaryDirectory() as scratch:
            subjects = [Subject(INPUTS[kind](photo), Path(scratch, kind)) for kind in kinds]
            for name, feature in features.items():
                table.add(name, *(each.cell(feature, 1 if is_large else 2) for each in subjects))


class Subject:
    """One input, in each form that a feature needs, as a file and in memory."""

    def __init__(self, image: Image.Image, folder: Path) -> None:
        folder.mkdir()
        self._image, self._folder = image, folder
        self._plain_seconds, _ = time_call(partial(quantize, np.asarray(image)))

    def cell(self, feature: Feature, runs: int) -> str:
        path = self._file(feature.form)
        source = path.read_bytes() if feature.form == "animation" else np.asarray(Image.open(path))
        try:
            seconds, _ = time_call(partial(feature.call, source), 2)
        except QuantizeError:
            return "refused"
        cell = f"{duration(seconds)} ({ratio(seconds / self._plain_seconds)}) / "
        if feature.flags is None:
            return cell + "-".rjust(7)
        words = [word.format(path, twin=path.with_stem("twin")) for word in feature.flags.split()]
        return cell + duration(time_process([QUANTIZE, *words], runs).seconds).rjust(7)

    def _file(self, form: str) -> Path:
        path = self._folder / f"{form}.png"
        if not path.exists():
            first, *rest = frames_in(self._image, form)
            first.save(path, append_images=rest, save_all=bool(rest), compress_level=1)
            if form == "rgb":
                path.with_stem("twin").write_bytes(path.read_bytes())
        return path


def frames_in(image: Image.Image, form: str) -> list[Image.Image]:
    if form == "gray":
        return [image.convert("L")]
    if form == "alpha":
        fade = ImageChops.invert(Image.radial_gradient("L")).resize(image.size)
        return [Image.merge("RGBA", [*image.split(), fade])]
    if form == "animation":  # As many pixels in all as the still image has.
        frame = image.resize((image.width // 2, image.height // 2))
        return [ImageChops.offset(frame, 3 * number, 0) for number in range(FRAMES)]
    return [image]
