"""Map pixels to a palette, with one of the dithers or to their nearest entries."""

from collections.abc import Callable
from typing import NamedTuple, assert_never

from quantize.choices import DitherMethod
from quantize.color.frames import indices_by_runs
from quantize.color.pixels import Colors, Indices
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import map_to_nearest, unused_entries


class Dither(NamedTuple):
    method: DitherMethod = "diffusion"
    strength: float = 1.0


def map_pixels(pixels: Colors, palette: FittedPalette, dither: Dither | None) -> Mapped:
    if dither is None and palette.contrast and len(pixels) == 1:  # In frames, it would flicker.
        from quantize.mapping.local_contrast import map_with_contrast

        mapped = map_with_contrast(pixels, palette)
        # Kept colors are not lifted, so only an entry that lost all its pixels needs repair.
        has_unused = unused_entries(mapped.indices, len(palette.colors)).any()
        return restore_invariants(mapped) if has_unused else mapped
    if dither is None or palette.is_exact:
        return map_to_nearest(pixels, palette)
    function, count = _function_of(dither.method), len(palette.colors)
    indices = indices_by_runs(pixels, count, lambda run: function(run, palette, dither.strength))
    return restore_invariants(Mapped(pixels, palette, indices))


def _function_of(method: DitherMethod) -> Callable[[Colors, FittedPalette, float], Indices]:
    """Imported late, since most runs do not dither."""
    match method:
        case "diffusion" | "atkinson":
            from quantize.mapping.diffusion import atkinson, floyd_steinberg

            return atkinson if method == "atkinson" else floyd_steinberg
        case "ordered" | "blue-noise":
            from quantize.mapping.ordered import bayer, blue_noise

            return bayer if method == "ordered" else blue_noise
    assert_never(method)
