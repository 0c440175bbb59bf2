"""Which stocks count as a book's members when it meets a real account."""

import numpy as np

from flytrader.brains.protocol import UNSURE, Week, timeline_behind
from flytrader.core.arrays import Floats, Ints
from flytrader.engine.record import Record

_SIGNS = (1, -1)  # of the long and the short book


def _held(record: Record, sign: int) -> Ints:
    slots = record.ledger.slots
    stocks: Ints = slots["stock"][sign * slots["units"] > 0]
    return stocks


def _follows(held: Ints, model: Ints, size: int) -> bool:
    """Whether the holdings are the model's but for a few trades. A first purchase follows none."""
    few = max(size // 4, 1)
    differences = len(np.setdiff1d(model, held)), len(np.setdiff1d(held, model))
    return max(differences) <= few and bool(len(held) or not len(model))


def seat_members(
    real: Record, simulated: Record, before: int, week: Week, scores: Floats, direction: int
) -> None:
    """The real holdings are members. `before` is the simulated account's previous decision.

    If the real account has followed the simulated one, the places that its holdings leave free go
    first to that one's members: a purchase may have been skipped, or the book not held at all.
    """
    books, earlier = real.top_books, simulated.top_books
    if books is None or earlier is None:
        return
    members = [_held(real, sign) for sign in _SIGNS]
    scale = int(earlier.books.scales[before]) if before >= 0 else UNSURE
    books.begin_with(members, scale)
    if before < 0:
        return
    books(week, scores, direction)  # a trial, to count the free places
    eligible = timeline_behind(week).eligible(week.number)
    for side, (sign, held) in enumerate(zip(_SIGNS, members, strict=True)):
        if _follows(held, _held(simulated, sign), int(earlier.books.sizes[before])):
            free = len(np.setdiff1d(books.members(0, side), held))
            best_first = eligible[np.argsort(-sign * scores, kind="stable")]
            lacking = np.isin(best_first, np.setdiff1d(earlier.members(before, side), held))
            members[side] = np.append(held, best_first[lacking][:free])
    books.begin_with(members, scale)
