"""What a stock is worth at the moment when a day's orders fill, for measuring a finished run."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.arrays import Tape, can_fill, fill_price, fx_rate


@inlined
def _standing_price(tape: Tape, day: int, stock: int, last: int) -> float:
    """Without a fill: the last close, or before any the first. A doomed stock is written down."""
    row = day
    while row > 0 and np.isnan(tape.close[row, stock]):
        row -= 1
    while row < last and np.isnan(tape.close[row, stock]):
        row += 1
    price: float = tape.close[row, stock]
    if tape.terms.delisting_return and row <= day:
        while row > 0 and not can_fill(tape, row, stock):
            row -= 1
        silent = day
        while silent <= last and not can_fill(tape, silent, stock):
            if silent - row >= tape.terms.write_off_days:
                return price * (1 + tape.terms.delisting_return)
            silent += 1
    return price


@inlined
def mark(tape: Tape, day: int, stock: int, last: int) -> float:
    """The price of a unit when orders fill. After the run's `last` day, its last close."""
    price = fill_price(tape, day, stock) if day <= last else np.nan
    day = min(day, last)
    if np.isnan(price):
        price = _standing_price(tape, day, stock, last)
    return price * fx_rate(tape, day, stock)


@kernel
def mark_prices(tape: Tape, last: int, days: Ints, stocks: Ints, prices: Floats) -> None:
    for place in range(len(days)):
        prices[place] = mark(tape, days[place], stocks[place], last)


@kernel
def add_up_growth(
    tape: Tape, last: int, spans: Ints, groups: Array, totals: Floats, counts: Floats
) -> None:
    """For each span, add each stock's growth to its group's total, and count it there.

    A row of `spans` is a first day, a last day and a row of `groups`, where -1 leaves a stock out.
    """
    for span in range(len(spans)):
        first, end, group_of = spans[span, 0], spans[span, 1], groups[spans[span, 2]]
        for stock in range(len(group_of)):
            group = group_of[stock]
            if group >= 0:
                growth = mark(tape, end, stock, last) / mark(tape, first, stock, last)
                if np.isfinite(growth):
                    totals[span, group] += growth
                    counts[span, group] += 1
