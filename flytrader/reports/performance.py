"""The figures that sum up a run, or some of its weeks."""

from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.engine.books import SHORT
from flytrader.engine.record import Record
from flytrader.engine.records import BASKET, COST_NAMES, TRADE
from flytrader.reports import metrics
from flytrader.reports.benchmark import benchmark_levels
from flytrader.reports.statistics import bootstrap_interval, newey_west


class Curve(NamedTuple):
    """Equity on each day that was valued. The first is before any trade."""

    rows: Ints
    equity: Floats
    cash: Floats


def curve_of(record: Record) -> Curve:
    journal, first = record.ledger.journal, int(record.ledger.plan.rows[0])
    rows = np.append(first, first + 1 + np.flatnonzero(~np.isnan(journal.equity[first + 1 :])))
    equity, cash = journal.equity[rows], journal.cash[rows]
    if np.isnan(equity[0]):  # nothing was traded at the first close
        equity[0] = cash[0] = record.ledger.capital
    return Curve(rows, equity, cash)


def weekly_benchmark(record: Record) -> Floats:
    levels, (firsts, lasts) = benchmark_levels(record.panel), record.boundaries
    return levels[lasts] / levels[firsts] - 1


def entries_of(record: Record, weeks: slice) -> Array:
    """The journal of some weeks. A decision on the last day counts with the week before."""
    first, stop, _ = weeks.indices(len(record.net))
    entries = record.ledger.entries
    stop += stop == len(record.net)
    return entries[slice(*np.searchsorted(entries["week"], (first, stop)))]


def performance(record: Record, weeks: slice = slice(None)) -> dict[str, Any]:
    """Returns and risk after costs, in USD.

    Under `rules.calendar_years` risk is measured on daily equity, starting capital included.
    """
    net, benchmark = record.net[weeks], weekly_benchmark(record)[weeks]
    first, last = record.boundaries[0][weeks][0], record.boundaries[1][weeks][-1]
    dates, settings = record.panel.dates, record.settings
    opening = float(record.ledger.accounts.marks[0, weeks.indices(len(record.net))[0]])
    closing = float(record.ledger.account["equity"])
    if (stop := weeks.indices(len(record.net))[1]) < len(record.net):
        closing = float(record.ledger.accounts.marks[0, stop])
    figures = metrics.weekly_metrics(net, benchmark)
    years = len(net) / metrics.WEEKS_PER_YEAR
    if settings.rules.calendar_years or settings.schedule.every != 5 or record.books is None:
        years = metrics.calendar_years(dates[first], dates[last])
        curve = curve_of(record)
        inside = curve.equity[(curve.rows > first) & (curve.rows < last)]
        equity = np.concatenate(([opening], inside, [closing]))
        returns = equity[1:] / equity[:-1] - 1
        per_year = len(returns) / years if years else np.nan
        figures |= {
            "annual_return": metrics.annual_return(net, years),
            "benchmark_annual_return": metrics.annual_return(benchmark, years),
            "volatility": metrics.volatility(returns, per_year),
            "sharpe": metrics.sharpe(returns, per_year),
            "sortino": metrics.sortino(returns, per_year),
            "max_drawdown": metrics.max_drawdown(equity),
            "annual_excess": float((net - benchmark).sum() / years) if years else np.nan,
        }
    t, p = newey_west(net - benchmark)
    low = high = np.nan
    if settings.luck.draws:
        low, high = bootstrap_interval(net, years, settings.luck.draws, settings.seed)
    return {
        "start": str(dates[first]),
        "end": str(dates[last]),
        "years": years,
        "capital": opening,
        "final_equity": closing,
        **figures,
        "annual_return_low": low,
        "annual_return_high": high,
        "share_short": float(np.mean(record.directions[: len(record.net)][weeks] == SHORT)),
        "newey_west_t": t,
        "p_excess": p,
        "ruined": closing == 0,
        **_trading(record, weeks, years),
    }


def _trading(record: Record, weeks: slice, years: float) -> dict[str, float]:
    """Costs in USD; turnover and the cost drag per year, as shares of each week's equity."""
    entries = entries_of(record, weeks)
    equity = record.ledger.accounts.marks[0][entries["week"]]
    traded = np.abs(entries["value"]) * ((entries["kind"] == TRADE) & (entries["stock"] != BASKET))
    paid = {name: float(entries[name].sum()) for name in COST_NAMES}
    per_year = 1 / years if years else np.nan
    drag = sum(entries[name] for name in COST_NAMES if paid[name]) / equity
    return {
        "turnover": float((traded / equity).sum()) / 2 * per_year,
        "annual_cost": float(np.sum(drag)) * per_year,
        "mean_half_spread": paid["spread"] / traded.sum() if traded.any() else np.nan,
        **{f"cost_{name}": total for name, total in paid.items()},
    }
