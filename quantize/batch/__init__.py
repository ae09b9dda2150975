"""Many files at once: plan their outputs, run them on an executor, report on them."""

from quantize.batch.outcome import Outcome
from quantize.batch.runner import quantize_files

__all__ = ["Outcome", "quantize_files"]
