"""Gives a fixed mix its dates."""

from typing import Any

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Ints
from flytrader.core.errors import DataError, some
from flytrader.data.loading.targets import Targets
from flytrader.data.panel.panel import Panel
from flytrader.engine.portfolio.portfolio import exceeds
from flytrader.engine.schedule import decision_rows, in_bars
from flytrader.studies.run.date_range import first_row, first_valued_row, last_row, require_days


def require_plausible(mix: Targets, settings: Settings) -> None:
    if exceeds(gross := np.abs(mix.values).sum(), settings.ledger.max_leverage):
        raise DataError(
            f"The weights of the mix add up to {gross:,.0%} of the account. If they are "
            "percentages, write 60% or 0.6, not 60. To borrow so much, raise ledger.max_leverage."
        )


def _first_possible_row(panel: Panel, mix: Targets, last: int) -> int:
    """By then each of its stocks has had a price, as have the currencies and the benchmark."""
    priced = ~np.isnan(panel.close[: last + 1, mix.columns])
    if len(never := mix.columns[~priced.any(axis=0)]):
        raise DataError(
            f"The mix has {some(panel.market.tickers[stock] for stock in never)}, without a price "
            f"up to {panel.dates[last]}. Give a later --end, or another mix."
        )
    compared = 0 if panel.benchmark is None else int(np.isfinite(panel.benchmark).argmax())
    return max(int(priced.argmax(axis=0).max(initial=0)), first_valued_row(panel), compared)


def mix_rows(panel: Panel, mix: Targets, settings: Settings, start: Any, end: Any) -> Ints:
    """The first day on which it can be bought, and then the schedule's."""
    last = last_row(panel, end)
    first = max(
        0 if start is None else first_row(panel, start), _first_possible_row(panel, mix, last)
    )
    first += settings.schedule.offset
    require_days(panel, first, last)
    return continued_rows(panel, np.array([first]), settings, first)


def continued_rows(panel: Panel, taken: Ints, settings: Settings, since: int) -> Ints:
    """The decisions `taken`, and those of their schedule from row `since` on."""
    every = in_bars(settings.schedule.every, panel.bar_days)
    rows = decision_rows(panel.dates, every, int(taken[0]))
    return np.union1d(taken, rows[rows >= since])


def on_rows(panel: Panel, mix: Targets, rows: Ints) -> Targets:
    starts = np.arange(len(rows) + 1) * len(mix.columns)
    columns, weights = np.tile(mix.columns, len(rows)), np.tile(mix.values, len(rows))
    return Targets(panel.dates[rows], starts, columns, weights)
