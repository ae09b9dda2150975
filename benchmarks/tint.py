"""Lost and wrong color with few undithered colors, which SSIMULACRA2 hardly sees."""

import io
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab
from skimage.transform import downscale_local_mean

from benchmarks.inputs import Settings
from benchmarks.judges import source
from benchmarks.rivals import pngquant_file
from benchmarks.table import Table, at_most, ratio
from quantize import quantize

PHOTOS = 52
# Pictures are compared at about this many cells along their short side, as from a distance.
CELLS = 64
GAMMA = 2.2
# Each row's options, and the most tint that it may have over pngquant's at the same k.
ROWS = {
    "k=8": ({"k": 8}, 0.75),
    "k=16": ({"k": 16}, 0.75),
    "k=8, --smooth 0.5": ({"k": 8, "smooth": 0.5}, 0.8),
}


def run(settings: Settings) -> None:
    paths = settings.paths(PHOTOS)
    table = Table(
        f"Tint over undithered pngquant's, {len(paths)} pictures",
        *("geometric mean", "       target", "worst", "worst picture"),
    )
    for name, (options, target) in ROWS.items():
        ratios = [
            tint(path, quantize(source(path), **options).encode())
            / tint(path, pngquant_file(source(path), options["k"], False))
            for path in paths
        ]
        mean, (worst, path) = geometric_mean(ratios), max(zip(ratios, paths, strict=True))
        table.add(name, ratio(mean), at_most(mean, target), ratio(worst), path.stem)


def tint(path: Path, png: bytes) -> float:
    """The 4-norm of CIEDE2000 over the cells, with the source's lightness on both sides."""
    wanted, shown = _cells(source(path)), _cells(png)
    shown[..., 0] = wanted[..., 0]
    return float(np.mean(deltaE_ciede2000(wanted, shown) ** 4) ** (1 / 4))


def _cells(png: bytes) -> np.ndarray:
    light = (np.asarray(Image.open(io.BytesIO(png)).convert("RGB")) / 255) ** GAMMA
    side = max(min(light.shape[:2]) // CELLS, 1)
    whole = light[: len(light) // side * side, : light.shape[1] // side * side]
    return rgb2lab(downscale_local_mean(whole, (side, side, 1)) ** (1 / GAMMA))
