import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from safetensors.numpy import load_file
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

import flytrader as ft
from flytrader.data.parts import Series
from flytrader.reports.render.html import render
from tests.studies.small_study import FIXED, SMALL, market, saved, scaled, sets

RULES = ("published", "realistic")
FOLDERS = [
    "0_untrained",
    "1_after_school",
    "2_after_pretrain",
    "3_after_validation",
    "4_after_blind_test",
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A study under the published rules, and its folder."""
    settings = SMALL | {"luck.draws": 50}
    result = ft.train(market(), rules="published", settings=settings, ablations=True)
    return result, result.save(tmp_path_factory.mktemp("train") / "run", report=False)


def stage(table, name):
    return table[table["stage"] == name].reset_index(drop=True)


def newey_west_t(series):
    lags = int(4 * (len(series) / 100) ** (2 / 9))
    fit = OLS(np.asarray(series), np.ones(len(series)))
    return fit.fit(cov_type="HAC", cov_kwds={"maxlags": lags}).tvalues[0]


def test_tokyo_gives_the_weeks_of_the_authors_program(cli, shared):
    settings = {"costs.half_spread": 0.002, "brain.short_threshold": 1.5, "luck.draws": 0}
    arguments = ("--rules", "published", *sets(settings), "--out", "run", "--no-report", "--json")
    status, output, _ = cli("train", shared / "markets/tokyo", *arguments)
    ours, his = pd.read_csv("run/weeks.csv"), pd.read_csv(shared / "expected/tokyo_weeks.csv")
    assert status == 0 and json.loads(output)["reproduces_published_result"] is None
    same = ["stage", "date", "direction", "eligible", "long_book"]
    assert ours[same].values.tolist() == his[same].values.tolist()
    for name in ("net", "benchmark", "cost"):
        assert ours[name].tolist() == approx(his[name].tolist(), abs=1e-9)


def test_the_threshold_is_the_one_with_the_higher_validation_t(trained):
    scores = {}
    for theta in (0.75, 1.5):
        settings = SMALL | {"brain.short_threshold": theta}
        known = ft.train(market().until("2023-12-31"), rules="published", settings=settings)
        weeks = stage(known.weeks, "validation")
        scores[theta] = newey_west_t(weeks["net"] - weeks["benchmark"])
        assert known.threshold == (theta, True, {})
    choice = trained[0].threshold
    assert choice.validation_t == approx(scores) and scores[0.75] != approx(scores[1.5])
    assert choice.chosen == max(scores, key=scores.get) == trained[0].settings.brain.short_threshold


@pytest.mark.parametrize("rules", RULES)
def test_replacing_every_test_day_cannot_change_the_threshold(rules):
    rng, day, whole = np.random.default_rng(0), np.datetime64("2023-12-31"), market()

    def noise(dates, *columns):
        later = (dates > day).reshape(-1, *[1] * len(columns))
        return np.where(later, rng.uniform(0.5, 2, (len(dates), *columns)), 1.0)

    def scrambled(series):
        return Series(series.dates, series.values * noise(series.dates))

    other = replace(
        scaled(whole, noise(whole.dates, len(whole.tickers))),
        benchmark=scrambled(whole.benchmark),
        fx={currency: scrambled(series) for currency, series in whole.fx.items()},
    )
    first, second = (ft.train(prices, rules=rules, settings=SMALL) for prices in (whole, other))
    assert first.threshold == second.threshold and len(first.threshold.validation_t) == 2
    assert first.summary["total_return"] != second.summary["total_return"]


def test_realistic_stages_share_one_book_and_one_grid():
    result = ft.train(market(), settings=FIXED)
    rows = market().dates.searchsorted(result.weeks["date"].to_numpy().astype("datetime64[D]"))
    assert rows[0] == 260 and set(np.diff(rows)) == {5}
    pretrain, validation, test = result.stages.values()
    assert pretrain["final_equity"] == validation["capital"] != 200_000
    assert validation["final_equity"] == test["capital"] == stage(result.days, "test")["equity"][0]
    assert np.prod(1 + result.weeks["net"]) * 200_000 == approx(test["final_equity"])
    for name, summary in result.stages.items():
        assert stage(result.trades, name)["commission"].sum() == approx(summary["cost_commission"])


def test_published_stages_each_start_from_cash(trained):
    result = trained[0]
    for name, first in (("validation", "2022-01-03"), ("test", "2024-01-01")):
        assert (result.stages[name]["start"], result.stages[name]["capital"]) == (first, 200_000)
        assert stage(result.trades, name)["commission"].sum() == approx(
            result.stages[name]["cost_commission"]
        )


def test_one_book_trades_on_between_stages_and_counts_it_in_neither():
    result = ft.train(market(), validation=("2022-01-01", "2022-12-31"), settings=FIXED)
    between = stage(result.weeks, "between")
    assert set(between["date"].dt.year) == {2023} and "between" not in result.stages
    assert sum(summary["weeks"] for summary in result.stages.values()) + len(between) == len(
        result.weeks
    )


@pytest.mark.parametrize("rules", RULES)
def test_a_market_without_test_days_says_that_nothing_was_blind(rules):
    result = ft.train(market().until("2022-09-16"), rules=rules, settings=SMALL)
    assert result.summary["stage"] == "validation" and list(result.checkpoints) == FOLDERS[:4]
    assert "no blind test" in result.limits[0] and "(not blind)" in repr(result)


@pytest.mark.parametrize("continuous", [True, False])
def test_ruin_ends_an_account_and_no_more(continuous):
    soaring = np.where(market().dates > np.datetime64("2022-06-15"), 4.0, 1.0)[:, None]
    settings = SMALL | {"rules.continuous_stages": continuous, "luck.draws": 20}
    result = ft.train(
        scaled(market(), soaring), market_brain=lambda week: -1, settings=settings, ablations=True
    )
    assert result.stages["validation"]["ruined"] and ("test" in result.stages) != continuous
    assert "Equity reached zero on 2022-06-1" in repr(result)
    assert len(result.run.tables["weeks"]) == sum(one["weeks"] for one in result.stages.values())


def test_a_market_that_starts_late_skips_the_stages_before_it():
    result = ft.train(market("2023-01-02"), settings=SMALL)
    assert list(result.stages) == ["test"] and result.threshold == (1.5, False, {})
    assert "pretrain or validation" in result.limits[0]


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        ({"test": "2024-01-01:2026-01-01"}, "usable range is 2020-01-01 to 2024-12-31"),
        ({"pretrain": "2015-01-01:2021-12-31"}, "outside the data"),
        ({"validation": "2024-07-01:", "test": "2022-01-01:2022-12-31"}, "must end before"),
        ({"test": "2024-12-01:2024-02-01"}, "holds no whole period"),
        ({"test": "2024-01-01"}, "takes FIRST:LAST"),
        ({"test": "soon:later"}, "not a date"),
    ],
)
def test_impossible_stage_dates_are_refused(dates, message):
    with pytest.raises(ft.SettingsError, match=message):
        ft.train(market(), brain="momentum", settings=SMALL, **dates)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"test": "2023-01-01:"},
            {"pretrain": "2021-12", "validation": "2022-12", "test": "2024-12"},
        ),
        ({"test": "2021-09-01:"}, {"pretrain": "2021-08", "test": "2024-12"}),
        ({"pretrain": ":2024-03-31"}, {"pretrain": "2024-03", "test": "2024-12"}),
        (
            {"test": ":2024-06-30"},
            {"pretrain": "2021-12", "validation": "2023-12", "test": "2024-06"},
        ),
        (
            {"pretrain": "2021-07-01:", "test": "2023-01-01:"},
            {"pretrain": "2021-12", "validation": "2022-12", "test": "2024-12"},
        ),
    ],
)
def test_default_stages_give_way_to_those_that_are_set(given, expected):
    weeks = ft.train(market(), brain="momentum", **given).weeks
    assert weeks.groupby("stage")["date"].max().dt.strftime("%Y-%m").to_dict() == expected


def test_a_short_stage_is_annualised_neither_in_the_terminal_nor_in_the_report():
    study = ft.train(market(), brain="momentum", validation="2023-11-13:2023-12-31")
    stage = study.stages["validation"]
    for shown in (repr(study), render(study.run)):
        assert f"{stage['total_return']:+.1%}" in shown
        assert f"{stage['annual_return']:+.1%}" not in shown


def test_a_market_without_a_stage_or_without_eligible_stocks_is_refused():
    with pytest.raises(ft.SettingsError, match="none of the default stages"):
        ft.train(market("2010-01-01", "2012-01-01"), brain="momentum")
    for rules in RULES:
        with pytest.raises(ft.DataError, match="eligible"):
            ft.train(market(), rules=rules, settings=SMALL | {"costs.min_turnover": 1e12})


def test_the_log_measures_the_five_checkpoints(trained):
    folder = trained[1]
    log = json.loads((folder / "training_log.json").read_text())
    assert sorted(path.name for path in (folder / "checkpoints").iterdir()) == FOLDERS
    for brain in ("stock_brain", "market_brain"):
        states = [load_file(folder / f"checkpoints/{name}/{brain}.safetensors") for name in FOLDERS]
        weights = np.array([np.append(state["w_long"], state["w_short"]) for state in states])
        moved = [change[brain] for change in log["weight_change"].values()]
        assert (weights[0] == 1).all() and min(moved) > 0
        assert moved == approx(np.abs(np.diff(weights, axis=0)).mean(axis=1))
        assert all((state["pn_to_kc"] == states[0]["pn_to_kc"]).all() for state in states)
    last = ft.FlyBrain.load(folder / "checkpoints" / FOLDERS[-1])
    assert log["preferences"]["test"] == dict(zip(ft.FEATURES, last.preferences(), strict=True))
    assert len(log["exams"]) == 10 and list(log["stages"]) == ["pretrain", "validation", "test"]


def test_a_loaded_checkpoint_continues_bit_for_bit(trained):
    result, folder = trained
    continued = ft.backtest(
        market(),
        start="2024-01-01",
        checkpoint=folder / "checkpoints/3_after_validation",
        rules="published",
        settings={"luck.draws": 0},
    )
    unbroken = stage(result.weeks, "test").drop(columns="stage")
    pd.testing.assert_frame_equal(continued.weeks.drop(columns="stage"), unbroken, check_exact=True)
    ours, theirs = continued.checkpoint.files(""), result.checkpoints[FOLDERS[-1]].files("")
    for name in ("/stock_brain.safetensors", "/market_brain.safetensors"):
        assert ours[name] == theirs[name]


def test_a_checkpoint_is_refused_for_days_that_it_learned_from(cli, trained, tmp_path):
    checkpoint = trained[1] / "checkpoints/3_after_validation"
    command = ("backtest", saved(market(), tmp_path / "market"), "--checkpoint", checkpoint)
    quick = ("--set", "luck.draws=0", "--no-report")
    assert cli(*command, "--start", "2024-01-01", *quick)[0] == 0
    status, _, error = cli(*command, "--start", "2023-12-01", *quick)
    assert status == 2 and "learned from prices up to 2023-12-29" in error


def test_the_model_cards_quick_start(tmp_path):
    from flytrader import FEATURES, FlyBrain

    folder = ft.train(market(), settings={"luck.draws": 0}).save(tmp_path / "run", report=False)
    brain = FlyBrain.load(folder / "checkpoints/4_after_blind_test", "stock_brain")
    rng = np.random.default_rng(0)
    inputs = np.clip(rng.normal(size=(100, len(FEATURES))), -2.5, 2.5)
    balance, score = brain.decide(inputs)
    held = np.isin(np.arange(100), np.argsort(-score)[:20]).astype(float)
    brain.feel(inputs, position=held, outcome=rng.normal(size=100))
    assert score.std() > 0 and (brain.decide(inputs)[0] != balance).all()
    for name, neurons, cells in (("stock_brain", 110, 2000), ("market_brain", 50, 500)):
        state = load_file(folder / f"checkpoints/0_untrained/{name}.safetensors")
        shapes = [state[key].shape for key in ("pn_to_kc", "w_long", "w_short", "tuning_centers")]
        assert shapes == [(neurons, cells), (neurons + cells,), (neurons + cells,), (5,)]


@pytest.mark.parametrize(
    ("ablation", "change"),
    [
        ("no_news", {"inputs.news": False}),
        ("no_school", {"learning.school": False}),
        ("no_love", {"brain.love": 0}),
    ],
)
def test_an_ablation_is_the_whole_study_without_that_part(trained, ablation, change):
    full = trained[0]
    settings = SMALL | change | {"brain.short_threshold": full.threshold.chosen}
    without = ft.train(market(), rules="published", settings=settings)
    lead = stage(full.weeks, "test")["net"] - stage(without.weeks, "test")["net"]
    figures = full.ablations[ablation]
    assert figures["annual_return"] == without.summary["annual_return"]
    assert figures["full_minus_this"] == approx(52 * lead.mean())
    assert without.weight_change != full.weight_change


def test_never_short_keeps_the_weeks_that_were_long_anyway():
    timid = ft.train(
        market(), rules="published", settings=SMALL | {"book.sides": "long"}, ablations=True
    )
    assert timid.ablations["never_short"]["full_minus_this"] == approx(0, abs=1e-12)
    settings = SMALL | {"brain.short_threshold": 0}
    bold = ft.train(market(), rules="published", settings=settings, ablations=True)
    assert bold.summary["share_short"] > 0 and bold.ablations["never_short"]["full_minus_this"] != 0


def test_holm_takes_every_test_of_the_study_as_one_family(trained):
    result = trained[0]
    luck = ("excess", "selection", "selection_matched", "timing")
    raw = {name: result.summary[f"p_{name}"] for name in luck}
    raw |= {name: figures["p_full_better"] for name, figures in result.ablations.items()}
    adjusted = multipletests([1 if p is None else p for p in raw.values()], method="holm")[1]
    expected = {name: p for name, p in zip(raw, adjusted, strict=True) if raw[name] is not None}
    assert {name: test["p_holm"] for name, test in result.holm.items()} == approx(expected)
    assert len(raw) == 8


def test_a_users_own_object_learns_each_week_once():
    class Counter:
        lessons = 0

        def __call__(self, week):
            return week.inputs[:, 0]

        def learn(self, outcome):
            self.lessons += 1

    brain = Counter()
    result = ft.train(market(), brain=brain, market_brain="fly", settings=SMALL, ablations=True)
    assert brain.lessons == len(result.course.records[0].weeks) - 1


def test_the_command_trains_another_brain(cli, tmp_path):
    folder = saved(market(), tmp_path / "market")
    options = ("--brain", "momentum", "--test", "2024-02-01:", *sets({"luck.draws": 20}))
    status, output, _ = cli("train", folder, *options, "--out", "run", "--no-report")
    assert status == 0 and "momentum on" in output and "After Holm" in output
    assert stage(pd.read_csv("run/weeks.csv"), "test")["date"][0].startswith("2024-02-0")
    assert not (tmp_path / "run/checkpoints").exists()
