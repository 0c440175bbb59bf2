"""Kernels that find each row's most driven cells exactly.

Screening settles all but a handful of cells, the contenders. Only they get a float32 drive.
"""

from typing import NamedTuple

import numpy as np

from flytrader.brains.sparse.screening import WORD, find_cuts, mark, project, quantise, shortlist
from flytrader.brains.sparse.unrolled import BLOCK, HALF, exact_drive
from flytrader.core.arrays import Array
from flytrader.core.compiled.bits import count_bits, list_low_bits, lowest_bit
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.vectors import add, as_bits, differs, full, greater, load, store

FEW = 16  # doubtful cells that one comparison can rank
WIDEST_SHIFT = 8  # keys then cover every 16-bit estimate
_NARROWEST_SHIFT = 4  # a key is then about as wide as the estimate's error
_WINDOW_FILL = 160  # of the 256 keys, the most that one block's cuts should span
_SURE, _DOUBTFUL, _ABOVE_CUT, _LOWEST_WINNER = range(4)


class Workspace(NamedTuple):
    """One wiring as the kernel reads it, and one thread's scratch arrays."""

    bundles: Array
    starts: Array  # of each cell's bundles, and the end of the last
    error: int  # the most by which an estimated gap between two drives can be wrong
    window: Array  # the keys' centre and shift, which affect speed and never a code
    levels: Array
    keys: Array  # half blocks by cells by rows
    leaders: Array  # a shortlist of half a block's keys; empty for a dense code
    cuts: Array  # half blocks by rows
    marks: Array
    entries: Array  # the contenders of all rows: cell * HALF + row
    places: Array  # of each entry in its row of standings
    standings: Array  # rows by their contenders
    tallies: Array  # by row: sure cells, contenders, those above the cut, the lowest winner


