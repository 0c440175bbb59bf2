"""The innermost steps of screening, written out as straight-line vector IR.

Numba leaves such short loops rolled, and is slower to compile them than to take the IR.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numba import types

from flytrader.core.compiled.vectors import (
    F32,
    I8,
    I16,
    I32,
    IntType,
    Typed,
    Vector,
    VectorType,
    address,
    call_llvm,
    data_of,
    load_indices,
    operation,
    pick,
    repeated,
    zip_lanes,
)

BLOCK = 128  # stock-weeks that are screened together, one in each lane
HALF = BLOCK // 2  # keys are kept by half blocks, whose shortlist fits the first-level cache
BUNDLE = 7  # synapses in a step; a cell's inputs are padded to whole bundles
# One cache line. Its weights are there twice: rounded for screening, and exact. Bundle c is the
# first of cell c, and `more` is the place of its next one, or else 0.
BUNDLE_TYPE = np.dtype(
    [
        ("neurons", "u2", BUNDLE + 1),
        ("rounded", "i2", BUNDLE),
        ("bias", "i2"),
        ("exact", "f4", BUNDLE),
        ("more", "u4"),
    ]
)
_ROUNDED, _BIAS, _EXACT = 16, 30, 32  # byte offsets
GROUP = 16  # cells in a step


def _read(builder: Any, start: Any, offset: int, kind: Any) -> Any:
    place = builder.gep(start, [I32(offset)])
    return builder.load(builder.bitcast(place, kind.as_pointer()), align=1)


def _keys(context: Any, builder: Any, signature: Any, values: Any) -> Callable[[int], Any]:
    """A function that loads the keys of the n-th cell from the first two arguments' address."""
    start = address(context, builder, signature, values, I8)
    return lambda cell: _read(builder, start, cell * HALF, VectorType(I8, HALF))


def _every(like: Any, value: int) -> Any:
    return like.type([value] * like.type.count)


@operation
def bundle_drive(typing: Any, bundles: Any, index: Any, levels: Any) -> Typed:
    """A bundle's bias plus its sum of floor(weight * level / 65536), in int16."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        narrow, wide = VectorType(I16, BLOCK), VectorType(I32, BLOCK)
        bundle = address(context, builder, signature, values, I8)
        table = builder.bitcast(data_of(context, builder, levels, values[2]), narrow.as_pointer())
        terms = [repeated(builder, _read(builder, bundle, _BIAS, I16), BLOCK)]
        for slot, neuron in enumerate(load_indices(builder, bundle, BUNDLE)):
            weight = repeated(builder, _read(builder, bundle, _ROUNDED + 2 * slot, I16), BLOCK)
            level = builder.load(builder.gep(table, [neuron]), align=2)
            product = builder.mul(builder.sext(weight, wide), builder.sext(level, wide))
            terms.append(builder.trunc(builder.lshr(product, _every(product, 16)), narrow))
        return reduce(builder.add, terms)

    return Vector(types.int16, BLOCK)(bundles, index, levels), emit


@operation
def exact_drive(
    typing: Any, bundles: Any, index: Any, responses: Any, at: Any, drive: Any
) -> Typed:
    """Carry a float32 chain of fused multiply-adds through a bundle, for the row that starts `at`.

    Each step rounds once, also on processors without the instruction.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bundle = address(context, builder, signature, values, I8)
        row = builder.gep(data_of(context, builder, responses, values[2]), [values[3]])
        drive = values[4]
        for slot, neuron in enumerate(load_indices(builder, bundle, BUNDLE)):
            weight = _read(builder, bundle, _EXACT + 4 * slot, F32)
            response = builder.load(builder.gep(row, [neuron]))
            drive = call_llvm(builder, "fma", F32, weight, response, drive)
        return drive

    return types.float32(bundles, index, responses, types.intp, types.float32), emit


@operation
def best_four(typing: Any, keys: Any, index: Any) -> Typed:
    """The four largest keys of a group in each of `HALF` lanes, end to end in any order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        read = _keys(context, builder, signature, values)

        def ordered(four: list[Any], *pairs: tuple[int, int]) -> list[Any]:
            for i, j in pairs:
                x, y = four[i], four[j]
                four[i], four[j] = (call_llvm(builder, f, x.type, x, y) for f in ("smax", "smin"))
            return four

        best: list[Any] = []
        for start in range(0, GROUP, 4):
            four = [read(start + cell) for cell in range(4)]
            four = ordered(four, (0, 1), (2, 3), (0, 2), (1, 3), (1, 2))
            if best:
                if start > 4:
                    best = ordered(best, (0, 2), (1, 3), (0, 1), (2, 3))
                rivals = zip(best, reversed(four), strict=True)
                four = [call_llvm(builder, "smax", x.type, x, y) for x, y in rivals]
            best = four
        low, high = (pick(builder, best[at], best[at + 1], range(2 * HALF)) for at in (0, 2))
        return pick(builder, low, high, range(4 * HALF))

    return Vector(types.int8, 4 * HALF)(keys, index), emit


@operation
def word_marks(typing: Any, keys: Any, index: Any, low: Any, high: Any) -> Typed:
    """For each lane, two words of bits about 64 cells: from `low` up, and from `low` to `high`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, high = values[2:]
        read = _keys(context, builder, signature, values)
        from_low, between = [], []
        for byte in range(8):
            over = reached = low.type(None)
            for bit in range(8):
                key, flag = read(8 * byte + bit), _every(low, 1 << bit)
                is_over = builder.icmp_signed(">", key, high)
                over = builder.select(is_over, builder.add(over, flag), over)
                is_reached = builder.icmp_signed(">=", key, low)
                reached = builder.select(is_reached, builder.add(reached, flag), reached)
            from_low.append(reached)
            between.append(builder.xor(over, reached))
        words = []
        for parts in (from_low, between):
            while len(parts) > 1:
                pairs = [
                    zip_lanes(builder, x, y) for x, y in zip(parts[::2], parts[1::2], strict=True)
                ]
                wider = VectorType(IntType(2 * parts[0].type.element.width), low.type.count)
                parts = [builder.bitcast(pair, wider) for pair in pairs]
            words += parts
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(Vector(types.int64, low.lanes), 2)(keys, index, low, high), emit
