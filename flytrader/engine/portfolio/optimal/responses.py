"""The best weights at given prices for what the stocks share: factor risk and the limits.

At such prices each stock is a problem of its own, with a closed form.
"""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.portfolio.optimal.problem import Problem

ROUND_OFF = float(np.finfo(np.float64).eps)
_GROUP_TOLERANCE = 1e-14
_MOST_TRIES = 200


class Responses(NamedTuple):
    members: Ints  # the stocks, group by group
    starts: Ints  # where each group begins among them
    caps: Floats  # of the groups, all within reach
    tolls: Floats  # each group's price for gross weight, which keeps it within its cap
    gains: Floats  # each stock's forecast, less the price of its factor risk
    weights: Floats
    slopes: Floats  # how fast each weight grows with its gain; 0 at a bound or a kink


@inlined
def _trade_size(edge: float, specific: float, linear: float, root: float) -> tuple[float, float]:
    """The size at which own risk and impact use up an `edge` at the margin, and its slope."""
    slope = 1 / (specific + 2 * linear)
    if linear * linear * edge * slope >= root * root:
        return edge * slope, slope
    size_root = 2 * edge / (1.5 * root + np.sqrt(2.25 * root * root + 4 * specific * edge))
    if linear * size_root <= root:
        return size_root * size_root, size_root / (specific * size_root + 0.75 * root)
    return (root / linear) ** 2, 0.0  # where the two laws cross


@inlined
def _unbounded(problem: Problem, stock: int, gain: float) -> tuple[float, float]:
    costs, held, specific = problem.costs, problem.held[stock], problem.specific[stock]
    pull = gain - specific * held
    edge = pull - costs.buy[stock] if pull > 0 else -pull - costs.sell[stock]
    if edge <= 0:
        return held, 0.0
    size, slope = _trade_size(edge, specific, costs.linear[stock], costs.root[stock])
    return held + size if pull > 0 else held - size, slope


@inlined
def _best_weight(
    problem: Problem, stock: int, gain: float, long_price: float, short_price: float
) -> tuple[float, float]:
    lowest, highest = problem.limits.lowest[stock], problem.limits.highest[stock]
    weight, slope = _unbounded(problem, stock, gain - long_price)
    if weight <= 0:
        if lowest >= 0:
            return lowest, 0.0
        weight, slope = _unbounded(problem, stock, gain + short_price + problem.costs.borrow[stock])
        if weight >= 0:
            weight, slope = 0.0, 0.0
    if weight >= highest:
        return highest, 0.0
    return (lowest, 0.0) if weight <= lowest else (weight, slope)


@kernel
def _settle_group(
    problem: Problem, out: Responses, group: int, long_price: float, short_price: float
) -> float:
    """Find the least toll that keeps a group within its cap: Newton's method in a bracket.

    It returns the gross weight by which it still misses.
    """
    toll, too_low, too_high, last_move = out.tolls[group], -1.0, np.inf, np.inf
    for _ in range(_MOST_TRIES):
        gross = slopes = scale = 0.0
        for place in range(out.starts[group], out.starts[group + 1]):
            stock = out.members[place]
            gain = out.gains[stock]
            weight, slope = _best_weight(
                problem, stock, gain, long_price + toll, short_price + toll
            )
            out.weights[stock], out.slopes[stock] = weight, slope
            gross += abs(weight)
            slopes += slope
            scale = max(scale, abs(gain))
        out.tolls[group], excess = toll, gross - out.caps[group]
        scale += abs(long_price) + abs(short_price) + toll
        if abs(excess) <= _GROUP_TOLERANCE + min(ROUND_OFF * (gross + scale * slopes), 1e-11):
            break
        if excess > 0:
            too_low = toll
        elif toll == 0:
            return 0.0
        else:
            too_high = toll
        guess = max(toll + excess / slopes, 0.0)
        if too_high == np.inf:
            guess = min(guess, 4 * toll + scale + 1e-6)
        elif not (too_low < guess < too_high and abs(guess - toll) <= last_move / 2):
            guess = 0.0 if too_low < 0 else (too_low + too_high) / 2
        if guess == toll:
            break
        toll, last_move = guess, abs(guess - toll)
    return float(abs(excess))


@kernel
def respond(
    problem: Problem, factor_prices: Floats, long_price: float, short_price: float, out: Responses
) -> float:
    """Fill `out`, and return the worst miss of a group's cap. Prices are per unit of weight."""
    for stock in range(len(out.gains)):
        gain = problem.forecast[stock]
        for factor in range(len(factor_prices)):
            gain -= problem.loadings[stock, factor] * factor_prices[factor]
        out.gains[stock] = gain
    worst = 0.0
    for group in range(len(out.caps)):
        worst = max(worst, _settle_group(problem, out, group, long_price, short_price))
    return worst
