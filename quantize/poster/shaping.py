"""Map a picture to areas of one color: smoothed, without specks, and large enough to paint."""

from quantize.fitting.fit import fit
from quantize.fitting.histogram import Histogram
from quantize.job import Job, Shaping
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import Mapped
from quantize.mapping.nearest import map_to_nearest


def shape_regions(job: Job, shaping: Shaping, histogram: Histogram) -> Mapped:
    if shaping.smooth:
        from quantize.poster.smoothing.joint import make_poster

        mapped = make_poster(job, shaping.smooth, histogram)
    else:
        mapped = map_to_nearest(job.picture.pixels, fit(histogram, job.fit))
    if shaping.min_island is not None:
        from quantize.poster.despeckle import merge_islands

        mapped = merge_islands(mapped, shaping.min_island)
    if shaping.is_paintable:
        from quantize.poster.outline.paintable import merge_narrow_regions

        mapped = merge_narrow_regions(mapped)
    return restore_invariants(mapped)
