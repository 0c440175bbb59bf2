"""Moves that runs book as they stand, because they may be real, but that a user should see."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flytrader.core.arrays import frozen
from flytrader.core.pool import in_chunks
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.suspect_kernel import (
    ADJUSTMENT_MISMATCH,
    LARGE_MOVE,
    SUSPECTED_SPLIT,
    Scrutiny,
    flag_moves,
)

_CELLS_PER_CALL = 1 << 16
_ABSENT = frozen(np.empty((0, 0)))
_USUAL_SPLITS = (2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100, 200, 500, 1000)


class Suspect(NamedTuple):
    """One doubtful move, from the stock's last close to its close on a panel's `row`.

    - `large_move`: beyond ×0.6 or ×1.67. `ratio` is the new total-return close over the old.
    - `suspected_split`: instead, if beyond ×0.55 or ×1.82 on a day with high/low under 1.1,
      at most 21 trading days after the last close. `split_ratio` is the nearest usual number of
      new shares per old share, for splits.csv.
    - `adjustment_mismatch`: `ratio` is adj_close's move over close's, beyond 1.25 either way.
    """

    kind: str
    row: int
    column: int
    ratio: float
    split_ratio: float | None = None


def suspect_moves(panel: Panel) -> tuple[Suspect, ...]:
    """Every suspect move of the panel, by day and then by stock."""

    def scan() -> tuple[Suspect, ...]:
        prices = _prices(panel)
        days, stocks = prices.close.shape

        def scan_days(start: int, stop: int) -> tuple[Suspect, ...]:
            rows = np.arange(start, stop).repeat(stocks)
            return _suspects(prices, rows, np.tile(np.arange(stocks), stop - start))

        parts = in_chunks(scan_days, days, max(_CELLS_PER_CALL // stocks, 1))
        return tuple(suspect for part in parts for suspect in part)

    return panel.memo.keep("suspect_moves", scan)


def suspects_among(panel: Panel, rows: ArrayLike, columns: ArrayLike) -> tuple[Suspect, ...]:
    """The suspect moves into the stock-days (`rows[i]`, `columns[i]`), in the order given."""
    return _suspects(_prices(panel), rows, columns)


def _prices(panel: Panel) -> Scrutiny:
    market = panel.market
    optional = (market.adj_close, market.high, market.low)
    tables = (_ABSENT if table is None else table for table in optional)
    return Scrutiny(panel.close, panel.market_rows, market.close, *tables)


def _suspects(prices: Scrutiny, days: ArrayLike, stocks: ArrayLike) -> tuple[Suspect, ...]:
    rows, columns = (np.require(index, np.int64, ["C", "W"]) for index in (days, stocks))
    flags, ratios = np.empty(len(rows), np.uint8), np.empty((len(rows), 2))
    flag_moves(prices, rows, columns, flags, ratios)
    found = []
    for i in np.flatnonzero(flags):
        place, (move, gap) = (int(rows[i]), int(columns[i])), ratios[i].tolist()
        if flags[i] & LARGE_MOVE:
            found.append(Suspect("large_move", *place, move))
        if flags[i] & SUSPECTED_SPLIT:
            found.append(Suspect("suspected_split", *place, move, _split_ratio(move)))
        if flags[i] & ADJUSTMENT_MISMATCH:
            found.append(Suspect("adjustment_mismatch", *place, gap))
    return tuple(found)


def _split_ratio(move: float) -> float:
    size = max(move, 1 / move) if move else np.inf
    usual = min(_USUAL_SPLITS, key=lambda split: max(split / size, size / split))
    return float(usual) if move < 1 else 1 / usual
