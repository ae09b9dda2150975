"""The smallest animation that has a score, or the best that has a size."""

from dataclasses import replace

from quantize.color.picture import MAX_INDEXED_COLORS
from quantize.fitting.flat import is_graphic
from quantize.jit.streaming import map_streamed
from quantize.job import Job
from quantize.search.count import Counts, fewest_colors
from quantize.small.animation.control import Control
from quantize.small.animation.palettes import ScenePalette, fit_scene, pooled
from quantize.small.animation.scenes import drawn_share, scenes_of
from quantize.small.animation.take import Take
from quantize.small.goals import Ceiling, Floor, Goal, loss
from quantize.small.price import MAX_PRICE, Precision, find_price, usual_price
from quantize.small.smallest import BYTES_PER_ENTRY, COSTLY_PALETTE_SHARE, halved
from quantize.trial import Reduce, Trial

# Pixels that stay are cheap, so a bit is worth this many times what it is in a still.
PRICE_FACTOR = 2.2
PRECISIONS = {"fast": Precision(0.1, 2), "normal": Precision(0.04, 3), "best": Precision(0.01, 6)}
# The points above the floor at which each take aims. The first allows for a judge's rounding.
AIMS = (0.05, 0.5, 2.0)
# The next is tried if the mean score falls short by no more than these points.
MAX_SHORTFALL = 1.5
# A result that uses less than this share of the loss or the bytes allowed has run out of prices.
MIN_USED = 0.85
# With no more pixels than this, in all frames, other ways are always tried as well.
MAX_QUICK_PIXELS = 2_000_000


def smallest_animation(job: Job, goal: Goal, reduce: Reduce) -> Trial:
    """The best result that meets the goal, or else the one that comes closest."""
    plain, found = job.with_count(job.fit.count), []
    histogram = plain.histogram()
    if job.fit.offered is None and histogram.every_color is not None:
        found.append(reduce(plain))  # Lossless.
        if goal.is_met(found[0]) and (isinstance(goal, Ceiling) or goal.quality == 100):
            return found[0]
    found.append(drawn := _size_aware(job, goal))
    if isinstance(goal, Floor) and not goal.is_met(drawn):  # Diffusion roughens a busy picture.
        found.append(_size_aware(replace(job, may_mix=False), goal))
    used = (
        loss(drawn) / goal.allowed_loss
        if isinstance(goal, Floor)
        else drawn.size() / goal.max_bytes
    )
    is_loose = used < MIN_USED
    if is_loose and isinstance(goal, Ceiling):  # Touch-ups can spend the rest.
        found.append(_size_aware(job, Floor(job, 100)))
    # Nearest entries win on flat art, and where few colors or many bits leave no choice to make.
    is_quick = job.picture.pixels[..., 0].size <= MAX_QUICK_PIXELS
    is_limited = job.has_given_cap or job.fit.offered is not None
    if is_loose or is_quick or is_limited or is_graphic(histogram) or not goal.is_met(drawn):
        found.append(goal.by_count(Counts(job, reduce)))
    return _best(goal, *found)


def _best(goal: Goal, *results: Trial) -> Trial:
    met = list(filter(goal.is_met, results))
    if len(met) == 1:  # Ranking it would take a score.
        return met[0]
    return min(met, key=goal.rank) if met else min(results, key=goal.miss)


def _size_aware(job: Job, goal: Goal) -> Trial:
    """With as many colors as there may be, or with fewer where those gain."""
    # One index is left over, for the pixels that stay.
    count = min(job.fit.count, MAX_INDEXED_COLORS - 1)
    has_scenes = job.output.format == "gif" and not job.has_given_cap and job.fit.offered is None
    price = PRICE_FACTOR * usual_price(goal)
    best = _solve(job.with_count(count), goal, price, has_scenes)
    count, fewest = min(count, len(best.colors)), fewest_colors(job, best, at_least=2)
    while count > fewest:
        is_over = isinstance(goal, Ceiling) and not goal.is_met(best)
        is_costly = BYTES_PER_ENTRY * count > COSTLY_PALETTE_SHARE * best.size()
        if not (is_over or (is_costly and goal.is_met(best))):
            break
        count = max(halved(count) - 1, fewest)
        trial = _solve(
            job.with_count(count), goal, MAX_PRICE if is_over else price, has_scenes=False
        )
        if not is_over and _best(goal, best, trial) is best:
            break
        best = trial
    return best


def _solve(job: Job, goal: Goal, price: float, has_scenes: bool) -> Trial:
    frames = len(job.picture.pixels)
    scenes = _fitted(job, scenes_of(job, price) if has_scenes else [slice(0, frames)])
    if isinstance(goal, Ceiling):
        take = Take(job, scenes, may_touch_up=False)
        return find_price(take.at_price, goal, price, PRECISIONS[job.fit.effort]).trial
    for extra in AIMS:
        control = Control(goal.quality, goal.quality + extra, price, frames)
        trial = Take(job, scenes, has_scenes).steered(control)
        if not 0 < loss(trial) - goal.allowed_loss <= MAX_SHORTFALL:
            break
    return trial


def _fitted(job: Job, parts: list[slice]) -> list[tuple[slice, ScenePalette]]:
    def fit_part(part: slice) -> ScenePalette:
        return fit_scene(job, part, drawn_share(job.picture, part))

    return list(
        zip(parts, pooled(job, map_streamed(fit_part, iter(parts), len(parts))), strict=True)
    )
