"""Rebuilds a market's bars with random signs, and with a planted signal if one is asked for."""

import math
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import inlined, kernel

# A larger day could flip to a price below zero, or to a fall that the published rules drop.
LARGEST_MOVE = 0.5
LARGEST_SCORE = 2.5


class Original(NamedTuple):
    """Trading days by stocks. `open` and `close` are on the total-return scale."""

    open: Floats
    close: Floats
    returns: Floats  # missing where the rules book no move


class Flips(NamedTuple):
    signs: Floats  # days by 2: one for the night and one for the day, shared by all stocks
    since: int  # the signal is the return from this many days ago
    until: int  # up to this many
    tilt: float  # the mean move per unit of score, as a share of that day's size


class Copy(NamedTuple):
    open: Floats
    close: Floats
    last: Floats  # 2 by stocks: the latest close of the original, and of the copy
    scores: Floats  # scratch, by stock


@inlined
def _score(close: Floats, row: int, design: Flips, scores: Floats) -> None:
    """The signal as known at the close of `row`, standardised across stocks; 0 if unknown."""
    early, late = close[max(row - design.since, 0)], close[max(row - design.until, 0)]
    count, total, squares = 0, 0.0, 0.0
    for stock in range(len(scores)):
        scores[stock] = signal = math.log(late[stock] / early[stock])
        if not np.isnan(signal):
            count, total, squares = count + 1, total + signal, squares + signal * signal
    mean = total / count
    deviation = math.sqrt(max(squares / count - mean * mean, 0.0))
    for stock in range(len(scores)):
        score = (scores[stock] - mean) / deviation
        scores[stock] = min(max(score, -LARGEST_SCORE), LARGEST_SCORE) if np.isfinite(score) else 0


@kernel
def flip_days(original: Original, design: Flips, copy: Copy, first: int, stop: int) -> None:
    """Write the copy's opens and closes on these rows, after those before them.

    The night and the day take independent signs, so neither foretells the other, and are scaled
    together to the size of the original's move: volatility and unchanged closes stay as they were.
    """
    for row in range(first, stop):
        if design.tilt and row:
            _score(copy.close, row - 1, design, copy.scores)
        for stock in range(len(copy.scores)):
            close, opening = original.close[row, stock], original.open[row, stock]
            if np.isnan(close):
                copy.open[row, stock] = copy.close[row, stock] = np.nan
                continue
            before, price = copy.last[0, stock], copy.last[1, stock]
            if np.isnan(before):
                before = price = close
            opening = close if np.isnan(opening) else opening
            booked = not np.isnan(original.returns[row, stock])
            size = min(abs(close / before - 1), LARGEST_MOVE) if booked else 0.0
            night, day = opening / before - 1, close / opening - 1
            length = math.sqrt(night * night + day * day)
            night, day = (night / length, day / length) if length else (0.0, 0.0)
            tilt = design.tilt * copy.scores[stock]
            price *= 1 + size * night * (design.signs[row, 0] + tilt * night)
            copy.open[row, stock] = price
            price *= 1 + size * day * (design.signs[row, 1] + tilt * day)
            copy.close[row, stock] = copy.last[1, stock] = price
            copy.last[0, stock] = close
