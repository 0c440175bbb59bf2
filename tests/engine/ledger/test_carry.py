"""Interest, loans and the currency hedge, by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from tests.hand_made import equity, fills, market, run, table

FLAT = {"A": [10] * 6, "B": [10] * 6}  # Monday to Monday


def test_cash_and_short_proceeds_earn_by_calendar_day():
    result = run(FLAT, {0: {"A": 0.5, "B": -0.25}}, ledger__cash_rate=0.365)
    cash = 750 * np.cumprod([1, 1.001, 1.001, 1.001, 1.001, 1.003])
    assert equity(result) == approx(cash + 250)
    assert result.summary["interest"] == approx(cash[-1] - 750)
    assert set(result.trades.query("kind == 'interest'")["ticker"]) == {"(cash)"}


def test_a_rate_counts_from_the_close_of_its_date():
    rates = pd.Series([0.073, 0.146], pd.to_datetime(["2024-01-02", "2024-01-04"]))
    prices = market(FLAT, rates=rates)
    growth = np.cumprod([1, 1, 1.0002, 1.0002, 1.0004, 1.0012])
    assert equity(run(prices, {0: {"A": 0}})) == approx(1000 * growth)
    assert equity(run(prices, {0: {"A": 0}}, ledger__cash_rate=0)) == [1000] * 6
    published = ft.backtest(prices, weights=table({"A": [0]}), rules="published", costs="none")
    assert published.summary["total_return"] == 0


def test_the_ratios_take_returns_beyond_the_rate():
    closes = {"A": 10 * np.exp(np.random.default_rng(0).normal(0, 0.01, 300).cumsum())}
    result = run(closes, {0: {"A": 0.6}}, ledger__cash_rate=0.2)
    days = result.days.set_index("date")["equity"]
    beyond = (days.pct_change() - 0.2 * days.index.to_series().diff().dt.days / 365).dropna()
    scale = (len(beyond) / result.summary["years"]) ** 0.5
    assert result.summary["sharpe"] == approx(scale * beyond.mean() / beyond.std(ddof=0))
    downside = (beyond.clip(upper=0) ** 2).mean() ** 0.5
    assert result.summary["sortino"] == approx(scale * beyond.mean() / downside)
    assert run(closes, {0: {"A": 0}}, ledger__cash_rate=0.2).summary["sharpe"] is None
    assert "risk-free rate of 20.0%" in str(result)


def test_a_loan_costs_the_rate_and_the_margin():
    terms = {"ledger__cash_rate": 0.0365, "costs__margin": 0.073}
    result = run({"A": [10, 10, 12]}, {0: {"A": 1.5}}, **terms)
    assert result.days["owed"].tolist() == approx(500 * 1.0003 ** np.arange(3))
    assert equity(result)[-1] == approx(1800 - 500 * 1.0003**2)
    assert result.summary["cost_margin"] == approx(500 * 0.0002 * 2.0003)


def test_short_proceeds_fund_no_long_and_a_rising_short_is_no_loan():
    rising = {"A": [10, 10], "B": [10, 12]}
    levered = run(rising, {0: {"A": 1.3, "B": -0.3}}, costs__margin=0.365)
    assert levered.summary["cost_margin"] == approx(0.3)
    rising = {"A": [10, 10, 10], "B": [10, 12, 12]}
    assert run(rising, {0: {"A": 1, "B": -1}}, costs__margin=0.365).summary["cost_margin"] == 0


@pytest.mark.parametrize("later", [2, 1.5, 1])
def test_no_loan_pays_a_cost(later):
    weights = {0: {"A": 1, "B": 1}, 1: {"A": later / 2, "B": later / 2}}
    result = run({"A": [10, 8], "B": [10, 8]}, weights, costs__commission=0.01)
    assert equity(result)[0] == approx(1000 / 1.02)
    days = result.days
    assert (days["owed"] / days["equity"]).tolist() == approx([1, later - 1], abs=1e-12)


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("weights", [(2, -2), (60, 40), (1.01, -1.01)])
def test_weights_beyond_the_limit_are_refused(weights, rules):
    given = table({"A": weights[:1], "B": weights[1:]})
    with pytest.raises(ft.DataError, match=r"ledger\.max_leverage \(2\).*percentages"):
        ft.backtest(market(FLAT), weights=given, costs="none", rules=rules)


def test_a_higher_limit_trades_both_sides_as_given():
    result = run(FLAT, {0: {"A": 2, "B": -2}}, ledger__max_leverage=4)
    assert fills(result) == [("B", -200), ("A", 200)]


def test_the_ledger_of_weights_pays_for_its_loan():
    settings = {"costs.margin": 0.0252, "ledger.cash_rate": 0.0504}
    choices = {"rules": "published", "costs": "none", "settings": settings}
    result = ft.backtest(market({"A": [10, 11]}), weights=table({"A": [1.5]}), **choices)
    assert result.summary["total_return"] == approx(0.15 - 0.5 * 0.0003)


@pytest.fixture(scope="module")
def falling_yen():
    """Half of the stocks are in yen. All move a little, and all alike, in their own currency."""
    days = pd.bdate_range("2020-01-01", periods=200)
    close = pd.DataFrame(dict.fromkeys("ABCDEFGHIJKL", 100 + np.arange(200) % 2), days)
    yen = pd.Series(100 * 1.003 ** np.arange(205), pd.bdate_range(end=days[-1], periods=205))
    currency = {ticker: "JPY" if ticker < "G" else "USD" for ticker in close}
    return ft.Market.from_frames(close, currency=currency, fx={"JPY": yen})


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("short", ["basket", "names"])
def test_both_sides_bear_no_currency(falling_yen, short, positions):
    def total(hedged):
        settings = {"book.sides": "both", "book.short": short, "book.size": 4, "book.drift": 0}
        settings |= {"rules.neutral_currency": hedged, "rules.positions_ledger": positions}
        result = ft.backtest(
            falling_yen, brain=lambda week: -np.arange(12.0), costs="none", settings=settings
        )
        return result.summary["total_return"]

    assert total(False) < -0.15
    assert total(True) == approx(0, abs=0.002)


def test_long_and_short_the_same_tokyo_stocks_is_flat(shared):
    choices = {"brain": "equal", "start": "2021-01-01", "costs": "none"}
    result = ft.backtest(shared / "markets/tokyo", settings={"book.sides": "both"}, **choices)
    assert abs(result.summary["total_return"]) < 0.02
