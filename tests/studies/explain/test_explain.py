import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import norm

import flytrader as ft
from flytrader.data.loading.save import save_market
from flytrader.reports.measures.attribution import factor_returns
from flytrader.reports.measures.exposures import Known
from tests import hand_made, rough_runs
from tests.stored_runs import for_each_stored_run
from tests.studies.small_study import SMALL
from tests.studies.update.test_corrections import CORRECTED, first

STOCKS, DAYS = 240, pd.bdate_range("2018-01-01", periods=800)
TICKERS = [f"S{number:03}" for number in range(STOCKS)]
SECTORS = pd.Series([f"sector {number % 6}" for number in range(STOCKS)], TICKERS)
YEAR, START = 261, 300
NO_LUCK = {"luck.draws": 0}


def planted(extra=0.0, sd=0.003, market_sd=0.005, overnight=False, **fields):
    """Every stock earns 10% a year with the market, and `extra`; no volume is given."""
    rng = np.random.default_rng(0)
    common = rng.normal(0, market_sd, (len(DAYS), 1))
    common[START + 1 :] -= common[START + 1 :].mean()
    returns = 0.1 / YEAR + common + extra / YEAR + sd * rng.standard_normal((len(DAYS), STOCKS))
    close = pd.DataFrame(100 * np.cumprod(1 + returns, axis=0), DAYS, TICKERS)
    opens = {"open": close.shift().fillna(100)} if overnight else {}
    return ft.Market.from_frames(close, **{"groups": SECTORS, "currency": "USD"} | opens | fields)


def holding(market, chosen, size=1.0, **settings):
    chosen = np.broadcast_to(chosen, (len(DAYS), STOCKS))[START::5]
    weights = pd.DataFrame(size * chosen / chosen.sum(axis=1)[:, None], DAYS[START::5], TICKERS)
    return ft.backtest(market, weights=weights, costs="none", settings=NO_LUCK | settings)


def assert_parts(explanation, within=0.015, **expected):
    annual = explanation.parts["annual"].drop("compounding")
    assert annual.to_dict() == approx(dict.fromkeys(annual.index, 0) | expected, abs=within)


def assert_adds_up(explanation, result):
    parts, summary = explanation.parts, result.summary
    assert parts["gain"].sum() == approx(summary["final_equity"] - summary["capital"], abs=0.001)
    assert parts["total"].sum() == approx(summary["total_return"], abs=1e-9)
    assert parts["annual"].sum() == approx(summary["annual_return"], abs=1e-9)
    assert np.prod(1 + explanation.days.sum(axis=1)) - 1 == approx(
        summary["total_return"], abs=1e-9
    )
    assert explanation.styles["gain"].sum() == approx(parts["gain"]["styles"], abs=0.001)
    assert explanation.groups["gain"].sum() == approx(parts["gain"]["groups"], abs=0.001)


def test_the_whole_pool_is_the_market_and_nothing_else():
    result = holding(planted(), np.ones(STOCKS), 0.5, **{"fills.at": "close"})
    assert_parts(explanation := ft.explain(result), 0.001, market=0.05)
    assert explanation.summary["net_exposure"] == approx(0.5, abs=0.01)
    assert "came from the market" in repr(explanation)


def test_a_planted_group_and_groups_that_are_given_later():
    member = (SECTORS == "sector 2").to_numpy()
    extra = 0.2 * (member - member.mean())
    explanation = ft.explain(holding(planted(extra), member), styles=[])
    assert_parts(explanation, market=0.1, groups=0.2 * 5 / 6)
    assert explanation.groups["exposure"].to_dict() == approx({"sector 2": 1}, abs=0.01)
    assert "above all sector 2" in " ".join(repr(explanation).split())
    ungrouped = holding(planted(extra, groups=None), member)
    assert_parts(ft.explain(ungrouped, styles=[]), market=0.1, own=0.2 * 5 / 6)
    given = ft.explain(ungrouped, styles=[], groups=SECTORS)
    pd.testing.assert_frame_equal(given.parts, explanation.parts)


def test_a_planted_style():
    """Calm stocks earn more, by their normal score in volatility. A calm market lets it show."""
    score = norm.ppf((np.random.default_rng(1).permutation(STOCKS) + 0.5) / STOCKS)
    market = planted(-0.1 * score, 0.003 * np.exp(0.5 * score), market_sd=0)
    explanation = ft.explain(holding(market, score < -0.8), styles=["volatility", "return_1w"])
    assert_parts(explanation, market=0.1, styles=-0.1 * score[score < -0.8].mean())
    assert explanation.styles["exposure"]["volatility"] == approx(-1.35, abs=0.1)
    assert explanation.styles["annual"]["return_1w"] == approx(0, abs=0.005)


