import threading

import numpy as np
import pytest

import flytrader as ft
from tests.studies.small_study import SMALL

TESTED = SMALL | {"luck.draws": 20}
START = "2021-01-04"


@pytest.fixture(scope="module")
def market():
    return ft.simulated_market(stocks=60, start="2019-01-01", end="2022-06-30")


@pytest.mark.parametrize(
    "brains", [{}, {"brain": "random"}, {"brain": "momentum", "market_brain": "fly"}]
)
def test_they_are_the_backtests_of_the_next_seeds(market, brains):
    result = ft.backtest(market, start=START, seed=2, settings=TESTED, **brains)
    alone = [
        ft.backtest(market, start=START, seed=n, settings=SMALL, **brains) for n in range(2, 7)
    ]
    returns = [other.summary["annual_return"] for other in alone]
    assert [result.summary["annual_return"], *result.summary["other_seeds"]] == returns
    assert len(set(returns)) > 2
    assert ", ".join(f"{rate:+.1%}" for rate in returns[1:]) in " ".join(repr(result).split())


def test_each_seed_of_a_study_chooses_its_own_threshold(market):
    stages = {
        "pretrain": ":2020-12-31",
        "validation": "2021-01-01:2021-09-30",
        "test": "2021-10-01:",
    }
    study = ft.train(market, settings=TESTED | {"luck.seeds": 3}, **stages)
    alone = [ft.train(market, seed=seed, settings=SMALL, **stages).summary for seed in (1, 2, 3)]
    assert study.summary["other_seeds"] == [summary["annual_return"] for summary in alone]
    totals = ", ".join(f"{summary['total_return']:+.1%}" for summary in alone)
    assert f"{totals} in all" in " ".join(repr(study).split())


def test_none_are_run_where_the_seed_does_not_matter_or_none_are_wanted(market, tmp_path):
    first = ft.backtest(market, end=START, settings=TESTED)
    checkpoint = first.save(tmp_path / "run", report=False) / "checkpoints/end"
    results = [
        ft.backtest(market, brain="momentum"),
        ft.backtest(market, checkpoint=checkpoint),
        ft.backtest(market, settings=SMALL),
        ft.backtest(market, settings=TESTED | {"luck.seeds": 0}),
        ft.update(first, market),
        ft.audit(market, brain="random", cuts=1).result,
    ]
    assert len(first.summary["other_seeds"]) == 4
    assert [result.summary["other_seeds"] for result in results] == [[]] * 6
    assert ft.sweep(market, seeds=2, brain="random").cells["other_seeds"].tolist() == [[], []]


class Counter:
    def __init__(self):
        self.calls = 0

    def __call__(self, week):
        self.calls += 1
        return np.roll(np.arange(len(week), dtype=float), self.calls)


def test_a_users_object_is_taught_by_its_own_run_alone(market):
    choices, brain, events = {"market_brain": "fly", "start": START}, Counter(), []
    result = ft.backtest(market, brain=brain, settings=TESTED, listener=events.append, **choices)
    lone, heard = Counter(), []
    ft.backtest(market, brain=lone, settings=SMALL, listener=heard.append, **choices)
    assert (brain.calls, len(events)) == (lone.calls, len(heard))
    last = ft.backtest(market, brain=Counter(), seed=4, settings=SMALL, **choices)
    assert result.summary["other_seeds"][-1] == last.summary["annual_return"]


def test_an_object_that_cannot_be_copied_runs_once_and_says_so(market):
    brain = Counter()
    brain.lock = threading.Lock()
    result = ft.backtest(market, brain=brain, market_brain="fly", start=START, settings=TESTED)
    assert result.summary["other_seeds"] == [] and "No other seed was run" in str(result.limits)
