"""Kernels that sort a block's cells into surely active, surely silent and doubtful.

The rows of a block lie in the vector lanes. Drives are estimated in 16-bit integers, with a known
bound on the error, and kept as one-byte keys: (estimate - centre) >> shift, saturated.
"""

import numpy as np

from flytrader.brains.fly.vectors import (
    add,
    add_saturating,
    convert,
    exclusive_or,
    full,
    greater,
    load,
    load_some,
    multiply,
    multiply_high,
    reinterpret,
    shift_right,
    store,
    subtract_saturating,
    where,
    zipped,
)
from flytrader.core.arrays import Array
from flytrader.core.compile import inlined

BLOCK = 128  # rows
HALF_BLOCK = 64
WORD = 64  # cells whose bits share a word


@inlined
def _transpose(values: Array, size: int, doublings: int) -> None:
    """Turn 2**doublings rows into columns, by an odd number of perfect shuffles.

    The table is the first `size` values, and its transpose the next `size`.
    """
    source, target = 0, size
    for _ in range(doublings):
        for at in range(0, size // 2, 64):
            upper, lower = load(values, source + at, 64), load(values, source + size // 2 + at, 64)
            store(values, target + 2 * at, zipped(upper, lower))
        source, target = target, source


@inlined
def quantise(responses: Array, first: int, rows: int, scale: float, levels: Array) -> None:
    """Put a block's scaled responses into the second half of `levels`, as neurons by rows."""
    neurons = responses.shape[1]
    for at in range(0, BLOCK * neurons, 16):
        values = load_some(responses, first * neurons + at, 16, rows * neurons - at)
        store(levels, at, convert(multiply(values, scale), np.int16))
    _transpose(levels, BLOCK * neurons, 7)


@inlined
def project(
    levels: Array, synapses: Array, fan_ins: Array, centre: int, shift: int, keys: Array
) -> None:
    """Fill `keys`, cells by rows. A synapse is a place in `levels` and an int16 weight, twice."""
    for cell in range(len(fan_ins)):
        drive = full(np.int16(0), BLOCK)
        for slot in range(np.uint32(fan_ins[cell])):
            weight = reinterpret(full(synapses[cell, slot, 1], HALF_BLOCK), np.int16)
            drive = add(drive, multiply_high(load(levels, synapses[cell, slot, 0], BLOCK), weight))
        key = shift_right(subtract_saturating(drive, centre), shift)
        store(keys, cell * BLOCK, convert(key, np.int8))


@inlined
def find_cuts(keys: Array, active: int, cuts: Array) -> None:
    """Each row's `active`-th largest key, by bisection."""
    cut = full(np.int8(-128), BLOCK)
    for bit in range(7, -1, -1):
        below = add(cut, (1 << bit) - 1)
        missing = full(np.int32(active), BLOCK)
        for group in range(0, len(keys), 128):
            even = odd = full(np.int8(0), BLOCK)
            for cell in range(group, min(group + 128, len(keys)), 2):
                even = where(greater(load(keys, cell * BLOCK, BLOCK), below), add(even, -1), even)
                odd = where(
                    greater(load(keys, (cell + 1) * BLOCK, BLOCK), below), add(odd, -1), odd
                )
            missing = add(missing, convert(add(even, odd), np.int32))
        cut = where(greater(missing, 0), cut, add(below, 1))
    store(cuts, 0, cut)


@inlined
def mark(keys: Array, cuts: Array, slack: int, planes: Array, marks: Array) -> None:
    """Set each cell's bit if its key is above the cut by more than `slack`, or within it.

    `marks` is words by (sure, doubtful) by rows.
    """
    sure_above = add_saturating(load(cuts, 0, BLOCK), slack)
    silent_below = subtract_saturating(load(cuts, 0, BLOCK), slack)
    for word in range(len(marks)):
        for byte in range(8):
            sure = full(np.int8(0), BLOCK)
            possible = full(np.int8(-1), BLOCK)
            for bit in range(8):
                key = load(keys, (word * WORD + byte * 8 + bit) * BLOCK, BLOCK)
                sure = where(greater(key, sure_above), add(sure, 1 << bit), sure)
                possible = where(greater(silent_below, key), add(possible, -1 << bit), possible)
            store(planes, 2 * byte * BLOCK, sure)
            store(planes, (2 * byte + 1) * BLOCK, exclusive_or(possible, sure))
        _transpose(planes, 16 * BLOCK, 3)
        for at in range(0, 2 * BLOCK, 16):
            store(marks, word * 2 * BLOCK + at, load(planes, 16 * BLOCK + 8 * at, 128))
