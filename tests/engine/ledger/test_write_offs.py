"""Stocks that trade again after their write-off, each worked by hand."""

import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.engine.events import Resumed
from tests.hand_made import NAN, equity, fills, market, run, table

SOON = {"ledger__write_off_days": 2}


def halted(price, days=4):
    """Written off on the third day."""
    return {"A": [10, *[NAN] * days, price, price]}


def says(result, words):
    return any(words in limit for limit in result.limits)


@pytest.mark.parametrize("haircut", [0, -0.3, -1])
@pytest.mark.parametrize(("side", "price", "gain"), [(1, 6, -200), (1, 25, 750), (-1, 6, 200)])
def test_the_true_gain_is_booked_when_it_trades_again(side, price, gain, haircut):
    result = run(halted(price), {0: {"A": side / 2}}, ledger__delisting_return=haircut, **SOON)
    assert equity(result)[4:] == approx([1000 + side * 500 * haircut, 1000 + gain, 1000 + gain])
    assert result.trades["kind"].tolist() == ["trade", "write_off", "resumed"]
    assert result.trades.iloc[-1][["shares", "price"]].tolist() == [0, price]
    assert result.holdings.empty and says(result, "was booked then: A on 2024-01-08")


@pytest.mark.parametrize(("days", "left"), [(0, 1000), (2, 1000), (3, 600)])
def test_it_must_trade_again_in_time(days, left):
    result = run(halted(6), {0: {"A": 1}}, ledger__resume_days=days, **SOON)
    assert equity(result)[-1] == approx(left)


@pytest.mark.parametrize(("price", "left"), [(80, 1000), (79, 7900), (1.25, 1000), (1.3, 130)])
def test_an_eightfold_jump_is_named_and_not_booked(price, left):
    result = run(halted(price), {0: {"A": 1}}, **SOON)
    assert equity(result)[-1] == approx(left)
    assert says(result, "was not booked: A on 2024-01-08") == (left == 1000)
    assert result.unfilled.empty and len(result.trades) == 2 + (left != 1000)


def test_a_loss_that_cash_cannot_meet_is_owed_until_the_next_sale():
    closes = halted(6) | {"B": [20] * 7}
    result = run(closes, {0: {"A": 1}, 3: {"B": 1}, 6: {"B": 1}}, **SOON)
    assert result.days["owed"].tolist()[4:] == approx([0, 400, 0])
    assert fills(result)[1:] == [("B", 50), ("B", -20)]


def test_it_is_settled_at_the_open_before_a_waiting_order_is_sized():
    prices = market({"A": [10, 10, NAN, NAN, NAN, 6]}, open={"A": [10, 10, NAN, NAN, NAN, 5]})
    result = run(prices, {0: {"A": 1}, 4: {"A": 1}}, at="next_open", **SOON)
    assert fills(result) == [("A", 100), ("A", 100)]
    assert equity(result)[-1] == approx(600) and not result.days["owed"].any()


def test_the_gain_is_converted_at_the_days_rate():
    days = pd.bdate_range("2023-12-29", periods=8)
    fx = pd.DataFrame({"date": days, "currency": "JPY", "units_per_usd": [100] * 5 + [125] * 3})
    result = run(market(halted(6), currency="JPY", fx=fx), {0: {"A": 1}}, **SOON)
    assert equity(result)[-1] == approx(480)


def test_a_listener_hears_of_it():
    heard, settings = [], {"fills.at": "close", "ledger.write_off_days": 2}
    weights = table({"A": [1]})
    ft.backtest(
        market(halted(6)), weights=weights, costs="none", settings=settings, listener=heard.append
    )
    events = [event for event in heard if isinstance(event, Resumed)]
    assert events == [Resumed(pd.Timestamp("2024-01-08").date(), "A", -80_000)]


@pytest.mark.parametrize("cut", range(2, 10))
def test_an_update_from_any_day_equals_one_run(cut):
    prices = market({"A": [9, 9, 10, *[NAN] * 5, 6, 6, 6], "B": [5, 5, *[NAN] * 7, 7, 7]})

    def until(last):
        weights = {1: {"A": 0.45, "B": -0.25}}
        return run(prices.until(prices.dates[last]), weights, ledger__delisting_return=-1, **SOON)

    updated, whole = ft.update(until(cut), prices), until(10)
    assert equity(whole)[-1] == approx(1000 - 150 - 100)
    pd.testing.assert_frame_equal(updated.trades, whole.trades, check_exact=True)
    assert equity(updated) == equity(whole) and updated.limits == whole.limits


def test_an_update_allows_for_rescaled_prices_and_new_tickers():
    closes = [10, *[NAN] * 70]
    june = run({"B": closes}, {0: {"B": 1}}, **SOON)
    later = market({"A": [1] * 72, "B": [10 * price for price in (*closes, 6)]})
    assert equity(ft.update(june, later))[-1] == approx(600)


@pytest.mark.parametrize(("days", "named"), [(5, False), (6, True)])
def test_a_holding_without_a_recent_price_at_the_end_is_named(days, named):
    result = run({"A": [10, 9, *[NAN] * days]}, {0: {"A": 1}})
    assert says(result, "$900 have no recent price") == named
    assert says(result, "A (last traded on 2024-01-02)") == named


def test_a_ratio_of_one_has_a_doubtful_resumption_booked():
    real = pd.DataFrame({"date": ["2024-01-09"], "ticker": "A", "ratio": [1]})
    closes = {"A": [10, 10, NAN, NAN, NAN, NAN, 1, 1]}
    for splits, final in ((None, 1000), (real, 100)):
        result = run(market(closes, splits=splits), {0: {"A": 1}}, ledger__write_off_days=2)
        assert result.summary["final_equity"] == approx(final)
