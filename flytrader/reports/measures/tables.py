"""A record as the tables that users read."""

import numpy as np
import pandas as pd

from flytrader.brains.inputs.ranks import rank_correlations
from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.labels import BASKET_NAME, CASH_NAME
from flytrader.core.pool import chunks
from flytrader.data.panel.benchmark import benchmark_levels
from flytrader.engine.feedback.outcomes import Stretches
from flytrader.engine.ledger.arrays import (
    BASKET,
    BOOKED,
    COST_NAMES,
    HEDGE,
    INTEREST,
    KIND_NAMES,
    UNFILLED,
)
from flytrader.engine.portfolio.portfolio import DIRECTION_NAMES
from flytrader.engine.record import Record
from flytrader.reports.measures.performance import curve_of, weekly_benchmark, weekly_totals
from flytrader.reports.measures.positions import last_holdings
from flytrader.reports.text_columns import text_column

_CASH = BASKET - 1


def _dates(record: Record, rows: Ints) -> Array:
    return record.panel.dates[rows].astype("datetime64[s]")


def _texts(names: tuple[str, ...], picks: Ints) -> pd.api.extensions.ExtensionArray:
    return text_column(names).take(picks % len(names))


def _tickers(record: Record, stocks: Ints) -> pd.api.extensions.ExtensionArray:
    return _texts((*record.panel.market.tickers, CASH_NAME, BASKET_NAME), stocks)


def _long_books(record: Record, weeks: int) -> list[str]:
    """Each week's long book, whether or not it was held."""
    if top := record.top_books:
        starts, stocks = top.books.starts[0, : weeks + 1], top.books.stocks[0]
    else:
        plan = record.plan
        starts = np.append(0, np.cumsum(plan.weights > 0))[plan.starts[: weeks + 1]]
        stocks = plan.stocks[0, plan.weights > 0]
    names = np.array(record.panel.market.tickers, dtype=object)
    return [" ".join(names[stocks[starts[week] : starts[week + 1]]]) for week in range(weeks)]


def weeks_table(record: Record) -> pd.DataFrame:
    """One row per decision with a period after it. `cost` and `turnover` are shares of equity."""
    net, (rows, _) = record.net, record.boundaries
    weeks = len(net)
    shares = weekly_totals(record) / record.ledger.accounts.marks[0, :weeks, np.newaxis]
    return pd.DataFrame(
        {
            "stage": record.stages[:weeks],
            "date": _dates(record, rows),
            "direction": [DIRECTION_NAMES[side] for side in record.directions[:weeks].tolist()],
            "eligible": record.choices(rows).sum(axis=1),
            "net": net,
            "benchmark": weekly_benchmark(record),
            "cost": shares[:, 1:].sum(axis=1),
            "long_book": _long_books(record, weeks),
            "turnover": shares[:, 0] / 2,
        }
    )


def days_table(record: Record) -> pd.DataFrame:
    """Equity at each close; `benchmark` is the same capital put into the benchmark.

    `owed` is a loan, or what shorts and resumed stocks have cost beyond all the cash.
    """
    curve = curve_of(record)
    levels = benchmark_levels(record.panel)[curve.rows]
    return pd.DataFrame(
        {
            "date": _dates(record, curve.rows),
            "equity": curve.equity,
            "cash": np.maximum(curve.cash, 0),
            "benchmark": levels / levels[0] * record.ledger.capital,
            "owed": np.maximum(-curve.cash, 0),
        },
        copy=False,
    )


def trades_table(record: Record) -> pd.DataFrame:
    """Every entry that moved cash or shares. Prices are as quoted; the rest is money."""
    entries = record.ledger.entries_of(*BOOKED)
    # The published rules trade a stock that has no close that day, as if at its last one.
    if len(stale := np.flatnonzero(np.isnan(entries["price"]))):
        panel, rows, stocks = record.panel, entries["row"][stale], entries["stock"][stale]
        entries["price"][stale] = price = panel.share_price(rows, stocks)
        rate = panel.fx_rate[rows, panel.currency_of[stocks]]
        entries["shares"][stale] = entries["value"][stale] / (price * rate)
    return pd.DataFrame(
        {
            "date": _dates(record, entries["row"]),
            "ticker": _tickers(
                record,
                np.where(np.isin(entries["kind"], (INTEREST, HEDGE)), _CASH, entries["stock"]),
            ),
            **{name: entries[name] for name in ("shares", "price", "value", *COST_NAMES)},
            "kind": _texts(KIND_NAMES, entries["kind"]),
        }
    )


