"""Kernels that sort a block's cells into surely active, surely silent and doubtful.

The rows of a block lie in the vector lanes. Drives are estimated in 16-bit integers, with a known
bound on the error, and kept as one-byte keys: (estimate - centre) >> shift, saturated.

A row's cut is a key that at least k cells reach, and its slack is the error bound in keys. A cell
more than the slack below the cut is beaten by k others, so it is silent. One more than the slack
above it beats every cell at or below the cut, so it is active if at most k cells exceed the cut.
"""

from typing import Any

import numpy as np

from flytrader.brains.sparse.unrolled import (
    BLOCK,
    GROUP,
    HALF,
    best_four,
    bundle_drive,
    count_down,
    word_marks,
)
from flytrader.core.arrays import Array
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined
from flytrader.core.compiled.vectors import (
    add,
    add_saturating,
    convert,
    full,
    greater,
    halves,
    load,
    load_some,
    multiply,
    shift_right,
    store,
    subtract_saturating,
    where,
    zipped,
)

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
    levels: Array,
    bundles: Array,
    starts: Array,
    window: Array,
    keys: Array,
    upcoming: tuple[Array, Array],
) -> None:
    """Fill `keys`. Cell c has the `bundles` from `starts[c]` to `starts[c + 1]`.

    Main memory is idle meanwhile, so each cell fetches a little of both `upcoming` arrays.
    """
    at, centre, shift = 0, window[0], window[1]
    for cell in range(len(starts) - 1):
        prefetch(upcoming[0], 8 * cell)
        prefetch(upcoming[1], 8 * cell)
        drive = bundle_drive(bundles, at, levels)
        at += 1
        while at < starts[cell + 1]:
            drive = add(drive, bundle_drive(bundles, at, levels))
            at += 1
        key = shift_right(subtract_saturating(drive, centre), shift)
        lower, upper = halves(convert(key, np.int8))
        store(keys, cell * HALF, lower)
        store(keys, (keys.shape[1] + cell) * HALF, upper)


@inlined
def shortlist(keys: Array, leaders: Array) -> None:
    """Keep each row's best four keys of every sixteen: nearly all the winners of a sparse code."""
    for group in range(len(keys) // GROUP):
        best = best_four(keys, group * GROUP * HALF)
        store(leaders, 4 * group * HALF, best[0])
        store(leaders, (4 * group + 1) * HALF, best[1])
        store(leaders, (4 * group + 2) * HALF, best[2])
        store(leaders, (4 * group + 3) * HALF, best[3])


@inlined
def find_cuts(keys: Array, active: int) -> Any:
    """Each row's `active`-th largest key, by bisection."""
    cut = full(np.int8(-128), HALF)
    for bit in range(7, -1, -1):
        below = add(cut, (1 << bit) - 1)
        missing = full(np.int32(active), HALF)
        for start in range(0, len(keys), 128):  # as many as a byte can count
            counts = full(np.int8(0), HALF)
            for group in range(start // GROUP, min(start + 128, len(keys)) // GROUP):
                counts = count_down(keys, group * GROUP * HALF, below, counts)
            missing = add(missing, convert(counts, np.int32))
        cut = where(greater(missing, 0), cut, add(below, 1))
    return cut


@inlined
def mark(keys: Array, cuts: Array, slack: int, marks: Array) -> None:
    """Set each cell's bit if its key is above the cut by more than `slack`, or within it.

    `marks` is (sure, doubtful) by words by rows.
    """
    cut = load(cuts, 0, HALF)
    low, high = subtract_saturating(cut, slack), add_saturating(cut, slack)
    for word in range(marks.shape[1]):
        sure, doubtful = word_marks(keys, word * WORD * HALF, low, high)
        store(marks, word * HALF, sure)
        store(marks, (marks.shape[1] + word) * HALF, doubtful)
