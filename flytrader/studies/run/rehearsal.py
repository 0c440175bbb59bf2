"""Tiny backtests, which `first_run.py` runs in another process for the kernels that they compile.

They have closes alone and no costs, so they soon get ahead of the real one.
"""

import os
import sys
import threading

import numpy as np
import pandas as pd

from flytrader.brains.protocol import Outcome, Week
from flytrader.core.arrays import Floats
from flytrader.data.market import Market
from flytrader.studies.run.backtest import backtest
from flytrader.studies.run.driver import drive
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import one_stage

_DAYS, _STOCKS = 400, 30


class _Learner:
    def __call__(self, week: Week) -> Floats:
        return np.array(week.close[-1])

    def learn(self, outcome: Outcome) -> None:
        pass


def _long_and_short(week: Week) -> int:
    return len(week.close) % 2 * 2 - 1


def rehearse(kind: str) -> None:
    """For a backtest of given "weights" or of a "brain", in the order that it needs them."""
    steps = np.random.default_rng(0).normal(0, 0.01, (_DAYS, _STOCKS))
    days, tickers = pd.bdate_range("2020-01-01", periods=_DAYS), [f"S{n}" for n in range(_STOCKS)]
    close = pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), days, tickers, copy=False)
    market = Market.from_frames(close=close)
    if kind == "weights":
        # A listener brings the ledger first, and without luck tests it goes on to what is last.
        weights, settings = close.div(close.sum(axis=1), axis=0).iloc[::5], {"luck.draws": 0}
        backtest(market, weights=weights, costs="none", settings=settings, listener=id)
    else:
        as_in_school = {"brain": _Learner, "rules": "published", "costs": "none"}
        drive(Job.of(market, one_stage({}), as_in_school | {"market_brain": _long_and_short}))
        backtest(market, brain=_Learner, market_brain=_long_and_short, costs="none")


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    rehearse(sys.argv[1])
