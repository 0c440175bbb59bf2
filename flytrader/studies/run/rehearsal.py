"""Tiny backtests, which `first_run.py` runs in another process for the kernels that they compile.

They have closes alone and no costs, so they soon get ahead of the real one.
"""

import os
import sys
import threading

import numpy as np
import pandas as pd

from flytrader.data.market import Market
from flytrader.studies.run.backtest import backtest

_DAYS, _STOCKS = 400, 30


def rehearse(kind: str) -> None:
    """For a backtest of given "weights", or for one of a brain's "scores"."""
    steps = np.random.default_rng(0).normal(0, 0.01, (_DAYS, _STOCKS))
    days, tickers = pd.bdate_range("2020-01-01", periods=_DAYS), [f"S{n}" for n in range(_STOCKS)]
    close = pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), days, tickers)
    market, given = Market.from_frames(close=close), close.iloc[100::5]
    if kind == "weights":
        weights = given.div(given.sum(axis=1), axis=0)
        # A listener brings the ledger first, and without luck tests it goes on to what is last.
        settings = {"luck.draws": 0}
        backtest(market, weights=weights, costs="none", settings=settings, listener=id)
    else:
        backtest(market, scores=given, costs="none")


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    rehearse(sys.argv[1])
