"""Tiny backtests, which `first_run.py` runs in another process for the kernels that they compile.

They have closes alone and no costs, so they soon get ahead of the real one.
"""

import os
import sys
import threading
from typing import Any

import numpy as np
import pandas as pd

from flytrader.brains.protocol import Outcome, Week
from flytrader.core.arrays import Floats
from flytrader.data.market import Market
from flytrader.reports.measures.sources import positions_table
from flytrader.studies.run.backtest import run_backtest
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
    """For a backtest of given "weights" or of a "brain"."""
    steps = np.random.default_rng(0).normal(0, 0.01, (_DAYS, _STOCKS))
    days, tickers = pd.bdate_range("2020-01-01", periods=_DAYS), [f"S{n}" for n in range(_STOCKS)]
    close = pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), days, tickers, copy=False)
    # A brain's rehearsal has enough to do without the kernel that makes a benchmark.
    market = Market.from_frames(close=close, benchmark=None if kind == "weights" else close["S0"])

    def job(**choices: Any) -> Job:
        return Job.of(market, one_stage({}), {"costs": "none", **choices})

    if kind == "weights":
        weights = close.div(close.sum(axis=1), axis=0).iloc[::5]
        chosen = job(weights=weights, settings={"luck.draws": 0})
    else:
        drive(job(brain=_Learner, market_brain=_long_and_short, rules="published"))  # as in school
        chosen = job(brain=_Learner, market_brain=_long_and_short)
    positions_table(drive(chosen).records)  # the real one comes to this last, and so never waits
    run_backtest(chosen)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    rehearse(sys.argv[1])
