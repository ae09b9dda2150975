"""How much work a fit may do."""

from dataclasses import dataclass

from quantize.engine.lloyd import Stop

# Past this many colors the error nears that of 8-bit rounding, and more work buys little.
FULL_EFFORT_COLORS = 512


@dataclass(frozen=True)
class Effort:
    samples: int  # Pixels in the histogram.
    coarse_cells: int  # Points that the search runs on.
    rounds: int  # Of refinement.
    settle: Stop  # Lloyd's run in each of them.
    fine_cells: int  # Points that the last run of Lloyd is on.
    polish: Stop
    weighs_texture: bool = True  # Else every pixel counts the same, for a lower MSE.


def effort_for(name: str, space: str, count: int) -> Effort:
    """Sizes are a base and an amount for each color: the least that did not raise the error."""
    k = min(count, FULL_EFFORT_COLORS)
    if name == "fast":
        cells = 512 + 12 * k
        return Effort(
            4_000 + 40 * k, cells, 0, Stop(8, gain=3e-3), cells, Stop(1), weighs_texture=False
        )
    if name == "best":
        settle, polish = Stop(30, gain=1e-4), Stop(60, gain=1e-5)
        coarse = min(2_000 + 380 * k, 40_000 + 40 * k)
        return Effort(400_000, coarse, 32, settle, 100_000 + 200 * k, polish)
    if space == "perceptual":
        settle, polish = Stop(12, gain=1.5e-3), Stop(8, gain=5e-4)
        samples, coarse = min(14_000 + 500 * k, 64_000 + 90 * k), min(900 + 36 * k, 4_000 + 12 * k)
        return Effort(samples, coarse, 5, settle, min(3_000 + 150 * k, 12_000 + 60 * k), polish)
    # Eyes do not see the last percent of error, but the plain spaces are chosen for their figure.
    settle, polish = Stop(16, gain=3e-4), Stop(20, gain=1e-4)
    return Effort(32_000 + 800 * k, max(4_000, 1_200 + 70 * k), 12, settle, 8_000 + 250 * k, polish)
