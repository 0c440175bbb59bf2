"""Solves a decision at the size that meets `book.target_volatility`."""

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Floats
from flytrader.engine.portfolio.optimal.problem import Problem
from flytrader.engine.portfolio.optimal.solver import solve
from flytrader.engine.portfolio.volatility import yearly_volatility

_NEAR_ENOUGH = 0.02  # of the target; a smaller miss is not worth trading every holding
_MOST_TRIES = 8


def _resized(problem: Problem, size: float) -> Problem:
    """But for costs and caps, its answer is `size` times that of `problem`."""
    limits = problem.limits
    sums = {name: getattr(limits, name) * size for name in ("gross", "least_net", "most_net")}
    return problem._replace(
        loadings=problem.loadings / np.sqrt(size),
        specific=problem.specific / size,
        limits=limits._replace(**sums),
    )


def at_volatility(problem: Problem, returns: Floats, settings: Settings) -> Floats:
    """`returns` are days by stocks. Solving again keeps the caps and the costs in view."""
    target, gross = settings.book.target_volatility or 0.0, problem.limits.gross
    largest = settings.ledger.max_leverage / gross
    size = min(float(np.abs(problem.held).sum()) / gross or 1.0, largest)
    for _ in range(_MOST_TRIES):
        weights = solve(_resized(problem, size))
        share = yearly_volatility(returns, weights) / target
        if abs(share - 1) <= _NEAR_ENOUGH or (share < 1 and size == largest):
            return weights
        size = size / share if size < share * largest else largest
    return weights / max(share, 1.0)
