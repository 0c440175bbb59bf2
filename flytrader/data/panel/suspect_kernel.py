"""Tests stock-days for moves that may be faults of the data."""

import math
from typing import NamedTuple

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel

LARGE_MOVE, SUSPECTED_SPLIT, ADJUSTMENT_MISMATCH = 1, 2, 4

LARGE_FALL, LARGE_RISE = 0.6, 1.67
SPLIT_FALL, SPLIT_RISE = 0.55, 1.82
CALM_BAR = 1.1  # high / low: a true halving seldom leaves the rest of the day this quiet
SPLIT_GAP = 21  # trading days: over longer, a price may well halve or double
MISMATCH = 1.25


class Scrutiny(NamedTuple):
    """A panel's closes and its market's own tables; one that is absent has no rows."""

    close: Floats
    market_rows: Ints
    raw_close: Floats
    adj_close: Floats
    high: Floats
    low: Floats


@inlined
def _previous_row(close: Floats, row: int, column: int) -> int:
    row -= 1
    while row >= 0 and math.isnan(close[row, column]):
        row -= 1
    return row


@kernel
def flag_moves(prices: Scrutiny, rows: Ints, columns: Ints, flags: Array, ratios: Floats) -> None:
    """Fill `flags`, and `ratios`: the move since the last close, and that over close's own."""
    close, market_rows, raw_close, adj_close, high, low = prices
    for i in range(len(rows)):
        row, column = rows[i], columns[i]
        flags[i] = 0
        if math.isnan(close[row, column]):
            continue
        previous = _previous_row(close, row, column)
        if previous < 0:
            continue
        today, before = market_rows[row], market_rows[previous]
        ratios[i, 0] = move = close[row, column] / close[previous, column]
        if move < LARGE_FALL or move > LARGE_RISE:
            flags[i] = LARGE_MOVE
            sudden = (move < SPLIT_FALL or move > SPLIT_RISE) and row - previous <= SPLIT_GAP
            if sudden and len(high) and len(low):
                top, bottom = high[today, column], low[today, column]
                if 0 < bottom <= top < CALM_BAR * bottom:
                    flags[i] = SUSPECTED_SPLIT
        if len(adj_close):
            ratios[i, 1] = gap = (adj_close[today, column] * raw_close[before, column]) / (
                adj_close[before, column] * raw_close[today, column]
            )
            if MISMATCH < gap < math.inf or 0 < gap < 1 / MISMATCH:
                flags[i] |= ADJUSTMENT_MISMATCH
