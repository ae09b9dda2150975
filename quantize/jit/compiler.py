"""From a Python function to an object file that needs nothing of Numba to run."""

import ast
import gc
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import accumulate
from types import FunctionType
from typing import Any, get_args

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from quantize.errors import QuantizeError
from quantize.jit import LANES, flat_kinds, simd, store

if numba.config.DISABLE_JIT:
    raise QuantizeError("kernels cannot be compiled under NUMBA_DISABLE_JIT; unset it for one run")

# Division by zero gives infinity, so no kernel has a path that raises. Without Numba's runtime,
# there are no reference counts to compile, and a kernel that allocates is refused.
FLAGS = {"error_model": "numpy", "_nrt": False}
SCALARS = {int: types.int64, float: types.float64, None: types.void}
# Numba's and Python's runtime is left out of the object file. Only error paths still name it, and
# no kernel takes those, so each of its functions becomes a trap.
RUNTIME_DECLARATION = re.compile(r"^declare (.*@(?:numba_|NRT_|_?Py)\w+\(.*\)).*$", re.MULTILINE)
TRAP = r"define internal \1 { store volatile i8 0, ptr null unreachable }"


@cache
def to_numba(function: Callable[..., Any]) -> Any:
    copy = FunctionType(function.__code__, _scope(function), function.__name__)
    copy.__dict__.update(function.__dict__)
    return numba.njit(inline=_is_in_kernel, nogil=True, **FLAGS)(copy)


def _is_in_kernel(call: Any, caller: Any, callee: Any) -> bool:
    """Inline helpers from the kernel down. From the bottom up, every level would copy them."""
    return not hasattr(caller.func_id.func, "inline")


def _scope(function: Callable[..., Any]) -> dict[str, Any]:
    """The globals that Numba sees. Its own `min` and `max` would each be compiled anew."""
    scope = {**function.__globals__, "lanes": simd, "min": simd.minimum, "max": simd.maximum}
    for name in function.__code__.co_names:
        if isinstance(scope.get(name), FunctionType) and hasattr(scope[name], "inline"):
            scope[name] = to_numba(scope[name])
    return scope


def _taking_array_objects(function: Callable[..., Any], dimensions: int) -> Any:
    """`function`, with flat parameters, and first lines that rebuild its arrays and tuples.

    A wrapper would do the same, but Numba takes half as long again to inline into one.
    """
    scope = _scope(function)
    tree: Any = ast.parse(textwrap.dedent(inspect.getsource(function)))
    definition = tree.body[0]
    definition.decorator_list = []
    if any(isinstance(node, ast.Raise | ast.Assert) for node in ast.walk(definition)):
        raise TypeError(f"the kernel {function.__name__} raises; return a status instead")
    parameters: list[ast.arg] = []

    def rebuilt(kind: Any) -> str:
        """Add the flat parameters of one argument, and return the expression that joins them."""
        if hasattr(kind, "_fields"):
            scope[kind.__name__] = kind
            return f"{kind.__name__}({', '.join(map(rebuilt, kind.__annotations__.values()))})"
        name = f"flat_{len(parameters)}"
        parameters.append(ast.arg(name))
        if not (array := get_args(kind)):
            return name
        known = (0, dimensions, LANES) if "blocks" in array else (0,) * array[2]
        scope[f"open_{name}"] = _array_opener(array[1], known)
        return f"open_{name}({name})"

    kinds = function.__annotations__
    lines = [f"{it.arg} = {rebuilt(kinds[it.arg])}" for it in definition.args.args]
    definition.body[:0], definition.args.args = ast.parse("\n".join(lines)).body, parameters
    ast.fix_missing_locations(tree)
    exec(compile(tree, function.__name__, "exec"), scope)
    return scope[function.__name__]


def to_object_code(function: Callable[..., Any], name: str, dimensions: int) -> bytes:
    """An object file with one C function, `name`, that takes arrays as Python objects."""
    *parameters, returned = (
        SCALARS.get(kind, types.voidptr) for kind in flat_kinds(function.__annotations__)
    )
    with _without_garbage_collection():
        compile_as_c = numba.cfunc(returned(*parameters), **FLAGS)
        compiled = compile_as_c(_taking_array_objects(function, dimensions))
    module = binding.parse_assembly(RUNTIME_DECLARATION.sub(TRAP, compiled.inspect_llvm()))
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name == compiled.native_name:
            symbol.name = name
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    machine = store.target_machine()
    unused_code = binding.create_new_module_pass_manager()
    unused_code.add_global_dead_code_eliminate_pass()
    tuning = binding.create_pipeline_tuning_options()
    unused_code.run(module, binding.create_pass_builder(machine, tuning))
    return bytes(machine.emit_object(module))


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Numba makes millions of objects, and searching them for cycles takes a sixth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _array_opener(dtype: Any, known: tuple[int, ...]) -> Any:
    """Reads an array object's data and shape, as PyArray_DATA and PyArray_DIMS of NumPy's C API.

    Asking for them from Python would take longer than many kernels run. A length in `known`
    that is not 0 is compiled in.
    """
    opened = types.Array(numba.from_dtype(dtype), len(known), "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(opened)(context, builder)
        header = ir.ArrayType(ir.IntType(8), object.__basicsize__)
        lengths = array.shape.type.as_pointer()
        layout = ir.LiteralStructType([header, array.data.type, simd.INT32, lengths])
        fields = builder.load(builder.bitcast(arguments[0], layout.as_pointer()))
        found = cgutils.unpack_tuple(builder, builder.load(builder.extract_value(fields, 3)))
        shape = [simd.INT64(own) if own else it for own, it in zip(known, found, strict=True)]
        size = simd.INT64(dtype().itemsize)
        strides = list(accumulate(shape[:0:-1], builder.mul, initial=size))[::-1]
        data = builder.extract_value(fields, 1)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
        )
        return array._getvalue()

    return intrinsic(lambda typing, array: (opened(array), emit))
