"""Reduce images to a few well-chosen colors, and cluster any points with k-means.

Names load on first use, so that `quantize --help` does not wait for NumPy and Pillow.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from quantize.errors import OptionError, QuantizeError

if TYPE_CHECKING:
    from quantize.batch.extract import extract_palette
    from quantize.batch.outcome import Outcome
    from quantize.batch.runner import quantize_files
    from quantize.clustering.elbow import Elbow, elbow
    from quantize.clustering.estimator import KMeans as KMeans
    from quantize.clustering.kmeans import (
        KMEANS_PP_CENTERS,
        KMEANS_RANDOM_CENTERS,
        KMEANS_USE_INITIAL_LABELS,
        TERM_CRITERIA_COUNT,
        TERM_CRITERIA_EPS,
        TERM_CRITERIA_MAX_ITER,
        TermCriteria_COUNT,
        TermCriteria_EPS,
        TermCriteria_MAX_ITER,
        kmeans,
    )
    from quantize.palettes.palette import Palette
    from quantize.pipeline import quantize
    from quantize.result import Result
    from quantize.sweeping import Sweep, sweep

__version__ = "2.0.0"

# `KMeans` is left out, here and in `dir()`, so that `import *` and `help()` need no extra.
__all__ = [
    "KMEANS_PP_CENTERS",
    "KMEANS_RANDOM_CENTERS",
    "KMEANS_USE_INITIAL_LABELS",
    "TERM_CRITERIA_COUNT",
    "TERM_CRITERIA_EPS",
    "TERM_CRITERIA_MAX_ITER",
    "Elbow",
    "OptionError",
    "Outcome",
    "Palette",
    "QuantizeError",
    "Result",
    "Sweep",
    "TermCriteria_COUNT",
    "TermCriteria_EPS",
    "TermCriteria_MAX_ITER",
    "elbow",
    "extract_palette",
    "kmeans",
    "quantize",
    "quantize_files",
    "sweep",
]

_HOMES = {
    "batch.outcome": ("Outcome",),
    "batch.runner": ("quantize_files",),
    "clustering.elbow": ("Elbow", "elbow"),
    "clustering.estimator": ("KMeans",),
    "clustering.kmeans": (
        "kmeans",
        *(name for name in __all__ if name.startswith(("KMEANS_", "TERM_", "TermCriteria_"))),
    ),
    "batch.extract": ("extract_palette",),
    "palettes.palette": ("Palette",),
    "pipeline": ("quantize",),
    "result": ("Result",),
    "sweeping": ("Sweep", "sweep"),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"quantize.{module}"), name)
    raise AttributeError(f"module 'quantize' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
