import itertools
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from tests.studies.small_study import SMALL, market

JUNE = "2024-06-26"


class Hoarder:
    """Keeps all manner of things, and has neither state() nor restore()."""

    def __init__(self):
        self.paid, self.rng = {}, np.random.default_rng(0)
        self.lock, self.log, self.library, self.last = threading.Lock(), sys.__stderr__, np, None
        self.worth = lambda ticker: self.paid.get(ticker, 0.0)

    def __call__(self, week):
        self.last = week
        return [self.worth(ticker) + self.rng.normal() for ticker in week.tickers]

    def learn(self, outcome):
        with self.lock:
            self.paid.update(zip(self.last.tickers, np.nan_to_num(outcome.excess), strict=True))


class Unstorable(Hoarder):
    def state(self):
        return self.paid, self.rng


def closure():
    calls = 0

    def brain(week, seen=[]):  # noqa: B006
        nonlocal calls
        calls += 1
        seen.append(week)
        return week.inputs[:, calls % 3 + len(seen) % 7]

    return brain


def run(end=None, **choices):
    return ft.backtest(market(), start="2024-01-01", end=end, settings=SMALL, **choices)


def assert_same(updated, whole):
    assert updated.summary == whole.summary | {"other_seeds": []}
    for name in ("weeks", "days", "trades", "targets"):
        pd.testing.assert_frame_equal(
            getattr(updated, name), getattr(whole, name), check_exact=True
        )


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("make", [Hoarder, lambda: Hoarder, Unstorable, closure])
def test_a_live_brain_goes_on_and_can_do_so_twice(make, rules):
    june, whole = run(JUNE, brain=make(), rules=rules), run(brain=make(), rules=rules)
    assert_same(ft.update(june), whole)
    assert_same(ft.update(ft.update(june, end="2024-09-10")), whole)
    assert_same(ft.update(june, brain=june.strategy.brain), whole)


def test_inputs_cost_models_and_brains_of_one_object_need_not_be_given_again():
    class Both(Hoarder):
        def direction(self, week):
            return self.rng.normal()

    def choices():
        own = {"inputs": {"level": lambda m: m.close}, "costs": {"commission": lambda m: 0.002}}
        return own | {"brain": (both := Both()), "market_brain": both.direction}

    assert_same(ft.update(run(JUNE, **choices())), run(**choices()))


def test_a_live_brain_goes_on_beside_a_fly_that_ran_other_seeds():
    june = run(JUNE, brain=Hoarder(), market_brain="fly")
    assert_same(ft.update(june), run(brain=Hoarder(), market_brain="fly"))


def test_what_cannot_be_copied_goes_on_once():
    def brain():
        turns = (turn % 5 for turn in itertools.count())
        return lambda week: week.inputs[:, next(turns)]

    june = run(JUNE, brain=brain())
    assert_same(ft.update(june), run(brain=brain()))
    with pytest.raises(ft.BrainError, match="generator, which cannot be copied"):
        ft.update(june)


def test_an_object_that_a_later_run_taught_is_refused():
    june = run(JUNE, brain=(brain := Hoarder()))
    run(brain=brain)
    with pytest.raises(ft.BrainError, match="later run"):
        ft.update(june)
