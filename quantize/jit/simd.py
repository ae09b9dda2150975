"""Vectors of LANES 32-bit numbers, which kernels know as `lanes`.

A loop written on these is SIMD code on every CPU, where an auto-vectorizer may or may not see
the chance. Operators work lane by lane, and a scalar operand stands for all lanes. `lanes.pyi` has
the types of the operations.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from quantize.jit import LANES, SQUARE


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, native: Any, suffix: str) -> None:
        super().__init__(f"Vector({element})")
        self.element, self.native, self.suffix = element, ir.VectorType(native, LANES), suffix


@register_model(Vector)
class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.native)


INT32, INT64 = ir.IntType(32), ir.IntType(64)
FLOATS = Vector(types.float32, ir.FloatType(), f"v{LANES}f32")
INTS = Vector(types.int32, INT32, f"v{LANES}i32")
MASK = Vector(types.boolean, ir.IntType(1), f"v{LANES}i1")


class Call:
    """One use of an operation: its arguments, and the means to emit its code."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.values = signature.args, values

    def converted(self, position: int, kind: Any) -> Any:
        """The argument at `position`, as a scalar or a vector of that kind."""
        value, own = self.values[position], self.types[position]
        if not isinstance(kind, Vector):
            return self.context.cast(self.builder, value, own, kind)
        if own == kind:
            return value
        if own == INTS:
            return self.builder.sitofp(value, kind.native)
        return self.repeat(self.converted(position, kind.element))

    def compared(self, kind: Any, comparison: str, first: Any, second: Any) -> Any:
        compare = self.builder.fcmp_ordered if _common(kind) == FLOATS else self.builder.icmp_signed
        return compare(comparison, first, second)

    def operands(self, start: int = 0) -> tuple[Vector, list[Any]]:
        kind = _common(*self.types[start:])
        return kind, [self.converted(position, kind) for position in range(start, len(self.types))]

    def repeat(self, value: Any) -> Any:
        blank = ir.VectorType(value.type, LANES)(ir.Undefined)
        first = self.builder.insert_element(blank, value, INT32(0))
        return self.builder.shuffle_vector(first, blank, INTS.native(None))

    def address(self, position: int, reach: int = LANES, down: int = 0, element: Any = None) -> Any:
        """Where the array at `position` is indexed by the next arguments, then by zeros.

        `reach` values from there are checked to be inside, and `down` is added to the first index.
        """
        context, builder, kind = self.context, self.builder, self.types[position]
        array = context.make_array(kind)(context, builder, self.values[position])
        places = range(position + 1, min(position + 1 + kind.ndim, len(self.types)))
        index = [self.converted(later, types.int64) for later in places]
        index += [INT64(0)] * (kind.ndim - len(index))
        index[0] = builder.add(index[0], INT64(down))
        last = [*index[:-1], builder.add(index[-1], INT64(reach - 1))]
        checked = context.enable_boundscheck
        cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=checked)
        first = cgutils.get_item_pointer(context, builder, kind, array, index, boundscheck=checked)
        return builder.bitcast(first, (element or _held(kind).native).as_pointer())

    def room(self, position: int) -> tuple[Any, Any]:
        """Whether a whole vector fits in the last axis from that place on, and which lanes do."""
        builder, kind = self.builder, self.types[position]
        shape = self.context.make_array(kind)(self.context, builder, self.values[position]).shape
        length = builder.extract_value(shape, kind.ndim - 1)
        left = builder.sub(length, self.converted(position + kind.ndim, types.int64))
        numbers, limit = INTS.native(list(range(LANES))), self.repeat(builder.trunc(left, INT32))
        fits = builder.icmp_signed(">=", left, INT64(LANES))
        return fits, builder.icmp_signed("<", numbers, limit)

    def llvm(self, name: str, returned: Any, *values: Any, fast: bool = False) -> Any:
        signature = ir.FunctionType(returned, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}")
        return self.builder.call(function, values, fastmath=("nnan", "nsz", "reassoc") * fast)


def _common(*kinds: Any) -> Vector:
    if any(kind == FLOATS or isinstance(kind, types.Float) for kind in kinds):
        return FLOATS
    return MASK if MASK in kinds else INTS


def _nothing(*kinds: Any) -> Any:
    return types.none


def _held(array: Any) -> Vector:
    return {types.float32: FLOATS, types.int32: INTS}[array.dtype]


def _operation(result: Callable[..., Any]) -> Callable[[Callable[[Call], Any]], Any]:
    """Make a function that emits code callable in kernels; `result` gives the returned type."""

    # Numba cannot pass a call's arguments on to *args, so this names as many as any call has.
    def typer(
        a: Any = None, b: Any = None, c: Any = None, d: Any = None, e: Any = None, f: Any = None
    ) -> Any:
        return result(*(kind for kind in (a, b, c, d, e, f) if kind is not None))

    def register(emit: Callable[[Call], Any]) -> Any:
        type_callable(emit)(lambda context: typer)
        lower_builtin(emit, types.VarArg(types.Any))(lambda *site: emit(Call(*site)))
        return emit

    return register