def unfilled_table(record: Record) -> pd.DataFrame:
    """What was left of each order when it was given up, and why."""
    entries = record.ledger.entries_of(*UNFILLED)
    return pd.DataFrame(
        {
            "date": _dates(record, entries["row"]),
            "ticker": _tickers(record, entries["stock"]),
            "value": entries["value"],
            "reason": _texts(KIND_NAMES, entries["kind"]),
        }
    )


def targets_table(record: Record) -> pd.DataFrame:
    """The target portfolio of every decision."""
    plan = record.plan
    baskets = np.flatnonzero(plan.basket)
    rows = np.append(np.repeat(plan.rows, np.diff(plan.starts)), plan.rows[baskets])
    order = np.argsort(rows, kind="stable")
    stocks = np.append(plan.stocks[0], np.full(len(baskets), BASKET))
    return pd.DataFrame(
        {
            "date": _dates(record, rows[order]),
            "ticker": _tickers(record, stocks[order]),
            "weight": np.append(plan.weights, -plan.basket[baskets])[order],
        }
    )


def holdings_table(record: Record) -> pd.DataFrame:
    """What the account holds at the end, at its last prices, largest first."""
    panel, account = record.panel, record.ledger.account
    day, (slots, value, basket) = int(account["day"]), last_holdings(record)
    if account["ruined"]:
        slots, value, basket = slots[:0], value[:0], 0.0
    stocks = slots["stock"]
    price = panel.share_price(np.full(len(stocks), day), stocks)
    rate = panel.fx_rate[day, panel.currency_of[stocks]]
    shares = value / rate / price
    shares = np.where(np.isclose(shares, slots["shares"], 0.03, 0), slots["shares"], shares)
    columns = {"shares": shares, "price": price, "value": value}
    if basket:
        stocks = np.append(stocks, BASKET)
        extra = {"shares": np.nan, "price": np.nan, "value": -basket}
        columns = {name: np.append(values, extra[name]) for name, values in columns.items()}
    table = pd.DataFrame({"ticker": _tickers(record, stocks), **columns})
    table["weight"] = table["value"] / account["equity"]
    return table.sort_values("value", key=lambda value: -value.abs(), ignore_index=True)


def scores_table(record: Record) -> pd.DataFrame:
    """The score of every eligible stock at every decision, exploration noise included."""
    timeline = record.timeline
    if timeline is None:
        return pd.DataFrame(columns=["date", "ticker", "score"])
    counts = [len(scores) for scores in record.scores]
    return pd.DataFrame(
        {
            "date": _dates(record, np.repeat(timeline.rows[record.weeks], counts)),
            "ticker": _tickers(
                record, np.concatenate([timeline.eligible(w) for w in record.weeks])
            ),
            "score": np.concatenate(record.scores),
        }
    )


def brain_table(record: Record, untils: Ints) -> pd.DataFrame:
    """Each week's rank correlation of scores with the returns that followed, and feelings."""
    timeline, weeks = record.timeline, len(record.net)
    assert timeline is not None
    stretches = Stretches(timeline, untils)

    def skill(first: int, stop: int) -> Floats:
        around = map(stretches.around, record.weeks[first:stop])
        following = np.concatenate([stocks.returns[span] for stocks, span, _, _ in around])
        scores = record.scores[first:stop]
        starts = np.cumsum([0, *map(len, scores)])
        return rank_correlations(np.concatenate(scores), following, starts)

    table = pd.DataFrame(record.feelings[:weeks], index=range(weeks))
    table.insert(0, "stage", record.stages[:weeks])
    table.insert(1, "date", _dates(record, record.boundaries[0]))
    skills = [skill(*some) for some in chunks(weeks, stretches.weeks)]
    table.insert(2, "rank_ic", np.concatenate(skills))
    return table
