import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from benchmarks.factor_market import factor_market
from flytrader.reports.measures import foresight
from flytrader.reports.measures.foresight import foresight_of
from flytrader.reports.measures.foresight_limits import HONEST_LIMITS

_MOVES = np.random.default_rng(0).normal(0, 0.02, (300, 20))
CLOSE = pd.DataFrame(
    50 * np.exp(_MOVES.cumsum(axis=0)),
    pd.bdate_range("2020-01-01", periods=300),
    [f"S{number:02}" for number in range(20)],
)


def traded(weights):
    market = ft.Market.from_frames(CLOSE)
    return ft.backtest(market, weights=weights, costs="none", settings={"luck.draws": 0})


def best_over(days):
    return ((CLOSE.shift(-days) / CLOSE).rank(axis=1) > 16).iloc[5:-5:5] / 4


def test_foresight_is_the_weighted_centred_rank_over_the_best_possible():
    draws = np.random.default_rng(1)
    weights = (CLOSE * 0 + draws.normal(0, 0.05, CLOSE.shape) * (draws.random(CLOSE.shape) < 0.5))[
        ::5
    ]
    for found in foresight_of(traded(weights).record)[:4]:
        ranks = ((CLOSE.shift(-found.days) / CLOSE).rank(axis=1) - 10.5).loc[weights.index].dropna()
        every = ranks.assign(day=5 * np.arange(len(ranks)))
        looks = every.groupby(every["day"] // max(found.days // 3, 1)).head(1)
        days, ranks = looks.pop("day"), looks
        held = weights.loc[ranks.index].to_numpy()
        most = (np.sort(held) * np.sort(ranks)).sum(axis=1)
        shares = (held * ranks).sum(axis=1) / most
        assert found.mean == pytest.approx(shares.mean()) and not found.suspect
        if found.days <= 5:
            assert (found.standard_error, found.decisions) == (approx(shares.sem()), len(shares))
            continue
        shuffled = draws.permuted(np.tile(ranks, (2000, 1, 1)), axis=2)
        by_chance = ((held * shuffled).sum(axis=2) / most).var()
        windows = (days.iloc[-1] + found.days) / found.days
        error = np.sqrt(max(shares.var(), by_chance) / windows)
        assert found.standard_error == approx(error, rel=0.01)


@pytest.mark.parametrize(("days", "figure"), [(1, "foresight_1_day"), (5, "foresight_5_days")])
def test_weights_from_later_prices_are_called_a_leak_above_the_result(days, figure):
    result = traded(best_over(days))
    assert result.summary[figure] == pytest.approx(1)
    assert result.summary["suspected_leak"] and repr(result).startswith("!! Suspected leak")


def test_a_leak_needs_26_decisions_and_a_view_of_the_future():
    assert traded(best_over(1)[:26]).summary["suspected_leak"]
    assert not traded(best_over(1)[:25]).summary["suspected_leak"]
    assert not traded(best_over(-1)).summary["suspected_leak"]


@pytest.fixture(scope="module")
def long_market():
    return factor_market(0, 150, 1500)


@pytest.mark.parametrize(("since", "until", "seen"), [(0, 252, 252), (6, 26, 21), (20, 63, 63)])
def test_a_slow_leak_is_found_at_its_own_horizon(long_market, since, until, seen):
    close = long_market.frame()
    scores = close.shift(-until) / close.shift(-since)
    audit = ft.audit(long_market, scores=scores, settings={"book.keep": 1})
    summary = audit.result.summary
    assert audit.looks_ahead and summary["suspected_leak"]
    assert max(audit.foresight, key=lambda found: found.mean).days == seen
    assert summary["foresight_5_days"] < 0.15 < 0.5 < summary[f"foresight_{seen}_days"]
    assert f"over {seen} days" in " ".join(repr(audit.result).split())


def test_holding_stocks_over_cash_is_no_leak():
    days = pd.bdate_range("1990-01-01", periods=9000)
    shocks = np.random.default_rng(0).normal(0, 0.01, 9000)
    close = {"SPY": np.exp(np.cumsum(9e-4 + shocks - shocks.mean())), "BIL": 1.0}
    market = ft.Market.from_frames(pd.DataFrame(close, days))
    result = ft.backtest(market, weights=pd.DataFrame(1.0, days[::5], ["SPY"]), costs="none")
    quarter = foresight_of(result.record)[3]
    assert quarter.mean - 3 * quarter.standard_error > HONEST_LIMITS[63]
    assert quarter.limit == 0.5 and not result.summary["suspected_leak"]


def test_ranks_that_a_market_has_kept_give_the_figures_of_ranks_that_were_counted(monkeypatch):
    sorts, later_returns = [], foresight.later_returns
    monkeypatch.setattr(foresight, "later_returns", lambda *a: (sorts.append(1), later_returns(*a)))
    draws = np.random.default_rng(2)
    close = CLOSE.round(0).mask(draws.random(CLOSE.shape) < 0.1)  # ties and gaps
    market, choices = ft.Market.from_frames(close), {"costs": "none", "settings": {"luck.draws": 0}}
    for _ in range(12):
        weights = (CLOSE * 0 + draws.integers(-2, 3, CLOSE.shape) / 50)[::5]
        kept, counted = (
            foresight_of(ft.backtest(each, weights=weights, **choices).record)
            for each in (market, ft.Market.from_frames(close))
        )
        np.testing.assert_equal(kept, counted)
    assert sorts == [1]
