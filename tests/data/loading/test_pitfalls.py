"""Faults of prices and files that users of other backtesters met, from the file to the equity."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import flytrader as ft

DAYS = pd.bdate_range("2024-01-05", periods=11)  # from a Friday to a Friday


@pytest.fixture
def market_of(tmp_path):
    def load(currency="USD", **files):
        for name, table in files.items():
            pd.DataFrame(table).to_csv(tmp_path / f"{name}.csv", index=False)
        return ft.load_market(tmp_path, currency=currency)

    return load


def held(market, weights, first=0):
    """Buy at one close with 1,000 and hold."""
    return ft.backtest(
        market,
        weights=pd.DataFrame(weights, DAYS[[first]]),
        costs="none",
        settings={"fills.at": "close", "ledger.capital": 1000},
    )


def long_table(**closes):
    return pd.concat(
        pd.DataFrame({"date": DAYS[: len(own)], "ticker": ticker, "close": own})
        for ticker, own in closes.items()
    )


def test_a_midweek_dividend_moves_no_week(market_of):
    prices = long_table(A=[100] * 3 + [96] * 8).assign(adj_close=96)
    weekly = pd.DataFrame({"A": 1.0}, DAYS[[0, 5]])
    result = ft.backtest(
        market_of(prices=prices), weights=weekly, costs="none", settings={"fills.at": "close"}
    )
    assert_allclose(result.weeks["net"], [0, 0], atol=1e-12)
    assert_allclose(result.days["equity"], 200_000)


def test_negative_adjusted_prices_are_set_aside_by_name_and_date(market_of):
    prices = long_table(A=[5, 5, 5, 5, 5], B=[7] * 5)
    market = market_of(prices=prices.assign(adj_close=[1, -2, -1, 1, 1] + [7] * 5))
    result = held(market, {"A": 1.0})
    assert_allclose(result.days["equity"], [1000] * 5)
    (fault,) = [f for f in ft.check(market).faults if f.kind == "price_set_aside"]
    assert (fault.ticker, fault.date) == ("A", "2024-01-08")


def test_a_day_in_pounds_among_pence_is_flagged_and_not_booked(market_of):
    market = market_of(prices=long_table(A=[400, 404, 4.08, 412]))
    result = held(market, {"A": 1.0})
    assert_allclose(result.days["equity"], [1000, 1010, 1010, 1030])
    assert any("A on 2024-01-09 (spike)" in limit for limit in result.run.document["limits"])
    (fault,) = [f for f in ft.check(market).faults if f.kind == "spike_set_aside"]
    assert (fault.ticker, fault.date) == ("A", "2024-01-09")


def test_london_stocks_cost_what_their_own_currencies_say(market_of):
    own = {"A.L": "GBp", "B.L": "GBP", "C.L": "USD"}
    prices = long_table(**dict.fromkeys(own, [200] * 3))
    market = market_of(
        None,
        prices=prices.assign(currency=prices["ticker"].map(own)),
        fx={"date": DAYS, "currency": "GBP", "units_per_usd": 1 / 1.25},
    )
    trades = held(market, dict.fromkeys(own, 0.25), first=1).trades.set_index("ticker")
    assert_allclose((trades["value"] / trades["shares"])[list(own)], [2.5, 250, 200])


def test_one_date_with_two_closes_stops_the_run(cli, tmp_path):
    (tmp_path / "A.csv").write_text("date,close\n2024-01-08,10\n2024-01-09,11\n2024-01-09,12\n")
    status, _, error = cli("backtest", "A.csv", "--no-report")
    assert status == 2 and "2024-01-09" in error and "twice" in error


def test_equal_bars_are_three_days_and_two_zero_returns(market_of):
    days = held(market_of(prices=long_table(A=[7, 7, 7])), {"A": 1.0}).days
    assert len(days) == 3
    assert_allclose(np.diff(days["equity"]), [0, 0], atol=1e-9)


def test_tickers_that_look_missing_are_traded_and_an_empty_price_is_missing(market_of, tmp_path):
    closes = {"NA": [10, 11, 11], "NULL": [10, None, 12], "NAN": [10, 10, 13], "TRUE": [10, 10, 14]}
    market = market_of(prices=long_table(**closes))
    rows = "".join(f"2024-01-05,{ticker},0.25\n" for ticker in closes)
    (path := tmp_path / "weights.csv").write_text("date,ticker,weight\n" + rows)
    result = ft.backtest(market, weights=path, costs="none", settings={"fills.at": "close"})
    assert sorted(result.trades["ticker"]) == sorted(closes)
    assert np.isnan(market.frame()["NULL"].iloc[1])
    assert_allclose(result.days["equity"] / 200_000, [1, 1.025, 1.25])


def test_codes_are_text_and_join_across_files(market_of):
    first = long_table(**{"0050": [1, 2], "50": [10, 10], "7203": [100, 100]})
    second = {"date": DAYS[2], "ticker": ["7203", "130A"], "close": [150, 5]}
    market = market_of(first=first, second=second)
    assert market.tickers == ("0050", "130A", "50", "7203")
    assert_allclose(held(market, {"0050": 0.5, "7203": 0.5}).days["equity"], [1000, 1500, 1750])
