"""The forecast of a ridge regression of next week's relative return on five normal scores."""

import numpy as np

from flytrader.brains.inputs.normal_table import score_tables
from flytrader.brains.inputs.ranks import ranks_of
from flytrader.brains.inputs.regression_kernels import TERMS, predict, sum_products
from flytrader.brains.inputs.signals import Sink, predictors, weeks_per_block
from flytrader.core.arrays import Ints
from flytrader.core.pool import in_chunks
from flytrader.costs.universe import Universe
from flytrader.data.rolling import window_sum

_FIRST_FIT, _STEP = 260, 5
_POOLED, _LEAST_POOLED = 104, 26
_RIDGE = 0.001


def put_forecasts(universe: Universe, rows: Ints, put: Sink) -> None:
    """Put, for each row, the forecast of the latest fit day, which pools only earlier ones."""
    panel = universe.panel
    standing = (rows - _FIRST_FIT) // _STEP
    unfitted = int(np.searchsorted(standing, _LEAST_POOLED))
    if unfitted == len(rows):
        return
    standing = standing[unfitted:]
    oldest = max(int(standing[0]) - _POOLED, 0)
    fit_rows = _FIRST_FIT + _STEP * np.arange(oldest, standing[-1] + 1)
    market = np.nan_to_num(window_sum(universe.market_return[:, None], _STEP, 1, fit_rows[1:]))
    codes = np.empty((len(fit_rows), TERMS - 1, panel.close.shape[1]), np.uint16)
    counts = np.empty(codes.shape[:2], np.int64)
    products = np.full((standing[-1] + 1, TERMS, TERMS + 1), np.nan)

    @np.errstate(all="ignore")
    def measure(first: int, stop: int) -> None:
        days = fit_rows[first:stop]
        for term, (_, values) in enumerate(predictors(panel, days, panel.volatility(days))):
            codes[first:stop, term], counts[first:stop, term] = ranks_of(values)
        targets = window_sum(panel.returns, _STEP, 1, fit_rows[first + 1 : stop + 1])
        targets -= market[first:stop]
        table, offsets = score_tables(counts[first:stop])
        sum_products(codes[first:stop], table, offsets, targets, products[oldest + first :])

    in_chunks(measure, len(fit_rows), weeks_per_block(panel))
    pooled = window_sum(products.reshape(len(products), -1), _POOLED, _LEAST_POOLED, standing - 1)
    equations = pooled.reshape(-1, TERMS, TERMS + 1)
    weights = np.linalg.solve(
        equations[:, :, :TERMS] + _RIDGE * np.eye(TERMS), equations[:, :, TERMS:]
    ).reshape(-1, TERMS)

    def forecast(first: int, stop: int) -> None:
        fits = standing[first:stop] - oldest
        table, offsets = score_tables(counts[fits])
        forecasts = np.empty((len(fits), codes.shape[2]))
        predict(codes[fits], table, offsets, weights[first:stop], forecasts)
        put("regression_forecast", unfitted + first, forecasts)

    in_chunks(forecast, len(standing), weeks_per_block(panel))
