"""A hint to the processor, for kernels."""

from typing import Any

from llvmlite import ir
from numba import types

from flytrader.brains.fly.vectors import Typed, address, operation


@operation
def prefetch(typing: Any, array: Any, index: Any) -> Typed:
    """Start to bring the cache line at a flat index into every cache, for reading."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        line, flag = address(context, builder, signature, values, ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [line.type, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [line.type], kind)
        builder.call(hint, [line, flag(0), flag(3), flag(1)])

    return types.void(array, index), emit
