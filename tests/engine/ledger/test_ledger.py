"""The realistic ledger, by hand and by its properties."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pytest import approx

import flytrader as ft
from flytrader.engine.ledger.arrays import COST_NAMES
from flytrader.engine.ledger.ledger import Ledger
from tests.hand_made import NAN, equity, fills, market, rough_market, run, table


def test_orders_fill_at_the_next_open_and_are_sized_there():
    prices = market({"A": [10, 12, 15]}, open={"A": [9, 8, 14]})
    result = run(prices, {0: {"A": 0.8}}, at="next_open")
    assert fills(result) == [("A", 100)]
    assert equity(result) == approx([1000, 1400, 1700])


def test_an_open_outside_the_bar_gives_way_to_the_close():
    bar = {"open": {"A": [10, 2]}, "high": {"A": [10, 11]}, "low": {"A": [10, 9]}}
    result = run(market({"A": [10, 10]}, **bar), {0: {"A": 1}}, at="next_open")
    assert result.trades["price"].tolist() == [10]


def test_each_cost_is_charged_by_name():
    rates = {"half_spread": 0.002, "commission": 0.001, "sell_tax": 0.003, "impact": 0.01}
    settings = {f"costs__{name}": rate for name, rate in rates.items()}
    result = run({"A": [10] * 3}, {0: {"A": 0.5}, 1: {"A": 0}}, 10_000, **settings)
    paid = result.trades[["value", "spread", "impact", "commission", "tax"]].values.tolist()
    assert paid == [approx([5000, 10, 25, 5, 0]), approx([-5000, 10, 25, 5, 15])]
    assert equity(result) == approx([9960, 9905, 9905])


def test_borrow_accrues_by_calendar_day():
    result = run({"A": [100] * 6}, {0: {"A": -1}}, costs__borrow=0.365)
    assert result.trades["borrow"].tolist() == approx([0, 1, 1, 1, 1, 3])


def test_short_proceeds_fund_no_buys():
    result = run({"A": [10, 10], "B": [10, 10]}, {0: {"A": 1, "B": -1}}, costs__commission=0.01)
    assert fills(result) == [("B", -100), ("A", approx(990 / 10.1))]


def test_a_short_turns_long_in_one_day():
    result = run({"A": [10, 8, 8]}, {0: {"A": -1}, 1: {"A": 1}})
    assert fills(result) == [("A", -100), ("A", 100), ("A", 150)]


def test_equity_at_zero_ends_the_run():
    result = run({"A": [10, 15, 25, 5, 5]}, {0: {"A": -1}, 3: {"A": 1}})
    assert equity(result) == approx([1000, 500, 0])
    assert result.summary["ruined"] and result.summary["annual_return"] == -1
    assert len(result.weeks) == 1


def test_a_large_order_fills_over_days_until_the_next_decision():
    prices = market({"A": [10] * 6}, volume={"A": [200] * 6})
    result = run(
        prices, {0: {"A": 1}, 3: {"A": 0.6}}, at="next_close", costs__max_participation=0.1
    )
    assert fills(result) == [("A", 20)] * 3
    assert result.unfilled[["value", "reason"]].values.tolist() == [[approx(400), "size_cap"]]


def test_buys_wait_for_the_cash_of_a_blocked_sale():
    prices = {"A": [10, 10, NAN, 10, 10], "B": [20] * 5}
    result = run(prices, {0: {"A": 1}, 1: {"B": 1}}, at="next_close")
    assert fills(result) == [("A", 100), ("A", -100), ("B", 50)]
    assert result.trades["date"].dt.day.tolist() == [2, 4, 4]


@pytest.mark.parametrize(("price", "trades"), [(12, 1), (30, 2)])
def test_a_kept_name_is_reweighted_only_beyond_the_drift(price, trades):
    result = run({"A": [10, price, price]}, {0: {"A": 0.5}, 1: {"A": 0.5}}, book__drift=0.25)
    assert len(result.trades) == trades


def test_lots_count_quoted_shares_and_an_exit_takes_the_odd_ones():
    prices = market({"A": [3, 3, 2, 2]}, adj_close={"A": [2, 2, 2, 2]})
    result = run(prices, {0: {"A": 1}, 2: {"A": 0}}, ledger__lot=100)
    assert fills(result) == [("A", 300), ("A", -450)]


def test_a_lot_that_is_too_dear_is_listed():
    result = run({"A": [50, 50]}, {0: {"A": 1}}, ledger__lot=100)
    assert fills(result) == [] and result.unfilled["reason"].tolist() == ["lot"]


def test_holdings_are_valued_at_the_same_days_exchange_rate():
    days = pd.bdate_range("2023-12-29", periods=4)
    fx = pd.DataFrame({"date": days, "currency": "JPY", "units_per_usd": [90, 100, 125, 125]})
    result = run(market({"A": [500, 500, 550]}, currency="JPY", fx=fx), {0: {"A": 1}})
    assert equity(result) == approx([1000, 800, 880])
    assert result.run.document["currency_gain"] == approx(-200)


def test_weights_dated_on_a_closed_day_wait_for_the_next_close():
    weights = pd.DataFrame({"A": [1.0]}, [pd.Timestamp("2024-01-06")])
    settings = {"fills.at": "close"}
    result = ft.backtest(market({"A": [10] * 8}), weights=weights, costs="none", settings=settings)
    assert result.trades["date"].tolist() == [pd.Timestamp("2024-01-08")]


def test_the_published_ledger_reweights_free_and_drops_gaps():
    prices = {"A": [10, 20, 20, NAN, 5], "B": [10] * 5}
    weights = {0: {"A": 0.5, "B": 0.5}, 2: {"A": 0.5, "B": 0.5}}
    result = run(prices, weights, rules="published", costs__commission=0.01)
    assert result.weeks["net"].tolist() == approx([0.49, 0])


def test_the_peers_shared_job_ends_at_the_same_cent():
    closes = 100 * np.exp(np.random.default_rng(0).normal(0.0003, 0.02, (2900, 500)).cumsum(0))
    frame = pd.DataFrame(closes, pd.bdate_range("2010-01-01", periods=2900)).rename(columns=str)
    best = (frame.shift(21) / frame.shift(252)).iloc[254:-1:5].rank(axis=1, ascending=False) <= 20
    settings = {"fills.at": "next_close", "ledger.capital": 1e6, "luck.draws": 0}
    result = ft.backtest(
        ft.Market.from_frames(close=frame), weights=best / 20, costs="none", settings=settings
    )
    assert result.summary["final_equity"] == approx(2_521_807.59, abs=0.005)


choices = st.fixed_dictionaries(
    {
        "fills.at": st.sampled_from(["next_open", "next_close", "close"]),
        "ledger.lot": st.sampled_from([0, 0, 10]),
        "ledger.capital": st.sampled_from([2e3, 2e5, 2e6]),
        "ledger.write_off_days": st.sampled_from([7, 60]),
        "ledger.delisting_return": st.sampled_from([0, -0.5]),
        "costs.min_commission": st.sampled_from([0, 20]),
        "costs.sell_tax": st.sampled_from([0, 0.002]),
        "costs.buy_tax": st.sampled_from([0, 0.005]),
        "costs.fixed_fee": st.sampled_from([0, 3]),
        "book.drift": st.sampled_from([0, 0.25]),
        "ledger.cash_rate": st.sampled_from([None, 0.1]),
        "ledger.max_leverage": st.sampled_from([1, 1, 2, 3]),
        "luck.draws": st.just(0),
    }
)
seeds = st.integers(0, 10**6)


def random_run(seed, settings, rename=str):
    frames = rough_market(seed, yen=seed % 2)
    rng = np.random.default_rng(seed)
    template = frames["close"].iloc[2::4]
    weights = rng.random(template.shape) * (rng.random(template.shape) < 0.5)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
    weights *= np.where(rng.random(template.shape) < (seed % 3) / 4, -1, 1)
    weights[::2] *= settings.get("ledger.max_leverage", 1)
    renamed = {
        name: value if name in ("currency", "fx") else value.rename(columns=rename)
        for name, value in frames.items()
    }
    targets = pd.DataFrame(weights, template.index, template.columns).rename(columns=rename)
    result = ft.backtest(ft.Market.from_frames(**renamed), weights=targets, settings=settings)
    return frames, result


@given(seeds, choices)
@example(10, {"ledger.capital": 2e3, "costs.min_commission": 20, "luck.draws": 0})  # ends in ruin
def test_trades_alone_account_for_cash_and_equity(seed, settings):
    frames, result = random_run(seed, settings)
    days, trades = result.days.set_index("date"), result.trades
    outlay = trades["value"] + trades[list(COST_NAMES)].sum(axis=1)
    spent = outlay.groupby(trades["date"]).sum().reindex(days.index, fill_value=0).cumsum()
    cash = settings["ledger.capital"] - spent

    traded = frames["volume"] > 0
    per_share = (frames["close"] / frames["adj_close"]).where(traded).ffill()
    moved = trades.pivot_table("shares", "date", "ticker", "sum").reindex_like(per_share)
    units = (moved * per_share).fillna(0).cumsum()
    if settings.get("ledger.lot"):
        assert (moved.fillna(0) % 1 == 0).all(axis=None)
        units = moved.fillna(0).cumsum() * (frames["close"] / frames["adj_close"]).ffill()
    rate = 1 / frames["fx"].set_index("date")["units_per_usd"] if "fx" in frames else 1
    holdings = ((units * frames["adj_close"].ffill()).sum(axis=1) * rate).reindex(days.index)

    tolerance = 1e-9 * settings["ledger.capital"]
    if result.summary["ruined"]:  # all that is left goes to the creditors
        assert cash.iloc[-1] + holdings.iloc[-1] <= tolerance
        cash.iloc[-1] = holdings.iloc[-1] = 0
    assert (days["cash"] >= 0).all()
    # Without leverage no trade adds to a debt: only fees, a write-off and a resumption can.
    forced = outlay.clip(lower=0)[trades["kind"] != "trade"].groupby(trades["date"]).sum()
    borrowed = (-cash).clip(lower=0).diff().fillna(0)
    if settings.get("ledger.max_leverage", 1) == 1:
        assert (borrowed <= forced.reindex(days.index, fill_value=0) + tolerance).all()
        assert result.summary["cost_margin"] == 0
    nights = days.index.to_series().diff().dt.days / 365
    earned = (cash.shift() * nights).sum() * (settings.get("ledger.cash_rate") or 0)
    assert result.summary["interest"] == approx(earned, abs=tolerance)
    assert (days["cash"] - days["owed"]).tolist() == approx(cash.tolist(), abs=tolerance)
    assert days["equity"].tolist() == approx((cash + holdings).tolist(), abs=tolerance)
    assert np.prod(1 + result.weeks["net"]) * settings["ledger.capital"] == approx(
        equity(result)[-1]
    )


@pytest.mark.parametrize(("large", "small"), [("A", "B"), ("B", "A")])
def test_another_sale_pays_the_fee_of_one_that_is_too_small(large, small):
    weights = {0: {large: 0.99, small: 0.01}, 1: {large: 0}}
    result = run({"A": [1] * 3, "B": [1] * 3}, weights, 110, costs__min_commission=5)
    assert fills(result)[2:] == [(large, -99), (small, -1)]
    assert result.days["cash"].tolist() == approx([0, 90, 90])


@given(seeds, choices)
def test_column_order_changes_no_fill(seed, settings):
    def flipped(ticker):
        return ticker if ticker == "(cash)" else f"S{7 - int(ticker[1:]):03}"

    trades = random_run(seed, settings)[1].trades
    others = random_run(seed, settings, flipped)[1].trades
    others = others.assign(ticker=others["ticker"].map(flipped))
    first, second = (
        table.groupby(["date", "ticker", "kind"]).sum().sort_index() for table in (trades, others)
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-7, atol=1e-6)


@given(seeds, choices)
def test_passing_over_quiet_days_changes_no_bit(seed, settings):
    recorded = random_run(seed, settings)[1].record.ledger
    silent = Ledger(recorded.tape, recorded.plan, recorded.capital, recorded=False)
    silent.follow()
    assert silent.accounts.marks.tolist() == recorded.accounts.marks.tolist()


def test_buys_that_wait_for_cash_use_that_of_a_write_off():
    closes = {"A": [10, 10, NAN, NAN, NAN, NAN, NAN], "B": [20, 20, 20, 20, 20, 20, 22]}
    result = run(closes, {0: {"A": 1}, 2: {"B": 1}}, ledger__write_off_days=3)
    assert fills(result) == [("A", 100), ("B", 50)]
    assert equity(result)[-1] == approx(1100)


def test_an_order_that_found_no_cash_is_listed_at_its_value():
    closes = {"A": [10, NAN, NAN, NAN], "B": [20, 20, 20, 20]}
    unfilled = run(closes, {0: {"A": 1}, 1: {"B": 1}, 3: {"B": 1}}).unfilled
    assert unfilled[["ticker", "value", "reason"]].values.tolist() == [
        ["A", -1000, "no_price"],
        ["B", 1000, "cash"],
    ]


def test_a_ruined_account_holds_nothing():
    result = run({"A": [10, 25]}, {0: {"A": -1}})
    assert result.summary["ruined"] and result.holdings.empty


def test_the_published_ledger_buys_no_stock_before_its_first_price():
    prices = market({"A": [10, 11, 11], "B": [NAN, 5, 10]})
    weights = table({"A": [0.5], "B": [0.5]})
    result = ft.backtest(prices, weights=weights, rules="published", costs="none")
    assert fills(result) == [("A", 10_000)]
    assert result.summary["total_return"] == approx(0.05)
    assert any("stayed in cash: B" in limit for limit in result.limits)


def test_a_journal_that_is_enlarged_loses_nothing():
    close = 10 * np.exp(np.random.default_rng(0).normal(0, 0.01, (200, 3)).cumsum(axis=0))
    weights = {0: {"A": -0.2, "B": -0.2, "C": -0.2}}
    result = run(dict(zip("ABC", close.T, strict=True)), weights, costs__borrow=0.05)
    assert result.trades["kind"].value_counts().to_dict() == {"borrow": 3 * 199, "trade": 3}


@pytest.mark.parametrize("stocks", range(380, 600, 30))  # so that some fill it in the first week
def test_buying_a_wide_book_reserves_no_journal_for_doing_so_every_day(stocks):
    tickers = [f"S{number}" for number in range(stocks)]
    weights = {0: dict.fromkeys(tickers, 0.001)} | {day: {"S0": 0.5} for day in range(1, 100)}
    ledger = run(dict.fromkeys(tickers, [10] * 101), weights).record.ledger
    assert len(ledger.entries) == 2 * stocks and len(ledger.journal.entries) < 25 * stocks
