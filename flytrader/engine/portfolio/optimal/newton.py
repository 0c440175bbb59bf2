"""A semismooth Newton method on the dual problem, whose unknowns are a few prices.

The prices are those of the factors, and then those of the `SUMS`. The dual is concave and has a
continuous gradient: how far each exposure is from its price, and each sum from its bound.
"""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Bools, Floats
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.portfolio.optimal.problem import Problem
from flytrader.engine.portfolio.optimal.responses import ROUND_OFF, Responses, respond

# What long and short weight add to each sum that has an upper bound.
SUMS = ((1.0, -1.0), (-1.0, 1.0), (1.0, 1.0), (1.0, 0.0))  # net, minus net, gross, long
_TOLERANCE = 1e-10
_LOOSEST = 5e-7
_MOST_STEPS = 1000
_MOST_TRIES = 120


class Dual(NamedTuple):
    bounds: Floats  # of the sums
    floors: Floats  # of the prices, as are all that follow
    ceilings: Floats
    prices: Floats
    gradient: Floats
    origin: Floats  # where the line search began
    direction: Floats
    moving: Bools
    terms: Floats  # what a unit of one stock adds to each exposure and sum
    centre: Floats
    curvature: Floats  # minus the Hessian, below the diagonal and on it
    triangle: Floats


@inlined
def _pressed(dual: Dual, price: int, push: float) -> bool:
    """Whether a price is at an end of its range, and pushed against it."""
    at_end: bool = (
        dual.prices[price] >= dual.ceilings[price]
        if push > 0
        else dual.prices[price] <= dual.floors[price]
    )
    return at_end


@kernel
def _evaluate(problem: Problem, dual: Dual, out: Responses) -> bool:
    """Find the weights and the gradient at the present prices, and whether they are optimal."""
    factors, prices, gradient = problem.loadings.shape[1], dual.prices, dual.gradient
    long_price = short_price = 0.0
    for row, (per_long, per_short) in enumerate(SUMS):
        long_price += per_long * prices[factors + row]
        short_price += per_short * prices[factors + row]
    excess = respond(problem, prices[:factors], long_price, short_price, out)
    longs = shorts = blur = scale = 0.0
    for price in range(len(prices)):
        gradient[price] = -prices[price]
        scale += abs(prices[price])
    for stock, weight in enumerate(out.weights):
        if weight != 0:
            longs += max(weight, 0.0)
            shorts += max(-weight, 0.0)
            toll = out.tolls[problem.limits.groups[stock]]
            blur += out.slopes[stock] * (scale + toll + abs(out.gains[stock]))
            for factor in range(factors):
                gradient[factor] += problem.loadings[stock, factor] * weight
    for row, (per_long, per_short) in enumerate(SUMS):
        gradient[factors + row] = per_long * longs + per_short * shorts - dual.bounds[row]
    # With very little specific risk, the last bit of a price moves the weights by more.
    tolerance = min(_TOLERANCE + ROUND_OFF * blur, _LOOSEST)
    optimal = excess <= _LOOSEST
    for price in range(len(prices)):
        if abs(gradient[price]) <= tolerance:
            gradient[price] = 0.0  # or a price would chase round-off where the dual is flat
        elif not _pressed(dual, price, gradient[price]):
            optimal = False
    return optimal


@inlined
def _read_terms(problem: Problem, stock: int, side: float, terms: Floats) -> None:
    """Per unit of gross weight, on the side on which the stock is held."""
    factors = problem.loadings.shape[1]
    for factor in range(factors):
        terms[factor] = side * problem.loadings[stock, factor]
    for row, (per_long, per_short) in enumerate(SUMS):
        terms[factors + row] = per_long if side > 0 else per_short


@kernel
def _measure_curvature(problem: Problem, dual: Dual, out: Responses) -> None:
    """In a group at its cap, one stock grows only at the others' expense: terms are centred."""
    size, terms, centre, curvature = len(dual.prices), dual.terms, dual.centre, dual.curvature
    for i in range(size):
        for j in range(size):
            curvature[i, j] = 1.0 if i == j < problem.loadings.shape[1] else 0.0
    for group in range(len(out.caps)):
        members, slopes = out.members[out.starts[group] : out.starts[group + 1]], 0.0
        for i in range(size):
            centre[i] = 0.0
        for stock in members:
            if out.tolls[group] > 0 and out.slopes[stock] > 0:
                _read_terms(problem, stock, np.sign(out.weights[stock]), terms)
                slopes += out.slopes[stock]
                for i in range(size):
                    centre[i] += (terms[i] - centre[i]) * (out.slopes[stock] / slopes)
        for stock in members:
            if out.slopes[stock] > 0:
                _read_terms(problem, stock, np.sign(out.weights[stock]), terms)
                for i in range(size):
                    terms[i] -= centre[i]
                    scaled = terms[i] * out.slopes[stock]
                    for j in range(i + 1):
                        curvature[i, j] += scaled * terms[j]


