"""Keeps shares whole: what the total-return price would reinvest is paid out instead."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array
from flytrader.core.compiled.compile import inlined
from flytrader.engine.ledger.arrays import (
    DIVIDEND,
    Journal,
    Tape,
    fill_price,
    note,
    receive,
    recording,
    shares_per_unit,
    usd_rate,
)

NOISE = 1e-4  # a vendor's rounding; smaller dividends wait until they add up to it
_LARGEST_DIVIDEND = 1.06  # beside a split on the same day
_SMALL_SPLITS = (2 / 3, 0.8, 1.2, 1.25, 4 / 3, 1.5, 2.5)


@inlined
def _split_in(step: float) -> float:
    """The part of a step in the shares per unit that is new shares. The rest is cash."""
    if 0.9 < step < 1.2 - NOISE:
        twentieths = np.rint(20 * step) / 20  # a stock dividend of 5%, 10% or 15%
        return float(twentieths) if abs(step / twentieths - 1) < NOISE else 1.0
    most = step * (1 + NOISE)
    ratio: float = np.floor(most) if most >= 1 else 1 / np.ceil(1 / most)
    for small in _SMALL_SPLITS:
        ratio = small if ratio < small <= most else ratio
    return ratio if step < ratio * _LARGEST_DIVIDEND else step


@inlined
def pay_dividends(tape: Tape, journal: Journal, account: Any, slots: Array, day: int) -> None:
    """On the ex-day, before any trade. A short pays them."""
    for index in range(account.count):
        slot = slots[index]
        if slot.shares == 0:
            continue
        stock, per_unit = slot.stock, shares_per_unit(tape, day, slot.stock)
        step = slot.units * per_unit / slot.shares
        if not abs(step - 1) > NOISE:
            continue
        slot.shares = np.trunc(slot.shares * _split_in(step) * (1 + 1e-12))
        kept = slot.shares / per_unit
        if slot.shares != 0 and abs(kept / slot.units - 1) <= NOISE:
            continue  # a split alone
        price = tape.close[day, stock] if tape.terms.reinvests_at_close else slot.price
        rate = usd_rate(tape, day, stock)
        cash = (slot.units - kept) * price * rate
        receive(account, cash)
        slot.order = -kept if slot.order == -slot.units else slot.order * (kept / slot.units)
        slot.units = kept
        if recording(journal):
            mark = fill_price(tape, day, stock)
            worth = kept * (tape.close[day, stock] if np.isnan(mark) else mark)
            note(journal, account, DIVIDEND, day, stock, -cash).held = worth * rate
