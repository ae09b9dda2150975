"""How much work a fit may do. Each size is the least that did not raise the error."""

from dataclasses import dataclass, replace

from quantize.choices import EffortName, SpaceName
from quantize.engine.lloyd import Stop

# Past this many colors the error nears that of 8-bit rounding, and more work buys little.
FULL_EFFORT_COLORS = 512
# Seeds are then as good as a search makes them, given this many cells for each color, ...
CELLS_FOR_MANY = 4
# ... and so little of Lloyd, ...
STOP_FOR_MANY = Stop(iterations=2)
# ... and a dither needs only so many steps of spreading.
STEPS_FOR_MANY = 3


@dataclass(frozen=True)
class Size:
    """An amount that grows with the number of colors."""

    base: int
    per_color: int = 0
    at_least: int = 0
    at_most: "Size | None" = None

    def at(self, count: int) -> int:
        size = max(self.base + self.per_color * min(count, FULL_EFFORT_COLORS), self.at_least)
        return min(size, self.at_most.at(count)) if self.at_most else size


@dataclass(frozen=True)
class Effort:
    samples: Size  # Pixels in the histogram.
    coarse_cells: Size  # Points that the search for centers runs on.
    rounds: int  # Of refinement in that search.
    search_stop: Stop  # For Lloyd's run in each round.
    fine_cells: Size  # Points that the last run of Lloyd is on.
    final_stop: Stop
    weighs_texture: bool = True  # Else no pixel's place or neighbors count, which is quicker.
    spread_steps: int = 12  # Of the fit for a dither, which has come to rest by then.


EFFORTS: dict[EffortName, Effort] = {
    "fast": Effort(
        samples=Size(4_000, per_color=40),
        coarse_cells=Size(512, per_color=12),
        rounds=0,
        search_stop=Stop(iterations=8, gain=3e-3),
        fine_cells=Size(512, per_color=12),
        final_stop=Stop(iterations=1),
        weighs_texture=False,
    ),
    "normal": Effort(
        samples=Size(14_000, per_color=500, at_most=Size(28_000, per_color=100)),
        coarse_cells=Size(900, per_color=36, at_most=Size(4_000, per_color=12)),
        rounds=4,
        search_stop=Stop(iterations=8, gain=4e-3),
        fine_cells=Size(3_000, per_color=150, at_most=Size(12_000, per_color=60)),
        final_stop=Stop(iterations=2),
    ),
    "best": Effort(
        samples=Size(60_000, per_color=500),
        coarse_cells=Size(2_000, per_color=40),
        rounds=6,
        search_stop=Stop(iterations=12, gain=1.5e-3),
        fine_cells=Size(10_000, per_color=100),
        final_stop=Stop(iterations=2),
    ),
}
# Eyes do not see the last percent of error, but the other spaces are chosen for their figure.
EFFORTS_FOR_LEAST_ERROR = EFFORTS | {
    "normal": Effort(
        samples=Size(32_000, per_color=800),
        coarse_cells=Size(1_200, per_color=70, at_least=4_000),
        rounds=12,
        search_stop=Stop(iterations=16, gain=3e-4),
        fine_cells=Size(8_000, per_color=250),
        final_stop=Stop(iterations=20, gain=1e-4),
    ),
    "best": Effort(
        samples=Size(400_000),
        coarse_cells=Size(2_000, per_color=380, at_most=Size(40_000, per_color=40)),
        rounds=32,
        search_stop=Stop(iterations=30, gain=1e-4),
        fine_cells=Size(100_000, per_color=200),
        final_stop=Stop(iterations=60, gain=1e-5),
    ),
}


def effort_for(name: EffortName, space: SpaceName, count: int) -> Effort:
    effort = (EFFORTS if space == "perceptual" else EFFORTS_FOR_LEAST_ERROR)[name]
    if name != "normal" or space != "perceptual" or count <= FULL_EFFORT_COLORS:
        return effort
    cells = max(effort.coarse_cells.at(count), CELLS_FOR_MANY * count)
    return replace(
        effort,
        coarse_cells=Size(cells),
        rounds=0,
        search_stop=STOP_FOR_MANY,
        spread_steps=STEPS_FOR_MANY,
    )
