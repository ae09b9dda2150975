"""From a Python function to an object file that needs nothing of Numba to run."""

import re
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, get_args

import numba
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from quantize.jit import simd, store

# Division by zero gives infinity, so no kernel has a path that raises.
FLAGS = {"error_model": "numpy"}
SCALARS = {int: types.int64, float: types.float64, None: types.void}
# Numba's and Python's runtime is named only on paths that allocate or raise, and none is taken.
RUNTIME_DECLARATION = re.compile(r"^declare (.*@(?:numba_|NRT_|_?Py)\w+\(.*\)).*$", re.MULTILINE)
TRAP = r"define internal \1 { store volatile i8 0, ptr null unreachable }"


@cache
def to_numba(function: Callable[..., Any]) -> Any:
    """`function` as a Numba function that sees `lanes` and the inline functions it calls."""
    scope = {**function.__globals__, "lanes": simd}
    for name in function.__code__.co_names:
        if isinstance(scope.get(name), FunctionType) and hasattr(scope[name], "inline"):
            scope[name] = to_numba(scope[name])
    copy = FunctionType(function.__code__, scope, function.__name__)
    return numba.njit(inline="always", nogil=True, **FLAGS)(copy)


def to_object_code(function: Callable[..., Any], name: str) -> bytes:
    """An object file with one C function, `name`, that takes arrays as Python objects."""
    *parameters, returned = function.__annotations__.values()
    scope = {"kernel": to_numba(function), "carray": numba.carray}
    names = [f"argument{position}" for position in range(len(parameters))]
    values = list(names)
    for position, parameter in enumerate(parameters):
        if parameter not in SCALARS:
            scope[f"open{position}"] = _array_opener(*get_args(parameter)[1:])
            values[position] = f"carray(*open{position}({names[position]}))"
    entry = eval(f"lambda {', '.join(names)}: kernel({', '.join(values)})", scope)
    signature = SCALARS[returned](*(SCALARS.get(each, types.voidptr) for each in parameters))
    compiled = numba.cfunc(signature, **FLAGS)(entry)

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


@cache
def _array_opener(dtype: Any, axes: int) -> Any:
    """Reads an array object's data and shape, as PyArray_DATA and PyArray_DIMS of NumPy's C API.

    Asking for them from Python would take longer than many kernels run.
    """
    opened = types.Tuple(
        [types.CPointer(numba.from_dtype(dtype)), types.UniTuple(types.intp, axes)]
    )

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data_type, shape_type = (context.get_value_type(part) for part in opened)
        header = ir.ArrayType(ir.IntType(8), object.__basicsize__)
        layout = ir.LiteralStructType([header, data_type, ir.IntType(32), shape_type.as_pointer()])
        fields = builder.load(builder.bitcast(arguments[0], layout.as_pointer()))
        data, shape = builder.extract_value(fields, 1), builder.extract_value(fields, 3)
        return context.make_tuple(builder, opened, [data, builder.load(shape)])

    return intrinsic(lambda typing, array: (opened(array), emit))
