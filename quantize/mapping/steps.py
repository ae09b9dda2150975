"""Map pixels to a palette: one method gives each an index, and a list of steps works on those."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from quantize.color.frames import indices_by_runs
from quantize.color.pixels import Colors
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import map_to_nearest
from quantize.options import DitherName, Options

Step = Callable[[Mapped], Mapped]

# Each dither's module in this folder and its function, which loads on first use.
DITHERS: dict[DitherName, tuple[str, str]] = {
    "diffusion": ("diffusion", "floyd_steinberg"),
    "floyd-steinberg": ("diffusion", "floyd_steinberg"),
    "atkinson": ("diffusion", "atkinson"),
    "ordered": ("ordered", "bayer"),
    "blue-noise": ("ordered", "blue_noise"),
}


def map_pixels(pixels: Colors, palette: FittedPalette, options: Options) -> Mapped:
    return finish(_assign(pixels, palette, options), options)


def finish(mapped: Mapped, options: Options) -> Mapped:
    for step in _steps(options):
        mapped = step(mapped)
    return mapped


def _assign(pixels: Colors, palette: FittedPalette, options: Options) -> Mapped:
    if not options.dithers or palette.is_exact:
        return map_to_nearest(pixels, palette)
    assert options.dither
    module, function = DITHERS[options.dither]
    dither = getattr(import_module(f"quantize.mapping.{module}"), function)
    count, strength = len(palette.colors), options.strength
    indices = indices_by_runs(pixels, count, lambda run: dither(run, palette, strength))
    return Mapped(pixels, palette, indices)


def _steps(options: Options) -> list[Step]:
    steps: list[Step] = []
    if options.despeckle is not None:
        from quantize.mapping.despeckle import merge_islands

        steps.append(partial(merge_islands, min_size=options.despeckle))
    if options.outline:
        from quantize.mapping.paintable import merge_narrow_regions

        steps.append(merge_narrow_regions)
    return [*steps, restore_invariants]