@_operation(lambda array, *index: _held(array))
def load(call: Call) -> Any:
    """`load(array, *index)`: the values from that place on, along the last axis."""
    return call.builder.load(call.address(0), align=4)


@_operation(_nothing)
def store(call: Call) -> None:
    """`store(values, array, *index)`: the reverse of `load`."""
    call.builder.store(call.converted(0, _held(call.types[1])), call.address(1), align=4)


@_operation(lambda array, *index: _held(array))
def load_part(call: Call) -> Any:
    """As `load`, with zeros for the lanes past the end of the last axis."""
    builder, kind = call.builder, _held(call.types[0])
    address, (fits, mask) = call.address(0, reach=1), call.room(0)
    values = cgutils.alloca_once(builder, kind.native)
    with builder.if_else(fits, likely=True) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=4), values)
        with part:
            name, zeros = f"masked.load.{kind.suffix}.p0", kind.native(None)
            builder.store(call.llvm(name, kind.native, address, INT32(4), mask, zeros), values)
    return builder.load(values)


@_operation(_nothing)
def store_part(call: Call) -> None:
    """As `store`, without the lanes past the end of the last axis."""
    builder, kind = call.builder, _held(call.types[1])
    values, address, (fits, mask) = call.converted(0, kind), call.address(1, reach=1), call.room(1)
    with builder.if_else(fits, likely=True) as (whole, part):
        with whole:
            builder.store(values, address, align=4)
        with part:
            name = f"masked.store.{kind.suffix}.p0"
            call.llvm(name, ir.VoidType(), values, address, INT32(4), mask)


