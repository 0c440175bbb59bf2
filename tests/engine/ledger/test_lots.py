"""Small accounts: whole shares, dividends in cash, lots that are too dear, and local charges."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from tests.hand_made import equity, fills, market, rough_market, run, table


def dividends(result):
    return (-result.trades.query("kind == 'dividend'")["value"]).tolist()


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("listed", [False, True])
def test_a_dividend_of_2_a_share_comes_as_cash(listed, side):
    close = {"A": [100, 100, 99, 99]}
    prices = market(close, adj_close={"A": [98, 98, 99, 99]})
    if listed:
        prices = market(close, dividends=table({"A": [0, 0, 2, 0]}))
    result = run(prices, {0: {"A": side * 0.75}, 3: {"A": 0}}, ledger__lot=1)
    assert fills(result) == [("A", 7 * side), ("A", -7 * side)]
    assert dividends(result) == approx([14 * side])
    assert equity(result) == approx([1000, 1000, 1000 + 7 * side, 1000 + 7 * side])


@pytest.mark.parametrize(
    ("ratio", "dividend", "shares", "cash"),
    [(2, 0, 14, 0), (2, 1, 14, 7), (1.5, 0, 10, 100 / 3), (0.2, 0, 1, 200), (1.1, 0, 7, 700 / 11)],
)
def test_a_split_gives_whole_shares_and_cash_for_the_rest(ratio, dividend, shares, cash):
    after = (100 - dividend) / ratio
    prices = market({"A": [100, 100, after]}, adj_close={"A": [after] * 3})
    result = run(prices, {0: {"A": 0.75}}, ledger__lot=1)
    assert result.holdings["shares"].tolist() == [shares]
    assert sum(dividends(result)) == approx(cash) and equity(result) == approx([1000] * 3)


def test_a_vendors_rounding_is_no_dividend():
    close = 50 * np.exp(np.random.default_rng(0).normal(0, 0.01, 30).cumsum())
    prices = market({"A": close}, adj_close={"A": (close * 0.77).round(3)})
    result = run(prices, {0: {"A": 1}, 9: {"A": 0.5}, 29: {"A": 0}}, 2e6, ledger__lot=1)
    assert not dividends(result) and sum(shares for _, shares in fills(result)) == 0
    assert (result.trades["shares"] % 1 == 0).all()


def test_an_update_orders_the_shares_that_were_bought():
    prices = ft.Market.from_frames(**rough_market(4, 8, 200))
    weights = pd.DataFrame({"S000": [0.9, 0]}, prices.dates[[5, -1]])
    choices = {"weights": weights, "costs": "none", "settings": {"ledger.lot": 1}}
    updated = ft.update(ft.backtest(prices, end=prices.dates[100], **choices), prices)
    assert len(dividends(updated)) > 1
    assert updated.orders["shares"].tolist() == [fills(updated)[0][1]]
    assert equity(updated) == equity(ft.backtest(prices, **choices))


def test_buys_take_all_the_lots_that_fit():
    weights = {0: {"A": 0.5, "B": 0.5}}
    result = run({"A": [4.99] * 2, "B": [3] * 2}, weights, ledger__lot=100, costs__commission=0.01)
    assert fills(result) == [("A", 100), ("B", 100)]


def held(capital, brain=lambda week: week.close[-1], **settings):
    """A lot of the stocks A to L costs 100 to 1,200, and the dearest scores best."""
    wobble = 1 + np.arange(70) % 2 / 1e4
    close = table({name: (place + 1) * wobble for place, name in enumerate("ABCDEFGHIJKL")})
    chosen = {"ledger.capital": capital, "ledger.lot": 100, "book.size": 3} | settings
    result = ft.backtest(ft.Market.from_frames(close), brain=brain, costs="none", settings=chosen)
    return "".join(sorted(result.holdings["ticker"])), " ".join(result.limits)


@pytest.mark.parametrize(
    ("capital", "stocks"), [(4e5, "JKL"), (2150, "EFG"), (950, "ABC"), (450, "AB"), (50, "")]
)
def test_a_lot_that_does_not_fit_is_passed_over(capital, stocks):
    found, limits = held(capital)
    assert found == stocks and ("capital is too small" in limits) == (capital < 1e5)


def test_signals_and_short_names_pass_over_too():
    assert held(1250, lambda week: week.close[-1] > 1.5, **{"book.size": None})[0] == "BCD"
    both = {"book.sides": "both", "book.short": "names", "book.size": 2}
    assert held(2450, **both)[0] == "ABEF"


def test_ten_thousand_dollars_in_tokyo_are_put_to_work(shared):
    settings = {"ledger.capital": 1e4, "ledger.lot": 100}
    result = ft.backtest(
        shared / "markets/tokyo", brain="momentum", start="2022-01-01", settings=settings
    )
    assert len(result.holdings) >= 15 and (result.days["cash"] / result.days["equity"]).mean() < 0.2


def test_stamp_duty_falls_on_purchases_and_covers():
    weights = {0: {"A": 0.5, "B": -0.2}, 1: {"A": 0}}
    result = run({"A": [10] * 2, "B": [10] * 2}, weights, costs__buy_tax=0.005)
    assert result.trades["tax"].tolist() == approx([0, 2.5, 0, 1])


def test_a_fixed_fee_is_paid_once_for_an_order_of_several_days():
    prices = market({"A": [10] * 4}, volume={"A": [200] * 4})
    terms = {"costs__fixed_fee": 5, "costs__max_participation": 0.1, "costs__commission": 0.01}
    result = run(prices, {0: {"A": 0.5}}, **terms)
    assert result.trades["commission"].tolist() == approx([7, 2, 1])


@pytest.mark.parametrize("ratio", [0.91, 1.03, 1.3, 2.1])
def test_a_listed_split_gives_its_own_ratio(ratio):
    split = pd.DataFrame({"date": ["2024-01-03"], "ticker": "A", "ratio": ratio})
    prices = market({"A": [100, 100, 100 / ratio]}, splits=split)
    result = run(prices, {0: {"A": 1}}, 1e5, ledger__lot=1)
    assert result.holdings["shares"].tolist() == [round(1000 * ratio)] and not dividends(result)


def test_a_listed_dividend_is_no_stock_dividend():
    prices = market({"A": [105, 105, 100]}, dividends=table({"A": [0, 0, 5]}))
    assert dividends(run(prices, {0: {"A": 1}}, 105e3, ledger__lot=1)) == approx([5000])


@pytest.mark.parametrize("digits", [2, 0])
@pytest.mark.parametrize("seed", range(4))
def test_a_rounded_adj_close_pays_nothing_and_splits_exactly(seed, digits):
    worth = 4000 / 10**digits * np.exp(np.random.default_rng(seed).normal(0, 0.01, 120).cumsum())
    close = (worth / np.where(np.arange(120) < 80, 1, 2)).round(digits)
    prices = market({"A": close}, adj_close={"A": (worth * 0.387).round(digits)})
    result = run(prices, {0: {"A": 1}}, 4e4, ledger__lot=1)
    assert not dividends(result)
    assert result.holdings["shares"].tolist() == [2 * fills(result)[0][1]]


def test_corrected_shares_are_no_dividend():
    prices = market({"A": [100, 100, 50, 50, 50, 50]})
    earlier = run(prices.until("2024-01-04"), {0: {"A": 0.1}, 2: {"A": 0.8}}, 1e5, ledger__lot=1)
    split = pd.DataFrame({"date": ["2024-01-03"], "ticker": "A", "ratio": 2})
    updated = ft.update(earlier, prices.replace(splits=split))
    assert updated.holdings["shares"].tolist() == [1620] and not dividends(updated)


def test_a_lucky_class_of_cheap_stocks_is_no_skill():
    """The cheap half drifts up. Whoever can afford no others earns that, however they pick."""
    rng, cheap = np.random.default_rng(0), np.arange(60) < 30
    growth = np.exp(rng.normal(0.001 * cheap, 0.01, (330, 60)).cumsum(axis=0))
    prices = ft.Market.from_frames(table(dict(enumerate((growth * np.where(cheap, 1, 50)).T))))
    settings = {"ledger.lot": 100, "ledger.capital": 4000, "book.size": 10, "luck.seeds": 0}
    choices = {"brain": "random", "costs": "none", "start": prices.dates[60], "settings": settings}
    found = [ft.backtest(prices, seed=seed, **choices).summary for seed in range(20)]
    assert sum(summary["p_selection"] < 0.05 for summary in found) <= 3


def test_an_update_on_rounded_prices_after_a_split_doubles_the_shares():
    earlier = run({"A": [40.01, 40.03]}, {0: {"A": 1}}, 40_010, ledger__lot=1)
    updated = ft.update(earlier, market({"A": [20.01, 20.02, 20.02]}))
    assert updated.holdings["shares"].tolist() == [2000]
