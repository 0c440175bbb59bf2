"""A run against its benchmark: beta, alpha and tracking."""

import math

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.data.panel.benchmark import benchmark_levels
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.rates import closes_with_the_benchmark
from flytrader.engine.record import Record
from flytrader.reports.measures.metrics import ROUND_OFF
from flytrader.reports.measures.relative_kernels import compare
from flytrader.reports.measures.statistics import FEWEST_TESTED_PERIODS, newey_west


def _benchmark(panel: Panel) -> tuple[Floats, int]:
    """Its levels, and 1 if the stocks may close before it and so answer it a day late."""

    def build() -> tuple[Floats, int]:
        together = panel.market.benchmark is None or closes_with_the_benchmark(panel.market)
        return benchmark_levels(panel), int(not together)

    return panel.memo.keep("benchmark and its lag", build)


def against_benchmark(
    record: Record, rows: Ints, equity: Floats, riskless: Floats, years: float
) -> dict[str, float]:
    """From the returns between valuations. What the first close's fills cost is one of its own.

    Beta and alpha are least squares on returns beyond the risk-free rate, and alpha's t has Newey
    and West's error. Where stocks close before the benchmark, its previous return is a second
    regressor, beta is the sum of both slopes (Dimson 1979), and the tracking variance includes
    twice the first autocovariance.
    """
    journal, (levels, lag) = record.ledger.journal, _benchmark(record.panel)
    table, first_close = np.empty((3, len(rows))), journal.equity[rows[0]]
    count, alpha, beta, lead, variance, cash_share = compare(
        rows, equity, first_close, journal.cash, levels, riskless, lag, table
    )
    per_year = count / years if years else math.nan
    tested = count >= FEWEST_TESTED_PERIODS and not math.isnan(alpha)
    tracking = math.sqrt(variance * per_year) if count > 1 + lag and variance >= 0 else math.nan
    return {
        "beta": beta,
        "alpha": alpha * per_year,
        "alpha_t": newey_west(table[2, : count - lag])[0] if tested else math.nan,
        "tracking_error": tracking,
        "information_ratio": lead * per_year / tracking if variance > ROUND_OFF**2 else math.nan,
        "cash_share": cash_share,
    }
