"""Fixed-width vectors for kernels, as LLVM IR that every processor can run.

A vector may be wider than a register: LLVM splits it. Lanes are combined in the order written,
so no result depends on the processor. Arrays are C-ordered, indexed flat and not bounds-checked.
Memory is taken to be little-endian. Where an operation takes two vectors, the second may be
a scalar. Other modules that emit code for kernels take llvmlite's types from here.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

Typed = tuple[Any, Callable[..., Any]]  # an intrinsic's signature, and what emits its code
IntType, VectorType = ir.IntType, ir.VectorType
I1, I8, I16, I32, I64 = map(IntType, (1, 8, 16, 32, 64))
F32, F64, VOID = ir.FloatType(), ir.DoubleType(), ir.VoidType()


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, VectorType(lane, kind.lanes))


def operation(define: Callable[..., Typed]) -> Any:
    """Make an intrinsic whose constant arguments, such as lane counts, arrive as literals."""
    return intrinsic(prefer_literal=True)(define)


def call_named(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, arguments)


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own functions; LLVM completes the name from the types."""
    like = arguments[0].type if result is VOID else result
    suffix = f"v{like.count}{like.element}" if isinstance(like, VectorType) else like
    return call_named(builder, f"llvm.{name}.{suffix}", result, *arguments)


def pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """The listed lanes of two vectors laid end to end."""
    order = list(lanes)
    return builder.shuffle_vector(first, second, VectorType(I32, len(order))(order))


