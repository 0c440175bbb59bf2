"""Plans for random pickers, drawn from all stocks or from those like the strategy's own."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.costs.charges import REFERENCE_ORDER, Charges
from flytrader.engine.record import Record
from flytrader.engine.records import Plan
from flytrader.engine.stand_ins import ATTEMPTS, Pools, Scratch, draw_stand_ins, trace_positions

FEWEST_PEERS = 12
MOST_BANDS = 5


def _trade_costs(charges: Charges, row: int, stocks: Ints, order: float) -> Floats:
    """Enough of each stock's cost to rank it by."""

    def of(table: Floats) -> Floats:
        values: Floats = table[min(row, len(table) - 1), np.minimum(stocks, table.shape[1] - 1)]
        return values

    size = order if charges.actual_size else REFERENCE_ORDER
    impact = np.minimum(of(charges.illiquidity) * charges.impact_scale * size, charges.max_impact)
    fees = of(charges.commission) + of(charges.sell_tax) / 2
    return of(charges.half_spread) * charges.spread_scale + impact + fees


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
    stocks, own_groups = np.empty(starts[-1], np.int32), np.empty(len(plan.weights), np.int8)
    edges = np.repeat(starts[1:, np.newaxis], MOST_BANDS**2 + 1, axis=1)
    edges[:, 0] = starts[:-1]
    volatility = record.panel.volatility(plan.rows) if matched else None
    order = record.ledger.capital * float(np.abs(plan.weights).mean())
    for week, row in enumerate(plan.rows):
        pool, group_of = np.flatnonzero(allowed[week]), allowed[week].astype(np.int8) - 1
        if volatility is not None and len(pool):
            costs = _trade_costs(record.ledger.tape.charges, row, pool, order)
            group_of[pool] = groups = _groups(volatility[week, pool], costs)
            edges[week, 1:] = starts[week] + np.bincount(groups, minlength=MOST_BANDS**2).cumsum()
            pool = pool[np.argsort(groups, kind="stable")]
        stocks[starts[week] : starts[week + 1]] = pool
        entries = slice(plan.starts[week], plan.starts[week + 1])
        own_groups[entries] = group_of[plan.stocks[0, entries]]
    return Pools(allowed, stocks, edges, own_groups, must_sell=record.timeline is not None)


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
        shapes = (self._stocks, (ATTEMPTS, MOST_BANDS**2), 2)
        scratch = Scratch(*(np.empty(shape, np.int64) for shape in shapes))
        draw_stand_ins(
            self._plan, self._pools, self._continues, self._ends, seeds.copy(), scratch, drawn
        )
        return self._plan._replace(stocks=drawn)
