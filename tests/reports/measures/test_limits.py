"""What a result says about itself, and what it is compared with."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from tests.hand_made import NAN, market, run, table


def says(result, words):
    return any(words in limit for limit in result.limits)


def test_an_order_that_never_fills_is_named():
    result = run({"A": [10, 10, 10], "B": [NAN, NAN, 5]}, {0: {"A": 0.5, "B": 0.5}})
    assert not says(result, "still open")
    result = run({"A": [10, 10, 10], "B": [5, NAN, NAN]}, {1: {"A": 0.6, "B": 0.4}})
    assert says(result, "Orders for 40% of equity were still open at the end: B.")


def test_a_stuck_order_counts_once_in_the_unfilled_share():
    weights = {day: {"A": 0.75, "B": 0.25} for day in range(1, 9)}
    result = run({"A": [10] * 10, "B": [5] + [NAN] * 9}, weights)
    assert len(result.unfilled) == 7 and says(result, "25% of the value ordered was never filled")
    assert not says(run({"A": [10] * 10, "B": [5, *[NAN] * 6, 5, 5, 5]}, weights), "never filled")


def test_orders_that_are_given_up_apart_count_apart():
    weights = {1: {"A": 0.5, "B": 0.25}, 2: {"A": 0.5}, 3: {"A": 0.5, "B": 0.25}, 4: {"A": 0.5}}
    result = run({"A": [10] * 6, "B": [5] + [NAN] * 5}, weights)
    assert says(result, "50% of the value ordered was never filled")


def test_a_book_that_the_size_cap_holds_back_is_past_its_capacity():
    prices, cap = (
        market({"A": [10] * 5}, volume={"A": [200] * 5}),
        {"costs__max_participation": 0.1},
    )
    assert says(run(prices, {0: {"A": 1}}, **cap), "held back orders for 40% of equity")
    assert not says(run(prices, {0: {"A": 0.4}}, **cap), "capacity")


@pytest.mark.parametrize(("first", "when"), [(1.5, "at 1 of 2 decisions"), (1, "on the last day")])
def test_limits_count_decisions_as_the_heading_does(first, when):
    result = run({"A": [10] * 3}, {0: {"A": first}, 1: {"A": 1}, 2: {"A": 1.5}})
    assert ", 2 decisions," in repr(result) and says(result, f"borrowed {when},")


def test_a_decision_on_the_last_day_is_no_open_order():
    closes = {"A": [10, 10, 10], "B": [5, 5, 5]}
    assert not says(run(closes, {0: {"A": 1}, 2: {"B": 1}}, at="next_close"), "still open")


@pytest.mark.parametrize(("wait", "named"), [(20, False), (21, True)])
def test_an_order_that_waits_for_weeks_is_named(wait, named):
    result = run({"A": [NAN] * wait + [10, 10]}, {0: {"A": 1}})
    assert says(result, "trading days after their decision: A.") == named


@pytest.mark.parametrize(("at", "named"), [("close", True), ("next_close", False)])
def test_fills_at_the_deciding_close_carry_a_warning(at, named):
    assert says(run({"A": [10, 11]}, {0: {"A": 1}}, at=at), "Nobody can trade so") == named


@pytest.mark.parametrize(("days", "named"), [(12, False), (60, True)])
def test_weights_that_stop_long_before_the_end_are_named(days, named):
    result = run({"A": [10] * days}, {0: {"A": 1}, 5: {"A": 0.5}})
    assert says(result, "The weights stop on 2024-01-08") == named


def test_settings_that_given_weights_ignore_are_named():
    request = ({"A": [10, 11]}, {0: {"A": 1}})
    assert not says(run(*request, book__drift=0.1), "whatever")
    result = run(*request, book__sides="long", schedule__every="month_end")
    assert says(result, "whatever book.sides, schedule.every says")


def test_a_few_decisions_never_beat_the_benchmark():
    result = run({"A": [100, 110, 121.1]}, {0: {"A": 1}, 1: {"A": 1}}, luck__draws=10)
    assert result.summary["newey_west_t"] > 3
    untested = ("p_excess", "p_selection", "p_selection_matched", "annual_return_low")
    assert [result.summary[key] for key in untested] == [None] * 4
    assert "too few decisions" in repr(result) and "It beat" not in repr(result)


def test_one_return_has_no_volatility():
    assert run({"A": [10, 11]}, {0: {"A": 1}}).summary["volatility"] is None


@pytest.mark.parametrize(("rules", "expected"), [("realistic", -0.15), ("published", 0)])
def test_the_equal_weighted_benchmark_treats_a_gap_as_the_rules_do(rules, expected):
    prices = market({"A": [100, NAN, NAN, 70]})
    result = ft.backtest(prices, weights=table({"A": [1]}), costs="none", rules=rules)
    assert result.summary["benchmark_total_return"] == approx(expected)


def test_the_equal_weighted_benchmark_converts_a_gap_at_both_ends_rates():
    close = table({"A": [100, NAN, 100], "B": [1, 1, 1]})
    fx = pd.DataFrame({"date": close.index, "currency": "JPY", "units_per_usd": [100, 160, 200]})
    prices = ft.Market.from_frames(close=close, currency={"A": "JPY", "B": "USD"}, fx=fx)
    assert run(prices, {0: {"B": 1}}).summary["benchmark_total_return"] == approx(-0.25)


def test_monthly_scores_are_not_annualised_as_weeks():
    prices = ft.simulated_market(stocks=60, start="2019-01-01", end="2021-12-31")
    scores = prices.frame("close").iloc[100::21]
    settings = {"luck.draws": 0}
    summary = ft.backtest(prices, scores=scores, rules="published", settings=settings).summary
    years = (np.datetime64(summary["end"]) - np.datetime64(summary["start"])).astype(int) / 365.25
    assert summary["annual_return"] == approx((1 + summary["total_return"]) ** (1 / years) - 1)


def test_a_short_run_is_not_annualised():
    assert "Annual return" not in repr(run({"A": [10, 11]}, {0: {"A": 1}}))
    assert "Annual return" in repr(run({"A": [10] * 270}, {0: {"A": 1}}))


@pytest.mark.parametrize(("day", "named"), [(71, False), (72, True)])
def test_a_suspected_split_inside_the_short_basket_is_named(day, named):
    close = table({name: 100 + 0.001 * np.arange(76) for name in "ABCD"})
    close.iloc[day:, 0] /= 2
    result = ft.backtest(
        ft.Market.from_frames(close=close, open=close, high=close, low=close),
        start=close.index[70],
        brain="equal",
        market_brain=lambda week: -1.0,
        costs="none",
        settings={"luck.draws": 0},
    )
    assert result.summary["final_equity"] == approx(200_000 + 25_000 * named, rel=1e-3)
    assert says(result, "+$25,000). If it was a split") == named


@pytest.mark.parametrize(
    ("stocks", "leavers", "declared", "named"),
    [(40, 0, None, True), (40, 3, None, False), (40, 0, False, False), (5, 0, None, False)],
)
def test_a_market_from_which_no_stock_leaves_is_named(stocks, leavers, declared, named):
    moves = np.random.default_rng(0).normal(0, 0.01, (1000, stocks))
    close = pd.DataFrame(50 * np.exp(moves.cumsum(0)), pd.bdate_range("2020", periods=1000))
    close.iloc[400:, :leavers] = np.nan
    market = ft.Market.from_frames(close.add_prefix("S"), survivors_only=declared)
    for study in (ft.backtest, ft.factor):
        limits = study(market, brain="reversal", costs="none").limits
        assert any("seems to hold survivors only" in line for line in limits) == named
