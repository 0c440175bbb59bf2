"""A simulated market with no edge, whose stocks move together as real ones do."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import flytrader as ft

SECTORS = 10


def _volatility(rng, shape):
    """Changes by about half, and lasts for months."""
    wave = lfilter([np.sqrt(1 - 0.98**2)], [1, -0.98], rng.standard_normal(shape), axis=0)
    return np.exp(0.45 * wave - 0.45**2)


def _skewed(rng, shape):
    """Mean 0, deviation 1 and skewness 1.4."""
    return (rng.standard_gamma(2, shape) - 2) / np.sqrt(2)


def factor_market(seed, stocks, days):
    """Every simple return has mean 0, whatever came before.

    The market and its sectors crash, single stocks leap, and the volatile ones share a style.
    """
    rng = np.random.default_rng([seed, *b"factors"])
    risk = rng.lognormal(0, 0.35, stocks)
    loadings = np.vstack(
        (
            0.010 * risk * rng.uniform(0.7, 1.3, stocks),
            0.012 * np.log(risk),
            0.008 * (rng.integers(SECTORS, size=stocks) == np.arange(SECTORS)[:, np.newaxis]),
        )
    )
    storms = _volatility(rng, (days, 1))
    factors = -_skewed(rng, (days, len(loadings))) * _volatility(rng, (days, len(loadings)))
    own = 0.013 * risk * _skewed(rng, (days, stocks))
    returns = np.maximum(storms * (factors @ loadings + own), -0.9)
    close = pd.DataFrame(
        50 * (1 + returns).cumprod(axis=0),
        pd.bdate_range("2010-01-01", periods=days),
        [f"S{number:03}" for number in range(stocks)],
    )
    return ft.Market.from_frames(close, volume=rng.lognormal(16, 1, stocks) / close, currency="USD")
