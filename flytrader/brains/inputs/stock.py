"""The 22 inputs about each stock: 20 normal scores and two pay-offs."""

import numpy as np

from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.inputs.news import news_measures
from flytrader.brains.inputs.payoffs import put_signals_and_payoffs
from flytrader.brains.inputs.ranked import StockInputs
from flytrader.brains.inputs.regression import Regression
from flytrader.brains.inputs.signals import (
    Sink,
    other_windows,
    predictors,
    put_running_inputs,
    weeks_per_block,
)
from flytrader.core.arrays import Floats, Ints
from flytrader.core.limits import make_room
from flytrader.core.pool import in_chunks
from flytrader.costs.universe import Universe
from flytrader.data.panel.panel import Panel

_RANKED = FEATURES[:-2]
_NEWS = tuple(name for name in FEATURES if name.startswith("news_"))  # the last of those


def stock_inputs(
    universe: Universe, rows: Ints, starts: Ints, columns: Ints, news: bool
) -> StockInputs:
    """The inputs on ascending `rows`, where week w has `columns[starts[w]:starts[w + 1]]`."""
    silent = 0 if news and universe.panel.market.stock_news is not None else len(_NEWS)
    inputs = StockInputs(_RANKED[: len(_RANKED) - silent], starts, columns)
    if len(columns):
        payoffs = put_raw_inputs(universe, rows, news, inputs.put)
        inputs.shared = np.hstack((np.zeros((len(rows), silent)), payoffs))
    return inputs


def put_raw_inputs(universe: Universe, rows: Ints, news: bool, put: Sink) -> Floats:
    """Hand `put` the raw inputs a block at a time, and return the two pay-offs."""
    make_room(size := universe.panel.close.nbytes)
    # This comes first because it builds the panel's tables, which pool threads must not wait for.
    put_running_inputs(universe, rows, put)
    _put_window_inputs(universe, rows, put)
    if news:
        _put_news(universe.panel, rows, put)
    make_room(size)
    payoffs = put_signals_and_payoffs(universe.panel, rows, put)
    make_room(size)
    return payoffs


def _put_window_inputs(universe: Universe, rows: Ints, put: Sink) -> None:
    """The decision days and the regression's fit days share one pass over the prices."""
    panel, regression = universe.panel, Regression(universe, rows)
    days = np.union1d(rows, regression.fit_rows)

    @np.errstate(all="ignore")
    def block(start: int, stop: int) -> None:
        part = days[start:stop]
        volatility = panel.volatility(part)
        tables = predictors(panel, part, volatility)
        fits, places = _among(regression.fit_rows, part)
        regression.measure(fits, (values[places] for values in tables.values()))
        weeks, places = _among(rows, part)
        for name, values in tables.items():
            put(name, weeks.start, values[places])
        for name, values in other_windows(universe, rows[weeks], volatility[places]):
            put(name, weeks.start, values)

    in_chunks(block, len(days), weeks_per_block(panel))
    regression.put_forecasts(put)


def _among(rows: Ints, days: Ints) -> tuple[slice, slice | Ints]:
    """Which of `rows` lie among `days`, and their places there."""
    span = slice(*np.searchsorted(rows, (days[0], days[-1] + 1)).tolist())
    return span, slice(None) if len(rows[span]) == len(days) else np.searchsorted(days, rows[span])


def _put_news(panel: Panel, rows: Ints, put: Sink) -> None:
    if (feed := panel.market.stock_news) is None or not len(feed.columns):
        return
    stocks = panel.close.shape[1]

    def block(first: int, stop: int) -> None:
        measures = news_measures(feed, panel.dates[rows[first:stop]], panel.rules.lagged_clock)
        for name, measure in zip(_NEWS, measures, strict=True):
            # A stock that the feed never mentions has counts of 0 while the feed runs, and no tone.
            values = np.empty((stop - first, stocks))
            values[:] = measure[:, :1] * (np.nan if name == "news_tone" else 0.0)
            values[:, feed.columns] = measure
            put(name, first, values)

    in_chunks(block, len(rows), weeks_per_block(panel))
