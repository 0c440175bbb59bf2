"""The returns of a market's own stocks, equally weighted."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel


@inlined
def _bridge_gaps(
    close: Floats, rates: Floats, currency_of: Ints, day: int, longest_gap: int, growth: Floats
) -> int:
    """Give the stocks that return from a gap their growth over it, and count them."""
    count = 0
    for stock in range(close.shape[1]):
        if np.isnan(close[day - 1, stock]) and not np.isnan(close[day, stock]):
            for row in range(day - 2, max(day - 2 - longest_gap, -1), -1):
                if not np.isnan(close[row, stock]):
                    currency = rates[day - 1, currency_of[stock]] / rates[row, currency_of[stock]]
                    growth[stock] = close[day, stock] / close[row, stock] * currency
                    count += 1
                    break
    return count


@inlined
def _total(values: Floats) -> float:
    """Summed in place by halves, which vectorises without fast-math."""
    size = len(values)
    while size > 1:
        half = size // 2
        low, high = values[:half], values[size - half : size]
        for place in range(half):
            low[place] += high[place]
        size -= half
    total: float = values[0]
    return total


@kernel
def equal_weighted_returns(
    close: Floats,
    rates: Floats,
    currency_of: Ints,
    first: int,
    longest_gap: int,
    growth: Floats,
    means: Floats,
) -> None:
    """For days from `first` on, the mean USD return of the stocks that have one.

    A return spans up to `longest_gap` days without a close.
    """
    stocks = close.shape[1]
    for number in range(len(means)):
        today, before = close[first + number], close[first + number - 1]
        now, then = rates[first + number], rates[first + number - 1]
        count = priced = 0
        for stock in range(stocks):
            ratio = today[stock] / before[stock]
            growth[stock] = ratio if ratio == ratio else 0.0
            count += ratio == ratio
            priced += today[stock] == today[stock]
        if count < priced:
            count += _bridge_gaps(close, rates, currency_of, first + number, longest_gap, growth)
        common = now[0] / then[0]
        if rates.shape[1] > 1:
            common = 1.0
            for stock in range(stocks):
                growth[stock] *= now[currency_of[stock]] / then[currency_of[stock]]
        means[number] = _total(growth) * common / count - 1 if count else 0.0


@inlined
def _buy_all(
    close: Floats,
    rates: Floats,
    currency_of: Ints,
    day: int,
    oldest: int,
    prices: Floats,
    units: Floats,
) -> float:
    """A dollar's worth of each stock that has a recent price. Returns the dollars spent."""
    today, spent = close[day], 0
    for stock in range(len(prices)):
        prices[stock] = today[stock]
    for stock in range(len(prices)):
        row = day
        while np.isnan(prices[stock]) and row > max(day - oldest, 0):
            row -= 1
            prices[stock] = close[row, stock]
        units[stock] = rates[day, currency_of[stock]]
    for stock in range(len(prices)):
        unit_value = prices[stock] * units[stock]
        prices[stock] = prices[stock] if unit_value > 0 else 0.0
        units[stock] = 1 / unit_value if unit_value > 0 else 0.0
        spent += unit_value > 0
    return float(spent)


@kernel
def held_returns(
    close: Floats,
    rates: Floats,
    currency_of: Ints,
    span: tuple[int, int, int],
    left_out: tuple[Ints, Ints, Floats],
    scratch: Floats,
    means: Floats,
) -> None:
    """The daily USD returns of equal sums that are put into all stocks, and then left alone.

    `span` is the row at whose close they are bought, a last row, and how many days old a price may
    be then. `left_out` has the rows, columns and sizes of moves that count as none, by row.
    """
    (first, last, oldest), (rows, columns, moves) = span, left_out
    prices, units, values = scratch[0], scratch[1], scratch[2]
    before, place = 0.0, np.searchsorted(rows, first + 1)
    for row in range(first + 1, last + 1):
        if not before > 0:
            before = _buy_all(close, rates, currency_of, row - 1, oldest, prices, units)
        while place < len(rows) and rows[place] == row:
            units[columns[place]] /= moves[place]
            place += 1
        today = close[row]
        for stock in range(len(prices)):
            now, then = today[stock], prices[stock]  # both are loaded, so that it vectorises
            price = now if now == now else then
            prices[stock], values[stock] = price, units[stock] * price
        if rates.shape[1] > 1:
            for stock in range(len(prices)):
                values[stock] *= rates[row, currency_of[stock]] if units[stock] else 0.0
        total = _total(values) * (rates[row, 0] if rates.shape[1] == 1 else 1.0)
        means[row], before = total / before - 1, total
