"""A factor study as it is used: its sources, its verdict, its files and its refusals."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import flytrader as ft
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.placebo import placebo_of
from flytrader.data.synthetic.simulated import exchangeable_market
from tests import hand_made
from tests.studies.small_study import SMALL, market, saved


def momentum(prices=None):
    close = (prices or market()).frame()
    return close.shift(21) / close.shift(252)


def found_in(study):
    return study.summary["factors"][study.summary["strongest"]]


def test_a_brain_its_table_and_its_input_are_one_factor():
    study = ft.factor(market(), brain="momentum")
    own = {"own": lambda week: week.close[-22] / week.close[-253]}
    weekly = {"start": study.ic.index[0], "settings": {"schedule.every": 5}}
    for other in (
        ft.factor(market(), brain=own),
        ft.factor(market(), scores=momentum(), **weekly),
        ft.factor(market(), inputs=[momentum], only="momentum"),
    ):
        assert_frame_equal(other.ic, study.ic)
    assert study.ic.columns.tolist() == [1, 5, 21, 63]


def test_params_reach_the_brains_that_take_them():
    def own(week, days=5):
        return week.close[-22] / week.close[-1 - days]

    study = ft.factor(market(), brain=[own, "momentum"], settings={"params.days": 252})
    assert_frame_equal(study.ic["own()"], study.ic["momentum"])
    with pytest.raises(ft.SettingsError, match="Did you mean params"):
        ft.factor(market(), brain=own, settings={"params.dayz": 252})


def test_a_checkpoint_gives_its_brain(tmp_path):
    run = ft.backtest(market(), start="2023-06-01", end="2023-12-29", settings=SMALL)
    folder = run.save(tmp_path / "run") / "checkpoints" / "end"
    learned = json.loads((folder / "config.json").read_bytes())["learned_until"]
    study = ft.factor(market(), checkpoint=folder)
    assert study.summary["start"] == learned and study.settings.brain.cells == 200


def test_every_form_of_a_table_gives_the_same(tmp_path):
    wide = momentum().iloc[300:400]
    long = wide.rename_axis(columns="ticker").stack().rename("score").reset_index()
    long.to_parquet(path := tmp_path / "mine.parquet")
    forms = [wide, wide.iloc[::-1, ::-1], wide.assign(OTHER=1.0), long, path]
    study = ft.factor(market(), scores=forms)
    assert study.factors == ("scores 1", "scores 2", "scores 3", "scores 4", "mine")
    assert (study.ic.index == wide.index).all()
    for name in study.factors:
        assert_frame_equal(study.ic[name], study.ic["mine"])
    assert study.correlations.to_numpy() == pytest.approx(1)
    assert any("OTHER" in limit for limit in study.limits)


def test_factors_with_other_days_are_measured_as_they_are_alone():
    tables = {"daily": -momentum(), "monthly": momentum().iloc[260::21]}
    both, figures = ft.factor(market(), scores=tables), ["ic", "t", "net_spread", "turnover"]
    for name, table in tables.items():
        alone = ft.factor(market(), scores=table).table[figures]
        np.testing.assert_allclose(both.table[both.table["factor"] == name][figures], alone)
    assert both.correlations.loc["daily", "monthly"] == pytest.approx(-1)


def test_a_list_of_events_is_compared_with_the_other_stocks():
    events = market().frame().pct_change(fill_method=None) > 0.06
    cells = events.rename_axis(columns="ticker").stack().rename("score")
    listed = ft.factor(market(), scores=cells[cells].astype(int).reset_index())
    assert_frame_equal(listed.table, ft.factor(market(), scores=events).table)
    assert listed.quantile_returns[1].notna().tolist() == [True, False, False, False, True]


def test_a_table_with_zeros_keeps_its_blanks():
    flags = (momentum() > 1).astype(float).iloc[300:400, :40].reindex(columns=market().tickers)
    study = ft.factor(market(), scores=[flags, flags + 2])
    assert_frame_equal(study.ic["scores 1"], study.ic["scores 2"])
    assert not any("events" in limit for limit in study.limits)


def some_events(step):
    """On every `step`th day, eight stocks have 1 and the others nothing."""
    close = market().frame().iloc[300:600:step]
    draws = pd.DataFrame(np.random.default_rng(0).random(close.shape), *close.axes)
    return draws.where(draws.rank(axis=1) <= 8) * 0 + 1


def test_a_later_score_does_not_change_how_events_are_read():
    events, changed = some_events(3), some_events(3)
    changed.iloc[-1, 0] = 2
    study, other = (ft.factor(market(), scores=table) for table in (events, changed))
    assert_frame_equal(study.ic.iloc[:-1], other.ic)
    assert any(limit.startswith("On 100 date(s), scores has") for limit in study.limits)


@pytest.mark.parametrize("every", [1, 5, "month_end"])
def test_events_keep_their_dates_on_a_schedule(every):
    events = some_events(3)
    study = ft.factor(market(), scores=events, settings={"schedule.every": every})
    assert_frame_equal(study.ic, ft.factor(market(), scores=events).ic)


def test_a_saturdays_events_join_fridays():
    fridays = some_events(1).loc[lambda table: table.index.day_of_week == 4]
    split = pd.concat([fridays.iloc[:, ::2], fridays.iloc[:, 1::2].shift(freq="D")])
    assert_frame_equal(*(ft.factor(market(), scores=table).ic for table in (split, fridays)))


def test_factors_with_no_day_in_common_are_compared_by_their_latest_ranks():
    scores = momentum()
    tables = {"a": scores.iloc[300:400:5], "b": scores.iloc[301:401:5], "c": scores.iloc[500::5]}
    found = ft.factor(market(), scores=tables).correlations
    ranked = scores.where(market().frame("eligible"))
    daily = ranked.iloc[301:401:5].corrwith(ranked.shift(), axis=1, method="spearman")
    assert found.loc["a", "b"] == pytest.approx(daily.mean()) and np.isnan(found.loc["a", "c"])


def test_minus_infinity_is_the_worst_score():
    scores = momentum().iloc[300:400]
    study = ft.factor(market(), scores=[scores.mask(scores < 1, low) for low in (-np.inf, 0)])
    assert_frame_equal(study.ic["scores 1"], study.ic["scores 2"])


def test_a_learner_gives_the_scores_of_its_backtest():
    chosen = {"brain": "fly", "start": "2024-01-01", "settings": SMALL | {"fills.at": "close"}}
    study, run = ft.factor(market(), horizons=5, **chosen), ft.backtest(market(), **chosen)
    weekly = run.run.tables["brain"].set_index("date")["rank_ic"]
    halted = ~(market().frame("volume") > 0)
    waits = ((halted | halted.shift(-5, fill_value=False)) & market().frame("eligible")).any(axis=1)
    days = study.ic.index.difference(waits.index[waits])
    assert len(days) > 40
    np.testing.assert_allclose(study.ic.loc[days, 5], weekly[days], atol=1e-12)


def test_the_inputs_are_corrected_for_their_number():
    study = ft.factor(market(), inputs=[momentum], horizons=(5, 21))
    assert {"beta", "momentum"} < set(study.factors) and "news_tone" not in study.factors
    assert study.summary["tests"] == len(study.table) == 2 * len(study.factors)
    best = study.table.loc[study.table["p"].idxmin()]
    assert best["p_ranks"] == pytest.approx(min(best["p"] * len(study.table), 1))
    assert (study.table["p_signal"] >= study.table["p_ranks"]).all()


def test_placebos_seldom_show_a_signal_even_in_slow_factors():
    panel, alarms = panel_of(market("2015-01-01"), ft.Rules()), 0
    for number in range(40):
        copy = placebo_of(panel, np.random.default_rng(number))
        volatility = copy.frame().pct_change(fill_method=None).rolling(252, 60).std()
        tables = [momentum(copy).iloc[::10], volatility.iloc[::10]]
        study = ft.factor(copy, scores=tables, horizons=(21, 63, 126), costs="none")
        alarms += (study.table["p_signal"] < 0.05).any()
    assert alarms <= 4


@pytest.mark.parametrize(
    ("signal", "commission", "lasts", "words"),
    [
        ("momentum", 0.001, 63, "the longest horizon tested, and it pays its costs"),
        ("reversal", 0.0, 5, "it lasts up to 5 days, and it pays its costs"),
        ("reversal", 0.05, 5, "it does not pay its costs"),
    ],
)
def test_a_planted_signal_is_found_with_its_length(signal, commission, lasts, words):
    panel = panel_of(exchangeable_market(0, 100, 1800), ft.Rules())
    copy = placebo_of(panel, np.random.default_rng(0), 0.06, signal)
    close = copy.frame()
    scores = momentum(copy) if signal == "momentum" else close / close.shift(5)
    study = ft.factor(copy, scores=scores, costs="none", settings={"costs.commission": commission})
    found = found_in(study)
    assert (found["verdict"], found["lasts"]) == ("signal", lasts)
    assert found["direction"] == (1 if signal == "momentum" else -1)
    assert words in study.summary["headline"]


def headline_with(effects, scores, **choices):
    """Each score moves the return of the given days after the fill by its effect."""
    rng = np.random.default_rng(1)
    steps = rng.normal(0, 0.015, scores.shape)
    for day, effect in effects.items():
        steps[day + 1 :] += effect * scores[: -day - 1]
    close = hand_made.table({f"S{n:02}": 50 * (1 + steps[:, n]).cumprod() for n in range(100)})
    table = pd.DataFrame(scores, *close.axes)
    study = ft.factor(ft.Market.from_frames(close), scores=table, costs="none", **choices)
    return study.summary["headline"]


def test_the_sentence_says_only_what_the_days_show():
    draws = np.random.default_rng(0).normal(size=(900, 100))
    assert "it shows within the first 21 days," in headline_with({1: 0.002}, draws, horizons=21)
    turning = headline_with({1: 0.004} | dict.fromkeys(range(6, 22), -0.0001), draws)
    assert "within the first day, the opposite holds on days 6 to 21, and" in turning


def test_a_gain_too_short_to_test_is_not_called_a_loss():
    fixed = np.tile(np.random.default_rng(0).normal(size=100), (450, 1))
    settings = {"costs.commission": 0.005, "schedule.every": 5}
    headline = headline_with({1: 0.0006}, fixed, horizons=(1, 63), settings=settings)
    assert "held for 63 days, covers too few periods to test" in headline


def test_several_factors_are_named_in_the_title():
    assert repr(ft.factor(market(), only="beta,volatility")).startswith("Factors: beta, volatility")


@pytest.mark.parametrize("leak", ["winners", "losers", "events"])
def test_scores_from_later_prices_are_called_a_leak(leak):
    close = market().frame()
    later = close.shift(-5) / close
    scores = {"winners": later, "losers": -later, "events": later > 1.08}[leak]
    study = ft.factor(market(), scores=scores)
    assert study.summary["suspected_leak"] and not found_in(study)["pays"]
    assert found_in(study)["foresight"][1]["mean"] == pytest.approx(1, abs=0.02)
    assert repr(study).startswith("!! Suspected leak")


def test_a_few_weeks_are_not_judged():
    study = ft.factor(market(), brain="momentum", start="2024-12-01")
    assert found_in(study)["verdict"] == "untested" and study.ic[63].isna().all()


def test_the_command_saves_a_run_whose_report_can_be_rebuilt(cli, tmp_path):
    folder = saved(market(), tmp_path / "market")
    momentum().iloc[260::5].to_csv("007.csv")
    groups = {"ticker": market().tickers, "group": np.arange(80) % 2}
    pd.DataFrame(groups).to_csv("groups.csv", index=False)
    options = "--brain reversal --scores 007.csv --groups groups.csv --horizons 21,5 --out run"
    status, output, _ = cli("factor", folder, *options.split(), "--json")
    twin = ft.factor(folder, brain="reversal", scores="007.csv", horizons=(5, 21))
    assert status == 0 and json.loads(output) == twin.summary
    tables = {path.stem for path in (tmp_path / "run").glob("*.csv")}
    assert tables == {"factors", "ic", "by_year", "by_group", "by_liquidity", "correlations"}
    report = tmp_path / "run" / "report.html"
    page = report.read_text("utf-8")
    assert cli("report", "run")[0] == 0 and report.read_text("utf-8") == page and "By group" in page


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        *(({"horizons": bad}, "whole numbers") for bad in (0, [], "a", [1.5], None, "1,-5", True)),
        ({"horizons": 5000, "only": "beta"}, "shorter horizon"),
        ({"quantiles": 1}, "from 2 to 20"),
        ({"only": "bete"}, "Did you mean beta"),
        ({"only": "news_tone"}, "has 5 eligible stocks with scores"),
        ({"brain": "equal"}, "has 5 eligible stocks with scores"),
        ({"scores": []}, "scores is empty"),
        ({"scores": lambda: momentum().iloc[:, :3]}, "give the rest 0"),
        ({"scores": lambda: momentum() * np.inf}, "infinite"),
        ({"scores": lambda: momentum() * np.nan}, "no scores"),
        ({"scores": lambda: momentum().loc[:"2022"], "start": "2024-01-01"}, "overlap"),
        ({"scores": lambda: momentum().loc["2024":], "end": "2023-06-30"}, "The scores run from"),
        ({"scores": lambda: momentum() > 1, "end": "2020-06-30"}, "after the end, give a later"),
        ({"scores": momentum, "start": "2024-01-01", "end": "2023-01-01"}, "is after the end"),
        ({"scores": momentum, "inputs": [momentum]}, "--only"),
        ({"market_brain": "long"}, "Give a brain"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(choices, words):
    if callable(make := choices.get("scores")):
        choices = choices | {"scores": make()}
    with pytest.raises(ft.FlytraderError, match=words):
        ft.factor(market(), **choices)
