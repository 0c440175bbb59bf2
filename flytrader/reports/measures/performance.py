"""The figures that sum up a run, or some of its weeks."""

from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.pool import in_chunks
from flytrader.core.settings.general import NEVER
from flytrader.core.settings.rules import Rules
from flytrader.costs.interest import DAYS_PER_YEAR
from flytrader.data.panel.benchmark import benchmark_levels
from flytrader.engine.ledger.arrays import COST_NAMES, INTEREST, Tape
from flytrader.engine.portfolio.portfolio import SHORT
from flytrader.engine.record import Record
from flytrader.reports.measures import metrics
from flytrader.reports.measures.relative import against_benchmark
from flytrader.reports.measures.return_kernels import add_up_weeks
from flytrader.reports.measures.statistics import (
    FEWEST_TESTED_PERIODS,
    bootstrap_interval,
    newey_west,
)

_ENTRIES_PER_CHUNK = 1 << 17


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


def valuations(record: Record, weeks: slice) -> tuple[Ints, Floats]:
    """The rows on which these weeks were valued, and equity. Both ends are before any trade
    that belongs to a later week."""
    start, stop, _ = weeks.indices(periods := record.periods)
    ledger, marks = record.ledger, record.ledger.accounts.marks[0]
    first, last = ledger.plan.rows[start], min(ledger.plan.untils[stop - 1], ledger.account["day"])
    inside = ledger.journal.equity[first : max(last, first + 1) + 1]
    valued = np.ones(2, np.bool_) if len(inside) < 2 else inside == inside
    valued[0] = valued[-1] = True
    rows = valued.nonzero()[0] + first
    rows[-1] = last
    equity = ledger.journal.equity[rows]
    equity[0], equity[-1] = marks[start], marks[stop if stop < periods else record.decisions]
    return rows, equity


def counts_weeks(record: Record) -> bool:
    """The published convention of 52 weeks a year holds only for a brain that decides every five
    days."""
    if record.settings.rules.calendar_years or record.timeline is None:
        return False
    firsts, lasts = record.boundaries
    return bool(np.median(lasts - firsts) == 5)


def weekly_benchmark(record: Record) -> Floats:
    levels, (firsts, lasts) = benchmark_levels(record.panel), record.boundaries
    return levels[lasts] / levels[firsts] - 1


def riskless_returns(record: Record, firsts: Ints, lasts: Ints) -> Floats:
    return cash_returns(record.ledger.tape, record.ledger.plan.rows[0], firsts, lasts)


def cash_returns(tape: Tape, since: int, firsts: Ints, lasts: Ints) -> Floats:
    """What cash earns between the closes of these rows, which are from row `since` on."""
    if not tape.terms.pays_interest:
        return np.zeros(len(firsts))
    nightly = np.log1p(tape.cash_rate[:-1] * np.diff(tape.calendar_day) / DAYS_PER_YEAR)
    nightly[:since] = 0  # so that earlier rates change no bit
    grown = np.append(0, nightly.cumsum())
    returns: Floats = np.expm1(grown[lasts] - grown[firsts])
    return returns


def _interest(record: Record, first: int, last: int) -> float:
    """The money earned at the cash rate after row `first`, less what loans paid at that rate."""
    if not record.ledger.tape.terms.pays_interest:
        return 0.0
    entries = record.ledger.entries_of(INTEREST)
    return 0.0 - float(entries["value"][(first < entries["row"]) & (entries["row"] <= last)].sum())


