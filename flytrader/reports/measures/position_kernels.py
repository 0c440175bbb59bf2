"""What a finished run held from day to day, and what its stocks returned."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import kernel
from flytrader.engine.ledger.arrays import Tape, fill_price, fx_rate
from flytrader.engine.ledger.weights import period_return


@kernel
def value_spells(
    tape: Tape, spells: tuple[Ints, Ints, Ints, Floats, Floats], rows: Ints, table: Floats
) -> None:
    """Write the money in each stock at the closes of the ascending `rows`, at its last price.

    `spells` are `Spells`, with places in `rows` for their firsts and stops. Without any price, a
    position keeps the value that it began with.
    """
    stocks, begins, ends, units, values = spells
    for spell, stock in enumerate(stocks):
        price, searched = np.nan, -1
        for place in range(begins[spell], ends[spell] if values[spell] else 0):
            for row in range(rows[place], searched, -1):
                if not np.isnan(tape.close[row, stock]):
                    price = tape.close[row, stock]
                    break
            searched = rows[place]
            value = units[spell] * price * fx_rate(tape, searched, stock)
            table[place, stock] = value if abs(value) > 0 else values[spell]


@kernel
def local_returns(returns: Floats, firsts: Ints, lasts: Ints, stocks: Ints, out: Floats) -> None:
    """Each stock's return between its two rows, in its own currency. A missing day adds nothing."""
    for place in range(len(out)):
        out[place] = np.expm1(period_return(returns, firsts[place], lasts[place], stocks[place]))


@kernel
def returns_since_fills(tape: Tape, days: Ints, table: Floats) -> None:
    """Days by stocks: from the price at which an order fills to that day's close; else 0."""
    for place, day in enumerate(days):
        for stock in range(table.shape[1]):
            change = tape.close[day, stock] / fill_price(tape, day, stock) - 1
            table[place, stock] = change if np.isfinite(change) else 0.0
