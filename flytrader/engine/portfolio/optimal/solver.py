"""Solves a `Problem`, starting from the risk of the present holdings."""

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import allocating_kernel, inlined
from flytrader.core.errors import FlytraderError
from flytrader.engine.portfolio.optimal.newton import SUMS, Dual, climb
from flytrader.engine.portfolio.optimal.problem import Limits, Problem
from flytrader.engine.portfolio.optimal.responses import Responses


class NotSolved(FlytraderError):
    """The optimiser could not show that its weights are the best."""


def solve(problem: Problem) -> Floats:
    """The best weights. One that is not worth trading equals `held` exactly."""
    weights, steps = _solve(problem)
    if steps < 0 or not np.isfinite(weights).all():
        raise NotSolved(
            "The optimiser found no best weights. Forecasts may be out of all proportion to the "
            "risk: check the scores' scale, or raise optimal.risk_aversion."
        )
    return weights


@inlined
def _bring_within_reach(limits: Limits, out: Responses, bounds: Floats) -> None:
    """Fill the groups' caps and the bounds of the `SUMS`, eased just enough to be possible."""
    gross = net = rise = fall = 0.0  # of the smallest positions allowed, and from there
    for group in range(len(out.caps)):
        least = up = down = 0.0
        for stock in out.members[out.starts[group] : out.starts[group + 1]]:
            smallest = min(max(limits.lowest[stock], 0.0), limits.highest[stock])
            least += abs(smallest)
            net += smallest
            up += limits.highest[stock] - smallest
            down += smallest - limits.lowest[stock]
        out.caps[group] = max(limits.group_caps[group], least)
        gross += least
        rise += min(up, out.caps[group] - least)
        fall += min(down, out.caps[group] - least)
    spare = max(limits.gross - gross, 0.0)
    bounds[0] = max(limits.most_net, net - min(fall, spare))
    bounds[1] = -min(limits.least_net, net + min(rise, spare))
    bounds[2] = gross + spare
    bounds[3] = 1.0


@inlined
def _sort_by_group(limits: Limits, out: Responses) -> None:
    for group in limits.groups:
        out.starts[group] += 1
    for group in range(len(out.caps)):
        out.starts[group + 1] += out.starts[group]
    for stock in range(len(limits.groups) - 1, -1, -1):
        out.starts[limits.groups[stock]] -= 1
        out.members[out.starts[limits.groups[stock]]] = stock


@allocating_kernel
def _solve(problem: Problem) -> tuple[Floats, int]:
    (stocks, factors), groups = problem.loadings.shape, len(problem.limits.group_caps)
    size = factors + len(SUMS)
    out = Responses(
        members=np.zeros(stocks, np.int64),
        starts=np.zeros(groups + 1, np.int64),
        caps=np.zeros(groups),
        tolls=np.zeros(groups),
        gains=np.zeros(stocks),
        weights=np.zeros(stocks),
        slopes=np.zeros(stocks),
    )
    dual = Dual(
        bounds=np.zeros(len(SUMS)),
        floors=np.zeros(size),
        ceilings=np.zeros(size),
        prices=np.zeros(size),
        gradient=np.zeros(size),
        origin=np.zeros(size),
        direction=np.zeros(size),
        moving=np.zeros(size, np.bool_),
        terms=np.zeros(size),
        centre=np.zeros(size),
        curvature=np.zeros((size, size)),
        triangle=np.zeros((size, size)),
    )
    _sort_by_group(problem.limits, out)
    _bring_within_reach(problem.limits, out, dual.bounds)
    for price in range(size):
        dual.floors[price] = -np.inf if price < factors else 0.0
        dual.ceilings[price] = np.inf
    dual.ceilings[-1] = problem.margin  # at that price, long weight beyond the equity is for sale
    for stock in range(stocks):
        for factor in range(factors):
            dual.prices[factor] += problem.loadings[stock, factor] * problem.held[stock]
    return out.weights, climb(problem, dual, out)