def weekly_totals(record: Record) -> Floats:
    """A row per week: the value of stocks traded, then each of `COST_NAMES`."""
    totals = np.zeros((record.periods, 1 + len(COST_NAMES)))
    entries = record.ledger.entries

    def some(first: int, stop: int) -> None:
        start, end = entries["week"].searchsorted((first, stop))
        part = entries[start if first else 0 : end if stop < len(totals) else None]
        add_up_weeks(part, part[:, np.newaxis].view(np.float64), totals)

    in_chunks(some, len(totals), max(_ENTRIES_PER_CHUNK * len(totals) // (len(entries) + 1), 1))
    return totals


def _calendar_metrics(
    net: Floats, benchmark: Floats, equity: Floats, riskless: Floats, years: float
) -> dict[str, float]:
    """As `metrics.weekly_metrics`, but by calendar time, and with risk from daily equity."""
    returns = equity[1:] / equity[:-1] - 1
    per_year, excess = 1 / years if years else np.nan, returns - riskless
    own, other = (np.array([metrics.total_return(weekly)]) for weekly in (net, benchmark))
    return {
        "weeks": len(net),
        "total_return": own[0],
        "annual_return": metrics.annual_return(own, years),
        "benchmark_total_return": other[0],
        "benchmark_annual_return": metrics.annual_return(other, years),
        "volatility": metrics.volatility(returns, len(returns) * per_year),
        "sharpe": metrics.sharpe(excess, len(returns) * per_year),
        "sortino": metrics.sortino(excess, len(returns) * per_year),
        "max_drawdown": metrics.max_drawdown(equity),
        "annual_excess": (net - benchmark).sum() * per_year,
    }


def lead_test(lead: Floats, rules: Rules) -> tuple[float, float]:
    """Newey and West's t and p for one series of returns less another. Few periods give no p."""
    t, p = newey_west(lead, rules.small_samples)
    return t, p if len(lead) >= FEWEST_TESTED_PERIODS else np.nan


def _is_held(record: Record) -> bool:
    return record.settings.schedule.every == NEVER and record.periods == 1


def _held_weeks(record: Record) -> tuple[Floats, Floats]:
    """The returns of an account that never decided again, and the benchmark's, week by week."""
    curve, step = curve_of(record), max(5 // record.panel.bar_days, 1)
    ends = np.append(np.arange(0, len(curve.rows) - 1, step), len(curve.rows) - 1)
    own = np.append(record.ledger.capital, curve.equity[ends[1:]])
    other = benchmark_levels(record.panel)[curve.rows[ends]]
    return own[1:] / own[:-1] - 1, other[1:] / other[:-1] - 1


def performance(record: Record, weeks: slice = slice(None)) -> dict[str, Any]:
    """Returns and risk after costs."""
    settings, dates, marks = record.settings, record.panel.dates, record.ledger.accounts.marks[0]
    start, stop, _ = weeks.indices(record.periods)
    weeks = slice(start, stop)
    net, benchmark = record.net[weeks], weekly_benchmark(record)[weeks]
    rows, equity = valuations(record, weeks)
    first, last, opening, closing = rows[0], rows[-1], equity[0], equity[-1]
    riskless = riskless_returns(record, rows[:-1], rows[1:])
    if counts_weeks(record):
        years = len(net) / metrics.WEEKS_PER_YEAR
        weekly = riskless_returns(record, *record.boundaries)[weeks]
        figures = metrics.weekly_metrics(net, benchmark, weekly)
    else:
        years = metrics.calendar_years(dates[first], dates[last])
        figures = _calendar_metrics(net, benchmark, equity, riskless, years)
    tested, compared = _held_weeks(record) if _is_held(record) else (net, benchmark)
    t, p = lead_test(tested - compared, settings.rules)
    low = high = np.nan
    if settings.luck.draws and len(tested) >= FEWEST_TESTED_PERIODS:
        low, high = bootstrap_interval(tested, years, settings.luck.draws, settings.seed)
    return {
        "start": str(dates[first]),
        "end": str(dates[last]),
        "years": years,
        "currency": record.panel.money.account,
        "capital": float(opening),
        "final_equity": float(closing),
        **figures,
        "annual_return_low": low,
        "annual_return_high": high,
        "share_short": np.count_nonzero(record.directions[weeks] == SHORT) / len(net),
        "newey_west_t": t,
        "p_excess": p,
        **against_benchmark(record, rows, equity, riskless, years),
        "ruined": bool(closing == 0),
        "cash_rate": float(record.ledger.tape.cash_rate[first : max(last, first + 1)].mean()),
        "interest": _interest(record, first, last),
        **_trading(weekly_totals(record)[weeks], marks[weeks], years),
    }


def _trading(totals: Floats, equity: Floats, years: float) -> dict[str, float]:
    """Costs as sums; turnover and the cost drag per year, as shares of each week's equity."""
    traded, *paid = totals.sum(axis=0).tolist()
    yearly = (totals / equity[:, np.newaxis]).sum(axis=0) / (years or np.nan)
    return {
        "turnover": yearly[0] / 2,
        "annual_cost": yearly[1:].sum(),
        "mean_half_spread": paid[0] / traded if traded else np.nan,
        **{f"cost_{name}": total for name, total in zip(COST_NAMES, paid, strict=True)},
    }
