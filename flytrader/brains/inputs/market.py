"""The 10 inputs about the market as a whole."""

import numpy as np

from flytrader.brains.inputs.names import MARKET_FEATURES
from flytrader.brains.inputs.news import news_measures
from flytrader.brains.inputs.normal_table import CLIP
from flytrader.core.arrays import Floats, Ints
from flytrader.costs.universe import Universe
from flytrader.data.panel.rolling import window_mean, window_sd, window_sum


def market_inputs(universe: Universe, rows: Ints, news: bool, scaling_row: int | None) -> Floats:
    """The standardised inputs on `rows`, as (weeks, 10).

    Each is scaled by its mean and deviation through `scaling_row`, or else through its own day.
    """
    if not len(rows):
        return np.empty((0, len(MARKET_FEATURES)))
    through = rows if scaling_row is None else np.array([scaling_row])
    days = min(int(max(rows.max(), through.max())) + 1, len(universe.market_return))
    return _standardised(raw_market_inputs(universe, days, news), rows, through)


@np.errstate(all="ignore")
def raw_market_inputs(universe: Universe, days: int, news: bool) -> Floats:
    """The inputs of the first `days` rows before scaling; not finite where they are missing."""
    panel, rows = universe.panel, np.arange(days)
    raw = np.full((days, len(MARKET_FEATURES)), np.nan)
    if news and (feed := panel.market.market_news) is not None:
        raw[:, :4] = np.hstack(news_measures(feed, panel.dates[:days], panel.rules.lagged_clock))
    basket = np.cumsum(np.nan_to_num(universe.basket_return[:days]))
    raw[:, 4] = _trend(basket)
    market = universe.market_return[:days, None]
    volatility = window_sd(market, 60, 40, rows)[:, 0]
    raw[:, 5] = window_sum(market, 252, 180, rows)[:, 0] / (volatility * np.sqrt(252))
    raw[:, 6] = window_sum(market, 21, 21, rows)[:, 0] / (volatility * np.sqrt(21))
    raw[:, 7] = np.log(volatility)
    if panel.known_benchmark is not None:
        level = _from_first(np.log(panel.known_benchmark[:days, None]))[:, 0]
        raw[21:, 8] = level[21:] - level[:-21]
        raw[:, 9] = _trend(level)
    return raw


def _trend(level: Floats) -> Floats:
    table, rows = level[:, None], np.arange(len(level))
    return (window_mean(table, 50, 50, rows) - window_mean(table, 200, 200, rows))[:, 0]


def _from_first(table: Floats) -> Floats:
    """Each column less its first finite value, so that a constant one is exactly 0."""
    first: Floats = table[np.isfinite(table).argmax(axis=0), np.arange(table.shape[1])]
    return table - first


@np.errstate(all="ignore")
def _standardised(raw: Floats, rows: Ints, through: Ints) -> Floats:
    values = _from_first(raw)
    present = np.isfinite(values)
    known = np.where(present, values, 0.0)
    taken = np.clip(through + 1, 0, len(raw))
    sums = np.zeros((len(raw) + 1, 3, raw.shape[1]))
    sums[1:, 0], sums[1:, 1], sums[1:, 2] = present, known, known * known
    count, total, squares = np.cumsum(sums, axis=0, out=sums)[taken].swapaxes(0, 1)
    mean = total / count
    deviation = np.sqrt((squares - total * mean) / (count - 1))
    scaled = (values[rows] - mean) / np.where(deviation > 0, deviation, 1.0)
    return np.where(np.isfinite(scaled), scaled.clip(-CLIP, CLIP), 0.0)