@pytest.mark.parametrize(("edge", "words"), [(0.06, "luck is unlikely"), (0.3, "earns no credit")])
def test_a_planted_edge_in_single_stocks_is_their_own(edge, words):
    picks = np.random.default_rng(2).random((len(DAYS) // 5, STOCKS)).argsort(axis=1) < 12
    picks = np.repeat(picks, 5, axis=0)
    market = planted(edge * (np.roll(picks, 1, axis=0) - 0.05))
    explanation = ft.explain(holding(market, picks, **{"fills.at": "close"}))
    assert_parts(explanation, 0.025, market=0.1, own=0.95 * edge)
    assert explanation.parts["t"]["own"] > 3 and "illiquidity" not in explanation.styles.index
    assert words in " ".join(repr(explanation).split())


def test_a_planted_currency_with_interest_and_costs():
    yen = pd.Series(100 * (1 + 0.08 / YEAR) ** -np.arange(len(DAYS)), DAYS)
    market = planted(currency="JPY", fx={"JPY": yen})
    settings = {"ledger.cash_rate": 0.06, "costs.commission": 0.01}
    result = holding(market, np.ones(STOCKS), 0.5, **settings)
    costs = -result.summary["annual_cost"]
    explanation = ft.explain(result)
    assert_parts(explanation, 0.002, market=0.05, currency=0.04, interest=0.03, costs=costs)
    assert_adds_up(explanation, result)


def test_a_fill_at_the_open_meets_the_market_from_the_open():
    """All of each day's move follows its open, and the book is in the market on rising days."""
    market = planted(sd=0.0, overnight=True)
    rises = market.frame().pct_change().shift(-1).iloc[START:-1] > 0
    result = ft.backtest(market, weights=rises / STOCKS, costs="none", settings=NO_LUCK)
    parts = ft.explain(result).parts
    assert parts["annual"]["market"] > 0.4 and parts["gain"]["own"] == approx(0, abs=0.01)


def test_the_fit_equals_least_squares_with_a_column_for_each_group():
    rng = np.random.default_rng(0)
    scores, groups, returns = rng.normal(size=(90, 3)), np.arange(90) % 4, rng.normal(size=(2, 90))
    scores[:, 0] += groups
    scores -= scores.mean(axis=0)
    found = factor_returns(Known(np.ones(90, bool), scores, groups), returns, 4)
    design = np.column_stack((scores, np.eye(4)[groups]))
    fit = np.linalg.lstsq(design, (returns - returns.mean(axis=1)[:, None]).T)[0].T
    assert np.allclose(found, np.column_stack((returns.mean(axis=1), fit)))


def test_cutting_the_future_changes_no_earlier_day():
    market = simulated()
    whole, cut = (
        ft.explain(ft.backtest(each, brain="reversal", settings=NO_LUCK)).days
        for each in (market, market.until("2023-03-15"))
    )
    assert cut[["styles", "groups"]].std().all()
    pd.testing.assert_frame_equal(whole.loc[cut.index], cut, check_exact=True)


@cache
def simulated():
    market = ft.simulated_market(0, 150, "2020-06-01", "2024-12-31")
    return market.replace(groups={name: f"g/{at % 3}" for at, name in enumerate(market.tickers)})


@pytest.mark.parametrize("seed", range(24))
def test_parts_add_up_and_a_folder_gives_the_same_without_its_code(seed, tmp_path):
    result = rough_runs.run(seed)
    groups = {name: at % 2 for at, name in enumerate(result.market.tickers)}
    explanation = ft.explain(result, groups=groups)
    assert_adds_up(explanation, result)
    currency = result.document["currency_gain"]
    assert explanation.parts["gain"]["currency"] == approx(currency, abs=0.001)
    stored = ft.explain(result.save(tmp_path, report=False), result.market, groups=groups)
    for name in ("parts", "days", "contributions", "positions"):
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(explanation, name), atol=1e-6)
    assert stored.limits == explanation.limits


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_a_training_run_is_explained_over_its_blind_test(rules, tmp_path):
    training = ft.train(simulated(), rules=rules, settings=SMALL | NO_LUCK)
    explanation = ft.explain(training)
    assert_adds_up(explanation, training)
    folder = training.save(tmp_path, report=False)
    pd.testing.assert_frame_equal(ft.explain(folder, simulated()).parts, explanation.parts)
    with pytest.raises(ft.DataError, match="running it again"):
        ft.explain(folder, simulated(), settings={"costs.commission": 0.01})


def test_a_corrected_past_is_restated():
    updated = ft.update(first(), CORRECTED["adjusted"])
    explanation = ft.explain(updated)
    assert_adds_up(explanation, updated)
    assert explanation.days["restated"].tolist() == approx([0, 0, -0.75, 0, 3, 0, 0])
    assert any("`restated`" in limit for limit in explanation.limits)


@for_each_stored_run
def test_folders_of_older_formats(run, market):
    explanation = ft.explain(run, market)
    summary = json.loads((run / "run.json").read_bytes())["summary"]
    assert explanation.parts["total"].sum() == approx(summary["total_return"], abs=1e-9)
    assert "restated" not in explanation.parts.index and "Where the return" in repr(explanation)


def test_a_folder_needs_no_cost_model(tmp_path):
    result = ft.backtest(
        simulated(), brain="momentum", settings=NO_LUCK | {"costs.commission": lambda _: 0.004}
    )
    assert_adds_up(ft.explain(result.save(tmp_path, report=False), simulated()), result)


def test_weekly_bars_have_no_styles_and_an_explanation_can_be_pickled():
    market = ft.Market.from_frames(planted().frame().iloc[::5])
    weights = pd.DataFrame(0.1, market.dates[::2], TICKERS[:10])
    result = ft.backtest(market, weights=weights, costs="none", settings={"fills.at": "close"})
    explanation = pickle.loads(pickle.dumps(ft.explain(result)))
    assert_adds_up(explanation, result)
    assert explanation.styles.empty and "Styles need daily prices" in explanation.limits[0]
    assert explanation.contributions.equals(result.contributions)


@pytest.mark.parametrize(("extra", "words"), [(-0.2, "more than luck"), (-0.002, "luck can")])
def test_a_loss_on_single_stocks_is_called_a_loss(extra, words):
    chosen = np.arange(STOCKS) < 12
    explanation = ft.explain(holding(planted(extra * chosen), chosen), styles=[])
    said = " ".join(repr(explanation).split())
    assert "single stocks lost" in said and words in said


def test_refusals(tmp_path):
    result = hand_made.run({"A": [10, 11, 12, 14]}, {0: {"A": 1}})
    folder, other = result.save(tmp_path, report=False), hand_made.market({"A": [10, 8, 7, 5]})
    for arguments, choices, words in (
        ((result,), {"styles": ["value"]}, "no style 'value'"),
        ((result,), {"styles": 5}, "no style 5"),
        ((result,), {"styles": [["beta"]]}, "no style"),
        ((result,), {"styles": "illiquidity"}, "needs volume"),
        ((result, other.frame()), {}, "Leave out: market"),
        ((folder,), {}, "Give the market"),
        ((folder, other), {}, "do not give the returns"),
        ((folder, hand_made.market({"A": [10, 11]})), {}, "include that day"),
        ((folder, other), {"brain": "momentum"}, "Leave out: brain"),
        ((result.days,), {}, "DataFrame cannot be explained"),
    ):
        with pytest.raises(ft.FlytraderError, match=words):
            ft.explain(*arguments, **choices)


def test_the_command(cli):
    Path("market").mkdir()
    save_market(simulated(), Path("market"))
    assert cli("backtest", "market", "--brain", "momentum", "--out", "run")[0] == 0
    status, text, _ = cli("explain", "run", "--out", "why")
    assert status == 0 and "The largest part of its" in text and "g/1" in text
    assert "Parts by year" in Path("why/report.html").read_text("utf-8")
    summary = json.loads(cli("explain", "run", "market", "--style", "beta", "--json")[1])
    assert list(summary["styles"]) == ["beta"]
    assert sum(part["annual"] for part in summary["parts"].values()) == approx(
        summary["annual_return"]
    )
    for arguments in (("why",), ("run", "--out", "run", "--overwrite"), ("nowhere",)):
        status, _, error = cli("explain", *arguments)
        assert status == 2 and error.startswith("Error: ")
