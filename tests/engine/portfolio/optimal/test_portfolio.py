import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import flytrader as ft
from flytrader.core.errors import BrainError, SettingsError
from flytrader.engine.portfolio.optimal.forecast import forecast_from_ranks
from tests import hand_made
from tests.studies import small_study
from tests.studies.update.test_update import assert_past_kept, assert_same, part

START, QUICK = "2021-02-01", {"luck.draws": 0}
RETURNS = {"optimal.scores": "returns"}


@pytest.fixture(scope="module")
def market():
    return small_study.market(end="2021-12-31")


@pytest.fixture(scope="module")
def whole(market):
    """The same tickers without gaps or volume, for runs without costs."""
    rng = np.random.default_rng(0)
    days = pd.bdate_range("2020-01-01", "2021-12-31")
    returns = rng.normal(0, 0.015, (len(days), 80)) + rng.normal(0, 0.01, (len(days), 1))
    return ft.Market.from_frames(
        close=pd.DataFrame(np.exp(returns.cumsum(0)), days, market.tickers)
    )


@pytest.fixture(scope="module")
def groups(market):
    return {ticker: "ABCDE"[place % 5] for place, ticker in enumerate(market.tickers)}


def run(market, settings=(), brain="momentum", **choices):
    choices = {"start": START, "portfolio": "optimal"} | choices
    return ft.backtest(market, brain=brain, settings=QUICK | dict(settings), **choices)


def targets(result):
    """Decisions by tickers."""
    plan, tickers = result.record.plan, result.record.panel.market.tickers
    weights = np.zeros((len(plan.rows), len(tickers)))
    weights[np.repeat(np.arange(len(weights)), np.diff(plan.starts)), plan.stocks[0]] = plan.weights
    return pd.DataFrame(weights, plan.rows, tickers)


def alternate(week):
    return week.date.month % 2 - 0.5


def test_ranks_become_returns_by_grinolds_rule():
    forecast = forecast_from_ranks(np.array([7.0, -1e9, 8, 7]), np.array([1, 0.1, 0.2, 1]), 0.05)
    extreme = stats.norm.ppf(3.5 / 4)
    assert forecast == pytest.approx([0, -0.005 * extreme, 0.01 * extreme, 0])
    assert forecast_from_ranks(np.array([3.0, 9]), np.ones(2), 0.05).tolist() == [-0.05, 0.05]


def test_by_default_it_is_long_invested_and_follows_the_scores(market):
    weights = targets(run(market))
    assert weights.min(axis=None) == 0
    assert weights.sum(axis=1).to_numpy() == pytest.approx(1)
    close = market.frame()
    ranks = (close.shift(21) / close.shift(252)).rank(axis=1, pct=True).to_numpy()[weights.index]
    assert (weights * ranks).sum(axis=1).mean() > 0.7  # 0.5 by chance


def test_only_the_order_of_scores_matters(market):
    plain = run(market, brain=lambda week: week.close[-1] / week.close[-60])
    scaled = run(market, brain=lambda week: 1e6 * np.log(week.close[-1] / week.close[-60]))
    assert targets(plain).equals(targets(scaled))


def test_higher_costs_mean_less_trading(market):
    rates = (0, 0.003, 0.02)
    turnover = [run(market, {"costs.commission": rate}).summary["turnover"] for rate in rates]
    assert turnover[0] > 1.2 * turnover[1] > 1.5 * turnover[2]


def test_what_it_leaves_alone_is_not_traded(market):
    result = run(market, {"costs.commission": 0.01})
    assert len(result.trades) < 0.3 * np.count_nonzero(targets(result))


def test_without_a_view_or_costs_it_holds_equal_weights(whole):
    for row in targets(run(whole, brain="equal", costs="none")).to_numpy():
        assert row == pytest.approx(1 / 80, abs=1e-8)


@pytest.mark.parametrize(
    ("expected", "settings", "excess"),
    [
        (0.01, {}, 0.01),
        (0.02, {"ledger.cash_rate": 0.04}, 0.01),
        (0.05, {"optimal.gross": 2, "costs.margin": 0.04}, 0.04),
        (-0.01, {}, 0.0),
    ],
)
def test_one_stock_gets_its_excess_return_over_its_risk(expected, settings, excess):
    close = 100 * np.exp(0.01 * (np.arange(300) % 2))  # a volatility of exactly 1% a day
    result = run(
        hand_made.market({"A": close}),
        RETURNS | settings,
        lambda week: [expected if ticker == "A" else np.nan for ticker in week.tickers],
        start=None,
        costs="none",
    )
    assert targets(result)["A"].to_numpy() == pytest.approx(excess / (5 * 63 * 0.01**2))


@pytest.mark.parametrize(("sides", "net", "gross"), [("long", 1.5, 1.5), ("both", 0, 1.5)])
def test_caps_sides_and_leverage_hold(whole, groups, sides, net, gross):
    settings = {"book.max_weight": 0.04, "book.max_group_weight": 0.32, "optimal.gross": gross}
    weights = targets(run(whole, settings | {"book.sides": sides}, groups=groups, costs="none"))
    assert weights.abs().max(axis=None) == pytest.approx(0.04)
    assert weights.abs().T.groupby(groups).sum().max(axis=None) == pytest.approx(0.32)
    assert weights.abs().sum(axis=1).max() == pytest.approx(gross)
    assert weights.sum(axis=1).to_numpy() == pytest.approx(net, abs=1e-8)


