"""Kernels that find each row's most driven cells exactly.

Screening settles all but a handful of cells, the contenders. Only they get a float32 drive.
"""

from typing import NamedTuple

import numpy as np

from flytrader.brains.sparse.screening import WORD, find_cuts, mark, project, quantise
from flytrader.brains.sparse.unrolled import BLOCK, HALF, exact_drive
from flytrader.core.arrays import Array
from flytrader.core.compiled.bits import count_bits, list_low_bits, lowest_bit
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.vectors import (
    add,
    as_bits,
    differs,
    full,
    greater,
    load,
    store,
    subtract,
)

FEW = 16  # doubtful cells that one comparison can rank
WIDEST_SHIFT = 8  # keys then cover every 16-bit estimate
_NARROWEST_SHIFT = 4  # a key is then about as wide as the estimate's error
_WINDOW_FILL = 160  # of the 256 keys, the most that one block's cuts should span
_POSSIBLE, _DOUBTFUL = range(2)  # of the marks
_SURE, _CONTENDERS, _ABOVE_CUT, _LOWEST_WINNER = range(0, 4 * HALF, HALF)  # of the tallies


class Workspace(NamedTuple):
    """One wiring as the kernel reads it, and one thread's scratch arrays."""

    bundles: Array
    cells: int
    is_sparse: bool  # enough for its cuts to be sought among the leaders
    error: int  # the most by which an estimated gap between two drives can be wrong
    window: Array  # the keys' centre and shift, which affect speed and never a code
    levels: Array
    keys: Array  # half blocks by cells by rows
    leaders: Array  # a shortlist of the keys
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
        project(levels, space.bundles, space.cells, window, space.keys, space.leaders, upcoming)
        for half in range(2):
            keys = space.leaders[half] if space.is_sparse else space.keys[half]
            store(cuts, half * HALF, find_cuts(keys, active))
        low, high = 127, -128
        for row in range(rows):
            low, high = min(low, cuts[row]), max(high, cuts[row])
        if shift == WIDEST_SHIFT or (low > -128 and high < 127):
            break
        window[0], window[1] = centre if shift + 1 < WIDEST_SHIFT else 0, shift + 1
    window[1] = _NARROWEST_SHIFT
    while window[1] < WIDEST_SHIFT and (high - low + 1) << shift > _WINDOW_FILL << window[1]:
        window[1] += 1
    middle = centre + ((low + high + 1) << (shift - 1))
    window[0] = 0 if window[1] == WIDEST_SHIFT else max(-32768, min(middle, 32767))
    return int(min(((space.error - 1) >> shift) + 1, 127))


@inlined
def _list_bits(listed: Array, at: int, bits: int, offset: int, has_room: bool) -> int:
    """List the set bits from flat index `at`, and return the end.

    If it `has_room`, 16 places beyond may be spoilt.
    """
    stop = at + count_bits(bits)
    if not has_room or list_low_bits(listed, at, bits, offset) < count_bits(bits):
        while bits:
            store(listed, at, full(np.uint16(offset + lowest_bit(bits)), 1))
            bits &= bits - 1
            at += 1
    return int(stop)


@inlined
def _enter(space: Workspace, entered: int, word: int, row: int, bits: int) -> int:
    """Enter one word's cells as contenders. Returns how many have now entered."""
    while bits:
        space.entries[np.uint64(entered)] = (word * WORD + lowest_bit(bits)) * HALF + row
        bits &= bits - 1
        entered += 1
    return entered


@inlined
def _enter_doubtful(space: Workspace, rows: int, active: int) -> int:
    """But not those of a row that has a place for every one."""
    marks, tallies, words = space.marks, space.tallies, space.marks.shape[1]
    possible = doubtful = full(0, HALF)
    for word in range(words):
        possible = add(possible, count_bits(load(marks, word * HALF, HALF)))
        doubtful = add(doubtful, count_bits(load(marks, (words + word) * HALF, HALF)))
    store(tallies, _SURE, subtract(possible, doubtful))
    store(tallies, _CONTENDERS, full(0, HALF))
    store(tallies, _ABOVE_CUT, full(0, HALF))
    crowded, found, entered = as_bits(greater(possible, active)) & ((2 << (rows - 1)) - 1), 0, 0
    for word in range(words):
        in_doubt = as_bits(differs(load(marks, (words + word) * HALF, HALF), 0))
        # `places` is free until the contenders are weighed.
        found = _list_bits(space.places, found, in_doubt & crowded, word * HALF, True)
    for at in range(found):
        word, row = space.places[at] // HALF, space.places[at] % HALF
        entered = _enter(space, entered, word, row, marks[_DOUBTFUL, word, row])
    return entered


