"""What a run did, day by day, so that two runs can be compared up to a day."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Dates, Floats
from flytrader.core.labels import BASKET_NAME
from flytrader.data.market import Market
from flytrader.engine.ledger.arrays import BASKET, BOOKED, COST_NAMES
from flytrader.engine.record import Record

ROUND_OFF = 1e-9  # of an input's typical size: a library may add up a shorter table differently
_FILL_FIELDS = ("shares", "price", "value", *COST_NAMES)


class Difference(NamedTuple):
    day: np.datetime64
    what: str

    def __str__(self) -> str:
        return f"{self.what} on {self.day}"


class Items(NamedTuple):
    """Things of one kind, in the order in which they happened."""

    days: Dates
    stocks: Array | None
    values: tuple[Array, ...]


class Trace(NamedTuple):
    """Holds no market, so that a run's tables can be freed."""

    names: tuple[str, ...]
    items: dict[str, Items]


def trace_of(record: Record) -> Trace:
    """Every score, target, fill and equity value."""
    dates, plan, ledger = record.panel.dates, record.plan, record.ledger
    items = {}
    if (timeline := record.timeline) is not None:
        items["the score"] = Items(
            np.repeat(dates[plan.rows], [len(scores) for scores in record.scores]),
            np.concatenate([timeline.eligible(week) for week in record.weeks], dtype=np.int16),
            (np.concatenate(record.scores),),
        )
    targets = np.repeat(dates[plan.rows], np.diff(plan.starts))
    items["the target"] = Items(targets, plan.stocks[0], (plan.weights, plan.drifts))
    items["the short"] = Items(dates[plan.rows], np.full(len(plan.rows), BASKET), (plan.basket,))
    fills = ledger.entries_of(*BOOKED)
    paid = tuple(fills[name] for name in _FILL_FIELDS)
    items["the fill"] = Items(dates[fills["row"]], fills["stock"], paid)
    rows = np.flatnonzero(~np.isnan(ledger.journal.equity))
    valued = (ledger.journal.equity[rows], ledger.journal.cash[rows])
    items["equity"] = Items(dates[rows], None, valued)
    return Trace((*record.panel.market.tickers, BASKET_NAME), items)


def _unequal(left: Array, right: Array) -> Bools:
    unequal: Bools = (left != right) & ((left == left) | (right == right))
    return unequal


def _first_odd_item(left: Items, right: Items, until: np.datetime64) -> tuple[Items, int] | None:
    ours, theirs = (np.flatnonzero(items.days <= until) for items in (left, right))
    both = min(len(ours), len(theirs))
    odd = np.zeros(both + 1, np.bool_)
    odd[both] = len(ours) != len(theirs)
    for a, b in zip(
        *((side.days, side.stocks, *side.values) for side in (left, right)), strict=True
    ):
        if a is not None and b is not None:
            odd[:both] |= _unequal(a[ours[:both]], b[theirs[:both]])
    if not odd.any():
        return None
    place = int(odd.argmax())
    found = [
        (side, int(at[place])) for side, at in ((left, ours), (right, theirs)) if place < len(at)
    ]
    return min(found, key=lambda item: item[0].days[item[1]])


def first_difference(left: Trace, right: Trace, until: np.datetime64) -> Difference | None:
    """The earliest thing on or before `until` that is not exactly the same in both runs."""
    found = []
    for what, items in left.items.items():
        if odd := _first_odd_item(items, right.items[what], until):
            side, place = odd
            whose = "" if side.stocks is None else f" of {left.names[side.stocks[place]]}"
            found.append(Difference(side.days[place], what + whose))
    return min(found, key=lambda difference: difference.day, default=None)


def first_input_difference(
    left: Floats, right: Floats, market: Market, until: np.datetime64
) -> Difference | None:
    """The same for an input's raw values, days by stocks, beyond round-off."""
    days = int(np.searchsorted(market.dates, until, side="right"))
    for row in np.flatnonzero(_unequal(left[:days], right[:days]).any(axis=1)):
        sizes = np.abs(left[row][np.isfinite(left[row])])
        least = ROUND_OFF * np.median(sizes) if len(sizes) else 0.0
        alike = np.isclose(left[row], right[row], ROUND_OFF, least, equal_nan=True)
        if not alike.all():
            return Difference(market.dates[row], f"the value of {market.tickers[alike.argmin()]}")
    return None
