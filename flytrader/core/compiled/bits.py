"""Work on bits that Numba does not offer, for kernels. Words are int64 unless noted."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from flytrader.core.compiled.compile import inlined
from flytrader.core.compiled.vectors import Typed, address, call_llvm, operation, pick, repeated

_I8, _I16, _I64 = ir.IntType(8), ir.IntType(16), ir.IntType(64)


def _lowest_bit(builder: Any, word: Any) -> Any:
    return call_llvm(builder, "cttz", _I64, word, ir.IntType(1)(0))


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
        word, offset = values[2], builder.trunc(values[3], _I16)
        # Without VBMI2, LLVM would expand a compress into far slower code than the loop below.
        if "+avx512vbmi2" in context.codegen().magic_tuple()[2]:
            every, listed = ir.VectorType(_I8, 64), ir.VectorType(_I16, 16)
            mask = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
            places = every(list(range(64)))
            packed = call_llvm(builder, "experimental.vector.compress", every, places, mask, places)
            lowest = builder.zext(pick(builder, packed, packed, range(16)), listed)
            target = address(context, builder, signature, values, listed)
            builder.store(builder.add(lowest, repeated(builder, offset, 16)), target, align=1)
            return _I64(16)
        target = address(context, builder, signature, values, _I16)
        for place in range(7):
            position = builder.add(builder.trunc(_lowest_bit(builder, word), _I16), offset)
            builder.store(position, builder.gep(target, [_I64(place)]))
            word = builder.and_(word, builder.sub(word, _I64(1)))
        return _I64(7)

    return types.int64(array, index, types.int64, types.int64), emit


@operation
def prefetch(typing: Any, array: Any, index: Any) -> Typed:
    """Start to bring a flat index into the second-level cache. It may lie beyond the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = address(context, builder, signature, values, _I8)
        options = [ir.IntType(32)(option) for option in (0, 2, 1)]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (place, *options)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, *options])

    return types.void(array, index), emit


@inlined
def scrambled(state: np.uint64) -> np.uint64:
    """SplitMix64's output for a state (Steele, Lea and Flood, 2014)."""
    mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))
