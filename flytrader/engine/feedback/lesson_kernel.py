"""What a target costs a learner."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.costs.charges import Charges, at, side_cost
from flytrader.engine.ledger.arrays import Plan, Target


@inlined
def _switch_cost(plan: Plan, charges: Charges, week: int, order: float) -> float:
    """Entry into this week's target and exit from the last, as a share of equity."""
    row, previous = plan.rows[week], max(week - 1, 0)
    total, alike = 0.0, not np.isnan(plan.leaver_weight[week])
    for entry in range(plan.starts[previous], plan.starts[week + 1]):
        stock, weight = plan.stocks[0, entry], 1.0 if alike else abs(plan.weights[entry])
        total += side_cost(charges, row, stock, order) * weight
        leaves, is_long = entry < plan.starts[week], plan.weights[entry] > 0
        if leaves and is_long:
            total += at(charges.sell_tax, row, stock) * weight
        elif leaves or is_long:
            total += at(charges.buy_tax, row, stock) * weight
    total *= plan.leaver_weight[week] if alike else 1.0
    baskets = plan.basket[week] + (plan.basket[previous] if week else 0.0)
    cost: float = total + baskets * charges.basket_fee
    return cost


@kernel
def write_lesson(
    plan: Plan,
    charges: Charges,
    week: int,
    target: Target,
    equity: float,
    switched: bool,
    columns: Ints,
    lesson: Floats,
) -> float:
    """For decision `week`, which is placed. Returns the cost of its direction, if it `switched`.

    `lesson` gets a row each for the stocks' positions, for what entering them cost, and for what
    any trade in them would cost, as fractions. It has no columns if no brain learns.
    """
    terms, count = target.terms[0], lesson.shape[1]
    order = equity * terms.share / terms.positions
    for place in range(count):
        lesson[0, place] = lesson[1, place] = 0.0
        lesson[2, place] = side_cost(charges, plan.rows[week], columns[place], order)
    place = 0
    for entry in range(terms.count if count else 0):
        stock = target.stocks[entry]
        if columns[place] > stock:
            place = 0
        while place < count - 1 and columns[place] < stock:
            place += 1
        if columns[place] == stock:
            lesson[0, place] = np.sign(target.weights[entry])
            tax = at(charges.buy_tax, plan.rows[week], stock) if lesson[0, place] > 0 else 0.0
            lesson[1, place] = lesson[2, place] + tax if target.entering[entry] else 0.0
    return _switch_cost(plan, charges, week, order) if switched else 0.0
