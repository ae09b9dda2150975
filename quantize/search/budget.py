"""Meet a budget: a floor under the score, or a ceiling on the size or the error."""

from collections.abc import Callable

from quantize.color.score import can_be_scored
from quantize.formats.picture import MAX_INDEXED_COLORS
from quantize.formats.write.writing import FORMATS
from quantize.job import Job
from quantize.result import Result
from quantize.search.count import Counts
from quantize.search.goals import Ceiling, Floor, Goal


def meet_budget(job: Job, reduce: Callable[[Job], Result]) -> Result:
    options = job.options
    if options.max_error is not None:
        return Counts(job, reduce).within_error(options.max_error)

    has_score = can_be_scored(job.picture.pixels)
    goal: Goal
    if options.quality is not None:
        # Without a score, only the picture itself is known to be good enough.
        goal = Floor(job, float(options.quality) if has_score else 100)
    else:
        assert options.max_bytes
        goal = Ceiling(options.max_bytes)

    is_free_to_map = options.dither is None and not options.shapes_regions
    if is_free_to_map and has_score and FORMATS[job.format].compresses:
        if _is_drawn_over(job):
            from quantize.search.animation.smallest import smallest_animation

            result = smallest_animation(job, goal, reduce)
        else:
            result = _size_aware(job, goal, reduce)
    else:
        counts = Counts(job, reduce)
        result = counts.above(goal) if isinstance(goal, Floor) else counts.below(goal)
    if not goal.is_met(result):
        raise goal.missed(result)
    return result


def _size_aware(job: Job, goal: Goal, reduce: Callable[[Job], Result]) -> Result:
    """More colors than an index holds make a file far larger, so they come second."""
    from quantize.search.smallest import Search

    cap = job.options.color_count
    if cap <= MAX_INDEXED_COLORS or len(job.options.keep) >= MAX_INDEXED_COLORS:
        return Search(job, goal, reduce).run()
    indexed = Search(job.with_k(MAX_INDEXED_COLORS), goal, reduce).run()
    if goal.is_met(indexed) == isinstance(goal, Floor):  # More would only be larger.
        return indexed
    direct = Search(job, goal, reduce).run()
    return min(filter(goal.is_met, (indexed, direct)), key=goal.rank, default=direct)


def _is_drawn_over(job: Job) -> bool:
    """Whether frames can keep what the one before shows. That takes an index, and solid inks."""
    has_room = len(job.options.keep) < MAX_INDEXED_COLORS - 1 and job.options.color_count > 1
    is_solid = not job.options.recolors_alpha
    return len(job.picture.pixels) > 1 and job.format != "tiff" and has_room and is_solid
