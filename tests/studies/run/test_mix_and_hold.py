import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from tests.studies.small_study import SMALL
from tests.studies.update.test_update import Learner, assert_same

FREE = {"costs": "none", "settings": {"fills.at": "close"}}
COSTS = {"costs.half_spread": 0.001, "costs.impact": 0}
NEVER = {"schedule.every": "never"}


@pytest.fixture(scope="module")
def close():
    days = pd.bdate_range("2020-01-01", periods=400)
    moves = np.random.default_rng(0).normal(0, 0.01, (400, 3))
    close = pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), days, ["GLD", "SPY", "TLT"])
    close.iloc[:7, 0] = np.nan
    return close


@pytest.mark.parametrize(
    "mix",
    [
        "SPY=0.6,GLD=0.4",
        "spy = 60%; gld = 40 %",
        "SPY=0,6,GLD=0,4",
        {"SPY": 0.6, "GLD": "40%", "TLT": 0},
        pd.Series({"SPY": 0.6, "GLD": 0.4}),
    ],
)
def test_a_mix_is_restored_every_five_days_from_its_first_prices(close, mix):
    ends = pd.concat([close.iloc[7::5], close.iloc[-1:]])
    growth = (1 + ends.pct_change().iloc[1:] @ np.array([0.4, 0.6, 0])).prod()
    summary = ft.backtest(close, weights=mix, **FREE).summary
    assert summary["start"] == str(close.index[7].date())
    assert summary["total_return"] == pytest.approx(growth - 1, abs=1e-12)


def test_a_mix_ignores_eligibility_and_starts_before_its_first_month_end(close):
    market = ft.Market.from_frames(close, volume=close * 0 + 1)
    settings = {"schedule.every": "month_end", "costs.max_participation": None}
    result = ft.backtest(market, weights="SPY=1", settings=settings)
    assert list(result.weeks["date"][:3].astype(str)) == ["2020-01-01", "2020-01-31", "2020-02-28"]
    assert list(result.holdings["ticker"]) == ["SPY"] and "whatever" not in repr(result)


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ("SPY=60,GLD=40", "percentages"),
        ("SPY=0.6 GLD=0.4", "commas between"),
        ("SPY=0.6,GLD", "cannot be read"),
        ("SPY=0.6,GDL=0.4", "meant to be GLD"),
        ("SPY=0.6,spy=0.4", "twice"),
        ("SPY=0.6,cash=0.4", "held as cash"),
        ({}, "empty"),
    ],
)
def test_a_bad_mix_is_refused(close, mix, message):
    with pytest.raises(ft.DataError, match=message):
        ft.backtest(close, weights=mix)


@pytest.mark.parametrize("every", [5, "friday", "month_end", "never"])
def test_a_stored_mix_updates_and_replays_without_being_given_again(close, every, tmp_path):
    choices = {"weights": "SPY=0.6,GLD=0.4", "settings": COSTS | {"schedule.every": every}}
    folder = ft.backtest(close.iloc[:203], **choices).save(tmp_path / "run", report=False)
    update = ft.update(folder, close)
    assert_same(update, ft.backtest(close, **choices))
    assert (update.coming["next_decision"] is None) == (every == "never")
    assert "reproduces" in repr(ft.replay(update.save(tmp_path / "later"), close))
    assert ft.update(folder, close, weights="GLD=40%,SPY=60%").summary == update.summary
    with pytest.raises(ft.SettingsError, match=r"the mix GLD=0\.4,SPY=0\.6"):
        ft.update(folder, close, weights="SPY=1")


def test_mixes_and_schedules_are_swept(close):
    grid = {"weights": ["SPY=1", {"SPY": 0.5, "TLT": 0.5}], "schedule.every": [21, "never"]}
    table = ft.sweep(close, grid=grid, settings=COSTS).cells
    assert list(table["weights"].unique()) == ["SPY=1", "SPY=0.5,TLT=0.5"]
    alone = ft.backtest(close, weights="SPY=.5,TLT=.5", settings=COSTS | NEVER).summary
    assert table["total_return"].iloc[-1] == alone["total_return"]


def test_a_mix_that_is_held_grows_as_its_parts_and_is_tested_by_the_week(close):
    choices = FREE | {"settings": FREE["settings"] | NEVER}
    result = ft.backtest(close, weights="SPY=0.6,GLD=0.4", **choices)
    equity = (close.iloc[7:] / close.iloc[7]) @ np.array([0.4, 0.6, 0])
    summary = result.summary
    assert summary["total_return"] == pytest.approx(equity.iloc[-1] - 1)
    assert summary["max_drawdown"] == pytest.approx((equity / equity.cummax()).min() - 1)
    assert summary["annual_return_low"] < summary["annual_return"] < summary["annual_return_high"]
    assert len(result.trades) == 2 and None not in (summary["p_excess"], summary["p_selection"])


@pytest.mark.parametrize(
    "strategy",
    [
        {},
        {"brain": Learner, "market_brain": lambda week: -1.0},
        {"brain": "momentum", "portfolio": "optimal"},
        {"weights": lambda week: dict.fromkeys(week.tickers[:3], 0.3)},
    ],
)
def test_never_buys_once(strategy, tmp_path):
    market = ft.simulated_market(stocks=80, start="2019-01-01", end="2021-12-31")
    choices = strategy | {"start": "2021-01-04", "settings": SMALL | NEVER | {"luck.draws": 20}}
    whole = ft.backtest(market, **choices)
    trades = whole.trades.query("kind == 'trade'")
    assert whole.summary["weeks"] == 1 and len(trades) and (trades["value"] > 0).all()
    update = ft.update(ft.backtest(market, end="2021-06-01", **choices), market)
    assert_same(update, whole)
    assert "bought once" in " ".join(repr(update).split())
    update.save(tmp_path / "run")


def test_a_learner_practises_before_it_buys_once():
    market = ft.simulated_market(stocks=80, start="2019-01-01", end="2021-12-31")
    choices = {"brain": Learner, "start": "2021-01-04"}
    held, weekly = (ft.backtest(market, settings=SMALL | own, **choices) for own in (NEVER, {}))
    assert held.weeks["long_book"][0] == weekly.weeks["long_book"][0]
