"""Joins a stock's new download to its stored history.

Every split and dividend makes Yahoo rescale all earlier rows, so appending would invent a jump.
The download therefore wins, and stored days that it lacks are brought to its scale.
"""

import numpy as np
import pandas as pd

from flytrader.data.fetch.actions import stored_events, with_actions
from flytrader.data.market import Market
from flytrader.data.parts import BAR_FIELDS, PRICE_FIELDS

TOLERANCE = 1e-4  # Yahoo's adjusted closes differ in the sixth digit from one reply to the next
NEIGHBOURS = 5  # a median over these, so that one corrected tick does not set the scale


def stored_bars(market: Market, ticker: str) -> pd.DataFrame:
    column = market.column_of[ticker]
    held = {name: getattr(market, name) for name in PRICE_FIELDS}
    bars = pd.DataFrame(
        {name: np.nan if table is None else table[:, column] for name, table in held.items()},
        index=pd.DatetimeIndex(market.dates),
    )
    return with_actions(bars.dropna(subset="close"), stored_events(market, column))


def was_rewritten(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    return bool(((_ratios(old, new) - 1).abs() > TOLERANCE).any(axis=None))


def spliced(old: pd.DataFrame, new: pd.DataFrame, same_currency: bool) -> pd.DataFrame:
    """`new`, with the days that only `old` has. The two must have a day in common."""
    lost = old.loc[old.index.difference(new.index)]
    if lost.empty:
        return new
    scale = (
        _ratios(old, new)
        .rolling(NEIGHBOURS, center=True, min_periods=1)
        .median()
        .reindex(lost.index, method="nearest")
        .fillna(1.0)
    )
    lost = lost.assign(
        **{name: lost[name] * scale["close"] for name in (*BAR_FIELDS, "dividends")},
        adj_close=lost["adj_close"] * scale["adj_close"],
        # A change from pence to pounds rescales prices too, but not the number of shares.
        volume=lost["volume"] / scale["close"] if same_currency else lost["volume"],
    )
    return pd.concat([lost, new]).sort_index()


def _ratios(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    common = old.index.intersection(new.index)
    before, after = (bars.loc[common, ["close", "adj_close"]] for bars in (old, new))
    return (after / before).where((before > 0) & (after > 0))
