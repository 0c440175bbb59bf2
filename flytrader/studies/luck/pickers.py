"""Plans for random pickers, drawn from all stocks or from those like the strategy's own."""

import numpy as np

from flytrader.core.arrays import Array
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.record import Record
from flytrader.studies.luck.peers import MOST_GROUPS, peer_groups
from flytrader.studies.luck.stand_ins import (
    ATTEMPTS,
    Pools,
    Scratch,
    draw_stand_ins,
    trace_positions,
)


def _pools(record: Record, plan: Plan, matched: bool) -> Pools:
    allowed = record.pool(plan.rows)
    groups = allowed.astype(np.int8) - 1
    if matched:
        groups = peer_groups(record, plan, plan.rows, allowed)
    weeks, stocks = np.nonzero(allowed)
    keys = weeks * MOST_GROUPS + groups[allowed]
    order = np.argsort(keys, kind="stable")
    bounds = np.arange(len(allowed))[:, np.newaxis] * MOST_GROUPS + np.arange(MOST_GROUPS + 1)
    decisions = np.repeat(np.arange(len(allowed)), np.diff(plan.starts))
    return Pools(
        allowed,
        stocks[order].astype(np.int32),
        keys[order].searchsorted(bounds),
        groups[decisions, plan.stocks[0]],
        must_sell=record.timeline is not None,
    )


class RandomPickers:
    """Pickers that keep a plan's dates, weights and holding periods, but not its stocks.

    A matched picker draws each stock from those of like volatility and cost on that day.
    """

    def __init__(self, record: Record, plan: Plan, matched: bool) -> None:
        self._plan = plan
        self._pools = _pools(record, plan, matched)
        self._stocks = self._pools.allowed.shape[1]
        self._continues = np.empty(len(plan.weights), np.int64)
        self._ends = np.empty(len(plan.weights), np.bool_)
        trace_positions(plan, np.full(self._stocks, -1), self._continues, self._ends)

    def plan(self, seeds: Array) -> Plan:
        """A plan with one account for each seed."""
        drawn = np.empty((len(seeds), len(self._plan.weights)), np.int64)
        shapes = (self._stocks, (ATTEMPTS, MOST_GROUPS), 2)
        scratch = Scratch(*(np.empty(shape, np.int64) for shape in shapes))
        draw_stand_ins(
            self._plan, self._pools, self._continues, self._ends, seeds.copy(), scratch, drawn
        )
        return self._plan._replace(stocks=drawn)
