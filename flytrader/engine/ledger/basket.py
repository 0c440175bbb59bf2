"""The short basket: a future on each decision's eligible stocks, equally weighted."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import kernel
from flytrader.engine.ledger.arrays import (
    AFTER_FILL,
    AS_KNOWN,
    BEFORE_FILL,
    Tape,
    can_fill,
    fill_price,
    fx_rate,
)
from flytrader.engine.ledger.weights import period_return


@kernel
def weekly_gains(
    tape: Tape, rows: Ints, untils: Ints, starts: Ints, columns: Ints, gains: Floats
) -> None:
    """For a ledger of weights: the mean of y(1 + f), written on the row that ends each week."""
    for week in range(len(rows)):
        row, until = rows[week], untils[week]
        members = columns[starts[week] : starts[week + 1]]
        total = 0.0
        for stock in members:
            currency = fx_rate(tape, until, stock) / fx_rate(tape, row, stock)
            total += np.expm1(period_return(tape.returns, row, until, stock)) * currency
        if until > row and len(members):
            gains[until, AFTER_FILL] = total / len(members)


@kernel
def daily_gains(
    tape: Tape, rows: Ints, untils: Ints, starts: Ints, columns: Ints, gains: Floats
) -> None:
    """For a ledger of positions: each day's settlement, per unit of basket when it was opened.

    The basket changes its members when orders fill. On that day `BEFORE_FILL` is the old
    basket's gain until then, and `AFTER_FILL` the new one's since. `AS_KNOWN` is the whole
    day's gain of the basket held overnight, at the exchange rates known at that close. A member
    without a price stays at its last one.
    """
    lag, last_row = tape.terms.fill_lag, len(tape.close) - 1
    for week in range(len(rows)):
        row, until = rows[week], untils[week]
        members = columns[starts[week] : starts[week + 1]]
        if until == row:
            continue
        for stock in members:
            currency = tape.currency_of[stock]
            price = fill_price(tape, row + lag, stock)
            if np.isnan(price):
                price = tape.close[row, stock]
            units = 1 / (len(members) * price * tape.fx_rate[row + lag, currency])
            if np.isnan(units):
                continue
            for day in range(row + 1, min(until + lag, last_row) + 1):
                close = tape.close[day, stock]
                move = 0.0 if np.isnan(close) else close - price
                if day > row + lag:
                    gains[day, AS_KNOWN] += units * move * tape.known_fx_rate[day, currency]
                if day <= until:
                    gains[day, AFTER_FILL] += units * move * tape.fx_rate[day, currency]
                    price += move
                elif can_fill(tape, day, stock):
                    move = fill_price(tape, day, stock) - price
                    gains[day, BEFORE_FILL] += units * move * tape.fx_rate[day, currency]