@pytest.mark.parametrize(
    ("short", "net", "basket"), [("names", -1, 0), ("basket", 0, 1), ("cash", 0, 0)]
)
def test_a_market_brain_times_it(market, short, net, basket):
    result = run(market, {"book.short": short}, market_brain=alternate)
    weights = targets(result)
    long = pd.DatetimeIndex(result.record.panel.dates[weights.index]).month % 2 == 1
    assert weights.sum(axis=1).to_numpy() == pytest.approx(np.where(long, 1, net))
    assert weights[~long].max(axis=None) == 0
    assert (result.record.plan.basket == basket * ~long).all()


def test_neutral_ranks_within_groups(whole, groups):
    def favours_a(week):
        return week.close[-1] / week.close[-60] + 9 * (np.array(week.groups) == "A")

    def share(neutral):
        weights = targets(
            run(whole, {"book.neutral": neutral}, favours_a, groups=groups, costs="none")
        )
        return weights.T.groupby(groups).sum().loc["A"].mean()

    assert share(False) > 0.8 and share(True) < 0.35


@pytest.mark.parametrize(
    ("sides", "target", "aversion"),
    [("long", 0.08, 5), ("long", 0.25, 5), ("both", 0.06, 5), ("both", 0.06, 60)],
)
def test_a_volatility_target_is_met(whole, sides, target, aversion):
    settings = {"book.sides": sides, "book.target_volatility": target, "costs.commission": 0.001}
    settings["optimal.risk_aversion"] = aversion
    weights = targets(run(whole, settings, costs="none"))
    returns, met = whole.frame().pct_change(), 0
    for row, held in weights.iterrows():
        volatility = (returns.iloc[row - 59 : row + 1] @ held).std() * np.sqrt(252)
        met += abs(volatility / target - 1) < 0.021
        assert volatility < 1.021 * target and held.abs().sum() < 2 + 1e-8
    assert met > 0.8 * len(weights)


@pytest.mark.parametrize("unwanted", [np.nan, -np.inf, False])
def test_what_a_book_would_not_buy_it_does_not_either(market, unwanted):
    def brain(week):
        return np.where(np.arange(len(week)) < 3, np.inf if unwanted else True, unwanted)

    weights = targets(run(market, brain=brain, costs="none")).to_numpy()
    assert weights[:, :3] == pytest.approx(1 / 3) and not weights[:, 3:].any()


def test_it_says_when_caps_keep_cash_and_when_settings_are_idle(market):
    limits = " ".join(run(market, {"book.max_weight": 0.01, "book.size": 5}).limits)
    assert "stayed in cash" in limits and "no notice of book.size" in limits
    assert "optimal.ic had no effect" in " ".join(
        run(market, {"optimal.ic": 0.1}, portfolio=None).limits
    )


def test_bad_input_is_refused(market):
    with pytest.raises(SettingsError, match=r"beyond ledger\.max_leverage"):
        run(market, {"optimal.gross": 3})
    with pytest.raises(BrainError, match="no expected return"):
        run(market, RETURNS, lambda week: week.volume[-1])


@pytest.mark.parametrize("seed", range(4))
def test_rough_markets(seed):
    rough = ft.Market.from_frames(**hand_made.rough_market(seed, days=400, yen=seed % 2))
    settings = {"book.sides": ("long", "both")[seed // 2], "costs.min_turnover": 0}
    result = run(rough, settings, "reversal", start=None)
    assert 0 < targets(result).abs().sum(axis=1).max() < 1 + 1e-8
    assert np.isfinite(result.days["equity"]).all()


@pytest.mark.parametrize("cut", ["2021-06-28", "2021-07-01"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"book.sides": "both", "book.target_volatility": 0.1}, {"ledger.capital": 3e7}],
)
def test_an_update_is_the_uninterrupted_run(market, cut, settings):
    settings = settings | {"luck.draws": 20}
    assert_same(ft.update(run(market.until(cut), settings), market), run(market, settings))


def test_an_update_may_bring_new_tickers(market):
    earlier = run(part(market, slice(400), without=market.tickers[:9]))
    updated = ft.update(earlier, market)
    assert_past_kept(updated, earlier)
    assert targets(updated).iloc[-5:, :9].any(axis=None)


@pytest.mark.parametrize("settings", [{}, {"book.sides": "both", "book.target_volatility": 0.1}])
def test_it_does_not_look_ahead(market, settings):
    found = ft.audit(
        market,
        start=START,
        brain="momentum",
        portfolio="optimal",
        cuts=2,
        settings=QUICK | settings,
    )
    assert len(found.cuts) == 4 and found.cuts["identical"].all()


def test_a_sweeps_cell_is_the_single_run(market):
    swept = ft.sweep(
        market,
        grid={"optimal.risk_aversion": [2, 20]},
        start=START,
        brain="momentum",
        portfolio="optimal",
        settings=QUICK,
    )
    alone = [
        run(market, {"optimal.risk_aversion": each}).summary["final_equity"] for each in (2, 20)
    ]
    assert swept.equity.iloc[-1].tolist() == alone and alone[0] != alone[1]


def test_a_result_can_be_pickled_and_updated(market):
    sent = pickle.loads(pickle.dumps(run(market.until("2021-07-01"))))
    assert_same(ft.update(sent, market), run(market))


def test_the_command_stores_a_run_that_replays(market, cli, tmp_path):
    folder = small_study.saved(market, tmp_path / "market")
    options = ["--brain", "momentum", "--portfolio", "optimal", "--start", START, "--out", "run"]
    status, output, _ = cli("backtest", folder, *options, "--json", *small_study.sets(QUICK))
    assert status == 0
    assert json.loads(output)["final_equity"] == run(ft.load_market(folder)).summary["final_equity"]
    assert cli("replay", "run")[0] == 0
