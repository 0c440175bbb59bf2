"""Kernels of the factor model. Every sum runs in one fixed order."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import allocating_kernel, kernel
from flytrader.core.compiled.vectors import add, full, load, multiply, store
from flytrader.costs.volatility import ASSUMED_VOLATILITY

LANES = 16
_ENOUGH_DAYS = 20
_LEAST_VOLATILITY = 0.1  # of the average stock's: a price that never moves is stale, not safe


@allocating_kernel
def standardise(returns: Floats, columns: Ints, scaled: Floats, volatility: Floats) -> None:
    """Fill `scaled` with returns over their volatility and √days, so that columns have length 1.

    Where a return is missing the stock moves with the average one. One with few returns borrows
    the rest of its volatility from the average stock.
    """
    days, stocks = scaled.shape
    squares, counts, scales = np.zeros(stocks), np.zeros(stocks), np.zeros(stocks)
    for day in range(days):
        row, given = scaled[day], returns[day]
        for stock in range(stocks):
            row[stock] = given[np.uint64(columns[stock])]
        for stock in range(stocks):
            known = abs(row[stock]) < np.inf
            squares[stock] += row[stock] * row[stock] if known else 0.0
            counts[stock] += 1.0 if known else 0.0
    total = seen = 0.0
    for stock in range(stocks):
        total += np.sqrt(squares[stock] * counts[stock])
        seen += counts[stock]
    usual = total / seen if total > 0 else ASSUMED_VOLATILITY
    for stock in range(stocks):
        lacking = max(_ENOUGH_DAYS - counts[stock], 0.0)
        variance = (squares[stock] + lacking * usual * usual) / (counts[stock] + lacking)
        volatility[stock] = max(np.sqrt(variance), _LEAST_VOLATILITY * usual)
        scales[stock] = 1 / (volatility[stock] * np.sqrt(days))
    for day in range(days):
        row, missing = scaled[day], 0
        for stock in range(stocks):
            row[stock] *= scales[stock]
            missing += not abs(row[stock]) < np.inf
        if missing:
            total = 0.0
            for stock in range(stocks):
                total += row[stock] if abs(row[stock]) < np.inf else 0.0
            average = total / max(stocks - missing, 1)
            for stock in range(stocks):
                row[stock] = row[stock] if abs(row[stock]) < np.inf else average


@kernel
def write_product(left: Floats, right: Floats, out: Floats) -> None:
    """`out` = `left` · `right`, four rows at a time. The width is a multiple of `LANES`."""
    last, width = len(left) - 1, right.shape[1]
    for start in range(0, width, LANES):
        for a in range(0, len(left), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            first = second = third = fourth = full(0.0, LANES)
            for inner in range(len(right)):
                row = load(right, inner * width + start, LANES)
                first = add(first, multiply(row, left[a, inner]))
                second = add(second, multiply(row, left[b, inner]))
                third = add(third, multiply(row, left[c, inner]))
                fourth = add(fourth, multiply(row, left[d, inner]))
            store(out, a * width + start, first)
            store(out, b * width + start, second)
            store(out, c * width + start, third)
            store(out, d * width + start, fourth)


@kernel
def orthonormalise(basis: Floats) -> None:
    """Gram and Schmidt's method on the columns. One that adds only round-off becomes zero."""
    days, width = basis.shape
    longest = 0.0
    for column in range(width):
        square = 0.0
        for day in range(days):
            square += basis[day, column] ** 2
        longest = max(longest, square)
        scale = 1 / np.sqrt(square) if square > 1e-20 * longest else 0.0
        for day in range(days):
            basis[day, column] *= scale
        for later in range(column + 1, width):
            overlap = 0.0
            for day in range(days):
                overlap += basis[day, column] * basis[day, later]
            for day in range(days):
                basis[day, later] -= overlap * basis[day, column]