@kernel
def _solve_moving(dual: Dual, factors: int, damping: float) -> None:
    """Newton's direction for the prices that move, by Cholesky's method."""
    size, lower, direction = len(dual.prices), dual.triangle, dual.direction
    for i in range(size):
        rest = dual.gradient[i] if dual.moving[i] else 0.0
        for j in range(i + 1):
            entry = dual.curvature[i, j] if dual.moving[i] and dual.moving[j] else 0.0
            for k in range(j):
                entry -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = entry / lower[j, j]
                rest -= lower[i, j] * direction[j]
            else:
                least = 1.0 if i < factors else damping + 1e-13 * dual.curvature[i, i]
                lower[i, i] = np.sqrt(max(entry, least))
        direction[i] = rest / lower[i, i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            direction[i] -= lower[j, i] * direction[j]
        direction[i] /= lower[i, i]


@inlined
def _choose_direction(dual: Dual, factors: int, reach: float) -> None:
    """Where the dual is flat, a price moves by about `reach`."""
    steepest = _TOLERANCE
    for price in range(len(dual.prices)):
        dual.moving[price] = not _pressed(dual, price, dual.gradient[price])
        if dual.moving[price]:
            steepest = max(steepest, abs(dual.gradient[price]))
    blocked = True
    while blocked:
        _solve_moving(dual, factors, steepest / reach)
        blocked = False
        for price in range(factors, len(dual.prices)):
            if dual.moving[price] and _pressed(dual, price, dual.direction[price]):
                dual.moving[price], blocked = False, True


@inlined
def _room(dual: Dual, price: int) -> tuple[float, float]:
    """The step at which a moving price comes to an end of its range, and that end."""
    end = dual.ceilings[price] if dual.direction[price] > 0 else dual.floors[price]
    return abs((end - dual.origin[price]) / dual.direction[price]), end


@inlined
def _ascent(dual: Dual) -> float:
    total = 0.0
    for price in range(len(dual.prices)):
        if dual.moving[price]:
            total += dual.gradient[price] * dual.direction[price]
    return total


@kernel
def _search_line(problem: Problem, dual: Dual, out: Responses) -> tuple[float, bool]:
    """Stop just short of the top, so that the dual always rises: the step, and if that is all."""
    longest = np.inf
    for price in range(len(dual.prices)):
        dual.origin[price] = dual.prices[price]
        if dual.moving[price]:
            longest = min(longest, _room(dual, price)[0])
    first = _ascent(dual)
    step, short, long, at_short, at_long = min(1.0, longest), 0.0, np.inf, first, 0.0
    for attempt in range(_MOST_TRIES):
        for price in range(len(dual.prices)):
            if dual.moving[price]:
                room, end = _room(dual, price)
                moved = dual.origin[price] + step * dual.direction[price]
                dual.prices[price] = end if step >= room else moved
        if _evaluate(problem, dual, out):
            return step, True
        ascent = _ascent(dual)
        if ascent < 0:
            long, at_long = step, ascent
        elif ascent <= 0.1 * first or step == longest:
            break
        else:
            short, at_short = step, ascent
        if long == np.inf:
            step = min(4 * step, longest)
        else:
            secant = (at_short - 1e-3 * first) / (at_short - at_long)
            step = short + (long - short) * (0.5 if attempt % 2 else secant)
    return step, False


@kernel
def climb(problem: Problem, dual: Dual, out: Responses) -> int:
    """Move the prices to the optimum, and return the number of steps; -1 if it was not found."""
    if _evaluate(problem, dual, out):
        return 0
    factors, reach = problem.loadings.shape[1], 1e-9
    for stock, gain in enumerate(out.gains):
        reach = max(reach, abs(gain) + problem.costs.buy[stock] + problem.specific[stock] / 100)
    least_reach = reach
    for steps in range(1, _MOST_STEPS):
        _measure_curvature(problem, dual, out)
        _choose_direction(dual, factors, reach)
        step, optimal = _search_line(problem, dual, out)
        if optimal:
            return steps
        reach = 4 * reach if step > 0.25 else max(reach / 2, least_reach)
    return -1
