"""A trading session under a ledger of positions: sales, the basket, covers, then buys."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.costs.charges import at, fill_rates, trade_rates
from flytrader.engine.ledger.arrays import (
    BASKET,
    BEFORE_FILL,
    IDLE,
    NO_CASH,
    NO_PRICE,
    ODD_LOT,
    SIZE_CAP,
    TRADE,
    UNSIZED,
    WORKING,
    Journal,
    Tape,
    can_fill,
    fill_price,
    fx_rate,
    loan,
    note,
    nth,
    receive,
    recording,
    shares_in,
    shares_per_unit,
    spendable,
)

DUST = 1e-9  # a share of equity, or of an order, that is only round-off
NOTABLE_SHORTFALL = 0.05  # buys are nearly always trimmed a little, to pay their costs


@inlined
def on_target(held: float, target: float, drift: float) -> bool:
    return held * target > 0 and abs(target - held) <= max(drift, DUST) * abs(target)


@inlined
def _whole_lots(tape: Tape, day: int, slot: Any, units: float) -> float:
    """Round towards zero. An order that closes a position takes the odd shares too."""
    if tape.terms.lot == 0 or units == -slot.units:
        return units
    lot = tape.terms.lot / shares_per_unit(tape, day, slot.stock)
    rounded: float = np.sign(units) * np.floor(abs(units) / lot + DUST) * lot
    return rounded


@inlined
def _room(tape: Tape, day: int, slot: Any) -> float:
    """The money that can fill today: a share of the median turnover, and of today's own volume."""
    charges, stock = tape.charges, slot.stock
    if charges.participation == np.inf:
        return np.inf
    room: float = at(charges.turnover, day - tape.terms.fill_lag, stock) * charges.participation
    if tape.terms.volume_share < np.inf:
        shares = tape.raw_volume[tape.market_rows[day], stock] * tape.terms.volume_share
        if shares > 0:  # else unknown
            room = min(room, shares / shares_per_unit(tape, day, stock) * slot.unit_value)
    return room


@inlined
def _within_cap(slot: Any, units: float) -> float:
    """As many of `units` as today's room allows. Round-off leaves none over for another day."""
    fits = units * slot.unit_value <= slot.room * (1 + DUST)
    return units if fits else slot.room / slot.unit_value


@inlined
def _rates(tape: Tape, slot: Any, day: int, units: float, last: bool) -> tuple[float, float, float]:
    """`fill_rates`. The rest of its order counts too, unless this fill is the `last`."""
    whole = (slot.filled + abs(units if last else slot.order)) * slot.unit_value
    known, size = day - tape.terms.fill_lag, abs(units) * slot.unit_value
    return fill_rates(tape.charges, known, slot.stock, size, slot.order_row, whole)


@inlined
def _fixed_fee(tape: Tape, slot: Any) -> float:
    """Only an order's first fill pays it."""
    return tape.charges.fixed_fee if slot.status == UNSIZED or slot.filled == 0 else 0.0


@inlined
def _fees(tape: Tape, slot: Any, day: int, units: float, rate: float) -> tuple[float, float]:
    """The commission at this rate, with any fixed fee; and the tax."""
    charges, size = tape.charges, abs(units) * slot.unit_value
    commission = max(rate * size, charges.min_commission) + _fixed_fee(tape, slot)
    taxes = charges.buy_tax if units > 0 else charges.sell_tax
    taxed = size if units > 0 else max(min(-units, slot.units), 0.0) * slot.unit_value
    return commission, taxed * at(taxes, day - tape.terms.fill_lag, slot.stock)


@inlined
def _note_entry(slot: Any, day: int, units: float, price: float) -> None:
    """Before a fill is added to the slot. A sale leaves the mean price of the rest as it is."""
    if slot.units * (slot.units + units) <= 0:
        slot.entry_day, slot.entry_price = day, price
    else:
        added = units if slot.units * units > 0 else 0.0
        slot.entry_price += (price - slot.entry_price) * added / (slot.units + units)


