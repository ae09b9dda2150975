"""The one kernel decorator.

A kernel is a Numba function whose annotations are its signature: `int`, `float` and the array
types below. It allocates nothing, raises nothing and runs without the GIL. It is compiled on
first use and cached as plain machine code, so later runs never import Numba, which alone takes
longer than a whole run. Under NUMBA_BOUNDSCHECK=1, kernels run through Numba itself, checked.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

# C-contiguous arrays; the digit is the number of axes.
Bytes1 = Annotated[NDArray[np.uint8], np.uint8, 1]
Ints1 = Annotated[NDArray[np.int32], np.int32, 1]
Ints2 = Annotated[NDArray[np.int32], np.int32, 2]
Longs1 = Annotated[NDArray[np.int64], np.int64, 1]
Floats1 = Annotated[NDArray[np.float32], np.float32, 1]
Floats2 = Annotated[NDArray[np.float32], np.float32, 2]
Floats3 = Annotated[NDArray[np.float32], np.float32, 3]
Doubles1 = Annotated[NDArray[np.float64], np.float64, 1]
Doubles2 = Annotated[NDArray[np.float64], np.float64, 2]

# Values in one SIMD vector: two AVX-512 registers, four of AVX2 or eight of NEON.
LANES = 32
Lanes = Any
# Inside a kernel this name is the module `simd`, which cannot be imported without Numba.
lanes: Any = None

# Called before each compilation, so that an interface can explain the wait.
on_compile: list[Callable[[], object]] = []

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_C_TYPES = {int: ctypes.c_int64, float: ctypes.c_double, None: None}
_building = threading.RLock()
if hasattr(os, "register_at_fork"):  # A child must not inherit a compiler in mid-work.
    os.register_at_fork(
        before=_building.acquire,
        after_in_parent=_building.release,
        after_in_child=_building.release,
    )


def inline(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Mark a function that kernels call. It becomes part of each of them."""
    function.__dict__["inline"] = True
    return function


def kernel(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Run `function` as machine code. Arguments are positional."""
    *parameters, returned = function.__annotations__.values()
    arrays = [
        (position, np.dtype(get_args(parameter)[1]), get_args(parameter)[2])
        for position, parameter in enumerate(parameters)
        if parameter not in _C_TYPES
    ]
    c_types = [_C_TYPES.get(parameter, ctypes.py_object) for parameter in parameters]

    @cache
    def native() -> Any:
        with _building:
            return _build(function, ctypes.CFUNCTYPE(_C_TYPES[returned], *c_types))  # type: ignore[arg-type]

    @wraps(function)
    def call(*arguments: Any) -> Any:
        for position, dtype, axes in arrays:
            array = arguments[position]
            if array.dtype != dtype or array.ndim != axes or not array.flags.c_contiguous:
                raise TypeError(f"{function.__name__} got the wrong array at position {position}")
        return native()(*arguments)

    return call  # type: ignore[return-value]


@cache
def _build(function: Callable[..., Any], prototype: Any) -> Any:
    from quantize.jit import store

    if os.environ.get("NUMBA_BOUNDSCHECK") == "1":
        from quantize.jit.compiler import to_numba

        return to_numba(function)
    name = f"{function.__module__}.{function.__name__}"
    code = store.read(name)
    if code is None:
        for notify in on_compile:
            notify()
        from quantize.jit.compiler import to_object_code

        code = to_object_code(function, name)
        store.write(name, code)
    return prototype(store.link(name, code))
