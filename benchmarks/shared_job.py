"""The job that flytrader and its peers all run. It needs only NumPy and pandas.

Every fifth day from day 255, hold the 20 stocks with the best close[t - 22] / close[t - 253],
equally weighted and filled at that day's close.
"""

import numpy as np
import pandas as pd

DAYS, FIRST_FILL, FIRST_DAILY_FILL, BOOK = 2900, 255, 260, 20
CAPITAL, COMMISSION, HALF_SPREAD = 1e6, 0.001, 0.002
COMMISSIONS, LOOK_BACKS = np.linspace(0, 0.002, 100), range(54, 254)


def closes(stocks):
    steps = np.random.default_rng(0).normal(0.0003, 0.02, (DAYS, stocks))
    tickers = [f"S{number:04}" for number in range(stocks)]
    return pd.DataFrame(
        100 * np.exp(steps.cumsum(axis=0)), pd.bdate_range("2010-01-01", periods=DAYS), tickers
    )


def weights(close, days_early=0, look_back=253):
    """The targets, dated on the day of their fill or `days_early` before it."""
    rows, prices = np.arange(FIRST_FILL, DAYS, 5), close.to_numpy()
    best = np.argsort(-prices[rows - 22] / prices[rows - look_back], axis=1)[:, :BOOK]
    targets = np.zeros((len(rows), close.shape[1]))
    np.put_along_axis(targets, best, 1 / BOOK, axis=1)
    return pd.DataFrame(targets, close.index[rows - days_early], close.columns)


def bars(close):
    """The rest of each day's bar, from which the default costs are estimated."""
    rng = np.random.default_rng(1)
    opens = close.shift().fillna(100) * np.exp(rng.normal(0, 0.005, close.shape))
    reach = np.exp(np.abs(rng.normal(0, 0.005, (2, *close.shape))))
    traded = np.exp(rng.normal(17, 1, close.shape[1]) + rng.normal(0, 0.4, close.shape))
    return {
        "open": opens,
        "high": np.maximum(opens, close) * reach[0],
        "low": np.minimum(opens, close) / reach[1],
        "volume": (traded / close).round(),
    }


def daily_weights(close, days_early=0):
    """From day 260: long and short in proportion to the centred rank of 12-1 momentum."""
    rows, prices = np.arange(FIRST_DAILY_FILL, DAYS), close.to_numpy()
    ranks = (prices[rows - 22] / prices[rows - 253]).argsort(axis=1).argsort(axis=1)
    centred = ranks - (close.shape[1] - 1) / 2
    targets = centred / np.abs(centred).sum(axis=1, keepdims=True)
    return pd.DataFrame(targets, close.index[rows - days_early], close.columns)