@inlined
def _fill(
    tape: Tape,
    journal: Journal,
    account: Any,
    slot: Any,
    day: int,
    units: float,
    last: bool,
    may_spend: bool,
) -> float:
    """Trade and pay, and return 0. Without `may_spend`, return any cash that it needs instead."""
    stock = slot.stock
    price, per_unit = fill_price(tape, day, stock), shares_per_unit(tape, day, stock)
    all_shares = tape.terms.whole_shares and shares_in(tape, day, slot, units) == -slot.shares
    if all_shares or abs(slot.units + units) <= DUST * abs(units):  # round-off is no position
        units = -slot.units
    value = units * slot.unit_value
    size = abs(value)
    spread, impact, rate = _rates(tape, slot, day, units, last)
    commission, tax = _fees(tape, slot, day, units, rate)
    shares = shares_in(tape, day, slot, units)
    outlay: float = value + (spread + impact) * size + commission + tax
    if outlay > 0 and not may_spend:
        return outlay
    receive(account, -min(outlay, spendable(account)))  # min: round-off
    account.short_value += (max(-slot.units - units, 0.0) - max(-slot.units, 0.0)) * slot.unit_value
    _note_entry(slot, day, units, price)
    slot.shares += shares if tape.terms.whole_shares else 0.0
    slot.units += units
    slot.order -= units
    slot.filled += abs(units)
    slot.room = slot.room - size if size < slot.room * (1 - DUST) else 0.0
    slot.traded_day = day
    if recording(journal):
        entry = note(journal, account, TRADE, day, stock, value)
        entry.shares = shares
        entry.held = slot.units * slot.unit_value
        entry.price = price / per_unit
        entry.spread = spread * size
        entry.impact = impact * size
        entry.commission = commission
        entry.tax = tax
    return 0.0


@inlined
def _sell(
    tape: Tape, journal: Journal, account: Any, slots: Array, sellers: Ints, day: int
) -> tuple[bool, bool]:
    """Returns whether anything was sold, and whether the size cap held back a long's sale.

    Sales worth less than their fees go last, and all or none, so that their order never matters.
    """
    sold = held_back = False
    for dear in range(2):
        needed = 0.0
        for index in sellers:
            slot = nth(slots, index)
            if dear and (slot.status == IDLE or slot.obstacle != NO_CASH):
                continue
            allowed = _within_cap(slot, -slot.order)
            capped, unpaid = allowed < -slot.order, 0.0
            units = _whole_lots(tape, day, slot, -allowed)
            if units < 0:
                unpaid = _fill(tape, journal, account, slot, day, units, not capped, dear > 0)
            needed += unpaid
            if unpaid:
                slot.obstacle = NO_CASH
            elif capped:
                slot.obstacle = SIZE_CAP
                held_back |= slot.units > 0
            else:
                slot.status = IDLE
            sold |= units < 0 and not unpaid
        if not 0 < needed <= spendable(account):
            break
    return sold, held_back


@inlined
def _value_at_fill_prices(tape: Tape, account: Any, slots: Array, day: int) -> float:
    """Equity as the session opens. It also gives each slot its value per unit."""
    holdings = shorts = 0.0
    for index in range(account.count):
        slot = slots[index]
        price = fill_price(tape, day, slot.stock)
        if np.isnan(price):
            price = slot.price
        elif slot.units == 0:  # the close prices only holdings, and an order may expire unfilled
            slot.price = price
        slot.unit_value = price * fx_rate(tape, day, slot.stock)
        value = slot.units * slot.unit_value
        holdings += value
        shorts += max(-value, 0.0)
    account.short_value = shorts
    equity: float = account.cash - account.owed + holdings
    return equity


@inlined
def _roll_basket(tape: Tape, journal: Journal, account: Any, day: int, equity: float) -> None:
    target = account.basket_target * equity
    change = target - account.basket
    account.basket = target
    if abs(change) > DUST * equity:
        fee = abs(change) * tape.charges.basket_fee
        receive(account, -fee)
        if recording(journal):
            note(journal, account, TRADE, day, BASKET, -change).basket_fee = fee


