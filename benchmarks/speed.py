"""Palette and remap in memory, against libimagequant, Pillow and the pngquant program."""

from benchmarks.inputs import ICON_SIZE, Settings
from benchmarks.rivals import mean_score
from benchmarks.table import Table, at_least, at_most, duration, ratio

PHOTOS = 24
COUNTS = (8, 16, 64, 256)
OVER_LIBIMAGEQUANT = {8: 15, 16: 15, 64: 8, 256: 8}


def run(settings: Settings) -> None:
    compare(settings, "quantize", "libimagequant", OVER_LIBIMAGEQUANT)
    compare(settings, "quantize diffusion", "libimagequant dithered", dict.fromkeys(COUNTS, 4))
    compare(settings, "quantize fast", "Pillow fast octree", {8: 1, 16: 1, 256: 0.5}, most_mse=0.5)
    compare(settings, "quantize", "libimagequant", dict.fromkeys(COUNTS, 1), size=ICON_SIZE)
    compare(settings, "quantize", "Pillow median cut", {})
    compare(settings, "quantize", "pngquant (whole process)", {})


def compare(
    settings: Settings,
    tool: str,
    rival: str,
    least_speed: dict[int, float],
    most_mse: float | None = None,
    size: tuple[int, int] | None = None,
) -> None:
    paths = settings.paths(PHOTOS)
    inputs = f"{len(paths)} photos" + (f" at {size[0]}×{size[1]}" if size else "")
    table = Table(
        f"{tool} against {rival}, geometric means over {inputs}",
        *("ours", "rival", "speed", "speed target", "our MSE", "rival MSE", "ratio", "MSE target"),
    )
    for k in settings.counts(*COUNTS):
        ours, theirs = (mean_score(name, paths, k, size) for name in (tool, rival))
        speed, mse = theirs.seconds / ours.seconds, ours.mse / theirs.mse
        table.add(
            f"k={k}",
            *(duration(ours.seconds), duration(theirs.seconds), ratio(speed)),
            at_least(speed, least_speed[k]) if k in least_speed else "",
            *(f"{ours.mse:.1f}", f"{theirs.mse:.1f}", ratio(mse)),
            at_most(mse, most_mse) if most_mse else "",
        )
