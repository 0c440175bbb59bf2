import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.data.panel.panel import panel_of

NO_LUCK = {"luck.draws": 0}


def walks(tickers, dates, seed=0):
    steps = np.random.default_rng(seed).normal(0, 0.01, (len(dates), len(tickers)))
    return pd.DataFrame(50 * np.exp(steps.cumsum(axis=0)), dates, tickers)


def market_of(close, **others):
    return ft.Market.from_frames(close, volume=close * 0 + 1e6, currency="USD", **others)


def favour(*tickers):
    """It needs today's close and an older one, as most brains do."""

    def brain(week):
        return np.isin(week.tickers, tickers) + 2 + 0 * week.close[-1] * week.close[-7]

    return brain


@pytest.mark.parametrize("foreign", [["J0", "J1", "J2"], ["7203.T"]])
def test_an_exchanges_holiday_sells_nothing(foreign):
    close = walks([*foreign, *"ABCDEFGHI"], pd.bdate_range("2024-01-01", periods=100))
    close.iloc[75:79, : len(foreign)] = np.nan
    settings = NO_LUCK | {"book.size": 1, "schedule.every": 1}
    run = {"brain": favour(foreign[0]), "start": close.index[65], "costs": "none"}
    assert len(ft.backtest(market_of(close), settings=settings, **run).trades) == 1
    shared = settings | {"rules.own_calendars": False}
    assert len(ft.backtest(market_of(close), settings=shared, **run).trades) > 1


def test_stocks_stay_eligible_beside_coins():
    close = walks([*"ABC", "X", "Y", "Z"], pd.date_range("2024-01-01", periods=140))
    close.loc[(close.index.day_of_week > 4) | (close.index.day == 15), [*"ABC"]] = np.nan
    settings = NO_LUCK | {"book.size": 2}
    result = ft.backtest(
        market_of(close), brain=favour("A", "B"), start="2024-03-20", settings=settings
    )
    assert set(result.weeks["eligible"]) == {6} and set(result.trades["ticker"]) == {"A", "B"}
    assert (result.trades["date"].dt.day_of_week < 5).all()


def test_one_stocks_halt_or_a_long_absence_is_no_holiday():
    close = walks([*"ABCDEFGHIJ"], pd.bdate_range("2024-01-01", periods=80))
    close.iloc[30, 0] = np.nan
    assert panel_of(market_of(close), ft.Rules()).closed is None
    close.iloc[55:, 1:4] = np.nan
    market = market_of(close)
    closed = panel_of(market, ft.Rules()).closed
    assert np.flatnonzero(closed.any(axis=1)).tolist() == [*range(55, 65)]
    assert np.array_equal(panel_of(market.until(market.dates[57]), ft.Rules()).closed, closed[:58])


def week_of_prices():
    """Friday the 5th closes at 100; Monday opens at 102 and closes at 105; then 110."""
    dates = pd.bdate_range("2024-01-04", periods=4)
    close = pd.DataFrame({"A": [100, 100, 105, 110.0]}, dates)
    return ft.Market.from_frames(close, open=pd.DataFrame({"A": [100, 100, 102, 107.0]}, dates))


@pytest.mark.parametrize(("at", "paid"), [("next_open", 102), ("next_close", 105), ("close", 105)])
def test_weights_of_a_closed_day_fill_as_soon_after_it_as_they_can(at, paid):
    weights = pd.DataFrame({"A": [0.5, 1.0]}, pd.to_datetime(["2024-01-06", "2024-01-07"]))
    result = ft.backtest(week_of_prices(), weights=weights, costs="none", settings={"fills.at": at})
    assert result.trades["date"].tolist() == [pd.Timestamp("2024-01-08")]
    assert result.summary["total_return"] == approx(110 / paid - 1)


def test_so_do_scores():
    close = walks([*"ABC"], pd.bdate_range("2024-01-01", periods=90))
    scores = pd.DataFrame([[3.0, 2, 1]], pd.to_datetime(["2024-04-14"]), [*"ABC"])
    trades = ft.backtest(market_of(close), scores=scores, costs="none").trades
    assert trades["date"].tolist() == [pd.Timestamp("2024-04-15")]


@pytest.mark.parametrize("friday_too", [False, True])
def test_an_update_takes_up_the_weekends_weights(friday_too):
    days = pd.to_datetime(["2024-01-04", "2024-01-05", "2024-01-07"])
    weights = pd.DataFrame({"A": [0.2, 0.5, 1.0]}, days).drop(days[1:2] if not friday_too else [])
    friday = week_of_prices().until("2024-01-05")
    first = ft.backtest(friday, weights=weights[:-1], costs="none")
    assert ft.update(first, weights=weights).orders["value"].tolist() == approx([160_000])
    updated = ft.update(first, week_of_prices(), weights=weights)
    whole = ft.backtest(week_of_prices(), weights=weights, costs="none")
    pd.testing.assert_frame_equal(updated.trades, whole.trades)
    assert updated.unfilled.empty


