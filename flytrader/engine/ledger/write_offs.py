"""Holdings that stop trading: closed at their last price, and settled if they trade again."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.arrays import (
    DOUBTED,
    IDLE,
    RESUMED,
    WRITE_OFF,
    Journal,
    Tape,
    fill_price,
    fx_rate,
    note,
    receive,
    recording,
    shares_in,
    shares_per_unit,
)

DOUBTFUL_JUMP = 8.0  # either way: more likely another company under the same ticker


@kernel
def write_off(
    tape: Tape, journal: Journal, account: Any, slot: Any, claims: Array, day: int
) -> None:
    price = slot.price * (1 + tape.terms.delisting_return)
    value = slot.units * price * fx_rate(tape, day, slot.stock)
    receive(account, value)
    if recording(journal):
        entry = note(journal, account, WRITE_OFF, day, slot.stock, -value)
        per_unit = shares_per_unit(tape, slot.traded_day, slot.stock)
        entry.shares = shares_in(tape, slot.traded_day, slot, -slot.units)
        entry.price = price / per_unit
    if tape.terms.resume_days:
        claim = claims[account.claim_count]
        account.claim_count += 1
        claim.stock, claim.units, claim.price = slot.stock, slot.units, slot.price
        claim.priced_day, claim.written_off_day, claim.received = day, day, value
        while claim.priced_day > slot.traded_day and np.isnan(
            tape.close[claim.priced_day, slot.stock]
        ):
            claim.priced_day -= 1
    slot.units, slot.shares, slot.status = 0.0, 0.0, IDLE


@inlined
def is_doubtful(tape: Tape, stock: int, since: int, day: int, jump: float) -> bool:
    """Whether a stock that trades again on `day`, at `jump` times its price, may be another."""
    doubtful = not 1 / DOUBTFUL_JUMP < jump < DOUBTFUL_JUMP
    for real in range(len(tape.real_jumps)):
        row, column = tape.real_jumps[real, 0], tape.real_jumps[real, 1]
        doubtful &= not (column == stock and since < row <= day)
    return doubtful


@inlined
def _settle(tape: Tape, journal: Journal, account: Any, claim: Any, day: int, price: float) -> None:
    """Book what the holding is worth at `price`, less what its write-off brought."""
    stock, worth = claim.stock, claim.units * price
    gain = worth * fx_rate(tape, day, stock) - claim.received
    doubtful = is_doubtful(tape, stock, claim.priced_day, day, price / claim.price)
    if not doubtful:
        receive(account, gain)
        known_rate = tape.known_fx_rate[day, tape.currency_of[stock]]
        account.known_equity += worth * known_rate - claim.received
    if recording(journal):
        entry = note(journal, account, DOUBTED if doubtful else RESUMED, day, stock, -gain)
        entry.price = price / shares_per_unit(tape, day, stock)


@kernel
def settle_claims(tape: Tape, journal: Journal, account: Any, claims: Array, day: int) -> None:
    """Settle those whose stock trades today, and drop those that have run out of time."""
    kept = 0
    for index in range(account.claim_count):
        claim = claims[index]
        if day - claim.written_off_day > tape.terms.resume_days:
            continue
        price = fill_price(tape, day, claim.stock)
        if np.isnan(price):
            claims[kept] = claim
            kept += 1
        else:
            _settle(tape, journal, account, claim, day, price)
    account.claim_count = kept
