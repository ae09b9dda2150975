"""Tell when a budget is missed because alpha is on or off, which no number of colors can mend."""

from collections.abc import Callable
from dataclasses import replace

from quantize.job import Job
from quantize.trial import Trial

# A refusal ends with this where alpha is the cause.
ALPHA_ADVICE = (
    ", since alpha is on or off here and soft edges are lost; "
    "add --background with the color that it will be shown on"
)


def blames_alpha(job: Job, trial: Trial, error: Callable[[Trial], float], excess: float) -> bool:
    """Whether the rounding of alpha accounts for most of the `excess` in the trial's `error`."""
    if not job.has_rounded_alpha:
        return False
    against_rounded = Trial(replace(job, source=job.picture), trial.indices, trial.colors)
    return error(trial) - error(against_rounded) > excess / 2
