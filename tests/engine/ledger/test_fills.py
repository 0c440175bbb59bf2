"""The size caps, impact on whole orders, waiting and round-off, each worked by hand."""

import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from tests.hand_made import NAN, equity, fills, market, run

CAPPED = {"costs__max_participation": 0.1}
ESTIMATED = {"costs__impact": None, "at": "next_close"}


def thin_day(volume, **fields):
    return market({"A": [10] * 5}, volume={"A": [1e6, 1e6, 1e6, volume, 1e6]}, **fields)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("unit_price", [10, 4])
def test_a_day_fills_a_quarter_of_its_own_volume_in_quoted_shares(side, unit_price):
    prices = thin_day(120, adj_close={"A": [unit_price] * 5})
    result = run(prices, {2: {"A": side}}, at="next_close", **CAPPED)
    assert fills(result) == [("A", side * 30), ("A", side * 70)]


@pytest.mark.parametrize(
    ("volume", "settings"),
    [(NAN, CAPPED), (120, {}), (120, CAPPED | {"costs__max_volume_share": None})],
)
def test_a_volume_that_is_unknown_or_not_asked_for_caps_nothing(volume, settings):
    assert fills(run(thin_day(volume), {2: {"A": 1}}, at="next_close", **settings)) == [("A", 100)]


def test_open_orders_see_no_days_volume():
    prices = thin_day(120).until("2024-01-04")
    result = run(prices, {2: {"A": 1}}, at="next_close", **CAPPED)
    orders = ft.update(result, prices).orders
    assert orders[["status", "shares"]].values.tolist() == [["open", 70], ["filled", 30]]


def test_an_order_that_the_next_decision_drops_does_not_fill_at_its_close():
    result = run({"A": [NAN, NAN, 10, 10], "B": [5] * 4}, {0: {"A": 1}, 2: {"B": 1}})
    assert fills(result) == [("B", 200)]


def test_a_deciding_close_fills_one_days_cap_and_the_last_close_fills_too():
    prices = market({"A": [10] * 4}, volume={"A": [200] * 4})
    assert fills(run(prices, {0: {"A": 1}, 2: {"A": 1}}, **CAPPED)) == [("A", 20)] * 4


def test_buys_wait_for_the_trimming_of_a_halted_holding():
    prices = {"A": [10, NAN, 10], "B": [20] * 3}
    result = run(prices, {0: {"A": 1}, 1: {"A": 0.4, "B": 0.6}})
    assert fills(result) == [("A", 100), ("A", -60), ("B", 30)]


@pytest.mark.parametrize("price", [0.7, 3, 7.3, 11, 13.1])
@pytest.mark.parametrize("side", [1, -1])
def test_an_order_of_exactly_three_caps_pays_three_commissions(price, side):
    prices = market({"A": [price] * 12}, volume={"A": [1000 / price] * 12})
    weights = {0: {"A": side * 0.3}, 6: {"A": 0}}
    result = run(prices, weights, costs__min_commission=1, **CAPPED)
    assert result.trades["commission"].tolist() == [1] * 6


def test_a_weight_that_is_round_off_pays_no_commission():
    weights = {0: {"A": 0.5, "B": 1e-17}, 1: {"A": -1e-17}, 2: {"A": 0}}
    result = run({"A": [10] * 4, "B": [10] * 4}, weights, costs__min_commission=1)
    assert fills(result) == [("A", 50), ("A", -50)] and equity(result)[-1] == 998


def test_a_sale_in_lots_leaves_no_round_off_to_sell_later():
    for unit_price in (0.3, 0.7, 1.1, 1.3, 2.3):
        prices = market({"A": [3] * 5}, adj_close={"A": [unit_price] * 5})
        weights = {0: {"A": 0.31}, 1: {"A": 0.95}, 2: {"A": -0.1}, 3: {"A": 0}}
        assert fills(run(prices, weights, ledger__lot=100)) == [("A", 100), ("A", 200), ("A", -300)]


