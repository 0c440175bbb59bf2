"""What passes overnight: borrow fees, interest, and the settlement of a currency hedge."""

from typing import Any

from flytrader.core.arrays import Array
from flytrader.core.compiled.compile import inlined
from flytrader.costs.charges import at
from flytrader.costs.interest import DAYS_PER_YEAR
from flytrader.engine.ledger.arrays import (
    BASKET,
    BORROW,
    HEDGE,
    Journal,
    Tape,
    fx_rate,
    loan,
    note,
    note_interest,
    receive,
    recording,
)
from flytrader.engine.ledger.fills import DUST


@inlined
def _pay_interest(tape: Tape, journal: Journal, account: Any, day: int, years: float) -> None:
    """A short future earns the rate on its size, as the proceeds of a short sale do."""
    balance = account.cash - account.owed + account.basket
    earned = (
        balance * tape.cash_rate[day - 1] * years if abs(balance) > DUST * account.equity else 0.0
    )
    margin = loan(account) * tape.charges.margin * years if account.levered else 0.0
    if earned != 0 or margin != 0:
        receive(account, earned - margin)
        note_interest(journal, account, day, earned, margin)


@inlined
def _charge_borrow(
    tape: Tape, journal: Journal, account: Any, slots: Array, day: int, years: float
) -> None:
    free = tape.charges.borrow.size == 1 and tape.charges.borrow[0, 0] == 0
    for index in range(-1, 0 if free else account.count):
        if index < 0:
            stock, fee = BASKET, account.basket * tape.charges.basket_borrow * years
        else:
            slot = slots[index]
            stock = slot.stock
            value = -slot.units * slot.price * fx_rate(tape, day - 1, stock)
            fee = value * at(tape.charges.borrow, day - 1, stock) * years
        if fee > 0:
            receive(account, -fee)
            if recording(journal):
                note(journal, account, BORROW, day, stock, 0.0).borrow = fee


@inlined
def _settle_hedge(tape: Tape, journal: Journal, account: Any, slots: Array, day: int) -> None:
    """Give back what the day's exchange rates add to the last close's holdings."""
    gain = 0.0
    for index in range(account.count):
        slot = slots[index]
        if slot.units != 0:
            move = fx_rate(tape, day, slot.stock) - fx_rate(tape, day - 1, slot.stock)
            gain += slot.units * slot.price * move
    if gain != 0:
        receive(account, -gain)
        if recording(journal):
            note(journal, account, HEDGE, day, BASKET, gain)


@inlined
def carries(tape: Tape, account: Any) -> bool:
    """Whether anything can pass tonight."""
    own: bool = account.short_value != 0 or account.basket > 0 or account.levered != 0
    return own or tape.terms.pays_interest or tape.terms.hedged


@inlined
def carry(tape: Tape, journal: Journal, account: Any, slots: Array, day: int) -> None:
    """Book all that is due since the last close, on that close's values."""
    years = (tape.calendar_day[day] - tape.calendar_day[day - 1]) / DAYS_PER_YEAR
    _pay_interest(tape, journal, account, day, years)
    if account.short_value > 0 or account.basket > 0:
        _charge_borrow(tape, journal, account, slots, day, years)
    if tape.terms.hedged:
        _settle_hedge(tape, journal, account, slots, day)
