"""Random problems for the optimiser, and their answers by cvxpy."""

import warnings
from contextlib import suppress

import cvxpy as cp
import numpy as np

from flytrader.engine.portfolio.optimal.problem import Limits, Problem, TradeCosts


def random_problem(seed, sizes=(1, 2, 3, 8, 30, 120)):
    """Limits are drawn around weights that meet them, often with no room to spare."""
    rng = np.random.default_rng(seed)

    def either(*choices):
        return choices[rng.integers(len(choices))]

    def rates(*scales):
        return either(*scales) * either(np.ones(stocks), rng.uniform(0, 2, stocks))

    stocks, factors = either(*sizes), either(0, 1, 3, 10)
    forecast = rng.normal(either(0, 0, 1, -1), 1, stocks)
    forecast = either(forecast, forecast, forecast.round(), 0 * forecast) * either(1e-3, 1e-2, 1)
    loadings = rng.normal(either(0, 1), 1, (stocks, factors)) * either(0.01, 0.1, 0.5)
    specific = either(1e-8, 1e-5, 1e-2, 0.1, 10) * rng.uniform(0.5, 2, stocks)
    if rng.random() < 0.2:
        specific = 10 ** rng.uniform(-8, 0, stocks)
    if rng.random() < 0.15:  # stocks that only their costs tell apart
        loadings[:], specific[:] = loadings[0], specific[0]

    cap = either(1.0, 1.5, 4.0, stocks) / stocks
    low, high = either((0, cap), (0, cap), (-cap, cap), (-cap, cap), (-cap, 0))
    lowest, highest = np.full(stocks, float(low)), np.full(stocks, float(high))
    possible = rng.uniform(lowest, highest) * (rng.random(stocks) < either(0.3, 1))
    possible /= max(np.abs(possible).sum() / 2, 1)
    possible = either(possible, possible, possible, np.clip(1 / stocks, lowest, highest))
    held = either(0 * possible, possible, rng.normal(0, 2 / stocks, stocks))
    fixed = rng.random(stocks) < either(0, 0, 0.2)
    lowest[fixed] = highest[fixed] = possible[fixed] = held[fixed]

    count = either(1, 1, 3, 11, stocks)
    groups = rng.integers(count, size=stocks)
    caps = np.bincount(groups, np.abs(possible), count) * either(1, 1.2, 2)
    caps[rng.random(count) < either(0, 0.3, 1)] = np.inf
    net, gross = possible.sum(), np.abs(possible).sum()
    limits = Limits(
        lowest,
        highest,
        groups,
        caps,
        gross * either(1, 1.3, 3),
        net - either(0, 0, 0.3, 9),
        net + either(0, 0, 0.3, 9),
    )
    buy = rates(0, 1e-3, 3e-3, 0.5)
    costs = TradeCosts(
        buy, buy + rates(0, 3e-3), rates(0, 0.01, 1, 100), rates(0, 0.01, 0.3), rates(0, 0.01)
    )
    return Problem(forecast, loadings, specific, held, costs, either(0.0, 1e-3, 0.1), limits)


def terms(problem, weights):
    """The parts of the objective, for numbers or for a variable."""
    costs, trade = problem.costs, weights - problem.held
    impact = cp.multiply(costs.linear, cp.square(trade))
    if costs.root.any():
        impact = cp.maximum(impact, cp.multiply(costs.root, cp.power(cp.abs(trade), 1.5)))
    return [
        problem.forecast @ weights,
        -cp.sum_squares(problem.loadings.T @ weights) / 2 if problem.loadings.size else 0,
        -problem.specific @ cp.square(weights) / 2,
        -costs.buy @ cp.pos(trade) - costs.sell @ cp.neg(trade) - cp.sum(impact),
        -costs.borrow @ cp.neg(weights),
        -problem.margin * cp.pos(cp.sum(cp.pos(weights)) - 1),
    ]


def objective(problem, weights):
    return float(sum(terms(problem, cp.Constant(weights))).value)


def breach(limits, weights):
    """By how much the weights break their worst limit."""
    by_group = np.bincount(limits.groups, np.abs(weights), len(limits.group_caps))
    return max(
        (limits.lowest - weights).max(),
        (weights - limits.highest).max(),
        (by_group - limits.group_caps).max(),
        np.abs(weights).sum() - limits.gross,
        limits.least_net - weights.sum(),
        weights.sum() - limits.most_net,
    )


def best_weights(problem, scale):
    """`scale` is the objective's rough size, which cvxpy needs to be accurate."""
    limits, weights = problem.limits, cp.Variable(len(problem.held))
    capped = np.flatnonzero(np.isfinite(limits.group_caps))
    rules = [
        weights >= limits.lowest,
        weights <= limits.highest,
        cp.norm1(weights) <= limits.gross,
        cp.sum(weights) >= limits.least_net,
        cp.sum(weights) <= limits.most_net,
    ]
    if len(capped):
        membership = (limits.groups == capped[:, None]).astype(float)
        rules.append(membership @ cp.abs(weights) <= limits.group_caps[capped])
    task = cp.Problem(cp.Maximize(sum(terms(problem, weights)) / scale), rules)
    for tolerance in (1e-11, 1e-10, 1e-9, 1e-8, 1e-7):  # the tightest that it can meet
        with suppress(cp.SolverError), warnings.catch_warnings(action="ignore"):
            task.solve(
                cp.CLARABEL, tol_gap_abs=tolerance, tol_gap_rel=tolerance, tol_feas=tolerance
            )
            if task.status == cp.OPTIMAL:
                break
    return weights.value
