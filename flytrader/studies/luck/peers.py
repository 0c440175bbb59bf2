"""Matched groups: on each day, the stocks that are about as volatile and as costly to trade."""

import numpy as np

from flytrader.brains.inputs.ranks import ranks_of
from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.pool import in_chunks
from flytrader.costs.charges import Charges, write_impacts
from flytrader.data.panel.rolling import rows_per_chunk
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.record import Record

FEWEST_PEERS = 12
MOST_BANDS = 5
MOST_GROUPS = MOST_BANDS**2
_OUTSIDE = np.uint16(2**16 - 1)


def _trade_costs(charges: Charges, rows: Ints, order: float) -> Floats:
    """Enough of each stock's cost to rank it by."""

    def of(table: Floats) -> Floats:
        return table[np.minimum(rows, len(table) - 1)]

    impact = np.empty((len(rows), charges.illiquidity.shape[1]))
    write_impacts(charges, np.array(rows, np.int64), order, impact)
    fees = of(charges.commission) + (of(charges.buy_tax) + of(charges.sell_tax)) / 2
    return of(charges.half_spread) * charges.spread_scale + impact + fees


def _sort_keys(values: Floats) -> Array:
    """In the values' order along each row, the unknown last. Two bytes sort by radix."""
    return np.minimum(ranks_of(values).codes - np.uint16(1), _OUTSIDE - 1)


def _groups(pooled: Bools, volatility: Floats, cost: Floats) -> Array:
    """In each row: bands of volatility, each cut into bands of cost."""
    places, counts = np.arange(pooled.shape[1]), pooled.sum(axis=1, keepdims=True)
    bands = np.sqrt(counts / FEWEST_PEERS).clip(1, MOST_BANDS).astype(np.int64)
    even = places * bands * bands // np.maximum(counts, 1)
    order = np.argsort(np.where(pooled, _sort_keys(volatility), _OUTSIDE), kind="stable")
    if cost.shape[1] > 1:
        band = np.minimum(even // bands, MOST_BANDS).astype(np.int8)
        costs = np.take_along_axis(_sort_keys(cost), order, 1)
        order = np.take_along_axis(order, np.lexsort((costs, band)), 1)
    groups = np.empty(pooled.shape, np.int8)
    np.put_along_axis(groups, order, np.where(places < counts, even, -1), 1)
    return groups


def peer_groups(record: Record, plan: Plan, rows: Ints, pooled: Bools) -> Array:
    """Rows by stocks: each pooled stock's group, else -1. `plan` gives the size of an order."""
    order = record.ledger.capital * float(np.abs(plan.weights).mean())
    volatility, charges = record.panel.volatility(rows), record.ledger.tape.charges

    def some(first: int, stop: int) -> Array:
        costs = _trade_costs(charges, rows[first:stop], order)
        return _groups(pooled[first:stop], volatility[first:stop], costs)

    return np.concatenate(in_chunks(some, len(rows), rows_per_chunk(8 * pooled.shape[1])))
