"""Yahoo's dividends and splits, as two more columns of a stock's bars. A day without one has 0."""

import numpy as np
import pandas as pd

from flytrader.data.market import Market
from flytrader.data.parts import Actions

ACTION_FIELDS = ("dividends", "stock_splits")


def with_actions(bars: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """Each event goes to the first bar from its own day on, which may have no price."""
    dividends, ratios = np.zeros(len(bars) + 1), np.ones(len(bars) + 1)  # the last is for no bar
    rows = bars.index.searchsorted(events.index)
    paid, split = events[list(ACTION_FIELDS)].to_numpy(float).T
    np.add.at(dividends, rows, np.where(np.isfinite(paid) & (paid > 0), paid, 0))
    np.multiply.at(ratios, rows, np.where(np.isfinite(split) & (split > 0), split, 1))
    return bars.assign(dividends=dividends[:-1], stock_splits=np.where(ratios == 1, 0, ratios)[:-1])


def stored_events(market: Market, column: int) -> pd.DataFrame:
    if (actions := market.actions) is None:
        return pd.DataFrame(columns=list(ACTION_FIELDS), index=pd.DatetimeIndex([]))
    own = actions.columns == column
    events = {"dividends": actions.dividends[own], "stock_splits": actions.ratios[own]}
    return pd.DataFrame(events, pd.DatetimeIndex(actions.dates[own]))


def actions_in(bars: pd.DataFrame, column: int) -> Actions:
    """Yahoo means its adjusted close to include them all."""
    events = bars.reindex(columns=list(ACTION_FIELDS)).fillna(0)
    events = events[(events > 0).any(axis=1)]
    paid, split = events.to_numpy(float).T
    days, count = events.index.to_numpy("datetime64[D]"), len(events)
    ratios = np.where(split > 0, split, 1.0)
    return Actions(days, np.full(count, column), ratios, paid, np.ones(count, bool))