def repeated(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(VectorType(scalar.type, 1)(None), scalar, I32(0))
    return pick(builder, single, single, [0] * lanes)


def data_of(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def load_indices(builder: Any, start: Any, count: int) -> list[Any]:
    """Consecutive uint16, fetched four at a time because loads are what limits these kernels."""
    words = builder.bitcast(start, I64.as_pointer())
    fours = [builder.load(builder.gep(words, [I64(at // 4)]), align=2) for at in range(0, count, 4)]
    shifted = (builder.lshr(fours[at // 4], I64(16 * (at % 4))) for at in range(count))
    return [builder.and_(word, I64(0xFFFF)) for word in shifted]


def address(context: Any, builder: Any, signature: Any, values: Any, of: Any) -> Any:
    """A pointer to an `of` at the array and the flat index that are the first two arguments."""
    data = data_of(context, builder, signature.args[0], values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), of.as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, like: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    return repeated(builder, context.cast(builder, value, kind, like.dtype), like.lanes)


def _is_float(vector: Any) -> bool:
    return not isinstance(vector.type.element, IntType)


def _lanewise(combine: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    def define(typing: Any, left: Any, right: Any) -> Typed:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return combine(builder, values[0], _as_vector(context, builder, values[1], right, left))

        return (result(left) if result else left)(left, right), emit

    return operation(define)


def zip_lanes(builder: Any, left: Any, right: Any) -> Any:
    lanes = left.type.count
    return pick(builder, left, right, (i // 2 + i % 2 * lanes for i in range(2 * lanes)))


def _mask_of(kind: Vector) -> Vector:
    return Vector(types.boolean, kind.lanes)


def _twice(kind: Vector) -> Vector:
    return Vector(kind.dtype, 2 * kind.lanes)


def _saturating(name: str) -> Any:
    return _lanewise(lambda b, x, y: call_llvm(b, f"{name}.sat", x.type, x, y))


def _comparison(sign: str) -> Any:
    """False wherever either side is NaN."""
    return _lanewise(
        lambda b, x, y: (b.fcmp_ordered if _is_float(x) else b.icmp_signed)(sign, x, y), _mask_of
    )


def _each_lane(name: str) -> Any:
    def define(typing: Any, vector: Any) -> Typed:
        return vector(vector), lambda _, b, __, values: call_llvm(b, name, values[0].type, *values)

    return operation(define)


absolute = _each_lane("fabs")
square_root = _each_lane("sqrt")
add = _lanewise(lambda b, x, y: b.fadd(x, y) if _is_float(x) else b.add(x, y))
subtract = _lanewise(lambda b, x, y: b.fsub(x, y) if _is_float(x) else b.sub(x, y))
multiply = _lanewise(lambda b, x, y: b.fmul(x, y))
divide = _lanewise(lambda b, x, y: b.fdiv(x, y))
both = _lanewise(lambda b, x, y: b.and_(x, y))
add_saturating = _saturating("sadd")
subtract_saturating = _saturating("ssub")
shift_right = _lanewise(lambda b, x, y: b.ashr(x, y))
shift_left = _lanewise(lambda b, x, y: b.shl(x, y))
at_least = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
at_most = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
greater = _comparison(">")
less = _comparison("<")
differs = _comparison("!=")
zipped = _lanewise(zip_lanes, _twice)  # x0 y0 x1 y1 ...
joined = _lanewise(lambda b, x, y: pick(b, x, y, range(2 * x.type.count)), _twice)


@operation
def full(typing: Any, scalar: Any, lanes: Any) -> Typed:
    """A vector with the scalar in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return repeated(builder, values[0], lanes.literal_value)

    return Vector(types.unliteral(scalar), lanes.literal_value)(scalar, lanes), emit


@operation
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.load(address(context, builder, signature, values, kind), align=1)

    return Vector(array.dtype, lanes.literal_value)(array, index, lanes), emit


def _first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    places = VectorType(I32, lanes)(list(range(lanes)))
    return builder.icmp_signed("<", places, repeated(builder, builder.trunc(count, I32), lanes))


@operation
def load_some(typing: Any, array: Any, index: Any, lanes: Any, count: Any) -> Typed:
    """Load `count` lanes at most. The others are zero, and their memory is not touched."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        wanted = _first_lanes(builder, values[3], kind.count)
        source = address(context, builder, signature, values, kind)
        return call_llvm(builder, "masked.load", kind, source, I32(1), wanted, kind(None))

    return Vector(array.dtype, lanes.literal_value)(array, index, lanes, types.int64), emit


@operation
def store(typing: Any, array: Any, index: Any, vector: Any) -> Typed:
    """Write the vector's bytes, whatever the array's type."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = address(context, builder, signature, values, values[2].type)
        builder.store(values[2], target, align=1)

    return types.void(array, index, vector), emit


@operation
def store_some(typing: Any, array: Any, index: Any, vector: Any, count: Any) -> Typed:
    """Write `count` lanes at most. The memory of the others is not touched."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = values[2].type
        target = address(context, builder, signature, values, kind)
        # Many processors are slow to mask a store.
        is_partial = builder.icmp_signed("<", values[3], I64(kind.count))
        with builder.if_else(is_partial) as (some, every):
            with some:
                wanted = _first_lanes(builder, values[3], kind.count)
                call_llvm(builder, "masked.store", VOID, values[2], target, I32(1), wanted)
            with every:
                builder.store(values[2], target, align=1)

    return types.void(array, index, vector, types.int64), emit


@operation
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(*values[:2], _as_vector(context, builder, values[2], other, chosen))

    return chosen(mask, chosen, other), emit


@operation
def convert(typing: Any, vector: Any, to: Any) -> Typed:
    """Widen each lane, cut floats to integers, or narrow integers with saturation."""
    source, target = vector.dtype, to.instance_type

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, value = context.get_value_type(signature.return_type), values[0]
        if isinstance(source, types.Float):
            cast = builder.fpext if isinstance(target, types.Float) else builder.fptosi
            return cast(value, kind)
        if target.bitwidth > source.bitwidth:
            return builder.sext(value, kind)
        for name, limit in (("smax", target.minval), ("smin", target.maxval)):
            value = call_llvm(builder, name, value.type, value, value.type([limit] * kind.count))
        return builder.trunc(value, kind)

    return Vector(target, vector.lanes)(vector, to), emit


@operation
def reinterpret(typing: Any, vector: Any, to: Any) -> Typed:
    """The same bytes, as lanes of another type."""
    lanes = vector.lanes * vector.dtype.bitwidth // to.instance_type.bitwidth

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return Vector(to.instance_type, lanes)(vector, to), emit


@operation
def halves(typing: Any, vector: Any) -> Typed:
    half = vector.lanes // 2

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [pick(builder, values[0], values[0], range(at, at + half)) for at in (0, half)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(Vector(vector.dtype, half), 2)(vector), emit


@operation
def sum_pairs(typing: Any, vector: Any) -> Typed:
    """The sum of the even lanes and the sum of the odd lanes, by repeated halving."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        while (half := total.type.count // 2) > 1:
            low, high = (pick(builder, total, total, range(at, at + half)) for at in (0, half))
            total = builder.fadd(low, high)
        return total

    return Vector(vector.dtype, 2)(vector), emit


@operation
def as_bits(typing: Any, mask: Any) -> Typed:
    """A mask of up to 64 lanes as an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], IntType(mask.lanes)), I64)

    return types.int64(mask), emit
