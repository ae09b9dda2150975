"""Map a picture to areas of one color: smoothed, without specks, and large enough to paint."""

from quantize.fitting.histogram import Histogram
from quantize.job import Job, Shaping
from quantize.mapping.dither import map_pixels
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import FittedPalette, Mapped


def shape_regions(
    job: Job, shaping: Shaping, palette: FittedPalette, histogram: Histogram
) -> Mapped:
    if shaping.smooth:
        from quantize.poster.smoothing.posterize import make_poster

        mapped = make_poster(job, shaping.smooth, palette, histogram)
    else:
        mapped = map_pixels(job.picture.pixels, palette, None)
    if shaping.min_island is not None:
        from quantize.poster.despeckle import merge_islands

        mapped = merge_islands(mapped, shaping.min_island)
    if shaping.is_paintable:
        from quantize.poster.outline.paintable import merge_narrow_regions

        mapped = merge_narrow_regions(mapped)
    return restore_invariants(mapped)