@inlined
def _to_buy(slot: Any, covering: bool) -> float:
    units: float = min(slot.order, -slot.units) if covering else slot.order
    return units


@inlined
def _ends_today(slot: Any, cash_to_come: bool) -> bool:
    """Whether a buy is sure to get no later fill, however it is scaled."""
    return not (cash_to_come or slot.wanted < slot.order)


@inlined
def _affordable(
    tape: Tape, slots: Array, buyers: Ints, day: int, budget: float, cash_to_come: bool
) -> float:
    """The common factor, at most 1, at which the buys and their costs fit the budget."""
    charges = tape.charges
    scale, fitting, too_much = 1.0, 0.0, 1.0
    for _ in range(64):
        scaling = fixed = 0.0
        for index in buyers:
            slot = nth(slots, index)
            units = scale * slot.wanted
            if tape.terms.whole_shares:
                units = _whole_lots(tape, day, slot, units)
            if units == 0:
                continue
            size = units * slot.unit_value
            spread, impact, rate = _rates(tape, slot, day, units, _ends_today(slot, cash_to_come))
            tax = at(charges.buy_tax, day - tape.terms.fill_lag, slot.stock)
            scaling += size * (1 + spread + impact + tax)
            fixed += _fixed_fee(tape, slot)
            if rate * size < charges.min_commission:
                fixed += charges.min_commission
            else:
                scaling += rate * size
        fits = scaling + fixed <= budget * (1 + 1e-13)
        if tape.terms.whole_shares:  # the outlay rises in steps, so halve the interval
            fitting, too_much = (scale, too_much) if fits else (fitting, scale)
            if too_much - fitting < 1e-7:
                break
            scale = (fitting + too_much) / 2
            continue
        if fits:
            return scale
        if fixed >= budget * (1 - DUST):
            break
        scale *= (budget - fixed) / scaling
        if charges.min_commission == 0:
            return scale  # the remaining costs shrink at least in proportion
    return fitting


@inlined
def _buy(
    tape: Tape,
    journal: Journal,
    account: Any,
    slots: Array,
    buyers: Ints,
    day: int,
    covering: bool,
    cash_to_come: bool,
) -> None:
    """Fill what each buyer wants, scaled together. Shorts' value is collateral for covers alone."""
    budget = spendable(account) - (0.0 if covering else account.short_value)
    scale = 0.0
    if budget > DUST * account.equity:
        scale = _affordable(tape, slots, buyers, day, budget, cash_to_come)
    for index in buyers:
        slot = nth(slots, index)
        order, capped = slot.order, slot.wanted < _to_buy(slot, covering)
        units = _whole_lots(tape, day, slot, scale * slot.wanted)
        if units > 0:
            _fill(tape, journal, account, slot, day, units, _ends_today(slot, cash_to_come), True)
        starved = scale < 1 - DUST
        slot.obstacle = NO_CASH if starved else SIZE_CAP if capped else ODD_LOT
        turns_long = covering and slot.units == 0 and slot.order > 0
        if not (turns_long or (cash_to_come if starved else capped)):
            slot.status = IDLE
            notable = 1 - scale > NOTABLE_SHORTFALL or units == 0 == slot.units
            if notable and recording(journal):
                left = (order - units) * slot.unit_value
                note(journal, account, slot.obstacle, day, slot.stock, left)


@inlined
def _order(slot: Any, equity: float, drift: float) -> float:
    """The units that would bring a slot to its target now."""
    target = slot.weight * equity / slot.unit_value
    return 0.0 if on_target(slot.units, target, drift) else target - slot.units


