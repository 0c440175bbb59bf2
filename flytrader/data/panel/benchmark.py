"""What a run is compared with."""

from itertools import pairwise

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.core.pool import in_chunks
from flytrader.data.panel.benchmark_kernels import equal_weighted_returns, held_returns
from flytrader.data.panel.calendars import LONGEST_CLOSURE
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.suspects import suspect_moves

EQUAL_WEIGHTED = "Equal-weighted universe"
_LONGEST_GAP = 60  # trading days; a stock that is away for longer joins afresh
_CELLS_PER_CHUNK = 1_000_000


def benchmark_name(panel: Panel) -> str:
    return EQUAL_WEIGHTED if panel.benchmark is None else panel.market.benchmark_name


def benchmark_levels(panel: Panel) -> Floats:
    """The market's benchmark on each panel day, or else its stocks, equally weighted."""
    return _own_stocks(panel, False) if panel.benchmark is None else panel.benchmark


def known_benchmark_levels(panel: Panel) -> Floats:
    """The same, as a decision at each close may know it."""
    return _own_stocks(panel, True) if panel.known_benchmark is None else panel.known_benchmark


def _own_stocks(panel: Panel, as_known: bool) -> Floats:
    def build() -> Floats:
        rates = panel.known_fx_rate if as_known else panel.fx_rate
        returns = (_monthly if panel.rules.monthly_benchmark else _daily)(panel, rates)
        levels: Floats = np.cumprod(1 + np.nan_to_num(returns), dtype=np.float64)
        return frozen(levels)

    return panel.memo.keep(("equal weighted", as_known), build)


def _daily(panel: Panel, rates: Floats) -> Floats:
    close, currency_of = panel.close, panel.currency_of
    returns, longest_gap = np.zeros(len(close)), _LONGEST_GAP if panel.rules.book_gaps else 0

    def some(first: int, stop: int) -> None:
        days, scratch = returns[first + 1 : stop + 1], np.empty(close.shape[1])
        equal_weighted_returns(close, rates, currency_of, first + 1, longest_gap, scratch, days)

    in_chunks(some, len(close) - 1, max(_CELLS_PER_CHUNK // close.shape[1], 1))
    return returns


def _monthly(panel: Panel, rates: Floats) -> Floats:
    """Re-weighting every day would collect the bounce between bid and ask."""
    close, currency_of = panel.close, panel.currency_of
    month_ends = np.flatnonzero(np.diff(panel.dates.astype("datetime64[M]")))
    edges = np.union1d(month_ends, (0, len(close) - 1)).tolist()
    doubtful = [move[1:4] for move in suspect_moves(panel) if move.is_doubtful]
    rows, columns, moves = np.array(doubtful, np.float64).reshape(-1, 3).T.copy()
    left_out = rows.astype(np.int64), columns.astype(np.int64), moves
    returns, oldest = np.zeros(len(close)), LONGEST_CLOSURE if panel.bar_days == 1 else 0

    def some(first: int, stop: int) -> None:
        scratch = np.empty((3, close.shape[1]))
        for span in pairwise(edges[first : stop + 1]):
            held_returns(close, rates, currency_of, (*span, oldest), left_out, scratch, returns)

    in_chunks(some, len(edges) - 1, max(_CELLS_PER_CHUNK // (21 * close.shape[1]), 1))
    return returns
