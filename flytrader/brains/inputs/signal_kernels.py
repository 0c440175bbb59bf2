"""Kernels for the raw inputs that are no plain sum, mean or deviation over a window."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel

DECAY, LEAST_SQUARES = 0.94, 30
BETA_WINDOW, LEAST_PAIRS = 120, 80

# The running state of `follow_returns`, a row each.
SQUARES, WEIGHTS, SEEN, PAIRS, STOCK, MARKET, PRODUCTS = range(7)
STATE_ROWS = 7


@inlined
def _count_pairs(returns: Floats, market: float, sign: float, state: Floats) -> None:
    if market == market:
        pairs, stock, markets, products = state[PAIRS], state[STOCK], state[MARKET], state[PRODUCTS]
        for j in range(len(returns)):
            present = returns[j] == returns[j]
            weight = sign if present else 0.0
            value = sign * returns[j] if present else 0.0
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
def keep_where_finite(values: Floats, guard: Floats, out: Floats) -> None:
    """Copy `values` to `out` where `guard` is finite, and NaN elsewhere."""
    for row in range(len(out)):
        for j in range(out.shape[1]):
            value = values[row, j]
            out[row, j] = value if abs(guard[row, j]) < np.inf else np.nan
