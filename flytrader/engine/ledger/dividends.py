"""Keeps shares whole: what the total-return price would reinvest is paid out instead."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Floats, frozen
from flytrader.core.compiled.compile import inlined
from flytrader.data.panel.panel import Panel
from flytrader.engine.ledger.arrays import (
    DIVIDEND,
    Journal,
    Tape,
    fill_price,
    fx_rate,
    note,
    receive,
    recording,
    shares_per_unit,
)

_LEAST_NOISE = 1e-4  # dividends within a vendor's rounding wait until they add up to more
_SAMPLED_DAYS, _NEAR_DAYS = 60, 3
_RESCALING_NOISE = 0.002  # an update may meet rounded prices that were rescaled for a split
_LARGEST_SLIP = 0.95
_LARGEST_PAYOUT = 1.45  # of a listed dividend alone
_LARGEST_DIVIDEND = 1.06  # beside a split on the same day
_SMALL_SPLITS = (2 / 3, 0.8, 1.2, 1.25, 4 / 3, 1.5, 2.5)


def listed_actions(panel: Panel) -> Floats:
    """Two rows: column × days + row, ascending; and the split's ratio, 1 for a dividend alone."""
    keys: list[Array] = [np.empty(0)]
    ratios = keys.copy()
    for listed in filter(None, (panel.market.splits, panel.market.actions)):
        dates, columns, own = listed[:3]
        rows = panel.dates.searchsorted(dates)
        known = rows < len(panel.dates)
        keys.append((columns.astype(np.int64) * len(panel.dates) + rows)[known])
        ratios.append(own[known])
    table = np.array([np.concatenate(keys), np.concatenate(ratios)])
    return frozen(np.ascontiguousarray(table[:, table[0].argsort(kind="stable")]))


def tick_of(panel: Panel) -> float:
    """The coarsest decimal to which the first adjusted closes are all rounded; 0 if none."""
    if (adjusted := panel.market.adj_close) is None:
        return 0.0
    prices = adjusted[:_SAMPLED_DAYS][np.isfinite(adjusted[:_SAMPLED_DAYS])]
    if len(np.unique(prices)) < _SAMPLED_DAYS // 6:  # few prices are round by chance
        return 0.0
    ticks = (
        10.0**-digits for digits in range(5) if np.allclose(prices.round(digits), prices, 1e-7)
    )
    return next(ticks, 0.0)


@inlined
def _listed_split(tape: Tape, stock: int, day: int, step: float, noise: float) -> float:
    """The ratio of an action near this day that explains the step; NaN if none does."""
    keys, key = tape.actions[0], stock * len(tape.close) + day
    first, stop = key - min(day, _NEAR_DAYS), key + 1
    ratio = np.nan
    for place in range(np.searchsorted(keys, first), np.searchsorted(keys, stop)):
        listed = tape.actions[1, place]
        most = _LARGEST_DIVIDEND if listed != 1 else _LARGEST_PAYOUT
        if 1 - noise < step / listed < most and (listed != 1 or np.isnan(ratio)):
            ratio = listed
    return ratio


@inlined
def _guessed_split(step: float, noise: float) -> float:
    """The part of a step in the shares per unit that is new shares. The rest is cash."""
    if 1 < step < 1.2 * (1 - noise):
        twentieths = np.rint(20 * step) / 20  # a stock dividend of 5%, 10% or 15%
        is_exact = abs(step / twentieths - 1) < min(noise, _RESCALING_NOISE)
        return float(twentieths) if is_exact else 1.0
    noise = max(noise, _RESCALING_NOISE)
    most = step * (1 + noise)
    ratio: float = np.floor(most) if most >= 1 else 1 / np.ceil(1 / most)
    for tenths in range(1, 30):
        ratio = tenths / 10 if abs(10 * step / tenths - 1) < noise else ratio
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
        cheapest = min(tape.close[day, stock], slot.price, slot.entry_price)
        noise = max(1.5 * tape.terms.tick / cheapest, _LEAST_NOISE)
        if not abs(step - 1) > noise:
            continue
        ratio = _listed_split(tape, stock, day, step, noise)
        if np.isnan(ratio) and _LARGEST_SLIP < step < 1:
            continue  # no dividend is negative, and no reverse split so small
        ratio = _guessed_split(step, noise) if np.isnan(ratio) else ratio
        slot.shares = np.trunc(slot.shares * ratio * (1 + 1e-12))
        kept = slot.shares / per_unit
        if slot.shares != 0 and abs(kept / slot.units - 1) <= noise:
            continue  # a split alone
        price = tape.close[day, stock] if tape.terms.reinvests_at_close else slot.price
        rate = fx_rate(tape, day, stock)
        cash = (slot.units - kept) * price * rate
        receive(account, cash)
        slot.order = -kept if slot.order == -slot.units else slot.order * (kept / slot.units)
        slot.units = kept
        if recording(journal):
            mark = fill_price(tape, day, stock)
            worth = kept * (tape.close[day, stock] if np.isnan(mark) else mark)
            note(journal, account, DIVIDEND, day, stock, -cash).held = worth * rate
