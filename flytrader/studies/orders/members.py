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

    If the real account has followed the simulated one, trades that it skipped are made up: what
    that decision dropped is no member, and free places go first to the members that it lacks.
    """
    books, earlier = real.top_books, simulated.top_books
    if books is None or earlier is None:
        return
    members = [_held(real, sign) for sign in _SIGNS]
    if before < 0:
        books.begin_with(members, UNSURE)
        return
    size, scale = int(earlier.books.sizes[before]), int(earlier.books.scales[before])
    sides = [s for s in (0, 1) if _follows(members[s], _held(simulated, _SIGNS[s]), size)]
    for side in sides if before else ():
        dropped = np.setdiff1d(earlier.members(before - 1, side), earlier.members(before, side))
        members[side] = np.setdiff1d(members[side], dropped)
    books.begin_with(members, scale)
    books(week, scores, direction)  # a trial, to count the free places
    eligible = timeline_behind(week).eligible(week.number)
    for side in sides:
        free = len(np.setdiff1d(books.members(0, side), members[side]))
        best_first = eligible[np.argsort(-_SIGNS[side] * scores, kind="stable")]
        lacking = np.isin(best_first, np.setdiff1d(earlier.members(before, side), members[side]))
        members[side] = np.append(members[side], best_first[lacking][:free])
    books.begin_with(members, scale)