@_operation(_nothing)
def transpose(call: Call) -> None:
    """`transpose(source, y, x, target, y, x)`: copy the square there, SQUARE a side, transposed."""
    builder = call.builder
    kind = ir.VectorType(_held(call.types[0]).native.element, SQUARE).as_pointer()
    sources, targets = (
        [builder.bitcast(call.address(array, SQUARE, row), kind) for row in range(SQUARE)]
        for array in (0, 3)
    )
    rows, half = [builder.load(source, align=4) for source in sources], SQUARE // 2
    zips = [
        ir.VectorType(INT32, SQUARE)([start + n // 2 + n % 2 * SQUARE for n in range(SQUARE)])
        for start in (0, half)
    ]
    # Interleaving the upper and lower rows rotates the bits of (row, column) by one place.
    for _ in range(half.bit_length()):
        rows = [
            builder.shuffle_vector(rows[n], rows[n + half], z) for n in range(half) for z in zips
        ]
    for row, target in zip(rows, targets, strict=True):
        builder.store(row, target, align=4)


@_operation(lambda offsets, array, *index: _held(array))
def gather(call: Call) -> Any:
    """`gather(offsets, array, *index)`: for each lane, the value that far past that place."""
    builder, kind = call.builder, _held(call.types[1])
    start = builder.bitcast(call.address(1, reach=1), kind.native.element.as_pointer())
    if call.context.enable_boundscheck:
        array = call.context.make_array(call.types[1])(call.context, builder, call.values[1])
        passed = builder.sub(builder.ptrtoint(start, INT64), builder.ptrtoint(array.data, INT64))
        farthest = call.llvm(f"vector.reduce.umax.{INTS.suffix}", INT32, call.values[0])
        last = builder.add(builder.udiv(passed, array.itemsize), builder.zext(farthest, INT64))
        cgutils.do_boundscheck(call.context, builder, last, array.nitems)
    places = builder.gep(start, [call.values[0]], source_etype=kind.native.element)
    places.type = ir.VectorType(start.type, LANES)
    name, every_lane = f"masked.gather.{kind.suffix}.v{LANES}p0", MASK.native([1] * LANES)
    return call.llvm(name, kind.native, places, INT32(4), every_lane, kind.native(None))


@_operation(_nothing)
def publish(call: Call) -> None:
    """`publish(value, array, index)`: store an int64 for other threads, after earlier stores."""
    place = call.address(1, reach=1, element=INT64)
    call.builder.store_atomic(call.converted(0, types.int64), place, "release", align=8)


@_operation(lambda *kinds: types.int64)
def observe(call: Call) -> Any:
    """`observe(array, index)`: what another thread has published there."""
    return call.builder.load_atomic(call.address(0, reach=1, element=INT64), "acquire", align=8)


@_operation(_common)
def full(call: Call) -> Any:
    """`full(value)`: that value in every lane."""
    return call.operands()[1][0]


@_operation(lambda: INTS)
def numbers(call: Call) -> Any:
    """`numbers()`: 0, 1, 2 and so on."""
    return INTS.native(list(range(LANES)))


@_operation(lambda mask, *choices: _common(*choices))
def where(call: Call) -> Any:
    return call.builder.select(call.values[0], *call.operands(1)[1])


def _either(first: Any, second: Any) -> Any:
    if isinstance(first, Vector) or isinstance(second, Vector):
        return _common(first, second)
    if first == second:
        return types.unliteral(first)
    return types.float64 if _common(first, second) == FLOATS else types.int64


def _extreme(call: Call, kind: Any, comparison: str, first: Any, position: int) -> Any:
    """`first` if the comparison with the argument at `position` holds, and otherwise that."""
    second = call.converted(position, kind)
    return call.builder.select(call.compared(kind, comparison, first, second), first, second)


@_operation(_either)
def minimum(call: Call) -> Any:
    """Also what `min` means in a kernel, for vectors or signed scalars."""
    kind = _either(*call.types)
    return _extreme(call, kind, "<", call.converted(0, kind), 1)


@_operation(_either)
def maximum(call: Call) -> Any:
    kind = _either(*call.types)
    return _extreme(call, kind, ">", call.converted(0, kind), 1)


@_operation(_common)
def clip(call: Call) -> Any:
    """`clip(values, low, high)`"""
    kind = _common(*call.types)
    return _extreme(call, kind, "<", _extreme(call, kind, ">", call.converted(0, kind), 1), 2)


@_operation(lambda values: FLOATS)
def sqrt(call: Call) -> Any:
    return call.llvm(f"sqrt.{FLOATS.suffix}", FLOATS.native, call.values[0])


@_operation(lambda values: FLOATS)
def absolute(call: Call) -> Any:
    return call.llvm(f"fabs.{FLOATS.suffix}", FLOATS.native, call.values[0])


@_operation(lambda first, second: FLOATS)
def pair_sums(call: Call) -> Any:
    """`pair_sums(first, second)`: the sums of lanes 0 and 1, 2 and 3, and so on through both."""
    picks = (INTS.native(list(range(start, 2 * LANES, 2))) for start in (0, 1))
    return call.builder.fadd(*(call.builder.shuffle_vector(*call.values, pick) for pick in picks))


@_operation(lambda values: INTS)
def truncate(call: Call) -> Any:
    return call.builder.fptosi(call.values[0], INTS.native)


@_operation(lambda values: INTS if values == FLOATS else FLOATS)
def reinterpret(call: Call) -> Any:
    """The same bits, floats as integers or integers as floats."""
    other = INTS if call.types[0] == FLOATS else FLOATS
    return call.builder.bitcast(call.values[0], other.native)


def _reduced(call: Call, extreme: str) -> Any:
    kind = call.types[0]
    name = f"vector.reduce.{'f' if kind == FLOATS else 's'}{extreme}.{kind.suffix}"
    return call.llvm(name, kind.native.element, call.values[0], fast=kind == FLOATS)


@_operation(lambda values: values.element)
def lowest(call: Call) -> Any:
    return _reduced(call, "min")


@_operation(lambda values: values.element)
def highest(call: Call) -> Any:
    return _reduced(call, "max")


@_operation(lambda values: types.float32)
def total(call: Call) -> Any:
    name, zero = f"vector.reduce.fadd.{FLOATS.suffix}", ir.FloatType()(0)
    return call.llvm(name, ir.FloatType(), zero, call.values[0], fast=True)


@_operation(lambda mask: types.int64)
def bits(call: Call) -> Any:
    """A mask as an integer, lane 0 in its lowest bit."""
    return call.builder.zext(call.builder.bitcast(call.values[0], ir.IntType(LANES)), INT64)


@_operation(lambda number: types.int64)
def first_bit(call: Call) -> Any:
    """The position of the lowest set bit."""
    return call.builder.cttz(call.values[0], ir.IntType(1)(1))


@_operation(lambda number: types.int64)
def bit_length(call: Call) -> Any:
    return call.builder.sub(INT64(64), call.builder.ctlz(call.values[0], ir.IntType(1)(0)))


def _operator(functions: list[Any], instruction: str) -> None:
    compares = not instruction.isalpha() and instruction not in ("and_", "or_")

    def result(first: Any, second: Any) -> Vector | None:
        if isinstance(first, Vector) or isinstance(second, Vector):
            return MASK if compares else _common(first, second)
        return None

    def emit(*site: Any) -> Any:
        call = Call(*site)
        kind, operands = call.operands()
        if compares:
            return call.compared(kind, instruction, *operands)
        if kind == FLOATS:  # "contract" lets a product and a sum become one fused instruction.
            return getattr(call.builder, f"f{instruction}")(*operands, flags=["contract"])
        return getattr(call.builder, instruction)(*operands)

    for function in functions:
        type_callable(function)(lambda context: result)
        for pair in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
            lower_builtin(function, *pair)(emit)


_operator([operator.add, operator.iadd], "add")
_operator([operator.sub, operator.isub], "sub")
_operator([operator.mul, operator.imul], "mul")
_operator([operator.truediv], "div")
_operator([operator.and_], "and_")
_operator([operator.or_, operator.ior], "or_")
_operator([operator.lshift], "shl")
_operator([operator.rshift], "lshr")
_operator([operator.lt], "<")
_operator([operator.le], "<=")
_operator([operator.gt], ">")
_operator([operator.eq], "==")
_operator([operator.ne], "!=")
