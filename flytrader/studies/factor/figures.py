"""From what was measured at each decision to means and tests, a row for each factor and horizon."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from flytrader.core.arrays import Bools, Floats
from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.reports.measures.statistics import holm, overlapping_t
from flytrader.reports.run_folder import Rows
from flytrader.studies.factor.quantiles import LONG_COST, SHORT_COST, TURNOVER
from flytrader.studies.factor.sample import Sample, known_mean

ALL, BOTTOM, TOP = 0, 1, -1  # among the quantiles


def directions_of(sample: Sample) -> list[int]:
    """For each factor, 1 if high scores did better and -1 if low ones did, by its firmest IC."""

    def direction(by_horizon: Floats) -> int:
        pairs = zip(by_horizon, sample.horizons, strict=True)
        tests = np.array([overlapping_t(ic, sample.rows, days) for ic, days in pairs])
        if np.isnan(tests).all():
            return -1 if known_mean(by_horizon[0]) < 0 else 1
        return -1 if np.nanmin(1 - tests[:, 1]) < np.nanmin(tests[:, 1]) else 1

    return [direction(by_horizon) for by_horizon in sample.gross.ic]


def _invested(sample: Sample, known: Bools, days: int, kept: Bools) -> float:
    """The share of the time until their next ones for which the `kept` decisions are held."""
    rows = sample.rows[known]
    if not kept[known].any():
        return np.nan
    gaps = np.diff(rows)
    gaps = np.append(gaps, gaps[-1] if len(gaps) else sample.last - rows[0])[kept[known]]
    return float(np.minimum(gaps, days).sum() / gaps.sum())


def _row(sample: Sample, at: tuple[int, int], direction: int, kept: Bools) -> dict[str, Any]:
    """Spreads and leads are yearly rates, and are long the side that `direction` prefers."""
    days, rows = sample.horizons[at[1]], sample.rows[kept]
    ic, returns = (table[at][kept] for table in sample.gross)
    trades, (short, long) = sample.trades[at][kept], (BOTTOM, TOP)[::direction]
    # Events may leave an end empty. The average stock then stands in for it, at no cost.
    empty = np.isnan(returns) & ~np.isnan(ic)[:, np.newaxis]
    earned = np.where(empty, returns[:, [ALL]], returns)
    paid = np.where(empty[:, :, np.newaxis], 0.0, trades)
    spread, lead = earned[:, long] - earned[:, short], earned[:, long] - earned[:, ALL]
    long_cost = paid[:, long, LONG_COST]
    yearly = {
        "spread": spread,
        "net_spread": spread - long_cost - paid[:, short, SHORT_COST],
        "lead": lead,
        "net_lead": lead - long_cost,
    }
    invested = _invested(sample, ~np.isnan(sample.gross.ic[at]), days, kept)
    row: dict[str, Any] = {"horizon": days, "decisions": np.count_nonzero(~np.isnan(ic))}
    t, p = overlapping_t(direction * ic, rows, days)
    row |= {"ic": known_mean(ic), "t": direction * t, "p": 2 * min(p, 1 - p)}
    for name, values in yearly.items():
        row |= {name: known_mean(values) * invested * TRADING_DAYS_PER_YEAR / days}
        row |= {f"p_{name}": overlapping_t(values, rows, days)[1]}
    row["turnover"] = known_mean(trades[:, long, TURNOVER])
    row["autocorrelation"] = known_mean(sample.autocorrelation[at][kept])
    added, length = sample.decay[at][kept], days - (0, *sample.horizons)[at[1]]
    t, p = overlapping_t(direction * added, rows, length)
    row |= {"added_ic": known_mean(added), "added_t": direction * t, "p_added": p}
    for name, table in (("gross", returns), ("net", returns - trades[:, :, LONG_COST])):
        row |= {f"{name}_{number}": mean for number, mean in enumerate(known_mean(table)) if number}
    return row


def rows_of(sample: Sample, directions: list[int], kept: Bools | None = None) -> Rows:
    """Over all decisions, or those that are `kept`."""
    kept = np.ones(len(sample.rows), np.bool_) if kept is None else kept
    return [
        {"factor": name} | _row(sample, (place, horizon), directions[place], kept)
        for place, name in enumerate(sample.factors)
        for horizon in range(len(sample.horizons))
    ]


def by_year(sample: Sample, directions: list[int]) -> Iterator[tuple[int, Rows]]:
    years = sample.panel.dates[sample.rows].astype("datetime64[Y]").astype(np.int64) + 1970
    for year in np.unique(years).tolist():
        yield year, rows_of(sample, directions, years == year)


def corrected(rows: Rows, directions: dict[str, int]) -> Rows:
    """With p-values that allow for the number of factors and horizons that could be tested.

    `p_ranks` is the IC's. `p_signal` also needs the spread: a volatile stock ranks low in most
    periods without earning less, so an IC alone may show nothing that can be earned. Both are
    two-sided, since the data chose the direction. `p_pays` is for the better of the net spread and
    the net lead.
    """

    def column(name: str) -> Floats:
        return np.array([row[name] for row in rows], np.float64)

    def family(p: Floats) -> Floats:
        known, adjusted = ~np.isnan(p), p.copy()
        adjusted[known] = holm(p[known])
        return adjusted

    agrees = column("ic") * [directions[row["factor"]] for row in rows] > 0
    both = np.maximum(column("p"), np.where(agrees, 2 * column("p_spread"), 1.0))
    pays = family(np.array([column("p_net_spread"), column("p_net_lead")]))
    added = {"p_ranks": family(column("p")), "p_signal": family(both), "p_pays": np.fmin(*pays)}
    return [row | {name: p[place] for name, p in added.items()} for place, row in enumerate(rows)]
