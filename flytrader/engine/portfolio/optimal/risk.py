"""A statistical factor model, made afresh from one window of past returns.

It is probabilistic PCA (Tipping and Bishop 1999) of standardised returns, whose leading components
are found by subspace iteration from a fixed start (Halko, Martinsson and Tropp 2011). The products
are our own, since BLAS may sum in an order that depends on its threads.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.engine.portfolio.optimal.risk_kernels import (
    LANES,
    orthonormalise,
    standardise,
    write_product,
)

_SPARE_COMPONENTS = 6  # they make the wanted ones converge sooner
_ITERATIONS = 2
LEAST_SPECIFIC_SHARE = 0.02  # of a stock's variance, so that no hedge seems perfect


class Risk(NamedTuple):
    """The covariance of one row's returns is loadings · loadings' + diag(specific)."""

    volatility: Floats
    loadings: Floats  # stocks by factors
    specific: Floats


@lru_cache(maxsize=4)
def _start(days: int, width: int) -> Floats:
    start: Floats = np.random.default_rng(0).random((days, width)) - 0.5
    return frozen(start)


def _product(left: Floats, right: Floats) -> Floats:
    out = np.empty((len(left), right.shape[1]))
    write_product(left, right, out)
    return out


def risk_of(returns: Floats, columns: Ints, factors: int) -> Risk:
    """The risk of some `columns` of `returns`: days by stocks, with NaN where one is missing."""
    days, stocks = len(returns), len(columns)
    scaled, volatility = np.empty((days, stocks)), np.empty(stocks)
    standardise(returns, columns, scaled, volatility)
    factors = max(min(factors, stocks - 1, days // 4), 0)
    if not factors:
        return Risk(volatility, np.empty((stocks, 0)), volatility**2)
    basis = _start(days, -(-(factors + _SPARE_COMPONENTS) // LANES) * LANES).copy()
    for _ in range(_ITERATIONS):
        basis = _product(scaled, _product(scaled.T, basis))
    orthonormalise(basis)
    spanned = _product(scaled.T, basis)
    strengths, turns = np.linalg.eigh(_product(spanned.T, spanned))
    strengths = np.maximum(strengths[::-1][:factors], 1e-12)
    noise = max(stocks - strengths.sum(), 0.0) / (stocks - factors)
    loadings = _product(spanned, turns[:, ::-1].copy())[:, :factors]
    loadings = loadings * np.sqrt(np.maximum(1 - noise / strengths, 0.0))
    common = np.einsum("ij,ij->i", loadings, loadings)
    allowed = np.minimum(common, 1 - LEAST_SPECIFIC_SHARE)
    loadings *= (volatility * np.sqrt(allowed / np.maximum(common, 1e-300)))[:, None]
    return Risk(volatility, loadings, volatility**2 * (1 - allowed))
