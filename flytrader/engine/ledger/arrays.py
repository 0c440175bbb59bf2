"""The arrays that the ledger's kernels read and write. Money is in the account's currency."""

from typing import Any, Literal, NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.compiled.compile import by_reference, inlined
from flytrader.costs.charges import Charges, at
from flytrader.data.panel.price_kernels import AT_OPEN, NO_FILL

COST_NAMES = ("spread", "impact", "commission", "tax", "borrow", "basket_fee", "margin")
BASKET = -1  # stands where a stock's column would, also in entries about no stock at all

# Kinds of journal entry. Stored states hold these numbers, so a new kind goes last.
TRADE, BORROW, WRITE_OFF, BIG_MOVE, NO_PRICE, SIZE_CAP, NO_CASH, ODD_LOT = range(8)
RESUMED, DOUBTED = range(8, 10)  # a written-off stock traded again: booked, or not
CORRECTION = 10  # by an update; its `held` is the money of the shares that it adds
INTEREST, HEDGE = range(11, 13)  # as for a sale, their value is negative if cash comes in
DIVIDEND = 13  # with lots; also the cash for a part of a share that a split leaves
KIND_NAMES = (
    *("trade", "borrow", "write_off", "big_move", "no_price", "size_cap", "cash", "lot"),
    *("resumed", "doubted", "correction", "interest", "hedge", "dividend"),
)
# Those that move cash or shares.
BOOKED = (TRADE, BORROW, WRITE_OFF, RESUMED, CORRECTION, INTEREST, HEDGE, DIVIDEND)
UNFILLED = (NO_PRICE, SIZE_CAP, NO_CASH, ODD_LOT)  # why an order was given up
BIG_MOVE_RATIO = 1.25  # a held stock's move beyond this is journalled, for the data checks

# States of a slot's order.
IDLE, UNSIZED, WORKING = range(3)

# Columns of `Tape.basket`.
BEFORE_FILL, AFTER_FILL, AS_KNOWN = range(3)

# Whether a part of the ledger is in use. Numba compiles nothing under `is not None` for a None.
Part = Literal[True] | None


def _record(whole: str, real: str) -> np.dtype[np.void]:
    return np.dtype([(n, "i8") for n in whole.split()] + [(n, "f8") for n in real.split()])


# placed: decisions taken up. day: the last row valued. count: slots in use. stalest: the
# earliest `traded_day`. owed: settlements that cash could not meet, paid before any buy.
# known_equity: equity at the exchange rates that a decision may know. basket: the sum sold short.
# claim_count: claims in use. held_back: the shares of equity in orders that the size cap left
# open, added up over the days. asked: the share of equity that the target wants to borrow, and
# credit: that as a sum. levered: a target asked for a loan, which is not yet repaid.
ACCOUNT = _record(
    "placed day count pending rolling ruined stalest claim_count levered",
    "cash owed equity known_equity short_value basket basket_target currency_gain "
    "week_equity week_paid week_currency_gain held_back asked credit",
)
# units and price: total-return units and their last quote. order: units still to trade. Once it
# is sized, order_row is the last close then known, and filled its units traded, without sign.
# unit_value, room and wanted last one trading session: money per unit, money left under the size
# cap, and units to buy before scaling. entry_day: of the position's first fill.
# entry_price: the mean price of its units. drift: as in `Plan`. shares: with `whole_shares`.
SLOT = _record(
    "stock traded_day order_row status obstacle entry_day",
    "units price weight order filled unit_value room wanted entry_price drift shares",
)
# A written-off holding that may still trade again. price: its last, of `priced_day`. received:
# the money that the write-off brought.
CLAIM = _record("stock priced_day written_off_day", "units price received")
# held: the money in the position after a trade, at its price; only a ledger of positions gives it.
ENTRY = _record("kind week row stock", "shares price value held " + " ".join(COST_NAMES))
# basket and leaver_weight: as in `Plan`. A usual order is `share` of equity over `positions`.
TARGET_TERMS = _record("count positions", "basket leaver_weight share")


@by_reference
class Terms(NamedTuple):
    """The settings that the ledger obeys."""

    keeps_positions: bool  # otherwise it keeps weights
    fill_lag: int  # days from a decision to its first fill
    lagged_rates: bool  # `known_fx_rate` differs from `fx_rate`
    pays_interest: bool  # `cash_rate` is not all zero
    hedged: bool  # against every move of its holdings' currencies
    lot: int
    whole_shares: bool  # dividends come as cash
    tick: float  # to which adj_close is rounded
    reinvests_at_close: bool  # `close` takes a dividend at its ex-day's close, not the one before
    volume_share: float  # of a day's own volume that can fill; infinite for any
    write_off_days: int
    resume_days: int
    delisting_return: float


@by_reference
class Tape(NamedTuple):
    """All that the ledger reads. Tables are panel days by stocks, unless noted."""

    close: Floats
    fill_kinds: Array  # may be one for all
    market_rows: Ints
    raw_open: Floats  # as quoted, by market row
    raw_close: Floats
    raw_volume: Floats  # only with a finite `volume_share`
    returns: Floats  # only for a ledger of weights
    real_jumps: Ints  # rows and columns, a pair a row, of large moves that are known to be real
    actions: Floats  # only with `whole_shares`: see `listed_actions`
    currency_of: Ints
    fx_rate: Floats  # days by currencies
    known_fx_rate: Floats
    calendar_day: Ints
    cash_rate: Floats  # by day: yearly, from that close on
    basket: Floats  # days by 3: the basket's gain per unit of it; see `engine.basket`
    charges: Charges
    terms: Terms


