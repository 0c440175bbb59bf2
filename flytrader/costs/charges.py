"""The cost formulas, over coefficients that are computed before the loop."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import by_reference, inlined, kernel

REFERENCE_ORDER = 10_000.0
UNKNOWN_COST = 0.05


@by_reference
class Charges(NamedTuple):
    """Cost coefficients. Row t of a table uses only what is known at the close of panel row t.

    A table is read-only float64 of shape (1, 1), (1, stocks) or (days, stocks). Scales stand
    apart from the tables, so that runs which differ only in them share the tables.
    """

    half_spread: Floats  # fraction of the value traded
    illiquidity: Floats  # price move per unit of money ordered; NaN only if `actual_size` is off
    square_root: Floats  # the multiple of σ·√(order / turnover); 0 where the impact is given
    volatility: Floats  # σ, daily
    commission: Floats
    buy_tax: Floats
    sell_tax: Floats
    borrow: Floats  # per year
    turnover: Floats  # the median, a day; infinite if nothing needs it
    spread_scale: float
    impact_scale: float
    max_impact: float
    min_commission: float
    fixed_fee: float
    participation: float  # share of `turnover` that can fill in a day; infinite without a cap
    margin: float  # per year, on a loan, beyond the cash rate
    basket_fee: float
    basket_borrow: float  # per year
    actual_size: bool  # if false, impact is always that of `REFERENCE_ORDER`


@inlined
def at(table: Floats, row: int, stock: int) -> float:
    """A table's value, where a single row or column stands for all."""
    last_row, last_stock = np.uint64(table.shape[0] - 1), np.uint64(table.shape[1] - 1)
    value: float = table[min(np.uint64(row), last_row), min(np.uint64(stock), last_stock)]
    return value


@inlined
def _impact(charges: Charges, row: int, stock: int, order: float) -> float:
    """The price move against an `order`, as a fraction; NaN without an illiquidity.

    It is the larger of order · illiquidity (Amihud 2002) and square_root · σ · √(order / turnover).
    """
    size = order if charges.actual_size else REFERENCE_ORDER
    move, multiple = size * at(charges.illiquidity, row, stock), at(charges.square_root, row, stock)
    if multiple > 0:
        share = size / at(charges.turnover, row, stock)
        least = multiple * at(charges.volatility, row, stock) * np.sqrt(share)
        move = least if least > move else move
    move *= charges.impact_scale
    return charges.max_impact if move > charges.max_impact else move


@kernel
def write_impacts(charges: Charges, rows: Ints, order: float, impacts: Floats) -> None:
    """Fill `impacts`, rows by stocks, with the price move against an order of the size `order`."""
    for place in range(len(rows)):
        for stock in range(impacts.shape[1]):
            impacts[place, stock] = _impact(charges, rows[place], stock, order)


@inlined
def fill_rates(
    charges: Charges, row: int, stock: int, fill: float, order_row: int, order: float
) -> tuple[float, float, float]:
    """Spread, impact and commission on a `fill` of an order of the size `order`, as fractions.

    The impact is the whole order's, as known on `order_row`. Without a square root it is linear,
    and each day's fill counts alone. Where the published method knows no illiquidity it charges
    `UNKNOWN_COST` in all, which counts as impact.
    """
    whole = at(charges.square_root, order_row, stock) > 0
    impact = _impact(charges, order_row if whole else row, stock, order if whole else fill)
    if np.isnan(impact):
        return 0.0, UNKNOWN_COST, 0.0
    spread = at(charges.half_spread, row, stock) * charges.spread_scale
    return spread, impact, at(charges.commission, row, stock)


@inlined
def trade_rates(charges: Charges, row: int, stock: int, order: float) -> tuple[float, float, float]:
    """`fill_rates` of an order that fills at once."""
    return fill_rates(charges, row, stock, order, row, order)


@inlined
def side_cost(charges: Charges, row: int, stock: int, order: float) -> float:
    """The cost of one side of a trade before tax, as a fraction of the order."""
    spread, impact, commission = trade_rates(charges, row, stock, order)
    if charges.min_commission + charges.fixed_fee > 0 and order > 0:
        commission = max(commission, charges.min_commission / order) + charges.fixed_fee / order
    return impact + spread + commission


@kernel
def write_side_costs(charges: Charges, row: int, stocks: Ints, order: float, costs: Floats) -> None:
    for place in range(len(stocks)):
        costs[place] = side_cost(charges, row, stocks[place], order)