@inlined
def _standing(bundles: Array, responses: Array, row: int, cell: int) -> int:
    """A positive integer that orders cells by exact drive, and then by lowest index."""
    start = row * responses.shape[1]
    drive = exact_drive(bundles, cell, responses, start, np.float32(0))
    at = bundles[cell].more
    while at:
        drive, at = exact_drive(bundles, at, responses, start, drive), bundles[at].more
    bits = np.int64(np.float32(drive).view(np.int32))
    ordered = bits if bits >= 0 else -(bits & 0x7FFFFFFF)
    return int((ordered + (1 << 31)) << 16 | (0xFFFF - cell))


@inlined
def _weigh(space: Workspace, responses: Array, half: int, rows: int, active: int) -> int:
    """Find the contenders' standings. Returns how many contenders there are."""
    marks, tallies, keys = space.marks, space.tallies, space.keys[half]
    weighed, entered = 0, _enter_doubtful(space, rows, active)
    while weighed < entered:
        for at in range(np.uint32(weighed), np.uint32(entered)):
            cell, row = space.entries[at] // HALF, space.entries[at] % HALF
            place = np.uint64(tallies[_CONTENDERS + row])
            space.standings[row, place] = _standing(space.bundles, responses, row, cell)
            space.places[at] = place
            tallies[_CONTENDERS + row] += 1
            tallies[_ABOVE_CUT + row] += keys[cell, row] > space.cuts[half * HALF + row]
        weighed = entered
        for row in range(rows):
            # If the shortlist missed so many that the cut is too low, no cell is sure after all.
            if tallies[_SURE + row] + tallies[_ABOVE_CUT + row] > active and tallies[_SURE + row]:
                tallies[_SURE + row] = 0
                for word in range(marks.shape[1]):
                    sure = marks[_POSSIBLE, word, row] ^ marks[_DOUBTFUL, word, row]
                    entered = _enter(space, entered, word, row, sure)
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
        count = tallies[_CONTENDERS + row]
        if count > FEW:
            places = active - tallies[_SURE + row]
            tallies[_LOWEST_WINNER + row] = _lowest_winner(standings[row, :count], places)
    for at in range(entered):
        cell, row = space.entries[at] // HALF, space.entries[at] % HALF
        count, standing = tallies[_CONTENDERS + row], standings[row, space.places[at]]
        if count > FEW:
            loses = standing < tallies[_LOWEST_WINNER + row]
        else:
            beaten_by = as_bits(greater(load(standings, row * standings.shape[1], FEW), standing))
            loses = tallies[_SURE + row] + count_bits(beaten_by & ((1 << count) - 1)) >= active
        space.marks[_POSSIBLE, cell // WORD, row] ^= np.int64(loses) << (cell % WORD)


@kernel
def select(space: Workspace, responses: Array, scale: float, shift: float, codes: Array) -> None:
    """Fill each row of `codes` with its most driven cells. `scale` and `shift` make levels."""
    active, slack, words = codes.shape[1], 0, space.marks.shape[1]
    for first in range(0, len(responses), HALF):
        half, remaining = first // HALF % 2, len(responses) - first
        if half == 0:
            quantise(responses, first, min(BLOCK, remaining), scale, shift, space.levels)
            upcoming = responses[first + BLOCK :], codes[first:]
            slack = _screen(space, min(BLOCK, remaining), active, upcoming)
        rows = min(HALF, remaining)
        mark(space.keys[half], space.cuts[half * HALF :], slack, space.cells, space.marks)
        _settle(space, _weigh(space, responses[first:], half, rows, active), rows, active)
        for row in range(rows):
            at = (first + row) * active
            has_room = at + active + 16 <= codes.size
            for word in range(words):
                at = _list_bits(codes, at, space.marks[_POSSIBLE, word, row], word * WORD, has_room)
