import os

import numpy as np
import pytest

from flytrader.engine.portfolio.optimal.problem import Limits, Problem, TradeCosts
from flytrader.engine.portfolio.optimal.solver import NotSolved, solve
from tests.engine.portfolio.optimal import oracle

CASES = int(os.environ.get("FLYTRADER_OPTIMISER_CASES", 80))


def problem_of(forecast, held=0, specific=0.1, loadings=None, margin=0.0, **others):
    def each(value):
        return np.zeros(len(forecast)) + value

    costs = TradeCosts(*(each(others.pop(name, 0)) for name in TradeCosts._fields))
    limits = Limits(
        each(others.pop("lowest", -9)),
        each(others.pop("highest", 9)),
        each(others.pop("groups", 0)).astype(np.int64),
        np.array(others.pop("group_caps", [np.inf])),
        **{"gross": 99.0, "least_net": -99.0, "most_net": 99.0} | others,
    )
    loadings = np.zeros((len(forecast), 0)) if loadings is None else loadings
    return Problem(each(forecast), loadings, each(specific), each(held), costs, margin, limits)


@pytest.mark.parametrize("seed", range(CASES))
def test_cvxpy_finds_nothing_better(seed):
    problem = oracle.random_problem(seed)
    weights = solve(problem)
    assert oracle.breach(problem.limits, weights) < 1e-6
    ours = oracle.objective(problem, weights)
    if (best := oracle.best_weights(problem, max(abs(ours), 1e-4))) is None:
        pytest.skip("cvxpy could not solve this one")
    theirs = oracle.objective(problem, best)
    assert theirs - ours <= 1e-6 * np.clip(abs(ours), 1e-3, 1)
    assert ours - theirs <= 1e-5 * max(abs(ours), 1)  # cvxpy is the less exact


def test_hard_problems_are_all_solved_within_their_limits():
    for seed in range(2000):
        problem = oracle.random_problem(seed)
        assert oracle.breach(problem.limits, solve(problem)) < 1e-7, seed


def test_without_costs_or_limits_it_is_markowitz():
    rng = np.random.default_rng(0)
    forecast, loadings = rng.normal(0, 0.01, 40), rng.normal(0, 0.2, (40, 5))
    expected = np.linalg.solve(loadings @ loadings.T + 0.1 * np.eye(40), forecast)
    assert solve(problem_of(forecast, loadings=loadings)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("forecast", "given", "expected"),
    [
        ([0.03], {"buy": 0.01}, [0.2]),
        ([0.0], {"held": 0.5, "sell": 0.01}, [0.1]),
        ([0.03], {"linear": 0.1}, [0.1]),  # 0.03 = (0.1 + 2 · 0.1) w
        ([0.04], {"root": 0.02, "linear": 0.01}, [0.25]),  # 0.04 = 0.1 w + 1.5 · 0.02 √w
        ([0.06], {"root": 0.04, "linear": 0.08}, [0.25]),  # where the laws cross
        ([-0.03], {"borrow": 0.02}, [-0.1]),
        ([0.2], {"margin": 0.05}, [1.5]),
        ([0.12], {"margin": 0.05}, [1.0]),
        ([0.03, 0.01], {"least_net": 1.0, "most_net": 1.0}, [0.6, 0.4]),
        ([0.03, -0.02], {"gross": 0.3}, [0.2, -0.1]),
        ([0.03, 0.02, 0.02], {"groups": [0, 0, 1], "group_caps": [0.3, 0.3]}, [0.2, 0.1, 0.2]),
    ],
)
def test_cases_worked_by_hand(forecast, given, expected):
    assert solve(problem_of(forecast, **given)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"highest": 0.2, "least_net": 1.0}, [0.2, 0.2]),
        ({"group_caps": [0.5], "least_net": 1.0}, [0.25, 0.25]),
        ({"lowest": -0.2, "most_net": -1.0}, [-0.2, -0.2]),
        ({"lowest": [0.7, 0], "group_caps": [0.5]}, [0.7, 0]),
        ({"lowest": [0.7, -1], "gross": 0.5, "most_net": 0.0}, [0.7, 0]),
        ({"lowest": [0.7, -1], "gross": 1.0, "most_net": 0.0}, [0.7, -0.3]),
    ],
)
def test_a_limit_out_of_reach_is_met_as_nearly_as_can_be(given, expected):
    assert solve(problem_of([0.01, 0.01], **given)) == pytest.approx(expected, abs=1e-9)


def test_what_is_not_worth_trading_keeps_its_very_weight():
    held = np.array([0.1 + 0.2, 1 / 3])
    assert (solve(problem_of([0.031, 0.031], held, buy=0.01, sell=0.01)) == held).all()


@pytest.mark.parametrize(
    "problem",
    [
        problem_of([np.nan, 0.01]),
        problem_of([1.0] * 3, specific=1e-16, least_net=1.0, most_net=1.0),
    ],
)
def test_it_says_when_it_has_no_answer(problem):
    with pytest.raises(NotSolved, match="no best weights"):
        solve(problem)
