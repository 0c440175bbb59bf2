"""Measures each cell over windows of its equity, and chooses the best."""

import math
from collections.abc import Sequence

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.data.panel.benchmark import benchmark_levels
from flytrader.data.panel.panel import Panel
from flytrader.engine.ledger.arrays import Tape
from flytrader.reports.measures.metrics import ROUND_OFF
from flytrader.reports.measures.performance import cash_returns
from flytrader.studies.sweep.cells import CellResult


def equity_on(panel: Panel, outcome: CellResult, rows: Ints) -> Floats:
    """The cell's last known equity on each row."""
    return outcome.equity[outcome.dates.searchsorted(panel.dates[rows], "right") - 1]


def measured(
    panel: Panel, tape: Tape, outcomes: Sequence[CellResult], name: str, firsts: Ints, lasts: Ints
) -> Floats:
    """Windows by cells, a year of 252 days; −inf for a cell that was ruined by the window's end.

    Running sums from the first window's start make each figure the same, whatever follows it.
    """
    rows = np.arange(firsts[0], lasts.max() + 1)
    firsts, lasts = firsts - rows[0], lasts - rows[0]
    bars, per_year = np.maximum(lasts - firsts, 1), TRADING_DAYS_PER_YEAR / panel.bar_days
    if name == "information_ratio":
        levels = benchmark_levels(panel)[rows]
        hurdle = np.nan_to_num(levels[1:] / levels[:-1] - 1)
    else:
        hurdle = cash_returns(tape, rows[0], rows[:-1], rows[1:])

    def means(values: Floats) -> Floats:
        running = np.append(0, values.cumsum())
        found: Floats = (running[lasts] - running[firsts]) / bars
        return found

    def measure(equity: Floats) -> Floats:
        if name == "return":
            yearly: Floats = (equity[lasts] / equity[firsts]) ** (per_year / bars) - 1
            return yearly
        gains = equity[1:] / equity[:-1] - 1 - hurdle
        mean = means(gains)
        spread = np.sqrt(np.maximum(means(gains * gains) - mean * mean, 0))
        return np.where(spread > math.sqrt(ROUND_OFF), mean / spread, 0) * math.sqrt(per_year)

    found = np.empty((len(outcomes), len(firsts)))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for own, outcome in zip(found, outcomes, strict=True):
            equity = equity_on(panel, outcome, rows)
            own[:] = np.where(equity[lasts] > 0, measure(equity), -np.inf)
    return found.T


def chosen_cells(figures: Floats) -> Ints:
    """The best of each row. A tie keeps the cell in use, or else goes to the first."""
    cells: Ints = figures.argmax(axis=1)
    for refit in range(1, len(cells)):
        if figures[refit, cells[refit - 1]] == figures[refit, cells[refit]]:
            cells[refit] = cells[refit - 1]
    return cells
