"""The returns that follow a decision, between the prices at which the ledger would fill."""

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Bools, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.costs.model import charges_of
from flytrader.data.panel.panel import Panel
from flytrader.engine.ledger.arrays import Tape, can_fill, fill_price, fx_rate
from flytrader.engine.ledger.ledger import tape_of
from flytrader.engine.ledger.write_offs import is_doubtful
from flytrader.studies.configure import changed


def price_tape(panel: Panel, settings: Settings) -> Tape:
    """The ledger's tape, without the tables of costs, which take long to build."""
    return tape_of(panel, settings, charges_of(panel, changed(settings, {"costs": "none"}))[0])


@inlined
def _converted(tape: Tape, stock: int, bought: int, sold: int) -> float:
    """What the exchange rate adds, as a factor. A market of one currency stays in it."""
    if tape.fx_rate.shape[1] == 1:
        return 1.0
    return fx_rate(tape, sold, stock) / fx_rate(tape, bought, stock)


@inlined
def _sale(tape: Tape, stock: int, due: int, last: int) -> tuple[int, float]:
    """The day and price of a sale that is ordered for day `due`, of a stock that traded before.

    It waits for a fill. As in the ledger, a long silence is a write-off at the last close, which
    a later fill corrects unless it is too far off to be the same company's.
    """
    terms, traded = tape.terms, due
    while not can_fill(tape, traded, stock):
        traded -= 1
    written_off = traded + terms.write_off_days
    priced = min(written_off, last)
    while np.isnan(tape.close[priced, stock]):
        priced -= 1
    standing: float = tape.close[priced, stock]
    for day in range(due, min(written_off + terms.resume_days, last) + 1):
        price = fill_price(tape, day, stock)
        if not np.isnan(price):
            if day <= written_off or not is_doubtful(tape, stock, priced, day, price / standing):
                return day, price
            break
    return priced, standing * (1 + terms.delisting_return * (written_off <= last))


@kernel
def _delayed_return(tape: Tape, stock: int, first: int, due: int, last: int) -> float:
    """Where an order had to wait. NaN if the stock could not be bought before it was `due`."""
    for bought in range(first, due):
        if can_fill(tape, bought, stock):
            sold, price = _sale(tape, stock, due, last)
            return (
                price / fill_price(tape, bought, stock) * _converted(tape, stock, bought, sold) - 1
            )
    return np.nan


@inlined
def _fill_prices(tape: Tape, day: int, stocks: Ints, prices: Floats) -> None:
    for place in range(len(stocks)):
        prices[place] = fill_price(tape, day, stocks[place])


@kernel
def _write_returns(
    tape: Tape, rows: Ints, stocks: Ints, chosen: Bools, horizons: Ints, last: int, out: Floats
) -> None:
    """`out` has one table more than `horizons`, as scratch."""
    for number in range(len(rows)):
        first, paid, wanted = rows[number] + tape.terms.fill_lag, out[-1, 0], chosen[number]
        _fill_prices(tape, min(first, last), stocks, paid)
        for horizon in range(len(horizons)):
            due, returns = first + horizons[horizon], out[horizon, number]
            if due > last:
                returns[:] = np.nan
                continue
            _fill_prices(tape, due, stocks, returns)
            if tape.fx_rate.shape[1] > 1:
                for place in range(len(stocks)):
                    returns[place] *= _converted(tape, stocks[place], first, due)
            delayed = 0
            for place in range(len(stocks)):
                value = returns[place] / paid[place] - 1
                returns[place] = value if wanted[place] else np.nan
                delayed += wanted[place] & (value != value)
            for place in range(len(stocks) if delayed else 0):
                if wanted[place] and np.isnan(returns[place]):
                    returns[place] = _delayed_return(tape, stocks[place], first, due, last)


def later_returns(
    tape: Tape, rows: Ints, stocks: Ints, chosen: Bools, horizons: Ints, last: int
) -> Floats:
    """Simple returns, as horizons by decision `rows` by `stocks`. No price after `last` counts.

    They are NaN where a stock is not `chosen`, or the horizon reaches past `last`.
    """
    out = np.empty((len(horizons) + 1, *chosen.shape))
    _write_returns(tape, rows, stocks, chosen, horizons, last, out)
    return out[:-1]
