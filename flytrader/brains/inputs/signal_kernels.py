"""Kernels for the raw inputs that are no plain sum, mean or deviation over a window."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compile import inlined, kernel

DECAY, LEAST_SQUARES = 0.94, 30
BETA_WINDOW, LEAST_PAIRS = 120, 80

# The running state of `follow_returns`, a row each.
SQUARES, WEIGHTS, SEEN, PAIRS, STOCK, MARKET, PRODUCTS = range(7)
STATE_ROWS = 7


@inlined
def _keep_highest(values: Floats, highest: Floats, counts: Floats) -> None:
    for j in range(len(values)):
        value, so_far = values[j], highest[j]
        highest[j] = value if value > so_far else so_far
        counts[j] += 1.0 if value == value else 0.0


@kernel
def window_maxima(
    values: Floats, window: int, least: int, rows: Ints, running: Floats, out: Floats
) -> None:
    """Fill `out[0]` with maxima at ascending `rows`, and `out[1]` with the numbers of values.

    A multiple of `window` splits each window. One sweep goes back from it, another forward.
    """
    highest, counts = running[0], running[1]
    for sweep in range(2):
        edge = reached = -1
        for step in range(len(rows)):
            i = step if sweep else len(rows) - 1 - step
            if rows[i] // window * window != edge:
                edge = reached = rows[i] // window * window
                for j in range(len(highest)):
                    highest[j], counts[j] = -np.inf, 0.0
            goal = rows[i] + 1 if sweep else max(rows[i] - window + 1, 0)
            for row in range(min(reached, goal), max(reached, goal)):
                _keep_highest(values[row], highest, counts)
            reached = goal
            found, present = out[0, i], out[1, i]
            for j in range(len(highest)):
                found[j] = max(found[j], highest[j]) if sweep else highest[j]
                present[j] = present[j] + counts[j] if sweep else counts[j]
            if sweep:
                for j in range(len(highest)):
                    found[j] = found[j] if present[j] >= least else np.nan


@inlined
def _count_pairs(returns: Floats, market: float, sign: float, state: Floats) -> None:
    if market == market:
        pairs, stock, markets, products = state[PAIRS], state[STOCK], state[MARKET], state[PRODUCTS]
        for j in range(len(returns)):
            present = returns[j] == returns[j]
            weight, value = (sign, sign * returns[j]) if present else (0.0, 0.0)
            pairs[j] += weight
            stock[j] += value
            markets[j] += weight * market
            products[j] += value * market


@kernel
def follow_returns(
    returns: Floats, market: Floats, day: int, rows: Ints, state: Floats, out: Floats
) -> None:
    """Advance `state` from row `day` through ascending `rows`.

    `out[0]` gets the smoothed squared return at each, and `out[1]` the covariance with the market.
    """
    squares, weights, seen = state[SQUARES], state[WEIGHTS], state[SEEN]
    for i in range(len(rows)):
        while day <= rows[i]:
            for j in range(len(seen)):
                value = returns[day, j]
                weight, square = (1.0, value * value) if value == value else (0.0, 0.0)
                squares[j] = DECAY * squares[j] + square
                weights[j] = DECAY * weights[j] + weight
                seen[j] += weight
            for leaving in range(2 if day >= BETA_WINDOW else 1):
                row = day - leaving * BETA_WINDOW
                _count_pairs(returns[row], market[row], 1.0 - 2 * leaving, state)
            day += 1
        for j in range(len(seen)):
            smoothed = squares[j] / weights[j]
            out[0, i, j] = smoothed if seen[j] >= LEAST_SQUARES else np.nan
        for j in range(len(seen)):
            pairs = state[PAIRS, j]
            centred = state[PRODUCTS, j] - state[STOCK, j] * state[MARKET, j] / pairs
            covariance = centred / (pairs - 1)
            out[1, i, j] = covariance if pairs >= LEAST_PAIRS else np.nan


@kernel
def pair_up(signal: Floats, gain: Floats, returns: Floats, out: Floats) -> None:
    """Copy `signal` and `gain` to `out` where the signal and the return are finite; else NaN."""
    for row in range(len(returns)):
        for j in range(returns.shape[1]):
            value, later = signal[row, j], gain[row, j]
            usable = (abs(value) < np.inf) & (abs(returns[row, j]) < np.inf)
            out[0, row, j] = value if usable else np.nan
            out[1, row, j] = later if usable else np.nan
