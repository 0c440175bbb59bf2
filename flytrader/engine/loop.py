"""The event loop: one week, step by step. School, training, backtests and sweeps all run on it."""

import numpy as np

from flytrader.core.progress import task
from flytrader.engine.trader import Trader


def trade(
    trader: Trader,
    stop: int,
    stage: str,
    noise: np.random.Generator | None = None,
    learning: bool = True,
) -> None:
    """Take the decisions before week `stop`. With `noise`, brains that explore do so."""
    trader.prepare()
    account = trader.record.ledger.account
    with task(f"Trading ({stage})", stop - trader.next_week) as done, trader.up_to(stop):
        for number in range(trader.next_week, stop):
            if account["ruined"]:
                break
            trader.learn(learning)  # the last period's outcome goes to the brains
            week = trader.observe(number)  # the market's past, up to this close
            if week is None:
                trader.hold(number)  # too few stocks to decide on
            else:
                scores, direction = trader.score(week, noise)  # the stock and the market brain
                target = trader.portfolio(week, scores, direction)  # construct
                trader.place(week, stage, scores, direction, target)  # it becomes orders
                trader.advance()  # each day until the next decision: accrue, fill, value
            done(1)
    trader.next_week = stop
