"""The book's weightings, caps, groups and volatility target."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.engine.portfolio.groups import within_groups
from flytrader.engine.portfolio.sizing import Members, capped, score_claims
from flytrader.studies.configure import configure
from flytrader.studies.luck.luck import Trial


@pytest.fixture(scope="module")
def prices():
    market = exchangeable_market(5, 60, 400)
    return market.replace(groups={t: "AABBBC"[n % 6] for n, t in enumerate(market.tickers)})


def book(prices, brain="momentum", market_brain=None, **settings):
    chosen = {f"book.{name}": value for name, value in settings.items()}
    return ft.backtest(prices, brain=brain, market_brain=market_brain, settings=chosen)


def targets(result):
    return result.targets.pivot(index="date", columns="ticker", values="weight")


def groups_of(prices):
    return pd.Series(prices.groups.names, prices.tickers)


@pytest.mark.parametrize("weighting", ["score", "inverse_volatility"])
def test_weightings_match_pandas(prices, weighting):
    close, held = prices.frame(), targets(book(prices, weighting=weighting))
    claims = close.shift(21) / close.shift(252)
    if weighting == "inverse_volatility":
        claims = 1 / np.log(close).diff().rolling(60).std()
    claims = claims.reindex_like(held).where(targets(book(prices)).notna())
    pd.testing.assert_frame_equal(held, claims.div(claims.sum(axis=1), axis=0))


def test_scores_that_are_not_all_positive_count_from_the_lowest():
    everyone = np.array([np.inf, 3, -1, -5, np.nan])
    assert score_claims(everyone[:3], everyone) == approx([1, 1, 0.5])
    assert score_claims(np.zeros(2), np.zeros(4)).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"max_weight": 0.3}, [0.3, 0.3, 0.2, 0.2]),
        ({"max_weight": 0.2}, [0.2] * 4),
        ({"max_group_weight": 0.4}, [0.25, 0.15, 0.3, 0.3]),
        ({"max_group_weight": 0.4, "max_weight": 0.22}, [0.22, 0.18, 0.22, 0.22]),
    ],
)
def test_caps_by_hand(limits, expected):
    members = Members(np.array([5.0, 3, 1, 1]), np.zeros(4, int), np.array([0, 0, 1, -1]))
    assert capped(members, 1, configure({"book": limits})) == approx(expected)


@pytest.mark.parametrize("sides", [{}, {"sides": "both"}, {"sides": "both", "short": "names"}])
def test_caps_hold_in_the_account_after_each_decision(prices, sides):
    seen = []

    def watcher(week):
        seen.append(pd.Series(np.abs(week.weights), week.tickers))
        return week.close[-21] / week.close[-60]

    limits = {"max_weight": 0.06, "max_group_weight": 0.35, "size": 15, "weighting": "score"}
    settings = {"book": limits | sides, "fills.at": "next_close", "schedule.every": 1}
    result = ft.backtest(prices, brain=watcher, costs="none", settings=settings)
    held = pd.DataFrame(seen)
    assert 0.03 < held.max().max() <= 0.06 + 1e-9
    assert 0.2 < held.T.groupby(groups_of(prices)).sum().max().max() <= 0.35 + 1e-9
    if sides:
        assert targets(result).sum(axis=1).abs().max() < 1e-12


def test_a_cap_that_never_binds_changes_nothing(prices):
    loose = book(prices, max_weight=0.5).days["equity"].tolist()
    assert loose == approx(book(prices).days["equity"].tolist(), rel=1e-12)
    assert any("stayed in cash" in limit for limit in book(prices, max_weight=0.02).limits)


def test_a_volatility_that_the_caps_rule_out_is_named(prices):
    limits = book(prices, max_weight=0.01, target_volatility=0.25).limits
    assert any("against a target of 25.0%" in limit for limit in limits)


def test_ranks_within_groups_match_pandas():
    rng = np.random.default_rng(0)
    scores, groups = pd.Series(rng.integers(0, 9, 50) / 1.0), rng.integers(-1, 4, 50)
    scores[::7] = np.nan
    by_group = scores.groupby(groups)
    expected = (by_group.rank() - 0.5) / by_group.transform("count")
    assert within_groups(scores.to_numpy(), groups) == approx(expected, abs=1e-9, nan_ok=True)


def test_a_neutral_book_holds_groups_by_their_size(prices):
    def favours_c(week):
        return week.close[-1] / week.close[-50] + 10 * (week.groups == "C")

    def counts(**settings):
        held = targets(book(prices, favours_c, size=12, keep=1, **settings))
        return held.T.groupby(groups_of(prices)).count().T

    assert (counts()["C"] == 10).all()
    assert (counts(neutral=True) == [4, 6, 2]).all(axis=None)
    with pytest.raises(ft.SettingsError, match=r"groups\.csv"):
        book(prices.replace(groups=None), neutral=True)


@pytest.mark.parametrize("sides", [{}, {"sides": "both"}, {"sides": "both", "short": "names"}])
@pytest.mark.parametrize("target", [0.05, 0.2])
def test_the_volatility_target_matches_pandas(prices, sides, target):
    returns = prices.frame().pct_change()
    returns["(basket)"] = returns.mean(axis=1)
    for day, weights in targets(book(prices, target_volatility=target, **sides)).iterrows():
        volatility = (returns.loc[:day].tail(60) * weights).sum(axis=1).std() * 252**0.5
        gross = weights.abs().sum()
        assert (volatility == approx(target) and gross <= 2) or (
            volatility < target and gross == approx(2)
        )


@pytest.mark.parametrize("short", ["basket", "names", "cash"])
def test_the_timing_test_holds_the_other_book_as_it_would_have_been(prices, short):
    shape = {"short": short, "target_volatility": 0.1, "max_weight": 0.06, "weighting": "score"}
    timed = book(prices, market_brain=lambda week: week.number % 3 - 0.5, **shape)
    other = book(prices, market_brain=lambda week: 0.5 - week.number % 3, **shape)
    trial = Trial(timed.record, slice(None))
    plan = trial.retimed(other.record.directions[: trial.stop])
    assert trial.net_returns(plan)[0] == approx(other.record.net, abs=1e-15)
    assert timed.summary["p_timing"] is not None


def test_a_cash_call_holds_nothing(prices):
    def calls(out):
        return lambda week: "long" if week.number % 4 < 2 else out

    said = book(prices, market_brain=calls("CASH"))
    meant = book(prices, market_brain=calls("short"), short="cash")
    assert said.summary == meant.summary and said.summary["share_short"] == 0
    assert said.weeks["direction"][:4].tolist() == ["long", "long", "cash", "cash"]
    assert said.weeks["net"][3] == 0
    with pytest.raises(ft.SettingsError, match="short cannot be cash"):
        book(prices, sides="both", short="cash")


@pytest.mark.parametrize(("stocks", "size", "held"), [(3, 2, 2), (20, 20, 20), (3, None, 1)])
def test_a_size_that_is_set_is_obeyed(stocks, size, held):
    weights = targets(book(exchangeable_market(0, stocks, 300), size=size))
    assert (weights.count(axis=1) == held).all() and np.allclose(weights.sum(axis=1), 1)
