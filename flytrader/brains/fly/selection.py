"""Kernels that find each row's most driven cells exactly.

Screening settles all but a handful of cells. Only those get their float32 drive computed.
"""

from typing import NamedTuple

import numpy as np

from flytrader.brains.fly.bits import count_bits, fused_multiply_add, list_low_bits, lowest_bit
from flytrader.brains.fly.screening import BLOCK, WORD, find_cuts, mark, project, quantise
from flytrader.brains.fly.vectors import as_bits, differs, greater, load
from flytrader.core.arrays import Array
from flytrader.core.compile import inlined, kernel

FEW = 16  # doubtful cells that one comparison can rank
WIDEST_SHIFT = 8  # keys then cover every 16-bit estimate
_NARROWEST_SHIFT = 4
_SURE, _DOUBTFUL = 0, 1


class Workspace(NamedTuple):
    """One wiring as the kernel reads it, and one thread's scratch arrays."""

    sources: Array
    weights: Array
    fan_ins: Array
    synapses: Array
    error: int  # the most by which an estimated gap between two drives can be wrong
    window: Array  # the keys' centre and shift, which affect speed and never a code
    levels: Array
    keys: Array
    cuts: Array
    planes: Array
    marks: Array
    contenders: Array  # rows by doubtful cells, as `_standing` gives them
    counts: Array  # of each row's contenders, and of its sure cells
    listed: Array


@inlined
def _screen(space: Workspace, rows: int, active: int) -> None:
    """Mark a block's cells, and move the window to where this block's cuts lay."""
    window, cuts = space.window, space.cuts
    while True:
        centre, shift = window[0], window[1]
        project(space.levels, space.synapses, space.fan_ins, centre, shift, space.keys)
        find_cuts(space.keys, active, cuts)
        low, high = 127, -128
        for row in range(rows):
            low, high = min(low, cuts[row]), max(high, cuts[row])
        if shift == WIDEST_SHIFT or (low > -128 and high < 127):
            break
        window[0], window[1] = 0, WIDEST_SHIFT
    mark(space.keys, cuts, min(((space.error - 1) >> shift) + 1, 127), space.planes, space.marks)
    window[1] = _NARROWEST_SHIFT
    while window[1] < WIDEST_SHIFT and (high - low + 1) << shift > 160 << window[1]:
        window[1] += 1
    middle = centre + ((low + high + 1) << (shift - 1))
    window[0] = 0 if window[1] == WIDEST_SHIFT else max(-32768, min(middle, 32767))


@inlined
def _standing(space: Workspace, responses: Array, row: int, cell: int) -> int:
    """A positive integer that orders cells by exact drive, and then by lowest index."""
    at, drive = np.uint64(cell), np.float32(0)
    for slot in range(np.uint32(space.fan_ins[at])):
        response = responses[np.uint64(row), np.uint32(space.sources[at, slot])]
        drive = fused_multiply_add(space.weights[at, slot], response, drive)
    bits = np.int64(np.float32(drive).view(np.int32))
    ordered = bits if bits >= 0 else -(bits & 0x7FFFFFFF)
    return int((ordered + (1 << 31)) << 16 | (0xFFFF - cell))


@inlined
def _gather_contenders(space: Workspace, responses: Array, first: int, rows: int) -> None:
    marks, counts = space.marks, space.counts
    for row in range(BLOCK):
        counts[_SURE, row] = counts[_DOUBTFUL, row] = 0
    for word in range(len(marks)):
        for row in range(BLOCK):
            counts[_SURE, row] += count_bits(marks[word, _SURE, row])
        for start in range(0, rows, 64):
            waiting = as_bits(differs(load(marks, (2 * word + _DOUBTFUL) * BLOCK + start, 64), 0))
            if rows - start < 64:
                waiting &= (1 << (rows - start)) - 1
            while waiting:
                row = start + lowest_bit(waiting)
                waiting &= waiting - 1
                doubtful = marks[word, _DOUBTFUL, row]
                while doubtful:
                    cell = word * WORD + lowest_bit(doubtful)
                    doubtful &= doubtful - 1
                    if cell < len(space.fan_ins):
                        standing = _standing(space, responses, first + row, cell)
                        space.contenders[row, np.uint64(counts[_DOUBTFUL, row])] = standing
                        counts[_DOUBTFUL, row] += 1


@inlined
def _lowest_winner(contenders: Array, row: int, count: int, places: int) -> int:
    """The `places`-th highest standing, by bisection: linear time, however many tie."""
    cut = 0
    for bit in range(47, -1, -1):
        reached = 0
        for at in range(count):
            reached += contenders[row, at] >= cut + (1 << bit)
        if reached >= places:
            cut += 1 << bit
    return cut


@inlined
def _settle(space: Workspace, row: int, active: int) -> None:
    """Give the places that a row's sure cells leave to its best contenders."""
    contenders = space.contenders
    count, places = space.counts[_DOUBTFUL, row], active - space.counts[_SURE, row]
    cut = _lowest_winner(contenders, row, count, places) if count > FEW else 0
    rivals = load(contenders, row * contenders.shape[1], FEW)
    for at in range(count):
        standing = contenders[row, at]
        if count > FEW:
            wins = standing >= cut
        else:
            wins = count_bits(as_bits(greater(rivals, standing)) & ((1 << count) - 1)) < places
        cell = ~standing & 0xFFFF
        space.marks[cell >> 6, _SURE, row] |= np.int64(wins) << (cell & 63)


@inlined
def _list_winners(space: Workspace, row: int, at: int) -> None:
    for word in range(len(space.marks)):
        bits = space.marks[word, _SURE, row]
        count = count_bits(bits)
        if list_low_bits(space.listed, at, bits, word * WORD) < count:
            for place in range(at, at + count):
                space.listed[place] = word * WORD + lowest_bit(bits)
                bits &= bits - 1
        at += count


@kernel
def select(space: Workspace, responses: Array, scale: float, codes: Array) -> None:
    """Fill each row of `codes` with its most driven cells. `scale` takes responses to int16."""
    active = codes.shape[1]
    for first in range(0, len(responses), BLOCK):
        rows = min(BLOCK, len(responses) - first)
        quantise(responses, first, rows, scale, space.levels)
        _screen(space, rows, active)
        _gather_contenders(space, responses, first, rows)
        for row in range(rows):
            _settle(space, row, active)
        for row in range(rows):
            _list_winners(space, row, row * active)
        for row in range(rows):
            for place in range(active):
                codes[np.uint64(first + row), place] = space.listed[np.uint64(row * active + place)]
