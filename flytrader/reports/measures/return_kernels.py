"""Passes over the market's returns and over the journal, for measuring a finished run."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.arrays import BASKET, TRADE, Plan


@inlined
def _lead(returns: Array, own: float) -> int:
    """How many of the returns are below `own`, less how many are above it."""
    lead = np.int32(0)
    for stock in range(len(returns)):
        lead = np.int32(lead + np.int32(returns[stock] < own) - np.int32(returns[stock] > own))
    return int(lead)


@kernel
def foresight_scores(
    close: Floats,
    plan: Plan,
    by_weight: Ints,
    days_ahead: Ints,
    first: int,
    returns: Array,
    scores: Floats,
) -> None:
    """Score decisions from `first` on, over each of their `days_ahead` that is not 0.

    `scores` gets the score, NaN where the weights could score nothing, and its variance by chance.
    Ranks are among all stocks with both closes. `by_weight` sorts each decision's entries.
    """
    for number in range(len(scores)):
        week = first + number
        row, entries = plan.rows[week], by_weight[plan.starts[week] : plan.starts[week + 1]]
        horizons = days_ahead[week]
        for column in range(len(horizons)):
            scores[number, column, 0] = np.nan
            if not horizons[column] or row + horizons[column] >= len(close) or not len(entries):
                continue
            now, later = close[row], close[row + horizons[column]]
            ranked = 0
            for stock in range(len(now)):
                value = np.float32(later[stock] - now[stock]) / np.float32(now[stock])
                returns[stock] = value
                ranked += value == value
            held = 0
            for entry in entries:
                held += not np.isnan(returns[plan.stocks[0, entry]])
            score = most = size = net = squares = 0.0
            place = 0
            # The next row to be ranked arrives from memory while this one is counted.
            coming = plan.untils[week] + 1
            if column + 1 < len(horizons) and horizons[column + 1]:
                coming = row + horizons[column + 1]
            line, lines = coming * len(now), len(now) // (8 * len(entries)) + 1
            for entry in entries:
                for _ in range(lines):
                    prefetch(close, line)
                    line += 8
                own, weight = returns[plan.stocks[0, entry]], plan.weights[entry]
                if not np.isnan(own):
                    best_rank = place if weight < 0 else ranked - held + place
                    most += weight * (2 * best_rank - (ranked - 1))
                    score += weight * _lead(returns, own)
                    size += abs(weight) * ranked
                    net, squares = net + weight, squares + weight * weight
                    place += 1
            if most > 1e-9 * size:
                scores[number, column, 0] = score / most
                scores[number, column, 1] = (ranked * squares - net**2) * (ranked + 1) / 3 / most**2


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


@kernel
def add_up_weeks(entries: Array, numbers: Floats, totals: Floats) -> None:
    """A row per week, in USD: the value of stocks traded, then each of `COST_NAMES`.

    `numbers` are the entries as a table. Those after the last week count in it.
    """
    for place, entry in enumerate(entries):
        week = totals[min(entry.week, len(totals) - 1)]
        if entry.kind == TRADE and entry.stock != BASKET:
            week[0] += abs(entry.value)
        for back in range(1, len(week)):  # the costs are an entry's last fields
            week[-back] += numbers[place, -back]
