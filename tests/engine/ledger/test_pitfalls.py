"""Faults that users of other backtesters met, each with its answer worked by hand."""

import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from tests.hand_made import NAN, equity, fills, market, run, table


def test_drawdown_counts_a_loss_in_the_first_period():
    assert run({"A": [100, 90, 94.5]}, {0: {"A": 1}}).summary["max_drawdown"] == approx(-0.10)


@pytest.mark.parametrize("capital", [40, 4000])
def test_drawdown_invents_no_peak(capital):
    result = run({"A": [40, 44, 42]}, {0: {"A": 1}}, capital)
    assert result.summary["max_drawdown"] == approx(-2 / 44)


def test_annual_return_uses_calendar_time():
    closes = [100 * 1.21 ** (day / 520) for day in range(521)]  # 104 weeks
    assert run({"A": closes}, {0: {"A": 1}}).summary["annual_return"] == approx(0.1004, abs=5e-5)


def test_holding_the_benchmark_with_its_dividend_earns_no_excess():
    index = table({"close": [100, 100]})["close"]
    prices = market({"A": [100, 98]}, adj_close={"A": [98, 98]}, benchmark=index)
    summary = run(prices, {0: {"A": 1}}).summary
    assert summary["total_return"] == approx(0) == summary["benchmark_total_return"]


def test_dates_with_a_time_zone_keep_their_local_day():
    days = pd.date_range("2024-07-08", periods=4)
    levels = [100, 101, 98.98, 101.9494]
    prices = ft.Market.from_frames(
        close=pd.DataFrame({"A": levels}, days.tz_localize("Asia/Tokyo")),
        benchmark=pd.Series(levels, days.tz_localize("America/New_York")),
    )
    result = run(prices, {0: {"A": 1}})
    assert result.days["date"].tolist() == days.tolist()
    assert equity(result) == approx(result.days["benchmark"].tolist())


def test_a_missing_price_of_a_stock_that_is_not_held_does_no_harm():
    assert equity(run({"A": [10, 11], "B": [NAN, 5]}, {0: {"A": 1}}, 100)) == approx([100, 110])


def test_a_gap_is_valued_at_the_last_price_and_allows_no_trade():
    result = run({"A": [100, NAN, 80]}, {0: {"A": 1}, 1: {"A": 0}}, 100)
    assert equity(result) == approx([100, 100, 80])
    assert result.trades["date"].dt.day.tolist() == [1, 3]


@pytest.mark.parametrize(("haircut", "left"), [(0, 180), (-0.3, 126)])
def test_a_delisted_holding_is_closed_once_and_listed(haircut, left):
    result = run({"A": [20, 18] + [NAN] * 70}, {0: {"A": 1}}, 200, ledger__delisting_return=haircut)
    assert result.trades["kind"].tolist() == ["trade", "write_off"]
    assert equity(result)[60:62] == approx([180, left])
    assert result.days["cash"].iloc[-1] == approx(left)
    assert any("60 days without a trade" in limit for limit in result.limits)


def test_a_suspended_stock_is_not_bought_at_its_stale_price():
    prices = market({"A": [10, 10, 15]}, volume={"A": [1e6, 0, 1e6]})
    result = run(prices, {0: {"A": 1}}, at="next_close")
    assert equity(result) == approx([1000, 1000, 1000])
    assert result.trades["price"].tolist() == [15]


@pytest.mark.parametrize("closes", [[100, 50], [50, 50]])
def test_a_split_is_applied_once(closes):
    splits = pd.DataFrame({"date": ["2024-01-02"], "ticker": "A", "ratio": 2})
    assert equity(run(market({"A": closes}, splits=splits), {0: {"A": 1}})) == approx([1000, 1000])


@pytest.mark.parametrize("side", [1, -1])
def test_a_reverse_split_keeps_the_value_of_longs_and_shorts(side):
    splits = pd.DataFrame({"date": ["2024-01-03"], "ticker": "A", "ratio": 0.1})
    result = run(market({"A": [8, 2, 20]}, splits=splits), {0: {"A": side}}, 200)
    assert result.holdings[["shares", "value"]].values.tolist() == [approx([side * 2.5, side * 50])]


def test_each_stock_is_converted_from_its_own_currency():
    days = ["2023-12-29", "2024-01-01", "2024-01-02"]
    fx = pd.DataFrame({"date": days, "currency": "GBP", "units_per_usd": 0.8})
    currency = {"A.L": "GBp", "B.L": "GBP", "C.L": "USD", "STEADY": "USD"}
    prices = market({name: [200, 200] for name in list(currency)[:3]}, currency=currency, fx=fx)
    trades = run(prices, {0: dict.fromkeys(list(currency)[:3], 0.25)}).trades
    assert (trades["value"] / trades["shares"]).tolist() == approx([2.5, 250, 200])


def test_sizing_leaves_room_for_fees():
    result = run({"A": [10, 10]}, {0: {"A": 1}}, costs__commission=0.01, ledger__lot=1)
    assert fills(result) == [("A", 99)]
    assert result.days["cash"].tolist() == approx([0.10, 0.10])


@pytest.mark.parametrize(("old", "new"), [("B", "A"), ("A", "B")])
def test_sales_pay_for_buys_in_either_column_order(old, new):
    result = run({old: [10] * 3, new: [20] * 3}, {0: {old: 1}, 1: {new: 1}})
    assert fills(result) == [(old, 100), (old, -100), (new, 50)]


def test_a_sale_worth_less_than_its_fee_goes_through():
    weights = {0: {"A": 1 / 106}, 1: {"A": 0}}
    result = run({"A": [1, 1, 1]}, weights, 106, costs__min_commission=5)
    assert equity(result) == approx([101, 96, 96])


def test_a_sale_whose_fee_cannot_be_paid_is_skipped_and_listed():
    result = run(
        {"A": [1, 1, 1]}, {0: {"A": 1}, 1: {"A": 0}, 2: {"A": 0}}, 6, costs__min_commission=5
    )
    assert equity(result) == approx([1, 1, 1])
    assert result.unfilled["reason"].iloc[-1] == "cash"


def test_an_order_beyond_the_cash_fills_in_part_without_fees():
    result = run({"A": [10, 10]}, {0: {"A": 1}}, 105, ledger__lot=1)
    assert fills(result) == [("A", 10)]
    assert result.days["cash"].iloc[-1] == approx(5)


def test_repeating_a_target_trades_once():
    result = run({"A": [50] * 4}, dict.fromkeys(range(3), {"A": 0.25}), 2000)  # noqa: RUF024
    assert fills(result) == [("A", 10)]


def test_short_proceeds_are_not_equity():
    assert equity(run({"A": [100, 110]}, {0: {"A": -1}})) == approx([1000, 900])
