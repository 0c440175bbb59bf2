"""The cost formulas, over coefficients that are computed before the loop."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import inlined

REFERENCE_ORDER = 10_000.0
UNKNOWN_COST = 0.05


class Charges(NamedTuple):
    """Cost coefficients. Row t of a table uses only what is known at the close of panel row t.

    A table is read-only float64 of shape (1, 1), (1, stocks) or (days, stocks). Scales stand
    apart from the tables, so that runs which differ only in them share the tables.
    """

    half_spread: Floats  # fraction of the value traded
    illiquidity: Floats  # price move per USD ordered; NaN only if `actual_size` is off
    commission: Floats
    sell_tax: Floats
    borrow: Floats  # per year
    turnover: Floats  # median daily USD turnover for the size cap; infinite without a cap
    spread_scale: float
    impact_scale: float
    max_impact: float
    min_commission: float
    participation: float  # share of `turnover` that can fill in a day
    basket_fee: float
    basket_borrow: float  # per year
    actual_size: bool  # if false, impact is always that of `REFERENCE_ORDER`


@inlined
def at(table: Floats, row: int, stock: int) -> float:
    """A table's value, where a single row or column stands for all."""
    value: float = table[min(row, table.shape[0] - 1), min(stock, table.shape[1] - 1)]
    return value


@inlined
def trade_rates(charges: Charges, row: int, stock: int, order: float) -> tuple[float, float, float]:
    """Spread, impact and commission on an order of `order` USD, as fractions of it.

    impact = min(order · illiquidity, max_impact), after Amihud (2002). Where the published
    method knows no illiquidity it charges `UNKNOWN_COST` in all, which counts as impact.
    """
    size = order if charges.actual_size else REFERENCE_ORDER
    impact = size * at(charges.illiquidity, row, stock) * charges.impact_scale
    if np.isnan(impact):
        return 0.0, UNKNOWN_COST, 0.0
    spread = at(charges.half_spread, row, stock) * charges.spread_scale
    return spread, min(impact, charges.max_impact), at(charges.commission, row, stock)


@inlined
def side_cost(charges: Charges, row: int, stock: int, order: float) -> float:
    """The cost of one side of a trade before tax, as a fraction of the order."""
    spread, impact, commission = trade_rates(charges, row, stock, order)
    if charges.min_commission > 0 and order > 0:
        commission = max(commission, charges.min_commission / order)
    return impact + spread + commission