def million_a_day(*tickers):
    """On the first day σ is 2%, and Amihud's figure 2% for an order of $1M."""
    close, volume = (dict.fromkeys(tickers, [value] * 9) for value in (10, 1e5))
    return market(close, volume=volume)


@pytest.mark.parametrize(
    ("order", "settings", "rate"),
    [
        (1e4, {}, 0.001),  # 0.5 · 2% · √0.01
        (64e4, {}, 0.0128),  # Amihud's 2% · 0.64, above 0.5 · 2% · 0.8
        (1e4, {"costs__square_root": 1, "costs__impact_scale": 3}, 0.006),
        (1e4, {"costs__square_root": 0}, 0.0002),
        (1e4, {"costs__max_impact": 0.0005}, 0.0005),
        (1e4, {"costs__impact": 0.0001}, 0.0001),
    ],
)
def test_impact_is_the_larger_of_two_figures(order, settings, rate):
    trades = run(million_a_day("A"), {0: {"A": 0.5}}, 2 * order, **ESTIMATED | settings).trades
    assert trades["impact"].tolist() == approx([rate * order])


def test_a_given_impact_replaces_both_figures_for_its_ticker_alone():
    settings = ESTIMATED | {"costs__impact": {"A": 0.0001}}
    result = run(million_a_day("A", "B"), {0: {"A": 0.1, "B": 0.1}}, 1e5, **settings)
    assert result.trades["impact"].tolist() == approx([1, 10])


@pytest.mark.parametrize("side", [1, -1])
def test_every_days_fill_pays_the_impact_of_the_whole_order(side):
    result = run(million_a_day("A"), {0: {"A": side * 0.16}}, 1e6, **ESTIMATED, **CAPPED)
    assert result.trades["value"].tolist() == approx([side * 1e5, side * 6e4])
    assert result.trades["impact"].tolist() == approx([400, 240])  # 0.5 · 2% · √0.16


def test_a_part_filled_order_keeps_its_impact_through_an_update():
    prices = million_a_day("A")
    june = run(prices.until("2024-01-02"), {0: {"A": 0.16}}, 1e6, **ESTIMATED, **CAPPED)
    assert ft.update(june, prices).trades["impact"].tolist() == approx([400, 240])


def test_a_buy_that_cash_trims_pays_impact_on_what_it_buys():
    result = run(million_a_day("A"), {0: {"A": 1}}, 1e4, **ESTIMATED)
    value = 1e4 / 1.001
    assert result.trades[["value", "impact"]].values.tolist() == [
        approx([value, value * 0.01 * (value / 1e6) ** 0.5])
    ]


def test_days_locked_at_a_limit_give_an_order_neither_their_gain_nor_their_illiquidity():
    closes, volume = [20] * 5 + [22, 24, 24], [1e6] * 5 + [40, 40, 1e6]
    prices = market({"A": closes}, volume={"A": volume})
    result = run(prices, {4: {"A": 0.22}}, 1e5, **ESTIMATED, **CAPPED)
    assert fills(result) == [("A", 10), ("A", 10), ("A", 980)]
    assert equity(result)[-1] == approx(1e5 + 20)


def test_a_learner_is_told_the_impact_that_the_ledger_charges():
    class Learner:
        told = []  # noqa: RUF012

        def __call__(self, week):
            return week.close[-1]

        def learn(self, outcome):
            self.told.append(outcome.trade_cost[outcome.position > 0])

    prices = ft.simulated_market(stocks=12, start="2019-01-01", end="2020-06-30")
    settings = {"book.size": 1, "book.sides": "long", "learning.warm_up": False, "luck.draws": 0}
    settings |= {"ledger.capital": 1000, "costs.commission": 0, "costs.half_spread": 0}
    paid = {}
    for multiple in (0, 2):
        Learner.told.clear()
        chosen = settings | {"costs.square_root": multiple}
        first = ft.backtest(prices, brain=Learner, settings=chosen).trades.iloc[0]
        paid[multiple] = pd.Series([first["impact"] / first["value"], Learner.told[0].item()])
    charged, told = paid[2] / paid[0]
    assert charged > 2 and told == approx(charged, rel=0.01)
