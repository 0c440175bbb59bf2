"""The user's own inputs: columns of the features file, or functions of the market."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from flytrader.brains.inputs.ranked import StockInputs
from flytrader.brains.inputs.signals import weeks_per_block
from flytrader.core.arrays import Array, Floats, Ints, frozen
from flytrader.core.errors import BrainError, DataError, some
from flytrader.core.pool import chunks
from flytrader.core.user_code import user_failure
from flytrader.data.market import Market
from flytrader.data.panel.panel import Panel
from flytrader.data.parts import Facts, Groups


def known_features(panel: Panel, rows: Ints) -> dict[str, Floats]:
    """Each feature's latest value dated on or before each row, as (rows, stocks)."""
    features = panel.market.features
    return {name: frozen(_latest(facts, panel, rows)) for name, facts in features.items()}


def known_groups(panel: Panel, rows: Ints, groups: Groups | None = None) -> tuple[Array, Array]:
    """The groups' names, and each stock's place among them on each row. The last, -1, is none.

    `groups` take the place of the market's own.
    """
    if (groups := groups or panel.market.groups) is None:
        return np.array([""], object), np.broadcast_to(-1, (len(rows), panel.close.shape[1]))
    names, codes = np.unique(np.append(groups.names, ""), return_inverse=True)
    latest = _latest(
        Facts(groups.dates, groups.columns, codes[:-1].astype(np.float64) - 1), panel, rows
    )
    return np.roll(names, -1).astype(object), np.nan_to_num(latest, nan=-1).astype(np.int32)


def own_inputs(
    panel: Panel,
    own: Mapping[str, Callable[[Market], Any] | None],
    rows: Ints,
    starts: Ints,
    columns: Ints,
) -> Floats:
    """Normal scores of the user's inputs among eligible stocks, as (stock-weeks, inputs).

    A name maps to None for that column of the market's features, or to a function of the market
    that returns a DataFrame of dates by tickers or an array shaped like `market.close`.
    """
    inputs = StockInputs(tuple(own), starts, columns)
    blocks = chunks(len(rows), weeks_per_block(panel))
    for name, function in own.items():
        values = own_values(panel, name, function, rows)
        for first, stop in blocks:
            inputs.put(name, first, np.ascontiguousarray(values[first:stop]))
    scores = np.empty((len(columns), len(own)))
    for first, stop in blocks:
        inputs.fill(first, stop, scores[starts[first] :])
    return scores


def own_values(
    panel: Panel, name: str, function: Callable[[Market], Any] | None, rows: Ints
) -> Floats:
    """One of the user's inputs before it is ranked, as (rows, stocks)."""
    if function is None:
        return _latest(_feature(panel.market, name), panel, rows)
    return input_values(name, function, panel.market)[panel.market_rows[rows]]


def _feature(market: Market, name: str) -> Facts:
    if name not in market.features:
        remedy = (
            f"Its features are: {some(sorted(market.features), 20)}."
            if market.features
            else "It has none; add features.csv with the columns date, ticker and your own."
        )
        raise DataError(f"{market.name} has no feature named {name!r}. {remedy}")
    return market.features[name]


def _latest(facts: Facts, panel: Panel, rows: Ints) -> Floats:
    newest = np.full((len(rows) + 1, len(panel.market.tickers)), -1)
    first_known = np.searchsorted(panel.dates[rows], facts.dates)
    np.maximum.at(newest, (first_known, facts.columns), np.arange(len(first_known)))
    np.maximum.accumulate(newest, axis=0, out=newest)
    return np.append(facts.values, np.nan).take(newest[:-1])


def input_values(name: str, function: Callable[[Market], Any], market: Market) -> Floats:
    """A user's input before it is ranked, shaped like `market.close`."""
    import pandas as pd

    try:
        result = function(market)
    except (Exception, SystemExit) as error:
        raise user_failure(f"The input {name!r}", error) from error
    wanted = (
        "Return a DataFrame of numbers, dates by tickers, or an array shaped like market.close, "
        f"{market.close.shape}."
    )
    try:
        if isinstance(result, pd.DataFrame):
            result = _aligned(result, market).to_numpy(np.float64, na_value=np.nan)
        values = np.asarray(result, np.float64)
    except (TypeError, ValueError) as error:
        raise BrainError(f"The input {name!r} cannot be used: {error}. {wanted}") from error
    if values.shape != market.close.shape:
        found = f"shape {values.shape}" if values.ndim else type(result).__name__
        raise BrainError(f"The input {name!r} returned {found}. {wanted}")
    return values


def _aligned(frame: Any, market: Market) -> Any:
    """The frame on the market's dates and tickers. A day takes the latest row up to its date."""
    import pandas as pd

    frame = frame.rename(columns=str)
    if not frame.columns.isin(market.tickers).any():
        raise ValueError(f"none of its columns ({some(frame.columns)}) is a ticker")
    if pd.api.types.is_numeric_dtype(frame.index):
        raise ValueError("its index holds no dates")
    dates = pd.DatetimeIndex(frame.index).tz_localize(None).normalize()
    if dates.has_duplicates or frame.columns.has_duplicates:
        raise ValueError("it repeats a date or a ticker")
    frame = frame.set_axis(dates).sort_index().reindex(columns=list(market.tickers))
    return frame.reindex(pd.DatetimeIndex(market.dates), method="ffill")