@kernel
def _after_costs(tape: Tape, account: Any, slots: Array, day: int, equity: float) -> float:
    """The equity that is left once the orders that are sized on it today have paid their costs."""
    left, known = equity, day - tape.terms.fill_lag
    for _ in range(32):
        rolled = abs(account.basket_target * left - account.basket) if account.rolling else 0.0
        costs = rolled * tape.charges.basket_fee
        for index in range(account.count):
            slot = slots[index]
            if slot.status == UNSIZED and can_fill(tape, day, slot.stock):
                units = _order(slot, left, slot.drift)
                if units != 0:
                    size = abs(units) * slot.unit_value
                    spread, impact, rate = trade_rates(tape.charges, known, slot.stock, size)
                    commission, tax = _fees(tape, slot, day, units, rate)
                    costs += (spread + impact) * size + commission + tax
        before, left = left, max(equity - costs, 0.0)
        if abs(left - before) <= 1e-14 * equity:
            break
    return left


@kernel
def _count_held_back(account: Any, slots: Array, equity: float) -> None:
    for index in range(account.count):
        slot = slots[index]
        if slot.status != IDLE and slot.obstacle == SIZE_CAP:
            order = slot.order if slot.status == WORKING else _order(slot, equity, 0.0)
            account.held_back += abs(order) * slot.unit_value / equity


@inlined
def trade(tape: Tape, journal: Journal, account: Any, slots: Array, queue: Ints, day: int) -> None:
    """Size the orders that can fill for the first time, and fill all that today allows."""
    if account.rolling:
        receive(account, -account.basket * tape.basket[day, BEFORE_FILL])
    equity = max(_value_at_fill_prices(tape, account, slots, day), 0.0)
    if account.levered or account.asked > 0:  # so that no cost is paid out of the loan
        equity = _after_costs(tape, account, slots, day, equity)
    if account.rolling:
        account.credit = account.asked * equity
    cash_to_come = covers = False
    buyers, sellers = 0, len(queue)  # the queue fills from both ends
    for index in range(account.count):
        slot = slots[index]
        if slot.status == IDLE:
            continue
        order = slot.order if slot.status == WORKING else _order(slot, equity, slot.drift)
        priced = can_fill(tape, day, slot.stock)
        if priced and order == 0:
            slot.status = IDLE
            continue
        slot.room = _room(tape, day, slot) if priced else 0.0
        if not slot.room > 0:
            slot.obstacle = SIZE_CAP if priced else NO_PRICE
            cash_to_come |= slot.units > 0 and order < 0
            continue
        if slot.status == UNSIZED:
            slot.order, slot.status, slot.obstacle = order, WORKING, NO_PRICE
            slot.order_row, slot.filled = day - tape.terms.fill_lag, 0.0
        buying = order > 0  # which no processor can foresee, so there is no branch
        covers |= buying & (slot.units < 0)
        sellers -= not buying
        queue[np.uint64(buyers if buying else sellers)] = index
        buyers += buying
    sold, held_back = _sell(tape, journal, account, slots, queue[sellers:], day)
    cash_to_come |= held_back
    if account.rolling:
        _roll_basket(tape, journal, account, day, equity)
        account.rolling = False

    for phase in range(0 if covers else 1, 2):
        covering = phase == 0
        count = 0
        for place in range(buyers):  # this phase's buyers move to the front, in order
            index = queue[place]
            slot = nth(slots, index)
            waiting_for_cash = (slot.obstacle == NO_CASH) & cash_to_come & (not sold)
            due = (slot.status == WORKING) & ((slot.units < 0) == covering) & (not waiting_for_cash)
            slot.wanted = _within_cap(slot, _to_buy(slot, covering))
            to = np.uint64(place - (place - count) * due)
            queue[place], queue[to] = queue[to], index
            count += due
        _buy(tape, journal, account, slots, queue[:count], day, covering, cash_to_come)
    tidy(account, slots)
    account.levered = account.asked > 0 or (account.levered and loan(account) > DUST * equity)
    if account.pending and equity > 0:
        _count_held_back(account, slots, equity)


@inlined
def tidy(account: Any, slots: Array) -> None:
    """Free the slots that hold nothing and want nothing, and see whether any order is left."""
    index, pending = 0, False
    while index < account.count:
        slot = slots[index]
        if slot.units == 0 and (slot.status == IDLE or slot.weight == 0):
            account.count -= 1
            slots[index] = slots[account.count]
        else:
            pending |= slot.status != IDLE
            index += 1
    account.pending = pending
