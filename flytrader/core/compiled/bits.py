"""Work on bits that Numba does not offer, for kernels. Words are int64 unless noted."""

from typing import Any

import numpy as np
from numba import types

from flytrader.core.compiled.compile import compiles_for, inlined
from flytrader.core.compiled.vectors import (
    I1,
    I8,
    I16,
    I32,
    I64,
    VOID,
    Typed,
    VectorType,
    address,
    call_llvm,
    call_named,
    operation,
    pick,
    repeated,
)


def _lowest_bit(builder: Any, word: Any) -> Any:
    return call_llvm(builder, "cttz", I64, word, I1(0))


@operation
def lowest_bit(typing: Any, word: Any) -> Typed:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda _, builder, __, values: _lowest_bit(builder, *values)


@operation
def count_bits(typing: Any, words: Any) -> Typed:
    """The number of set bits in a word, or in each of a vector of them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, "ctpop", values[0].type, *values)

    return words(words), emit


@operation
def list_low_bits(typing: Any, array: Any, index: Any, word: Any, offset: Any) -> Typed:
    """Write `offset` plus the positions of the lowest set bits as uint16, without branching.

    Returns how many places it wrote, 16 at most. Those beyond the set bits hold rubbish.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, offset = values[2], builder.trunc(values[3], I16)
        # Without VBMI2, LLVM would expand a compress into far slower code than the loop below.
        if compiles_for(context, "avx512vbmi2"):
            every, listed = VectorType(I8, 64), VectorType(I16, 16)
            mask = builder.bitcast(word, VectorType(I1, 64))
            places = every(list(range(64)))
            packed = call_llvm(builder, "experimental.vector.compress", every, places, mask, places)
            lowest = builder.zext(pick(builder, packed, packed, range(16)), listed)
            target = address(context, builder, signature, values, listed)
            builder.store(builder.add(lowest, repeated(builder, offset, 16)), target, align=1)
            return I64(16)
        target = address(context, builder, signature, values, I16)
        for place in range(7):
            position = builder.add(builder.trunc(_lowest_bit(builder, word), I16), offset)
            builder.store(position, builder.gep(target, [I64(place)]))
            word = builder.and_(word, builder.sub(word, I64(1)))
        return I64(7)

    return types.int64(array, index, types.int64, types.int64), emit


@operation
def prefetch(typing: Any, array: Any, index: Any) -> Typed:
    """Start to bring a flat index into the second-level cache. It may lie beyond the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = address(context, builder, signature, values, I8)
        call_named(builder, "llvm.prefetch.p0", VOID, place, I32(0), I32(2), I32(1))

    return types.void(array, index), emit


@inlined
def scrambled(state: np.uint64) -> np.uint64:
    """SplitMix64's output for a state (Steele, Lea and Flood, 2014)."""
    mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))
