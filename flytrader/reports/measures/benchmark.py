"""What a run is compared with."""

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.core.pool import in_chunks
from flytrader.data.panel.panel import Panel
from flytrader.reports.measures.return_kernels import equal_weighted_returns

EQUAL_WEIGHTED = "Equal-weighted universe"
_LONGEST_GAP = 60  # trading days; a stock that is away for longer joins afresh


def benchmark_name(panel: Panel) -> str:
    return EQUAL_WEIGHTED if panel.benchmark is None else panel.market.benchmark_name


def benchmark_levels(panel: Panel) -> Floats:
    """The market's benchmark on each panel day, or else its stocks, equally weighted, in USD."""
    if panel.benchmark is not None:
        return panel.benchmark

    def build() -> Floats:
        close, rates, currency_of = panel.close, panel.usd_rate, panel.currency_of
        returns, longest_gap = np.zeros(len(close)), _LONGEST_GAP if panel.rules.book_gaps else 0

        def some(first: int, stop: int) -> None:
            days, scratch = returns[first + 1 : stop + 1], np.empty(close.shape[1])
            equal_weighted_returns(close, rates, currency_of, first + 1, longest_gap, scratch, days)

        in_chunks(some, len(close) - 1, max(1_000_000 // close.shape[1], 1))
        levels: Floats = np.cumprod(1 + np.nan_to_num(returns), dtype=np.float64)
        return frozen(levels)

    return panel.memo.keep("equal weighted", build)
