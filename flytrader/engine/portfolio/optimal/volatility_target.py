"""Solves a decision at the size that meets `book.target_volatility`."""

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Floats
from flytrader.engine.portfolio.optimal.problem import Problem
from flytrader.engine.portfolio.optimal.solver import solve
from flytrader.engine.portfolio.volatility import yearly_volatility

_NEAR_ENOUGH = 0.02  # of the target; a smaller miss is not worth trading every holding
_MOST_TRIES = 8
_BOLDEST = 30.0  # the most by which the risk aversion is divided


def _resized(problem: Problem, size: float, largest: float) -> Problem:
    """But for costs and caps, its answer is `size` times that of `problem`.

    The limits on its sums grow no more than `largest` times.
    """
    limits, growth = problem.limits, min(size, largest)
    sums = {name: getattr(limits, name) * growth for name in ("gross", "least_net", "most_net")}
    return problem._replace(
        loadings=problem.loadings / np.sqrt(size),
        specific=problem.specific / size,
        limits=limits._replace(**sums),
    )


def at_volatility(problem: Problem, returns: Floats, settings: Settings) -> Floats:
    """`returns` are days by stocks. Solving again keeps the caps and the costs in view."""
    target, gross = settings.book.target_volatility or 0.0, problem.limits.gross
    largest = settings.ledger.max_leverage / gross
    boldest = max(largest, _BOLDEST)
    size = min(float(np.abs(problem.held).sum()) / gross or 1.0, largest)
    for _ in range(_MOST_TRIES):
        weights = solve(_resized(problem, size, largest))
        share = yearly_volatility(returns, weights) / target
        # Risk aversion alone may hold the weights below their limit, which leaves room to grow.
        used = max(np.abs(weights).sum() / settings.ledger.max_leverage, size / boldest)
        if abs(share - 1) <= _NEAR_ENOUGH or (share < 1 and used > 1 - 1e-6):
            return weights
        size /= max(share, used)
    return weights / max(share, 1.0)
