"""A caller's array or DataFrame as rows of real numbers, and the checks of other arguments."""

import math
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quantize.errors import OptionError, QuantizeError, quoted
from quantize.jit import Doubles1

REAL_KINDS = "biuf"


def as_rows(data: ArrayLike) -> NDArray[Any]:
    """Points as rows, by OpenCV's rule."""
    if columns := checked_columns(data):
        array = np.stack(columns).T
    else:
        try:
            array = np.asarray(data)
        except ValueError:
            raise QuantizeError("data must be an array whose rows are equally long") from None
        array = _real(array, "data")
    if array.ndim == 0 or array.size == 0:
        raise QuantizeError(f"data of shape {array.shape} holds no points")
    return array[0] if array.ndim == 3 and len(array) == 1 else array.reshape(len(array), -1)


def checked_columns(data: Any) -> list[NDArray[Any]]:
    """The columns of a pandas DataFrame, and none for anything else. An error names its column.

    Taken whole, a frame with bool or nullable columns would become an array of objects.
    """
    if not (hasattr(data, "columns") and hasattr(data, "items")):
        return []
    columns = []
    for name, column in data.items():
        what = f"column {quoted(name)}"
        if column.hasnans:
            raise QuantizeError(f"{what} has missing values (NaN); drop or fill those rows")
        columns.append(_real(np.asarray(column), what))
        if np.isinf(columns[-1]).any():
            raise QuantizeError(f"{what} contains infinity; drop or fill those rows")
    return columns


def checked_weights(weights: ArrayLike, count: int) -> Doubles1:
    array = _real(np.asarray(weights), "weights")
    if array.size != count:
        raise QuantizeError(f"weights must be {count} real numbers, one for each point")
    if not np.isfinite(array).all():
        raise QuantizeError("weights contain NaN or infinity")
    if array.min() < 0:
        raise QuantizeError("weights must not be negative")
    if not array.any():
        raise QuantizeError("weights are all zero")
    return array.astype(np.float64).reshape(-1)


def whole_number(name: str, value: Any, least: float = -math.inf) -> int:
    if not isinstance(value, Integral):
        raise OptionError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise OptionError(f"{name} must be at least {least}, not {value}")
    return int(value)


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _real(array: NDArray[Any], what: str) -> NDArray[Any]:
    if array.dtype.kind in REAL_KINDS:
        return array
    found = str(array.dtype)
    if array.dtype == object:
        others = (it for it in array.flat if not isinstance(it, Real | Decimal | np.bool_))
        found = next((type(it).__name__ for it in others), "")
    if found:
        raise QuantizeError(f"{what} must be real numbers, not {found}; convert or drop those")
    return array.astype(np.float64)
