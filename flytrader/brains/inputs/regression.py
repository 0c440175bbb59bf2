"""The forecast of a ridge regression of next week's relative return on five normal scores."""

from collections.abc import Iterable

import numpy as np

from flytrader.brains.inputs.normal_table import score_tables
from flytrader.brains.inputs.ranks import ranks_of
from flytrader.brains.inputs.regression_kernels import TERMS, predict, sum_products
from flytrader.brains.inputs.signals import Sink, weeks_per_block
from flytrader.core.arrays import Floats, Ints
from flytrader.core.pool import in_chunks
from flytrader.costs.universe import Universe
from flytrader.data.panel.rolling import window_sum

_FIRST_FIT, _STEP = 260, 5
_POOLED, _LEAST_POOLED = 104, 26
_RIDGE = 0.001


class Regression:
    """Each of `rows` takes the forecast of the latest fit day, which pools only earlier ones.

    Call `measure` for all of `fit_rows`, in any order, and then `put_forecasts`.
    """

    def __init__(self, universe: Universe, rows: Ints) -> None:
        self._panel = universe.panel
        standing = (rows - _FIRST_FIT) // _STEP
        self._first_week = int(np.searchsorted(standing, _LEAST_POOLED))
        self._standing = standing = standing[self._first_week :]
        self._oldest = max(int(standing[0]) - _POOLED, 0) if len(standing) else 0
        fits = int(standing.max(initial=-1)) + 1
        self.fit_rows = _FIRST_FIT + _STEP * np.arange(self._oldest, fits)
        market = window_sum(universe.market_return[:, None], _STEP, 1, self.fit_rows[1:])
        self._market = np.where(np.isnan(market), 0.0, market)
        stocks = self._panel.close.shape[1]
        self._codes = np.empty((len(self.fit_rows), TERMS - 1, stocks), np.uint16)
        self._counts = np.empty(self._codes.shape[:2], np.int64)
        self._products = np.full((fits, TERMS, TERMS + 1), np.nan)

    def measure(self, fits: slice, predictors: Iterable[Floats]) -> None:
        """Take in the raw predictors of all stocks on `fit_rows[fits]`."""
        codes, counts = self._codes[fits], self._counts[fits]
        for term, values in enumerate(predictors):
            codes[:, term], counts[:, term] = ranks_of(values)
        targets = window_sum(self._panel.returns, _STEP, 1, self.fit_rows[1:][fits])
        targets -= self._market[fits]
        sum_products(codes, *score_tables(counts), targets, self._products[self._oldest :][fits])

    def put_forecasts(self, put: Sink) -> None:
        products = self._products.reshape(-1, TERMS * (TERMS + 1))
        pooled = window_sum(products, _POOLED, _LEAST_POOLED, self._standing - 1)
        equations = pooled.reshape(-1, TERMS, TERMS + 1)
        solved = np.linalg.solve(
            equations[:, :, :TERMS] + _RIDGE * np.eye(TERMS), equations[:, :, TERMS:]
        )
        weights = np.ascontiguousarray(solved[:, :, 0], np.float64)

        def block(first: int, stop: int) -> None:
            fits = self._standing[first:stop] - self._oldest
            table, offsets = score_tables(self._counts[fits])
            forecasts = np.empty((len(fits), self._codes.shape[2]))
            predict(self._codes[fits], table, offsets, weights[first:stop], forecasts)
            put("regression_forecast", self._first_week + first, forecasts)

        in_chunks(block, len(self._standing), weeks_per_block(self._panel))