@by_reference
class Plan(NamedTuple):
    """Target portfolios. Decision k holds entries `starts[k]:starts[k + 1]` until `untils[k]`."""

    rows: Ints
    untils: Ints
    starts: Ints
    stocks: Ints  # accounts by entries
    weights: Floats  # negative for a short
    drifts: Floats  # how far off its weight a holding is left alone, as a share of it; may be inf
    basket: Floats  # the share of equity by which each decision shorts the basket
    leaver_weight: Floats  # what a ledger of weights charges a leaver on; NaN for its own weight


@by_reference
class Target(NamedTuple):
    """What one decision wants to hold: the first `terms[0].count` entries of each array.

    A portfolio may fill the same one again for each decision.
    """

    stocks: Ints
    weights: Floats  # shares of equity; negative for a short
    drifts: Floats
    entering: Bools  # whether a learner is charged for entering the position
    terms: Array  # one TARGET_TERMS


@by_reference
class Accounts(NamedTuple):
    """Any number of accounts that follow plans of one shape."""

    totals: Array  # ACCOUNT
    slots: Array  # accounts by stocks, SLOT
    claims: Array  # accounts by stocks, CLAIM
    marks: Floats  # accounts by decisions + 1: equity as each decision is taken
    slot_of: Ints  # scratch, by stock; all -1 between uses
    queue: Ints  # scratch


@by_reference
class Journal(NamedTuple):
    """What happened to one account. With no room for entries, nothing is recorded."""

    entries: Array  # ENTRY
    used: Ints  # one number: the entries written
    equity: Floats  # by panel row; NaN where not valued
    cash: Floats  # less what is owed


@inlined
def nth(values: Array, index: int) -> Any:
    """Without the test for a negative index, which took a third of the ledger's time."""
    return values[np.uint64(index)]


@inlined
def cell(table: Array, row: int, column: int) -> float:
    """As `nth`."""
    value: float = table[np.uint64(row), np.uint64(column)]
    return value


@inlined
def recording(journal: Journal) -> bool:
    return len(journal.entries) > 0


@inlined
def note(journal: Journal, account: Any, kind: int, row: int, stock: int, value: float) -> Any:
    """Take the next entry, whose other fields are still zero."""
    entry = nth(journal.entries, journal.used[0])
    journal.used[0] += 1
    entry.kind = kind
    entry.week = account.placed - 1
    entry.row = row
    entry.stock = stock
    entry.value = value
    return entry


@inlined
def note_interest(journal: Journal, account: Any, row: int, earned: float, margin: float) -> None:
    if recording(journal):
        note(journal, account, INTEREST, row, BASKET, 0.0 - earned).margin = margin


@inlined
def note_move(
    journal: Journal, account: Any, row: int, stock: int, before: float, after: float
) -> None:
    """Record a holding's move if it is big. Both values are sums, and negative for a short."""
    if abs(after) > abs(before) * BIG_MOVE_RATIO or abs(after) * BIG_MOVE_RATIO < abs(before):
        note(journal, account, BIG_MOVE, row, stock, after - before)


@inlined
def fx_rate(tape: Tape, row: int, stock: int) -> float:
    return cell(tape.fx_rate, row, nth(tape.currency_of, stock))


@inlined
def shares_per_unit(tape: Tape, row: int, stock: int) -> float:
    return cell(tape.close, row, stock) / cell(tape.raw_close, nth(tape.market_rows, row), stock)


@inlined
def shares_in(tape: Tape, row: int, slot: Any, units: float) -> float:
    """The shares that some of a slot's units are, before they are traded."""
    shares = units * shares_per_unit(tape, row, slot.stock)
    if tape.terms.whole_shares:
        shares = -slot.shares if units == -slot.units else np.rint(shares)
    return shares


@inlined
def can_fill(tape: Tape, row: int, stock: int) -> bool:
    return at(tape.fill_kinds, row, stock) != NO_FILL and not np.isnan(cell(tape.close, row, stock))


@inlined
def fill_price(tape: Tape, row: int, stock: int) -> float:
    """The price of a unit for an order that fills on this day; NaN if none can."""
    kind = at(tape.fill_kinds, row, stock)
    price = np.nan if kind == NO_FILL else cell(tape.close, row, stock)
    if kind == AT_OPEN:
        opened = cell(tape.raw_open, nth(tape.market_rows, row), stock)
        price = opened * shares_per_unit(tape, row, stock)
    return price


@inlined
def receive(account: Any, amount: float) -> None:
    """Add to cash, or take from it. What cash cannot meet is owed, and is paid first."""
    balance = account.cash - account.owed + amount
    account.cash = max(balance, 0.0)
    account.owed = max(-balance, 0.0)


@inlined
def spendable(account: Any) -> float:
    """Cash, and what may still be borrowed."""
    amount: float = max(account.cash - account.owed + account.credit, 0.0)
    return amount


@inlined
def loan(account: Any) -> float:
    """What is owed, and what cash lacks of the shorts' collateral."""
    amount: float = max(account.short_value - (account.cash - account.owed), 0.0)
    return amount


@inlined
def open_slot(account: Any, slots: Array, stock: int) -> Any:
    slot = slots[account.count]
    account.count += 1
    slot.stock = stock
    slot.units = 0.0
    slot.price = 0.0
    slot.order = 0.0
    slot.drift = slot.shares = 0.0
    return slot
