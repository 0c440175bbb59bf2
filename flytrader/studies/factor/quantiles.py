"""Sorts each decision's stocks into quantiles, and adds up what those earn and what they pay."""

import numpy as np

from flytrader.brains.inputs.ranks import Ranks
from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.limits import MOST_STOCKS
from flytrader.costs.charges import Charges, at, side_cost

FEWEST_STOCKS = 5
TURNOVER, LONG_COST, SHORT_COST = range(3)
NO_EARLIER = -1  # in place of the decision whose holdings are replaced


@inlined
def _quantile(rank: int, count: int, quantiles: int) -> int:
    """Of a rank from 0, as `pandas.qcut` has it."""
    return max((rank * quantiles + count - 2) // (count - 1), 1)


@inlined
def _tied_quantile(low: int, high: int, count: int, quantiles: int) -> int:
    """Of equal scores with these ranks. They go with their lowest, as in `pandas.qcut`.

    It refuses a tie that fills a whole quantile. Then the best and the worst go to the ends, so
    that true is always the top and false the bottom, and others go with their middle.
    """
    if low == 0:
        return 1 if high < count - 1 else 0
    if high == count - 1:
        return quantiles
    lowest = _quantile(low, count, quantiles)
    if _quantile(high, count, quantiles) - lowest < 2:
        return lowest
    return _quantile((low + high) // 2, count, quantiles)


@kernel
def _write_quantiles(codes: Array, counts: Ints, quantiles: int, tally: Array, out: Array) -> None:
    for row in range(len(codes)):
        ranked, count = codes[row], counts[row]
        if count < FEWEST_STOCKS:
            out[row] = 0
            continue
        tally[: 2 * count] = 0
        for column in range(len(ranked)):
            tally[ranked[column]] += 1
        quantile, tally[0] = 1, 0
        for code in range(1, 2 * count):
            tied = int(tally[code])
            if tied == 1:
                while (code // 2) * quantiles > quantile * (count - 1):
                    quantile += 1
                tally[code] = quantile
            elif tied:
                low = (code - tied) // 2
                tally[code] = _tied_quantile(low, low + tied - 1, count, quantiles)
        for column in range(len(ranked)):
            out[row, column] = tally[ranked[column]]


def quantiles_of(ranks: Ranks, quantiles: int) -> Array:
    """From 1, the lowest. It is 0 without a rank, and in a row of too few or only equal ones."""
    out = np.empty(ranks.codes.shape, np.uint8)
    _write_quantiles(*ranks, quantiles, np.empty(2 * MOST_STOCKS, np.int32), out)
    return out


@kernel
def _add_up(members: Array, returns: Floats, totals: Floats) -> None:
    for horizon in range(len(returns)):
        for row in range(len(members)):
            quantile, values, sums = members[row], returns[horizon, row], totals[horizon, row]
            for column in range(len(values)):
                if not np.isnan(values[column]):
                    sums[quantile[column], 0] += values[column]
                    sums[quantile[column], 1] += 1


def mean_returns(members: Array, returns: Floats, quantiles: int) -> Floats:
    """Horizons by decisions by quantiles. Quantile 0 stands for all the others together."""
    totals = np.zeros((*returns.shape[:2], quantiles + 1, 2))
    _add_up(members, returns, totals)
    totals[:, :, 0] = totals[:, :, 1:].sum(axis=2)
    with np.errstate(invalid="ignore"):
        return totals[..., 0] / totals[..., 1]


@inlined
def _equal_weights(members: Array, weights: Floats) -> None:
    weights[:] = 0
    for column in range(len(members)):
        weights[members[column]] += 1
    for quantile in range(len(weights)):
        weights[quantile] = 1 / weights[quantile] if weights[quantile] else 0.0


@inlined
def _pay(
    charges: Charges, row: int, stock: int, old: float, new: float, capital: float, paid: Floats
) -> None:
    """For changing a weight, at the rates of an order for the whole position."""
    if old != new:
        cost = abs(new - old) * side_cost(charges, row, stock, capital * max(old, new))
        added, shed = max(new - old, 0.0), max(old - new, 0.0)
        buy_tax, sell_tax = at(charges.buy_tax, row, stock), at(charges.sell_tax, row, stock)
        paid[LONG_COST] += cost + added * buy_tax + shed * sell_tax
        paid[SHORT_COST] += cost + shed * buy_tax


@kernel
def add_up_trades(
    charges: Charges,
    members: Array,
    rows: Ints,
    stocks: Ints,
    replaced: Ints,
    capital: float,
    years: float,
    weights: Floats,
    out: Floats,
) -> None:
    """Give each decision and quantile its `TURNOVER`, `LONG_COST` and `SHORT_COST` for `years`.

    A quantile holds `capital` in equal weights, and is traded from that of decision `replaced`.
    Without one, or if it was empty then, it is bought whole and sold whole. `out` starts as zeros;
    `weights` is scratch.
    """
    old_weights, new_weights = weights[0], weights[1]
    for number in range(len(rows)):
        row, earlier = rows[number], replaced[number]
        now, before = members[number], members[max(earlier, 0)]
        _equal_weights(now, new_weights)
        _equal_weights(before, old_weights)
        if earlier == NO_EARLIER:
            old_weights[:] = 0
        for place in range(len(stocks)):
            stock, new = stocks[place], now[place]
            old = 0 if earlier == NO_EARLIER else before[place]
            kept = old == new
            if new:
                weight, paid = new_weights[new], out[number, new]
                _pay(charges, row, stock, old_weights[new] * kept, weight, capital, paid)
                paid[TURNOVER] += weight * (not kept)
                paid[SHORT_COST] += weight * years * at(charges.borrow, row, stock)
                if not old_weights[new]:
                    _pay(charges, row, stock, weight, 0.0, capital, paid)
            if old and not kept:
                _pay(charges, row, stock, old_weights[old], 0.0, capital, out[number, old])
