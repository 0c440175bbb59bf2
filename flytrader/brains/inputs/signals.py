"""Stocks' raw inputs that come from windows of prices and volumes."""

from collections.abc import Callable, Iterator

import numpy as np

from flytrader.brains.inputs.signal_kernels import STATE_ROWS, follow_returns
from flytrader.core.arrays import Floats, Ints
from flytrader.core.pool import chunks
from flytrader.costs.universe import Universe
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.rolling import Derived, window_mean, window_minimum, window_sd, window_sum

# Takes an input's name, a first week, and raw values of that week and the next ones by all stocks.
Sink = Callable[[str, int, Floats], None]


def weeks_per_block(panel: Panel) -> int:
    """Few enough to stay in the cache, but enough to outweigh the year of history they need."""
    return max(2**16 // panel.close.shape[1], 64)


def _window_max(values: Floats, window: int, least: int, rows: Ints) -> Floats:
    negated = Derived(values.shape, lambda start, stop: -values[start:stop])
    return -window_minimum(negated, window, least, rows)


def predictors(panel: Panel, rows: Ints, volatility: Floats) -> dict[str, Floats]:
    """The raw inputs that the regression also reads."""
    returns, close = panel.returns, panel.seen_close
    return {
        "return_1w": window_sum(returns, 5, 4, rows),
        "return_1m": window_sum(returns, 21, 15, rows),
        "momentum_12_1": window_sum(returns, 231, 180, rows - 21),
        "volatility": np.log(volatility),
        "distance_to_high": np.log(close[rows] / _window_max(close, 252, 180, rows)),
    }


def other_windows(
    universe: Universe, rows: Ints, volatility: Floats
) -> Iterator[tuple[str, Floats]]:
    panel, market = universe.panel, universe.market_return[:, None]
    returns = panel.returns
    yield "max_daily_return", _window_max(returns, 21, 15, rows)
    yield "relative_return_3m", window_sum(returns, 63, 45, rows) - window_sum(market, 63, 45, rows)
    yield "flat_share", panel.flat_share(rows)
    yield "time_series_momentum", window_sum(returns, 252, 180, rows) / (volatility * np.sqrt(252))
    if panel.market.volume is not None:
        yield "illiquidity", np.log(panel.illiquidity(rows))
        recent = window_mean(panel.turnover_parts, 20, 10, rows)
        yield "volume_trend", np.log(recent / window_mean(panel.turnover_parts, 120, 60, rows))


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
