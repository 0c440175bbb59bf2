"""The gated brain in school and in the engine."""

import numpy as np
import pytest

import flytrader as ft
from flytrader.data.synthetic.simulated import simulated_market

QUICK = {"learning.school": False, "luck.draws": 0}


@pytest.fixture(scope="module")
def market():
    return simulated_market(stocks=120, start="2019-01-01", end="2021-12-31")


def run(market, settings=None, **choices):
    return ft.backtest(market, brain="gated", settings=QUICK | (settings or {}), **choices)


def test_it_leaves_school_knowing_all_four_worlds():
    marks = ft.school(0, "gated", settings={"school.rounds": 2}).run.document["summary"]
    # One exam's standard error is 0.007.
    assert abs(marks.pop("random")) < 0.02
    assert min(marks.values()) > 0.02


def test_knowing_costs_more_than_halves_its_turnover(market):
    paying, free = (run(market, {"gated.cost_weight": weight}).summary for weight in (1, 0))
    assert 0 < paying["turnover"] < free["turnover"] / 2


def test_it_passes_the_look_ahead_test(market):
    assert ft.audit(market, brain="gated", cuts=2, settings=QUICK).summary["looks_ahead"] is False


def test_an_update_continues_a_run_bit_for_bit(market):
    whole = run(market, start="2021-01-04")
    part = run(market.until("2021-06-30"), start="2021-01-04")
    days = ft.update(part, market).run.tables["days"]
    assert np.array_equal(days["equity"], whole.days["equity"])


@pytest.mark.parametrize("sign", [1, -1])
def test_it_learns_a_users_input_that_school_never_showed(sign, market):
    def tomorrows_news(market):
        close = market.frame()
        return sign * close.shift(-5) / close

    settings = {"learning.school": True, "school.rounds": 1, "gated.cost_weight": 0}
    result = run(market, settings, inputs=[tomorrows_news], start="2021-01-04")
    assert result.run.tables["brain"]["rank_ic"].mean() > 0.8


def test_a_frozen_brain_says_that_it_is_blind_to_costs(market):
    def warns(online):
        limits = run(market, {"learning.online": online}).limits
        return any("as if trading were free" in limit for limit in limits)

    assert [warns(False), warns(True)] == [True, False]
