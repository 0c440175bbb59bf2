"""The best scores in order, and what settles a tie among them."""

import zlib

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.bits import scrambled
from flytrader.core.compiled.compile import inlined

_HELD = 1 << 62
_MOST_TRIES = 16  # scores that come in order would else take a try each


def tie_lots(tickers: tuple[str, ...]) -> Array:
    """Each stock's ticket for the draws. It depends on no other stock, nor on any column."""
    return np.array([zlib.crc32(ticker.encode()) for ticker in tickers], np.uint64)


@inlined
def tie_claim(held: bool, lot: int, day: int) -> int:
    """Of equal scores the higher claim wins: a held stock's, and then that day's draw."""
    draw = scrambled(np.uint64(lot) + scrambled(np.uint64(day))) >> np.uint64(2)
    return int(np.int64(draw)) + _HELD * held


@inlined
def list_contenders(scores: Floats, side: int, wanted: int, listed: Ints) -> int:
    """List the places of the `wanted` best scores, and of a few more. Returns how many.

    It closes in on the cut by counting, which a processor does for many scores at once.
    """
    sign, floor, ceiling, tries = 1.0 - 2 * side, -np.inf, np.inf, 0
    for place in range(len(scores) if wanted else 0):
        tried = sign * scores[place]
        if floor < tried < ceiling:
            reached = 0
            for other in range(len(scores)):
                reached += sign * scores[other] >= tried
            floor, ceiling = (tried, ceiling) if reached >= wanted else (floor, tried)
            tries += 1
            if wanted <= reached <= wanted + wanted // 4 or tries == _MOST_TRIES:
                break
    count = 0
    for place in range(len(scores) if wanted else 0):
        listed[np.uint64(count)] = place
        count += sign * scores[place] >= floor
    return count


@inlined
def _beats(scores: Floats, claims: Ints, a: int, b: int, side: int) -> bool:
    """The long book, side 0, prefers high scores, and the short book low ones."""
    one, other = np.uint64(a), np.uint64(b)
    if scores[one] == scores[other]:
        wins: bool = claims[one] > claims[other]
    else:
        wins = (scores[one] > scores[other]) == (side == 0)
    return wins


@inlined
def _sink(
    heap: Ints, size: int, item: int, place: int, scores: Floats, claims: Ints, side: int
) -> None:
    """Put `item` at or below `place` in a heap whose root is its worst member."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _beats(scores, claims, heap[child], heap[child + 1], side)
        if not _beats(scores, claims, item, heap[child], side):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = item


@inlined
def rank_best(scores: Floats, claims: Ints, side: int, listed: Ints, count: int, size: int) -> None:
    """Move the best `size` of the `count` places in `listed` to its front, best first."""
    # One loop, since each further call of `_sink` would be compiled again.
    for step in range(-(size // 2), count - 1):
        if step < 0:  # make a heap
            item, place, heap = listed[-1 - step], -1 - step, size
        elif step < count - size:  # let the others challenge its worst
            item, place, heap = listed[size + step], 0, size
            if not _beats(scores, claims, item, listed[0], side):
                continue
        else:  # take it apart, worst last
            place, heap = 0, count - 1 - step
            item, listed[heap] = listed[heap], listed[0]
        _sink(listed, heap, item, place, scores, claims, side)
