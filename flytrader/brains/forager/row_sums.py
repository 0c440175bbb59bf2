"""A weighted sum of table rows that stays in vector registers, which a plain loop cannot ask for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64
_EDGES_AHEAD = 16  # rows of a large graph come from memory, so they are requested early
_CACHE_LINE = 64


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start, table, rows, weights, total = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    vector, small = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
    index, bytes_at = rows.nitems.type, ir.IntType(8).as_pointer()
    prefetch = builder.module.declare_intrinsic(
        "llvm.prefetch", [bytes_at], ir.FunctionType(ir.VoidType(), [bytes_at, *[small] * 3])
    )

    def vectors(array: Any) -> Any:
        return builder.bitcast(array.data, vector.as_pointer())

    def row_of(edge: Any) -> Any:
        row = builder.zext(builder.load(builder.gep(rows.data, [edge])), index)
        return builder.gep(vectors(table), [row])

    running = cgutils.alloca_once_value(builder, builder.load(vectors(start), align=4))
    with cgutils.for_range(builder, weights.nitems) as loop:
        later = builder.add(loop.index, index(_EDGES_AHEAD))
        later = builder.select(builder.icmp_signed("<", later, rows.nitems), later, loop.index)
        coming = builder.bitcast(row_of(later), bytes_at)
        for offset in range(0, 4 * LANES, _CACHE_LINE):
            line = builder.gep(coming, [index(offset)])
            builder.call(prefetch, [line, small(0), small(3), small(1)])
        weight = builder.load(builder.gep(weights.data, [loop.index]))
        alone = builder.insert_element(vector(None), weight, small(0))
        in_every_lane = builder.shuffle_vector(alone, alone, ir.VectorType(small, LANES)(None))
        product = builder.fmul(in_every_lane, builder.load(row_of(loop.index), align=4))
        builder.store(builder.fadd(builder.load(running), product), running)
    builder.store(builder.load(running), vectors(total), align=4)
    return context.get_dummy_value()


@intrinsic  # type: ignore[untyped-decorator]
def add_rows(_: Any, start: Any, table: Any, rows: Any, weights: Any, total: Any) -> Any:
    """total = start + Σₑ weights[e] · table[rows[e]], added in order.

    All are contiguous. `rows` is uint32 and may run on beyond `weights`; the others are float32,
    and `start`, `total` and each row of `table` are `LANES` long.
    """
    return types.void(start, table, rows, weights, total), _emit
