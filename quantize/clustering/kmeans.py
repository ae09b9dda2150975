"""K-means for any points, with the contract of OpenCV's `cv::kmeans`."""

from numbers import Integral
from typing import Any, TypeGuard, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quantize.clustering.attempts import Metric, Plan, fit, in_bounding_box
from quantize.clustering.rows import as_rows, one_of, whole_number
from quantize.engine.lloyd import Stop
from quantize.errors import OptionError, QuantizeError
from quantize.jit import Ints1

TERM_CRITERIA_COUNT = TERM_CRITERIA_MAX_ITER = TermCriteria_COUNT = TermCriteria_MAX_ITER = 1
TERM_CRITERIA_EPS = TermCriteria_EPS = 2
KMEANS_RANDOM_CENTERS = 0
KMEANS_USE_INITIAL_LABELS = 1
KMEANS_PP_CENTERS = 2

MIN_ITERATIONS, MAX_ITERATIONS = 2, 100
FLOAT32_EPSILON = float(np.finfo(np.float32).eps)

Criteria = tuple[int | None, int | None, float | None]


def kmeans(
    data: ArrayLike,
    K: int,
    bestLabels: ArrayLike | None = None,
    criteria: Criteria | None = (TERM_CRITERIA_MAX_ITER, MAX_ITERATIONS, 0.0),
    attempts: int | None = 1,
    flags: int | None = KMEANS_PP_CENTERS,
    centers: NDArray[np.floating] | None = None,
    *,
    weights: ArrayLike | None = None,
    seed: int = 0,
    metric: Metric = "euclidean",
) -> tuple[float, NDArray[np.int32], NDArray[np.floating]]:
    """Cluster the rows of `data` as `cv2.kmeans` does: returns compactness, labels and centers.

    An (H, W, 3) array is H points; to cluster an image's colors, use `quantize()`.
    An int32 `bestLabels` and a float `centers` of the right size are filled with the result.
    `weights` counts each point that many times. `metric="mahalanobis"` makes the result
    independent of the columns' units, and `"elliptical"` gives each cluster its own shape.
    """
    count, rows = whole_number("K", K, 1), as_rows(data)
    if len(rows) == 1 and count > 1 and np.ndim(data) == 2:
        rows = rows.T  # OpenCV takes one plain row as that many values.
    one_of("metric", metric, get_args(Metric))
    # OpenCV reads None as 0, here and in the criteria.
    flags = whole_number("flags", 0 if flags is None else flags)
    attempts = whole_number("attempts", 0 if attempts is None else attempts)
    if flags not in range(4):
        raise OptionError(f"flags must be made of the KMEANS_ constants, not {flags!r}")
    iterations, shift = _limits((0, 0, 0) if criteria is None else criteria)
    if count == 1:
        attempts, iterations = 1, MIN_ITERATIONS
    uses_labels = flags & KMEANS_USE_INITIAL_LABELS
    plan = Plan(
        count,
        metric,
        # OpenCV counts the choice of the first centers as an iteration.
        lambda data: Stop(iterations - 1, shift * data.scale),
        max(attempts, 1),
        whole_number("seed", seed, 0),
        None if flags & KMEANS_PP_CENTERS else in_bounding_box,
        [_checked_labels(bestLabels, len(rows), count)] if uses_labels else [],
    )
    found = fit(rows, weights, plan)

    labels, means = found.labels.reshape(-1, 1), found.centers
    if _is_output(bestLabels) and bestLabels.dtype == np.int32 and bestLabels.size == len(labels):
        labels = _filled(bestLabels, labels)
    if _is_output(centers) and (centers.dtype.kind, centers.shape) == ("f", means.shape):
        means = _filled(centers, means)
    return found.cost, labels, means


def _is_output(argument: object) -> TypeGuard[NDArray[Any]]:
    return isinstance(argument, np.ndarray) and argument.flags.writeable


def _filled(output: NDArray[Any], found: NDArray[Any]) -> NDArray[Any]:
    """Fill the caller's array, and return it if it has the promised shape and type."""
    output[...] = found.reshape(output.shape)
    return output if (output.shape, output.dtype) == (found.shape, found.dtype) else found


def _limits(criteria: Any) -> tuple[int, float]:
    """The most iterations, and the shift below which they end."""
    try:
        parts = [0 if part is None else part for part in criteria]
        kind, iterations, shift = map(float, parts)
    except (TypeError, ValueError, OverflowError):
        raise OptionError(f"criteria must be (type, max_iter, eps), not {criteria!r}") from None
    # OpenCV refuses any float count. Here 10.0 passes, unless it looks like the eps of a swap.
    is_count = isinstance(parts[1], Integral) or (iterations.is_integer() and iterations >= shift)
    if not (kind.is_integer() and is_count):
        raise OptionError(
            f"criteria must be (type, max_iter, eps), with whole numbers first, not {criteria!r};"
            " are max_iter and eps swapped?"
        )
    iterations = iterations if int(kind) & TERM_CRITERIA_MAX_ITER else MAX_ITERATIONS
    shift = max(shift, 0.0) if int(kind) & TERM_CRITERIA_EPS else FLOAT32_EPSILON
    return min(max(int(iterations), MIN_ITERATIONS), MAX_ITERATIONS), shift


def _checked_labels(labels: ArrayLike | None, size: int, count: int) -> Ints1:
    array = np.asarray(labels).reshape(-1)
    if array.dtype.kind not in "iu" or len(array) != size:
        raise QuantizeError(f"KMEANS_USE_INITIAL_LABELS needs bestLabels: {size} whole numbers")
    if array.min() < 0 or array.max() >= count:
        raise QuantizeError(f"labels are out of range: each must lie in 0..{count - 1}")
    return array.astype(np.int32)
