"""The 22 inputs about each stock: 20 normal scores and two pay-offs."""

import numpy as np

from flytrader.brains.input_names import FEATURES
from flytrader.brains.inputs.news import news_measures
from flytrader.brains.inputs.payoffs import put_signals_and_payoffs
from flytrader.brains.inputs.ranked import StockInputs
from flytrader.brains.inputs.regression import put_forecasts
from flytrader.brains.inputs.signals import (
    Sink,
    put_running_inputs,
    put_window_inputs,
    weeks_per_block,
)
from flytrader.core.arrays import Floats, Ints
from flytrader.core.pool import in_chunks
from flytrader.costs.universe import Universe
from flytrader.data.panel import Panel

_RANKED = FEATURES[:-2]
_NEWS = tuple(name for name in FEATURES if name.startswith("news_"))


def stock_inputs(
    universe: Universe, rows: Ints, starts: Ints, columns: Ints, news: bool
) -> StockInputs:
    """The inputs on ascending `rows`, where week w has `columns[starts[w]:starts[w + 1]]`."""
    inputs = StockInputs(_RANKED, starts, columns)
    if len(columns):
        inputs.shared = put_raw_inputs(universe, rows, news, inputs.put)
    return inputs


def put_raw_inputs(universe: Universe, rows: Ints, news: bool, put: Sink) -> Floats:
    """Hand `put` the raw inputs a block at a time, and return the two pay-offs."""
    panel = universe.panel
    put_running_inputs(universe, rows, put)
    put_window_inputs(universe, rows, put)
    put_forecasts(universe, rows, put)
    if news:
        _put_news(panel, rows, put)
    return put_signals_and_payoffs(panel, rows, put)


def _put_news(panel: Panel, rows: Ints, put: Sink) -> None:
    if (feed := panel.market.stock_news) is None:
        return
    subject_of = np.full(panel.close.shape[1], len(feed.columns))
    subject_of[feed.columns] = np.arange(len(feed.columns))

    def block(first: int, stop: int) -> None:
        measures = news_measures(feed, panel.dates[rows[first:stop]], panel.rules.lagged_clock)
        for name, values in zip(_NEWS, measures, strict=True):
            put(name, first, values.take(subject_of, axis=1))

    in_chunks(block, len(rows), weeks_per_block(panel))
