"""Plans for random pickers, drawn from all stocks or from those like the strategy's own."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.costs.charges import REFERENCE_ORDER, Charges
from flytrader.engine.record import Record
from flytrader.engine.records import Plan
from flytrader.engine.stand_ins import Pools, draw_stand_ins, trace_positions

FEWEST_PEERS = 12
MOST_BANDS = 5


def _trade_costs(charges: Charges, row: int, stocks: Ints) -> Floats:
    """Enough of each stock's cost to rank it by."""

    def of(table: Floats) -> Floats:
        values: Floats = table[min(row, len(table) - 1), np.minimum(stocks, table.shape[1] - 1)]
        return values

    impact = of(charges.illiquidity) * charges.impact_scale * REFERENCE_ORDER
    return of(charges.half_spread) * charges.spread_scale + impact + of(charges.commission)


def _groups(volatility: Floats, cost: Floats) -> Ints:
    """A group for each stock: bands of volatility, each cut into bands of cost."""
    count = len(volatility)
    bands = int(np.clip(np.sqrt(count / FEWEST_PEERS), 1, MOST_BANDS))
    even = np.arange(count) * bands * bands // count
    by_volatility = np.argsort(volatility, kind="stable")
    groups = np.empty(count, np.int64)
    if (cost == cost[0]).all():
        groups[by_volatility] = even
    else:
        groups[by_volatility[np.lexsort((cost[by_volatility], even // bands))]] = even
    return groups


def _pools(record: Record, plan: Plan, matched: bool) -> Pools:
    allowed = record.choices(plan.rows)
    starts = np.append(0, np.cumsum(allowed.sum(axis=1)))
    stocks = np.ascontiguousarray(np.nonzero(allowed)[1])
    peers = np.repeat(np.column_stack((starts[:-1], starts[1:])), np.diff(plan.starts), axis=0)
    volatility = record.panel.volatility(plan.rows) if matched else None
    for week in np.flatnonzero(np.diff(starts)) if matched else ():
        assert volatility is not None
        pool = stocks[starts[week] : starts[week + 1]]
        costs = _trade_costs(record.ledger.tape.charges, plan.rows[week], pool)
        groups = _groups(volatility[week, pool], costs)
        entries = np.arange(plan.starts[week], plan.starts[week + 1])
        entries = entries[allowed[week, plan.stocks[0, entries]]]
        own = groups[np.searchsorted(pool, plan.stocks[0, entries])]
        edges = starts[week] + np.append(0, np.cumsum(np.bincount(groups)))
        peers[entries] = np.column_stack((edges[own], edges[own + 1]))
        pool[:] = pool[np.argsort(groups, kind="stable")]
    return Pools(allowed, stocks, starts, peers)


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
        scratch = np.empty(self._stocks, np.int64)
        draw_stand_ins(
            self._plan, self._pools, self._continues, self._ends, seeds.copy(), scratch, drawn
        )
        return self._plan._replace(stocks=drawn)