@pytest.mark.parametrize(("every", "name"), [("W-FRI", "weekly"), ("ME", "monthly")])
def test_longer_bars_run_given_weights_and_nothing_that_counts_days(every, name):
    close = walks([*"ABC"], pd.date_range("2000-01-01", periods=300, freq=every))
    weights = pd.DataFrame({"A": 1.0}, close.index[:1])
    with pytest.raises(ft.DataError, match=f"{name} bars.*counts days"):
        ft.backtest(market_of(close), brain="momentum", costs="none")
    with pytest.raises(ft.DataError, match=f"{name} bars.*estimate counts days"):
        ft.backtest(market_of(close), weights=weights, settings={"fills.at": "close"})
    with pytest.raises(ft.SettingsError, match=r"fills\.at=close"):
        ft.backtest(market_of(close), weights=weights, costs="none")
    opened = ft.backtest(market_of(close, open=close.shift()), weights=weights, costs="none")
    assert opened.summary["total_return"] == approx(close["A"].iloc[-1] / close["A"].iloc[0] - 1)
    assert opened.summary["foresight_1_day"] is None


@pytest.mark.parametrize(("every", "filled"), [("MS", "2020-03-01"), ("ME", "2020-03-31")])
def test_weights_inside_a_long_bar_wait_for_an_open_after_them(every, filled):
    close = walks(["A"], pd.date_range("2020-01-01", periods=8, freq=every))
    weights = pd.DataFrame({"A": 1.0}, pd.to_datetime(["2020-02-14"]))
    trades = ft.backtest(market_of(close, open=close), weights=weights, costs="none").trades
    assert trades["date"].tolist() == [pd.Timestamp(filled)]


def test_a_holding_in_monthly_bars_is_written_off_after_three():
    close = walks([*"AB"], pd.date_range("2020-01-01", periods=12, freq="ME"))
    close.iloc[4:, 0] = np.nan
    weights, settings = pd.DataFrame({"A": 1.0}, close.index[:1]), {"fills.at": "close"}
    trades = ft.backtest(market_of(close), weights=weights, costs="none", settings=settings).trades
    assert trades["date"].iloc[-1] == close.index[6]


def test_a_monthly_benchmark_cannot_value_daily_prices():
    close = walks(["A"], pd.bdate_range("2024-01-01", periods=90))
    index = pd.Series(100.0, pd.date_range("2024-01-01", periods=6, freq="MS"))
    weights = pd.DataFrame({"A": 1.0}, close.index[20:21])
    with pytest.raises(ft.DataError, match="benchmark is monthly"):
        ft.backtest(market_of(close, benchmark=index), weights=weights, end="2024-02-09")


@pytest.mark.parametrize(
    ("every", "dated", "at", "filled"),
    [
        ("W", "2022-01-14", "next_open", "2022-01-23"),
        ("W-FRI", "2022-01-16", "next_open", "2022-01-21"),
        ("BME", "2022-04-30", "next_open", "2022-05-31"),
        ("BME", "2022-04-30", "close", "2022-04-29"),
        ("MS", "2022-03-31", "close", "2022-03-01"),
    ],
)
def test_weights_between_long_bars_fill_neither_early_nor_late(every, dated, at, filled):
    close = walks(["A"], pd.date_range("2022-01-01", periods=8, freq=every))
    run = {"weights": pd.DataFrame({"A": 1.0}, pd.to_datetime([dated])), "costs": "none"}
    trades = ft.backtest(market_of(close, open=close), settings={"fills.at": at}, **run).trades
    assert trades["date"].tolist() == [pd.Timestamp(filled)]


def test_bars_dated_by_mondays_need_weights_on_their_own_dates():
    close = walks(["A"], pd.date_range("2022-01-01", periods=8, freq="W-MON"))
    weights = pd.DataFrame({"A": 1.0}, pd.to_datetime(["2022-01-14"]))
    with pytest.raises(ft.DataError, match="begin or end"):
        ft.backtest(market_of(close, open=close), weights=weights, costs="none")


def test_bars_dated_by_their_first_day_meet_the_benchmark_at_their_last():
    index = walks(["A"], pd.bdate_range("2022-01-03", "2022-12-30"))
    close = index.resample("MS").last()
    run = {"weights": close[:1] * 0 + 1, "costs": "none", "settings": {"fills.at": "close"}}
    summary = ft.backtest(market_of(close, benchmark=index["A"]), **run).summary
    assert summary["benchmark_total_return"] == approx(summary["total_return"])


def test_a_run_that_starts_on_the_closed_day_of_its_weights():
    weights = pd.DataFrame({"A": [1.0]}, pd.to_datetime(["2024-01-07"]))
    result = ft.backtest(week_of_prices(), weights=weights, costs="none", start="2024-01-07")
    assert result.trades["price"].tolist() == [102]


def test_a_holiday_of_one_stock_among_many_coins():
    close = walks(["A", *(f"X{n}" for n in range(12))], pd.date_range("2024-01-01", periods=30))
    shut = (close.index.day_of_week > 4) | (close.index.day == 15)
    close.loc[shut, "A"] = np.nan
    assert np.array_equal(panel_of(market_of(close), ft.Rules()).closed[:, 0], shut)
