"""The published ledger: weights that re-balance free, and pay only to join or to leave."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined
from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.costs.charges import at, trade_rates
from flytrader.engine.ledger.arrays import (
    AFTER_FILL,
    BASKET,
    BORROW,
    TRADE,
    Journal,
    Tape,
    fx_rate,
    note,
    note_interest,
    note_move,
    open_slot,
    recording,
    shares_per_unit,
)


@inlined
def period_return(returns: Floats, row: int, until: int, stock: int) -> float:
    """The sum of log returns after `row` through `until`, counting a missing one as 0."""
    total = 0.0
    for day in range(row + 1, until + 1):
        value = returns[day, stock]
        total += 0.0 if np.isnan(value) else value
    return total


@inlined
def _pay_for_trade(
    tape: Tape, journal: Journal, account: Any, stock: int, weight: float, taxed: bool
) -> None:
    row, size = account.day, abs(weight) * account.equity
    spread, impact, commission = trade_rates(tape.charges, row, stock, size)
    tax = at(tape.charges.sell_tax, row, stock) if taxed else 0.0
    tax += at(tape.charges.buy_tax, row, stock) if weight > 0 else 0.0
    account.week_paid += size * (spread + impact + commission + tax)
    if recording(journal):
        entry = note(journal, account, TRADE, row, stock, weight * account.equity)
        entry.price = tape.close[row, stock] / shares_per_unit(tape, row, stock)
        entry.shares = entry.value / (entry.price * fx_rate(tape, row, stock))
        entry.spread = size * spread
        entry.impact = size * impact
        entry.commission = size * commission
        entry.tax = size * tax


@inlined
def place_weights(
    tape: Tape,
    journal: Journal,
    account: Any,
    slots: Array,
    slot_of: Ints,
    entry_days: Ints,
    targets: tuple[Ints, Floats, float],
) -> None:
    """Take up the new weights at today's close, and pay for leavers, joiners and the basket.

    `targets` are the stocks, their weights and `Plan.leaver_weight`. `entry_days` is scratch.
    """
    stocks, weights, leaver_weight = targets
    account.week_equity, account.week_paid, account.week_currency_gain = account.equity, 0.0, 0.0
    for entry in range(len(stocks)):
        slot_of[stocks[entry]], entry_days[entry] = entry, account.day
    for index in range(account.count):
        slot = slots[index]
        entry = slot_of[slot.stock]
        if entry >= 0 and weights[entry] * slot.weight > 0:
            slot_of[slot.stock], entry_days[entry] = -1, slot.entry_day
        else:
            left = slot.weight if np.isnan(leaver_weight) else np.sign(slot.weight) * leaver_weight
            _pay_for_trade(tape, journal, account, slot.stock, -left, left > 0)
    account.count = 0
    for entry in range(len(stocks)):
        stock = stocks[entry]
        if slot_of[stock] >= 0:
            slot_of[stock] = -1
            _pay_for_trade(tape, journal, account, stock, weights[entry], False)
        slot = open_slot(account, slots, stock)
        slot.weight, slot.entry_day = weights[entry], entry_days[entry]
    change = (account.basket_target - account.basket) * account.equity
    account.basket = account.basket_target  # this ledger keeps it as a share of equity
    if change != 0:
        fee = abs(change) * tape.charges.basket_fee
        account.week_paid += fee
        if recording(journal):
            note(journal, account, TRADE, account.day, BASKET, -change).basket_fee = fee
    account.rolling = True


@inlined
def _pay_borrow(journal: Journal, account: Any, row: int, stock: int, share: float) -> None:
    if share > 0:
        fee = share * account.week_equity
        account.week_paid += fee
        if recording(journal):
            note(journal, account, BORROW, row, stock, 0.0).borrow = fee


@inlined
def _pay_interest(
    tape: Tape, journal: Journal, account: Any, row: int, until: int, longs: float, net: float
) -> None:
    """At the rate of the decision on `row`, whose weights add up to `net`."""
    basis = account.week_equity * (until - account.day) / TRADING_DAYS_PER_YEAR
    earned = (1 - net + account.basket) * tape.cash_rate[row] * basis
    margin = max(round(longs - 1, 9), 0.0) * tape.charges.margin * basis
    if earned != 0 or margin != 0:
        account.week_paid += margin - earned
        note_interest(journal, account, until, earned, margin)


@inlined
def advance_weights(
    tape: Tape, journal: Journal, account: Any, slots: Array, row: int, until: int
) -> None:
    """Value the weights that were set on `row`, at the close of `until`.

    With local return y and currency return f, a long earns (1 + y)(1 + f) - 1 and a short
    earns -y(1 + f), as a hedged long earns y(1 + f).
    """
    years = (until - account.day) / TRADING_DAYS_PER_YEAR
    gross = -account.basket * tape.basket[until, AFTER_FILL] if until > row else 0.0
    _pay_borrow(
        journal, account, until, BASKET, account.basket * tape.charges.basket_borrow * years
    )
    currency_gain = longs = net = 0.0
    for index in range(account.count):
        stock, weight = slots[index].stock, slots[index].weight
        local = np.expm1(period_return(tape.returns, row, until, stock))
        currency = fx_rate(tape, until, stock) / fx_rate(tape, row, stock) - 1
        exposed = weight * (1 + local if weight > 0 and not tape.terms.hedged else local)
        gross += weight * local + exposed * currency
        currency_gain += exposed * currency * account.week_equity
        longs, net = longs + max(weight, 0.0), net + weight
        borrow = -weight * at(tape.charges.borrow, row, stock) * years
        _pay_borrow(journal, account, until, stock, borrow)
        if recording(journal):
            for day in range(account.day + 1, until + 1):
                held = weight * account.week_equity
                note_move(
                    journal, account, day, stock, held, held * np.exp(tape.returns[day, stock])
                )
    _pay_interest(tape, journal, account, row, until, longs, net)
    account.currency_gain += currency_gain - account.week_currency_gain
    account.week_currency_gain = currency_gain
    account.equity = max(account.week_equity * (1 + gross) - account.week_paid, 0.0)
    account.known_equity, account.ruined = account.equity, account.equity == 0
    account.day, account.rolling = until, False
    if recording(journal):
        journal.equity[until] = account.equity
        journal.cash[until] = account.equity * (round(1 - longs, 12) + 0.0)
