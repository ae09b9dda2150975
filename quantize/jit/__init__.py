"""The one kernel decorator.

A kernel is a Numba function whose annotations are its signature: `int`, `float`, the array types
below, and named tuples of those. It allocates nothing, raises nothing and runs without the GIL. It
is compiled on first use and cached as plain machine code, so later runs never import Numba, which
alone takes longer than a whole run. Under NUMBA_BOUNDSCHECK=1, kernels run through Numba itself,
with every index checked.
"""

import atexit
import ctypes
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Generic, ParamSpec, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

# C-contiguous arrays; the digit is the number of axes.
Bytes1 = Annotated[NDArray[np.uint8], np.uint8, 1]
Bytes2 = Annotated[NDArray[np.uint8], np.uint8, 2]
Shorts1 = Annotated[NDArray[np.uint16], np.uint16, 1]
Shorts2 = Annotated[NDArray[np.uint16], np.uint16, 2]
Ints1 = Annotated[NDArray[np.int32], np.int32, 1]
Ints2 = Annotated[NDArray[np.int32], np.int32, 2]
Ints3 = Annotated[NDArray[np.int32], np.int32, 3]
Longs1 = Annotated[NDArray[np.int64], np.int64, 1]
Floats1 = Annotated[NDArray[np.float32], np.float32, 1]
Floats2 = Annotated[NDArray[np.float32], np.float32, 2]
Floats3 = Annotated[NDArray[np.float32], np.float32, 3]
Doubles1 = Annotated[NDArray[np.float64], np.float64, 1]
Doubles2 = Annotated[NDArray[np.float64], np.float64, 2]

# Values in one SIMD vector: two AVX-512 registers, four of AVX2 or eight of NEON.
LANES = 32
# The side of the squares that `lanes.transpose` copies: what AVX-512 holds in registers.
SQUARE = 16
# Points, as (blocks, dimensions, LANES). All such arrays in one call have the same dimensions.
Blocks = Annotated[NDArray[np.float32], np.float32, 3, "blocks"]
# Colors have three or four, and get code of their own, with the loops over axes unrolled.
UNROLLED_DIMENSIONS = (3, 4)

if TYPE_CHECKING:
    from quantize.jit import lanes as lanes
    from quantize.jit.lanes import Lanes as Lanes
    from quantize.jit.lanes import Mask as Mask
else:  # Inside a kernel, `lanes` is the module `simd`, which cannot be imported without Numba.
    lanes, Lanes, Mask = None, object, object

CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
# Called before each compilation, so that an interface can explain the wait.
on_compile: list[Callable[[], object]] = []

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_C_TYPES: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, None: None}
_building = threading.RLock()
atexit.register(_building.acquire)  # Exit would tear LLVM down around an abandoned compilation.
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


def flat_kinds(annotations: dict[str, Any]) -> Iterator[Any]:
    """The types in a signature, with each named tuple replaced by those of its fields."""
    for kind in annotations.values():
        yield from flat_kinds(kind.__annotations__) if hasattr(kind, "_fields") else (kind,)


def _flat(arguments: Iterable[Any]) -> list[Any]:
    flat = []
    for argument in arguments:
        if isinstance(argument, tuple):
            flat += _flat(argument)
        else:
            flat.append(argument)
    return flat


class Kernel(Generic[Parameters, Returned]):
    """A function that runs as machine code. Arguments are positional."""

    def __init__(self, function: Callable[Parameters, Returned]) -> None:
        self._function, self._builds = function, dict[int, Callable[..., Returned]]()
        kinds = [get_args(kind) for kind in flat_kinds(function.__annotations__)]
        self._has_tuples = any(hasattr(it, "_fields") for it in function.__annotations__.values())
        self._arrays = [(at, np.dtype(kind[1]), kind[2]) for at, kind in enumerate(kinds) if kind]
        self._blocks = next((at for at, kind in enumerate(kinds) if "blocks" in kind), None)

    def __call__(self, *arguments: Parameters.args, **_: Parameters.kwargs) -> Returned:
        return self.bind(*arguments, **_)()

    def bind(self, *arguments: Parameters.args, **_: Parameters.kwargs) -> Callable[[], Returned]:
        """The call, checked once, for a loop to repeat."""
        flat = _flat(arguments) if self._has_tuples else arguments
        return partial(self._checked(flat), *(arguments if CHECKS_BOUNDS else flat))

    def _checked(self, arguments: Sequence[Any]) -> Callable[..., Returned]:
        for position, dtype, axes in self._arrays:
            array = arguments[position]
            if array.ndim != axes or not array.flags.c_contiguous or array.dtype != dtype:
                raise TypeError(f"{self._function.__name__} got a wrong array at {position}")
        dimensions = 0 if self._blocks is None else arguments[self._blocks].shape[1]
        variant = dimensions if dimensions in UNROLLED_DIMENSIONS else 0
        if variant not in self._builds:
            with _building:
                self._builds[variant] = self._builds.get(variant) or _build(self._function, variant)
        return self._builds[variant]


kernel = Kernel


def _build(function: Callable[..., Any], dimensions: int) -> Any:
    from quantize.jit import store

    if CHECKS_BOUNDS:
        from quantize.jit.compiler import to_numba

        return to_numba(function)
    name = f"{function.__module__}.{function.__name__}.{dimensions}"
    file = store.file_name(function, name)
    code = store.read(file)
    if code is None:
        for notify in on_compile:
            notify()
        from quantize.jit.compiler import to_object_code

        code = to_object_code(function, name, dimensions)
        store.write(file, code)
    *parameters, returned = (
        _C_TYPES.get(kind, ctypes.py_object) for kind in flat_kinds(function.__annotations__)
    )
    return ctypes.CFUNCTYPE(returned, *parameters)(store.link(name, code))