@inlined
def _screen(space: Workspace, rows: int, active: int, upcoming: tuple[Array, Array]) -> int:
    """Find a block's keys and cuts, and move the window to them. Returns the keys' slack."""
    window, cuts = space.window, space.cuts
    while True:
        centre, shift = window[0], window[1]
        levels = space.levels[len(space.levels) // 2 :]
        project(levels, space.bundles, space.starts, window, space.keys, upcoming)
        for half in range(2):
            keys = space.keys[half]
            if len(space.leaders):
                shortlist(keys, space.leaders)
                keys = space.leaders
            store(cuts, half * HALF, find_cuts(keys, active))
        low, high = 127, -128
        for row in range(rows):
            low, high = min(low, cuts[row]), max(high, cuts[row])
        if shift == WIDEST_SHIFT or (low > -128 and high < 127):
            break
        window[0], window[1] = 0, WIDEST_SHIFT
    window[1] = _NARROWEST_SHIFT
    while window[1] < WIDEST_SHIFT and (high - low + 1) << shift > _WINDOW_FILL << window[1]:
        window[1] += 1
    middle = centre + ((low + high + 1) << (shift - 1))
    window[0] = 0 if window[1] == WIDEST_SHIFT else max(-32768, min(middle, 32767))
    return int(min(((space.error - 1) >> shift) + 1, 127))


@inlined
def _list_bits(listed: Array, at: int, bits: int, offset: int) -> int:
    """List the set bits from flat index `at`, and return the end. What follows may be spoilt."""
    stop = at + count_bits(bits)
    if at > listed.size - 16 or list_low_bits(listed, at, bits, offset) < count_bits(bits):
        while bits:
            store(listed, at, full(np.uint16(offset + lowest_bit(bits)), 1))
            bits &= bits - 1
            at += 1
    return int(stop)


@inlined
def _enter(space: Workspace, entered: int, word: int, row: int, bits: int) -> int:
    """Enter one word's cells as contenders. Returns how many have now entered."""
    while bits:
        cell = word * WORD + lowest_bit(bits)
        bits &= bits - 1
        space.entries[np.uint64(entered)] = cell * HALF + row
        entered += cell < len(space.starts) - 1
    return entered


@inlined
def _enter_doubtful(space: Workspace, rows: int) -> int:
    marks, tallies, words = space.marks, space.tallies, space.marks.shape[1]
    sure, found, entered = full(0, HALF), 0, 0
    for word in range(words):
        sure = add(sure, count_bits(load(marks, word * HALF, HALF)))
        in_doubt = as_bits(differs(load(marks, (words + word) * HALF, HALF), 0))
        # `places` is free until the contenders are weighed.
        found = _list_bits(space.places, found, in_doubt & ((2 << (rows - 1)) - 1), word * HALF)
    for at in range(found):
        word, row = space.places[at] // HALF, space.places[at] % HALF
        entered = _enter(space, entered, word, row, marks[_DOUBTFUL, word, row])
    store(tallies, _SURE * HALF, sure)
    store(tallies, _DOUBTFUL * HALF, full(0, HALF))
    store(tallies, _ABOVE_CUT * HALF, full(0, HALF))
    return entered


@inlined
def _standing(space: Workspace, responses: Array, row: int, cell: int) -> int:
    """A positive integer that orders cells by exact drive, and then by lowest index."""
    drive, at, stop = np.float32(0), np.int64(space.starts[cell]), space.starts[cell + 1]
    while at < stop:
        drive = exact_drive(space.bundles, at, responses, row * responses.shape[1], drive)
        at += 1
    bits = np.int64(np.float32(drive).view(np.int32))
    ordered = bits if bits >= 0 else -(bits & 0x7FFFFFFF)
    return int((ordered + (1 << 31)) << 16 | (0xFFFF - cell))


@inlined
def _weigh(space: Workspace, responses: Array, half: int, rows: int, active: int) -> int:
    """Find the contenders' standings. Returns how many contenders there are."""
    marks, tallies = space.marks, space.tallies
    weighed, entered = 0, _enter_doubtful(space, rows)
    while weighed < entered:
        for at in range(np.uint32(weighed), np.uint32(entered)):
            cell, row = space.entries[at] // HALF, space.entries[at] % HALF
            place = np.uint64(tallies[_DOUBTFUL, row])
            space.standings[row, place] = _standing(space, responses, row, cell)
            space.places[at] = place
            tallies[_DOUBTFUL, row] += 1
            tallies[_ABOVE_CUT, row] += space.keys[half, cell, row] > space.cuts[half * HALF + row]
        weighed = entered
        for row in range(rows):
            # If the shortlist missed so many that the cut is too low, no cell is sure after all.
            if tallies[_SURE, row] and tallies[_SURE, row] + tallies[_ABOVE_CUT, row] > active:
                tallies[_SURE, row] = 0
                for word in range(marks.shape[1]):
                    entered = _enter(space, entered, word, row, marks[_SURE, word, row])
                    marks[_SURE, word, row] = 0
    return entered


@inlined
def _lowest_winner(standings: Array, places: int) -> int:
    """The `places`-th highest standing, by bisection: linear time, however many tie."""
    cut = 0
    for bit in range(47, -1, -1):
        reached = 0
        for at in range(len(standings)):
            reached += standings[at] >= cut + (1 << bit)
        if reached >= places:
            cut += 1 << bit
    return cut


@inlined
def _settle(space: Workspace, entered: int, rows: int, active: int) -> None:
    """Give the places that each row's sure cells leave to its best contenders."""
    standings, tallies = space.standings, space.tallies
    for row in range(rows):
        count = tallies[_DOUBTFUL, row]
        if count > FEW:
            places = active - tallies[_SURE, row]
            tallies[_LOWEST_WINNER, row] = _lowest_winner(standings[row, :count], places)
    for at in range(entered):
        cell, row = space.entries[at] // HALF, space.entries[at] % HALF
        count, standing = tallies[_DOUBTFUL, row], standings[row, space.places[at]]
        if count > FEW:
            wins = standing >= tallies[_LOWEST_WINNER, row]
        else:
            beaten_by = as_bits(greater(load(standings, row * standings.shape[1], FEW), standing))
            wins = tallies[_SURE, row] + count_bits(beaten_by & ((1 << count) - 1)) < active
        space.marks[_SURE, cell // WORD, row] |= np.int64(wins) << (cell % WORD)


@kernel
def select(space: Workspace, responses: Array, scale: float, codes: Array) -> None:
    """Fill each row of `codes` with its most driven cells. `scale` takes responses to int16."""
    active, slack = codes.shape[1], 0
    for first in range(0, len(responses), HALF):
        half, remaining = first // HALF % 2, len(responses) - first
        if half == 0:
            quantise(responses, first, min(BLOCK, remaining), scale, space.levels)
            upcoming = responses[first + BLOCK :], codes[first:]
            slack = _screen(space, min(BLOCK, remaining), active, upcoming)
        rows = min(HALF, remaining)
        mark(space.keys[half], space.cuts[half * HALF :], slack, space.marks)
        _settle(space, _weigh(space, responses[first:], half, rows, active), rows, active)
        for row in range(rows):
            at = (first + row) * active
            for word in range(space.marks.shape[1]):
                at = _list_bits(codes, at, space.marks[_SURE, word, row], word * WORD)
