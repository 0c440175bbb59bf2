"""Matched groups: on each day, the stocks that are about as volatile and as costly to trade."""

from collections.abc import Hashable

import numpy as np

from flytrader.brains.inputs.ranks import order_of, ranks_of
from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.memo import Identity
from flytrader.core.pool import in_chunks
from flytrader.costs.charges import Charges, write_impacts
from flytrader.data.panel.rolling import rows_per_chunk
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.record import Record

FEWEST_PEERS = 12
MOST_BANDS = 5
MOST_GROUPS = MOST_BANDS**2
_UNKNOWN = np.uint16(2**16 - 1)  # a rank code above all others


def _trade_costs(charges: Charges, rows: Ints, order: float) -> Floats:
    """Enough of each stock's cost to rank it by."""

    def of(table: Floats) -> Floats:
        return table[np.minimum(rows, len(table) - 1)]

    impact = np.empty((len(rows), charges.illiquidity.shape[1]))
    write_impacts(charges, np.array(rows, np.int64), order, impact)
    fees = of(charges.commission) + (of(charges.buy_tax) + of(charges.sell_tax)) / 2
    return of(charges.half_spread) * charges.spread_scale + impact + fees


def _groups(pooled: Bools, volatility: Floats, cost: Floats) -> Array:
    """In each row: bands of volatility, each cut into bands of cost. The unknown come last."""
    counts, which = np.unique(pooled.sum(axis=1), return_inverse=True)
    places, counts = np.arange(pooled.shape[1]), counts[:, np.newaxis]
    bands = np.sqrt(counts / FEWEST_PEERS).clip(1, MOST_BANDS).astype(np.int64)
    even = places * bands * bands // np.maximum(counts, 1)
    row_starts = np.arange(0, pooled.size, len(places))[:, np.newaxis]
    codes = ranks_of(volatility).codes
    cells = order_of(np.where(codes, codes, _UNKNOWN) * pooled) + row_starts
    if cost.shape[1] > 1:
        keys = (np.minimum(even // bands, MOST_BANDS) << 32 | places)[which]
        keys |= (ranks_of(cost).codes.take(cells) - np.uint16(1)).astype(np.int64) << 16
        keys.sort()
        cells = cells.take(keys.astype(np.uint16) + row_starts)
    groups = np.empty(pooled.size, np.int8)
    groups[cells] = np.where(places < counts, even, -1).astype(np.int8)[which]
    return groups.reshape(pooled.shape)


def _usual_order(record: Record, plan: Plan) -> float:
    return record.ledger.capital * float(np.abs(plan.weights).mean())


def grouping_key(record: Record, plan: Plan) -> Hashable:
    """All that `peer_groups` takes from a run, besides its rows and its pool."""
    charges = record.ledger.tape.charges
    tables = [each for each in charges if isinstance(each, np.ndarray)]
    if all(table.shape[1] == 1 for table in tables):
        return None  # all stocks cost the same
    return (
        _usual_order(record, plan),
        *(each for each in charges if not isinstance(each, np.ndarray)),
        *(table.tobytes() if len(table) == 1 else Identity(table) for table in tables),
    )


def peer_groups(record: Record, plan: Plan, rows: Ints, pooled: Bools) -> Array:
    """Rows by stocks: each pooled stock's group, else -1. `plan` gives the size of an order."""
    order = _usual_order(record, plan)
    volatility, charges = record.panel.volatility(rows), record.ledger.tape.charges

    def some(first: int, stop: int) -> Array:
        costs = _trade_costs(charges, rows[first:stop], order)
        return _groups(pooled[first:stop], volatility[first:stop], costs)

    return np.concatenate(in_chunks(some, len(rows), rows_per_chunk(8 * pooled.shape[1])))
