"""The realistic ledger: positions and cash, carried from one day to the next."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.arrays import (
    AFTER_FILL,
    AS_KNOWN,
    IDLE,
    NO_PRICE,
    UNSIZED,
    WORKING,
    Journal,
    Part,
    Tape,
    can_fill,
    cell,
    fx_rate,
    note,
    note_move,
    nth,
    open_slot,
    receive,
    recording,
)
from flytrader.engine.ledger.carry import carries, carry
from flytrader.engine.ledger.dividends import pay_dividends
from flytrader.engine.ledger.fills import DUST, on_target, tidy, trade
from flytrader.engine.ledger.write_offs import settle_claims, write_off


@kernel
def _expire(tape: Tape, journal: Journal, account: Any, slot: Any, row: int) -> None:
    """Record an order that the next decision found still open."""
    unit_value = slot.price * fx_rate(tape, row, slot.stock)
    held, target = slot.units * unit_value, slot.weight * account.equity
    if slot.status == WORKING:
        note(journal, account, slot.obstacle, row, slot.stock, slot.order * unit_value)
    elif not on_target(held, target, slot.drift):
        note(journal, account, slot.obstacle, row, slot.stock, target - held)


@inlined
def place_orders(
    tape: Tape,
    journal: Journal,
    account: Any,
    slots: Array,
    slot_of: Ints,
    targets: tuple[Ints, Floats, Floats],
) -> None:
    """Replace all open orders by these stocks, weights and drifts. Other holdings are sold."""
    (stocks, weights, drifts), longs = targets, 0.0
    for index in range(account.count):
        slot = slots[index]
        if slot.status != IDLE and recording(journal):
            _expire(tape, journal, account, slot, account.day)
        slot_of[np.uint64(slot.stock)] = index
        slot.weight = 0.0
    for entry in range(len(stocks)):
        index = nth(slot_of, stocks[entry])
        slot = slots[index] if index >= 0 else open_slot(account, slots, stocks[entry])
        slot.weight = weights[entry] if abs(weights[entry]) > DUST else 0.0
        slot.drift = drifts[entry]
        longs += max(weights[entry], 0.0)
    account.asked = longs - 1 if longs > 1 + DUST else 0.0
    for index in range(account.count):
        slot = slots[index]
        slot_of[np.uint64(slot.stock)] = -1
        slot.status, slot.obstacle, slot.order = UNSIZED, NO_PRICE, 0.0
    account.pending = account.rolling = True


@inlined
def _survey(tape: Tape, journal: Journal, account: Any, slots: Array, day: int) -> None:
    """Record what the day does to the holdings that it starts with."""
    known = account.cash - account.owed - account.basket * tape.basket[day, AS_KNOWN]
    closes, known_rates = tape.close[day], tape.known_fx_rate[day]
    rates, rates_before = tape.fx_rate[day], tape.fx_rate[day - 1]
    currency_gain = 0.0
    for index in range(account.count):
        slot = slots[index]
        stock = slot.stock
        currency = np.uint64(nth(tape.currency_of, stock))
        before, after = slot.units * slot.price, slot.units * nth(closes, stock)
        if tape.terms.hedged:  # cash has its settlement, at a rate that may not be known yet
            known += before * (rates[currency] - known_rates[currency])
        else:
            currency_gain += before * (rates[currency] - rates_before[currency])
        known += (before if np.isnan(after) else after) * known_rates[currency]
        note_move(journal, account, day, stock, before * rates[currency], after * rates[currency])
    account.currency_gain += currency_gain
    account.known_equity = known


@inlined
def _close(
    tape: Tape, journal: Journal, account: Any, slots: Array, claims: Array, day: int
) -> None:
    """Value the holdings at their last prices, which may lie in days that were passed over."""
    holdings = shorts = 0.0
    stalest, written_off = day, False
    since = min(account.day + 1, day)
    for index in range(account.count):
        slot = slots[index]
        if slot.units == 0:
            continue
        priced = False
        for row in range(day, since - 1, -1):
            price = cell(tape.close, row, slot.stock)
            if not priced and not np.isnan(price):
                slot.price, priced = price, True
            if can_fill(tape, row, slot.stock):
                slot.traded_day = row
                break
        if day - slot.traded_day >= tape.terms.write_off_days:
            write_off(tape, journal, account, slot, claims, day)
            written_off = True
            continue
        stalest = min(stalest, slot.traded_day)
        value = slot.units * slot.price * fx_rate(tape, day, slot.stock)
        holdings += value
        shorts += max(-value, 0.0)
    if written_off:
        tidy(account, slots)
    account.day, account.stalest, account.short_value = day, stalest, shorts
    account.equity = account.cash - account.owed + holdings
    if not account.equity > 0:
        account.ruined = True
        account.equity = account.cash = account.owed = 0.0
    if not tape.terms.lagged_rates:
        account.known_equity = account.equity
    if recording(journal):
        journal.equity[day], journal.cash[day] = account.equity, account.cash - account.owed


@inlined
def advance_positions(
    tape: Tape,
    journal: Journal,
    account: Any,
    slots: Array,
    claims: Array,
    queue: Ints,
    until: int,
    decides_again: bool,
    dividends: Part,
) -> None:
    """Go through one day, or straight to `until` when nothing can happen or is recorded before.

    If the account `decides_again` on `until` and fills at the deciding close, that decision
    replaces the open orders before they can fill there.
    """
    at_this_close = account.rolling and tape.terms.fill_lag == 0
    day = account.day if at_this_close else account.day + 1
    if not at_this_close:
        if carries(tape, account):
            carry(tape, journal, account, slots, day)
        if recording(journal):
            _survey(tape, journal, account, slots, day)
        if dividends is not None:
            pay_dividends(tape, journal, account, slots, day)
        if account.claim_count:
            settle_claims(tape, journal, account, claims, day)
    replaced = decides_again and day == until and tape.terms.fill_lag == 0
    if account.rolling or (account.pending and not replaced):
        trade(tape, journal, account, slots, queue, day)
    if not at_this_close:
        receive(account, -account.basket * tape.basket[day, AFTER_FILL])
    eventful = account.pending or carries(tape, account) or account.owed > 0
    eventful |= tape.terms.whole_shares
    write_off_near = until - account.stalest >= tape.terms.write_off_days
    daily = eventful or write_off_near or account.claim_count > 0 or recording(journal)
    _close(tape, journal, account, slots, claims, day if daily else until)
