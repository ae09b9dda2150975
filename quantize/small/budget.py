"""Meet a budget: a floor under the score, or a ceiling on the size."""

from quantize.color.picture import MAX_INDEXED_COLORS
from quantize.color.score import can_be_scored
from quantize.job import Job
from quantize.search.count import CountSearch
from quantize.small.goals import Ceiling, Floor, Goal
from quantize.trial import Reduce, Trial
from quantize.write.writing import FORMATS


def meet_budget(job: Job, quality: float | None, max_bytes: int | None, reduce: Reduce) -> Trial:
    has_score = can_be_scored(job.picture.pixels)
    goal: Goal
    if quality is not None:
        # Without a score, only the picture itself is known to be good enough.
        goal = Floor(job, float(quality) if has_score else 100)
    else:
        assert max_bytes
        goal = Ceiling(max_bytes)

    if not (job.may_mix and has_score and FORMATS[job.output.format].compresses):
        trial = goal.by_count(CountSearch(job, reduce))
    elif _is_drawn_over(job):
        from quantize.small.animation.search import AnimationSearch

        trial = AnimationSearch(job, goal, reduce).run()
    else:
        trial = _search_still(job, goal, reduce)
    if not goal.is_met(trial):
        raise goal.refusal(trial)
    return trial


def _search_still(job: Job, goal: Goal, reduce: Reduce) -> Trial:
    """More colors than an index holds make a file far larger, so they come second."""
    from quantize.small.still import StillSearch

    if job.fit.count <= MAX_INDEXED_COLORS or len(job.fit.kept) >= MAX_INDEXED_COLORS:
        return StillSearch(job, goal, reduce).run()
    indexed = StillSearch(job.with_count(MAX_INDEXED_COLORS), goal, reduce).run()
    if goal.is_met(indexed) == isinstance(goal, Floor):  # More colors would only be larger.
        return indexed
    direct = StillSearch(job, goal, reduce).run()
    return min(filter(goal.is_met, (indexed, direct)), key=goal.rank, default=direct)


def _is_drawn_over(job: Job) -> bool:
    """Whether a frame can keep what the one before shows, which needs an index and opaque inks."""
    has_room = len(job.fit.kept) < MAX_INDEXED_COLORS - 1 and job.fit.count > 1
    is_solid = not job.output.recoloring.may_change_alpha
    return len(job.picture.pixels) > 1 and job.output.format != "tiff" and has_room and is_solid
