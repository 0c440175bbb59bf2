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
    word_marks,
)
from flytrader.core.arrays import Array
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined
from flytrader.core.compiled.vectors import (
    add,
    add_saturating,
    both,
    convert,
    full,
    greater,
    halves,
    joined,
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
_FOUR_CELLS = 4 * HALF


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
def quantise(
    responses: Array, first: int, rows: int, scale: float, shift: float, levels: Array
) -> None:
    """Put a block's responses, scaled and shifted, into the second half of `levels`, by neuron."""
    neurons = responses.shape[1]
    for at in range(0, BLOCK * neurons, 64):
        values = load_some(responses, first * neurons + at, 64, rows * neurons - at)
        store(levels, at, convert(add(multiply(values, scale), shift), np.int16))
    _transpose(levels, BLOCK * neurons, 7)


@inlined
def project(
    levels: Array,
    bundles: Array,
    cells: int,
    window: Array,
    keys: Array,
    leaders: Array,
    upcoming: tuple[Array, Array],
) -> None:
    """Fill `keys`, and `leaders` with each row's best four keys of every sixteen.

    Those are nearly all the winners of a sparse code. Main memory is idle meanwhile, so each
    cell fetches a little of both `upcoming` arrays.
    """
    centre, shift = window[0], window[1]
    for group in range((cells + GROUP - 1) // GROUP):
        for cell in range(np.uint32(group * GROUP), np.uint32((group + 1) * GROUP)):
            prefetch(upcoming[0], 8 * cell)
            prefetch(upcoming[1], 8 * cell)
            drive, at = bundle_drive(bundles, cell, levels), bundles[cell].more
            while at:
                drive, at = add(drive, bundle_drive(bundles, at, levels)), bundles[at].more
            key = shift_right(subtract_saturating(drive, centre), shift)
            lower, upper = halves(convert(key, np.int8))
            store(keys, cell * HALF, lower)
            store(keys, (keys.shape[1] + cell) * HALF, upper)
        for half in range(2):
            best = best_four(keys, (half * keys.shape[1] + group * GROUP) * HALF)
            store(leaders, (half * leaders.shape[1] + 4 * group) * HALF, best)


@inlined
def find_cuts(keys: Array, active: int) -> Any:
    """Each row's `active`-th largest key, by bisection."""
    cut = full(np.int8(-128), HALF)
    for bit in range(7, -1, -1):
        below = add(cut, (1 << bit) - 1)
        missing, limits = full(np.int32(active), HALF), joined(below, below)
        limits = joined(limits, limits)  # four cells a step
        for start in range(0, len(keys), 128):  # as many as a byte can count
            counts = full(np.int8(0), _FOUR_CELLS)
            for cell in range(start, min(start + 128, len(keys)), 4):
                above = greater(load(keys, cell * HALF, _FOUR_CELLS), limits)
                counts = where(above, add(counts, -1), counts)
            missing = add(missing, convert(add(*halves(add(*halves(counts)))), np.int32))
        cut = where(greater(missing, 0), cut, add(below, 1))
    return cut


@inlined
def mark(keys: Array, cuts: Array, slack: int, cells: int, marks: Array) -> None:
    """Set the bits of the cells that may be active, and of the doubtful ones among them.

    `marks` is (possible, doubtful) by words by rows.
    """
    cut = load(cuts, 0, HALF)
    low, high = subtract_saturating(cut, slack), add_saturating(cut, slack)
    for word in range(marks.shape[1]):
        possible, doubtful = word_marks(keys, word * WORD * HALF, low, high)
        store(marks, word * HALF, possible)
        store(marks, (marks.shape[1] + word) * HALF, doubtful)
    real = (2 << ((cells - 1) % WORD)) - 1  # the last word is padded
    for kind in range(2):
        last = ((kind + 1) * marks.shape[1] - 1) * HALF
        store(marks, last, both(load(marks, last, HALF), real))
