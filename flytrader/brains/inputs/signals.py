"""Stocks' raw inputs that come from windows of prices and volumes."""

from collections.abc import Callable, Iterator

import numpy as np

from flytrader.brains.inputs.signal_kernels import STATE_ROWS, follow_returns, window_maxima
from flytrader.core.arrays import Floats, Ints
from flytrader.core.pool import chunks, in_chunks
from flytrader.costs.universe import Universe
from flytrader.data.panel import Panel
from flytrader.data.rolling import window_mean, window_sd, window_sum

# Takes an input's name, a first week, and raw values of that week and the next ones by all stocks.
Sink = Callable[[str, int, Floats], None]


def weeks_per_block(panel: Panel) -> int:
    """Few enough to stay in the cache, but enough to outweigh the year of history they need."""
    return max(2**16 // panel.close.shape[1], 64)


def window_max(values: Floats, window: int, least: int, rows: Ints) -> Floats:
    out = np.empty((2, len(rows), values.shape[1]))
    window_maxima(values, window, least, np.array(rows), np.empty((2, values.shape[1])), out)
    highest: Floats = out[0]
    return highest


def predictors(panel: Panel, rows: Ints, volatility: Floats) -> Iterator[tuple[str, Floats]]:
    """The raw inputs that the regression also reads."""
    returns, close = panel.returns, panel.close
    yield "return_1w", window_sum(returns, 5, 4, rows)
    yield "return_1m", window_sum(returns, 21, 15, rows)
    yield "momentum_12_1", window_sum(returns, 231, 180, rows - 21)
    yield "volatility", np.log(volatility)
    yield "distance_to_high", np.log(close[rows] / window_max(close, 252, 180, rows))


def _others(universe: Universe, rows: Ints, volatility: Floats) -> Iterator[tuple[str, Floats]]:
    panel, market = universe.panel, universe.market_return[:, None]
    returns = panel.returns
    yield "max_daily_return", window_max(returns, 21, 15, rows)
    yield "relative_return_3m", window_sum(returns, 63, 45, rows) - window_sum(market, 63, 45, rows)
    yield "flat_share", panel.flat_share(rows)
    year = window_sum(returns, 252, 180, rows)
    yield "time_series_momentum", year / (volatility * np.sqrt(252))
    if panel.market.volume is not None:
        yield "illiquidity", np.log(panel.illiquidity(rows))
        recent = window_mean(panel.turnover_parts, 20, 10, rows)
        yield "volume_trend", np.log(recent / window_mean(panel.turnover_parts, 120, 60, rows))


def put_window_inputs(universe: Universe, rows: Ints, put: Sink) -> None:
    @np.errstate(all="ignore")
    def block(first: int, stop: int) -> None:
        volatility = universe.panel.volatility(rows[first:stop])
        for name, values in predictors(universe.panel, rows[first:stop], volatility):
            put(name, first, values)
        for name, values in _others(universe, rows[first:stop], volatility):
            put(name, first, values)

    in_chunks(block, len(rows), weeks_per_block(universe.panel))


@np.errstate(all="ignore")
def put_running_inputs(universe: Universe, rows: Ints, put: Sink) -> None:
    """The inputs whose state is carried from the first day: smoothed volatility and beta."""
    returns, market = universe.panel.returns, universe.market_return
    variance = window_sd(market[:, None], 120, 80, rows) ** 2
    state = np.zeros((STATE_ROWS, returns.shape[1]))
    for first, stop in chunks(len(rows), weeks_per_block(universe.panel)):
        out = np.empty((2, stop - first, returns.shape[1]))
        day = int(rows[first - 1]) + 1 if first else 0
        follow_returns(returns, market, day, np.array(rows[first:stop]), state, out)
        put("smoothed_volatility", first, 0.5 * np.log(out[0]))
        put("beta", first, out[1] / variance[first:stop])
