"""The run's own charges, in the convex form that the solver takes."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import kernel
from flytrader.core.compiled.dispatch import repeatedly
from flytrader.costs.charges import Charges, at, trade_rates
from flytrader.costs.given import constant
from flytrader.engine.portfolio.optimal.problem import TradeCosts

_USUAL_ORDER = 0.01  # of equity


@kernel
def _write_costs(
    charges: Charges,
    linear_law: Charges,
    root_law: Charges,
    row: int,
    columns: Ints,
    held: Floats,
    equity: float,
    years: float,
    out: Floats,
) -> None:
    costs, usual = TradeCosts(out[0], out[1], out[2], out[3], out[4]), _USUAL_ORDER * equity
    for place, stock in enumerate(columns):
        spread, impact, commission = trade_rates(charges, row, stock, equity)
        if charges.actual_size:
            # Each law's impact on an order of the whole equity is its coefficient in weights.
            costs.linear[place] = trade_rates(linear_law, row, stock, equity)[1]
            costs.root[place] = trade_rates(root_law, row, stock, equity)[1]
            impact = 0.0
        tax = at(charges.sell_tax, row, stock) if held[place] > 0 else 0.0
        either = (
            spread + max(commission, charges.min_commission / usual) + charges.fixed_fee / usual
        )
        costs.buy[place] = either + impact + at(charges.buy_tax, row, stock)
        costs.sell[place] = either + impact + tax
        # A sale that goes on into a short is taxed too, and that counts toward its borrow.
        costs.borrow[place] = max(at(charges.borrow, row, stock) * years - tax, 0.0)


class CostReader:
    """What is concave is left out, or made linear.

    Impact has no cap, and a least commission or a fixed fee counts as its share of a usual order.
    """

    def __init__(self, charges: Charges, holding_years: float) -> None:
        uncapped, none = charges._replace(max_impact=np.inf), constant(0.0)
        laws = uncapped._replace(square_root=none), uncapped._replace(illiquidity=none)
        self._charges, self._years = (charges, *laws), holding_years
        self._write = repeatedly(_write_costs)

    def __call__(self, row: int, columns: Ints, held: Floats, equity: float) -> TradeCosts:
        """As known at the close of panel row `row`."""
        out = np.zeros((len(TradeCosts._fields), len(columns)))
        equity = max(equity, 1.0)
        self._write(*self._charges, row, columns, held, equity, self._years, out)
        return TradeCosts(*out)
