"""The best scores in order, and what settles a tie among them."""

import zlib

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.bits import scrambled
from flytrader.core.compiled.compile import inlined

_HELD = 1 << 62


def tie_lots(tickers: tuple[str, ...]) -> Array:
    """Each stock's ticket for the draws. It depends on no other stock, nor on any column."""
    return np.array([zlib.crc32(ticker.encode()) for ticker in tickers], np.uint64)


@inlined
def tie_claim(held: bool, lot: int, day: int) -> int:
    """Of equal scores the higher claim wins: a held stock's, and then that day's draw."""
    draw = scrambled(np.uint64(lot) + scrambled(np.uint64(day))) >> np.uint64(2)
    return int(np.int64(draw)) + _HELD * held


@inlined
def _beats(scores: Floats, claims: Ints, a: int, b: int, side: int) -> bool:
    """The long book, side 0, prefers high scores, and the short book low ones."""
    if scores[a] == scores[b]:
        wins: bool = claims[a] > claims[b]
    else:
        wins = (scores[a] > scores[b]) == (side == 0)
    return wins


@inlined
def _sink(
    heap: Ints, size: int, item: int, place: int, scores: Floats, claims: Ints, side: int
) -> None:
    """Put `item` at or below `place` in a heap whose root is its worst member."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _beats(scores, claims, heap[child], heap[child + 1], side):
            child += 1
        if not _beats(scores, claims, item, heap[child], side):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = item


@inlined
def rank_best(scores: Floats, claims: Ints, side: int, best: Ints) -> None:
    """Fill `best` with the places of the best scores, best first. NaN is never among them."""
    size, filled = len(best), 0
    for place in range(len(scores) if size else 0):
        if np.isnan(scores[place]):
            continue
        if filled < size:
            best[filled] = place
            filled += 1
            if filled == size:
                for parent in range(size // 2 - 1, -1, -1):
                    _sink(best, size, best[parent], parent, scores, claims, side)
        elif _beats(scores, claims, place, best[0], side):
            _sink(best, size, place, 0, scores, claims, side)
    for last in range(size - 1, 0, -1):
        item, best[last] = best[last], best[0]
        _sink(best, last, item, 0, scores, claims, side)
