"""The tables that say where a run's return came from: positions, contributions and drawdowns."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from flytrader.brains.inputs.own import known_groups
from flytrader.core.arrays import Dates, Floats
from flytrader.core.labels import BASKET_NAME
from flytrader.core.limits import MOST_CELLS
from flytrader.core.pool import chunks
from flytrader.data.panel.benchmark import benchmark_levels
from flytrader.engine.ledger.arrays import BASKET, BOOKED, COST_NAMES, INTEREST
from flytrader.engine.record import Record
from flytrader.reports.measures import metrics
from flytrader.reports.measures.gains import HALF_A_CENT, added_up, gains_of
from flytrader.reports.measures.performance import counts_weeks, curve_of, valuations
from flytrader.reports.measures.positions import basket_sizes, stock_values
from flytrader.reports.text_columns import text_column

# The rows of `contributions` that are no stock. The first two may have costs.
_OTHERS = (BASKET_NAME, "(interest)", "(hedge)", "(ruin)", "(restated)")


def date_index(dates: Dates) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(dates, name="date").as_unit("ns")


def returns_table(record: Record) -> pd.DataFrame:
    """Of the `strategy` and the `benchmark`. The first day is there only if its fills cost."""
    curve = curve_of(record)
    levels = benchmark_levels(record.panel)[curve.rows]
    returns = {
        "strategy": curve.equity / np.append(record.ledger.capital, curve.equity[:-1]) - 1,
        "benchmark": levels / np.append(levels[0], levels[:-1]) - 1,
    }
    table = pd.DataFrame(returns, date_index(record.panel.dates[curve.rows]))
    return table.iloc[int(returns["strategy"][0] == 0) :]


def positions_table(records: Sequence[Record]) -> pd.DataFrame:
    """Days by all the market's tickers, and the basket if it was ever sold."""
    first, *later = positions_in_parts(records, MOST_CELLS)
    return pd.concat([first, *later]) if later else first


def positions_in_parts(records: Sequence[Record], cells: int = 2**21) -> Iterator[pd.DataFrame]:
    """The same, some days at a time."""
    with_basket = any(record.plan.basket.any() for record in records)
    for record in records:
        curve, names = curve_of(record), record.panel.market.tickers
        tickers = pd.Index(text_column(names + (BASKET_NAME,) * with_basket), name="ticker")
        parts = [slice(*ends) for ends in chunks(len(curve.rows), cells // len(names))]
        tables = stock_values(record, (curve.rows[part] for part in parts))
        basket = 0.0 - basket_sizes(record)
        for part, values in zip(parts, tables, strict=True):
            rows = curve.rows[part]
            if with_basket:
                values = np.column_stack((values, basket[rows]))
            values[curve.equity[part] == 0] = 0
            yield pd.DataFrame(values, date_index(record.panel.dates[rows]), tickers, copy=False)


def contributions_table(record: Record, weeks: slice, has_stored_past: bool) -> pd.DataFrame:
    """A row for each stock that was held, best first, and then for each other source that paid."""
    gains, tickers = gains_of(record, weeks, each_day=False), record.panel.market.tickers
    entries, names = gains.entries, (*tickers, *_OTHERS)
    restated = gains.restated.sum() if has_stored_past else 0.0
    others = [each.sum() for each in (gains.basket, gains.interest, gains.hedge, gains.forgiven)]
    gross = np.append(gains.by_stock, [*others, restated * (abs(restated) >= HALF_A_CENT)]) + 0.0
    no_stock = len(tickers) + (entries["kind"] == INTEREST)
    payer = np.where(entries["stock"] == BASKET, no_stock, entries["stock"])
    costs = {name: added_up(payer, entries[name], len(names)) for name in COST_NAMES}
    net: Floats = gross - np.add.reduce(list(costs.values()))
    shown = (gross != 0) | (net != 0)
    shown[payer[np.isin(entries["kind"], BOOKED) & (entries["stock"] != BASKET)]] = True
    order = np.append(np.argsort(-net[: len(tickers)], kind="stable"), range(-len(_OTHERS), 0))
    index = pd.Index(text_column(names), name="ticker")
    table = pd.DataFrame({"gross": gross, **costs, "net": net}, index)
    return table.take(order[shown[order]])


def groups_table(record: Record, tickers: Iterable[str]) -> pd.DataFrame:
    """The group of each of these that is a stock, on the run's last day; empty if it had none."""
    names, places = known_groups(record.panel, np.array([record.ledger.account["day"]]))
    column_of = record.panel.market.column_of
    stocks = [ticker for ticker in tickers if ticker in column_of]
    groups = [names[places[0, column_of[ticker]]] for ticker in stocks]
    return pd.DataFrame({"ticker": text_column(stocks), "group": text_column(groups)})


def drawdowns_table(record: Record, weeks: slice) -> pd.DataFrame:
    """On the curve that `max_drawdown` is taken from. One that still lasts has no `recovery`."""
    rows, equity = valuations(record, weeks)
    if counts_weeks(record):
        rows, equity = record.boundaries[1][weeks], metrics.growth_of(record.net[weeks])
    falls = metrics.drawdowns(equity)
    begins, ends = np.flatnonzero(np.diff(falls < 0, prepend=False, append=False)).reshape(-1, 2).T
    troughs = np.array([a + falls[a:b].argmin() for a, b in zip(begins, ends, strict=True)], int)
    dates = np.append(record.panel.dates[rows], np.datetime64("NaT", "D")).astype("datetime64[s]")
    table = pd.DataFrame(
        {
            "peak": dates[np.maximum(begins - 1, 0)],
            "trough": dates[troughs],
            "recovery": dates[ends],
            "depth": falls[troughs],
        }
    )
    return table.sort_values("depth", kind="stable", ignore_index=True)
