import json
import shutil

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.reports.run_folder import read_run
from flytrader.studies.school import graduates
from tests.hand_made import without_hashes
from tests.studies.small_study import FIXED, SMALL, market, saved, sets, with_one_price_edited

UNSCHOOLED = FIXED | {"learning.school": False}


def momentum(week):
    return week.close[-1] / week.close[-20]


def jumpiness(market):
    return market.frame().pct_change().abs()


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    return saved(market(), tmp_path_factory.mktemp("replay") / "market")


@pytest.fixture(scope="module")
def backtest(prices):
    result = ft.backtest(prices, start="2024-01-01", settings=UNSCHOOLED | {"luck.draws": 20})
    return result, result.save(prices.with_name("backtest"), report=False)


@pytest.fixture
def copied(backtest, tmp_path):
    return without_hashes(shutil.copytree(backtest[1], tmp_path / "copy"))


@pytest.fixture(scope="module")
def study():
    return ft.train(market(), rules="published", settings=UNSCHOOLED).weeks


def failed(replay):
    return [check.name for check in replay.checks if check.held is False]


def replay_weeks(weeks, **options):
    return ft.replay(weeks, market(), **{"rules": "published", "settings": UNSCHOOLED} | options)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_run_replays_on_its_own_market_with_any_thread_count(cli, backtest, monkeypatch, threads):
    monkeypatch.setenv("FLYTRADER_THREADS", threads)
    status, output, _ = cli("replay", backtest[1], "--json", "--no-report", "--out", "replay")
    summary = json.loads(output)
    assert status == 0 and summary["reproduces"] is True and not summary["changed"]["data"]
    assert {"weeks.csv", "lead.csv", "checkpoints"} <= {row["name"] for row in summary["checks"]}
    assert str(backtest[1]) in summary["compared_with"]
    compared = pd.read_csv("replay/compared.csv")
    assert compared["net"].tolist() == compared["expected_net"].tolist()


@pytest.mark.parametrize("days_later", [2, 7])
def test_one_edited_price_is_found_and_blamed_on_the_data(cli, backtest, tmp_path, days_later):
    weeks = backtest[0].weeks
    week = weeks.index[(weeks["direction"] == "long") & (weeks.index > 10)][0]
    ticker = weeks["long_book"][week].split()[0]
    day = weeks["date"][week] + pd.Timedelta(days=days_later)
    edited = with_one_price_edited(market(), day, ticker)
    status, output, _ = cli("replay", backtest[1], saved(edited, tmp_path / "m"), "--no-report")
    assert status == 1 and "reproduces: false" in output and "The data changed" in output
    assert f"first week that differs is {weeks['date'][week]:%Y-%m-%d}" in output
    assert "Unchanged: settings" in output


def test_a_market_that_is_now_vouched_for_is_other_data(backtest, prices):
    replay = ft.replay(backtest[1], ft.load_market(prices).replace(vouched=True))
    assert "The data changed: vouched is now true." in repr(replay)


def test_changed_settings_and_versions_are_named(copied):
    replay = ft.replay(copied, settings={"costs.commission": 0.002})
    assert not replay and "costs.commission from 0.001 to 0.002" in repr(replay)
    document = json.loads((copied / "run.json").read_text())
    document["settings"]["book"]["size"] = 5
    document["versions"]["numpy"] = "1.0"
    (copied / "run.json").write_text(json.dumps(document))
    replay = ft.replay(copied)
    assert replay.summary["changed"] == {"data": False, "settings": True, "version": True}
    assert not replay and "numpy from 1.0" in repr(replay)


def test_one_bit_of_a_stored_table_is_enough(copied):
    weeks = read_run(copied).tables["weeks"].astype({"date": str})
    weeks.to_csv(copied / "weeks.csv", index=False, lineterminator="\r\n")
    assert ft.replay(copied)
    weeks.loc[7, "net"] = np.nextafter(weeks.loc[7, "net"], 1)
    weeks.to_csv(copied / "weeks.csv", index=False)
    replay = ft.replay(copied)
    assert failed(replay) == ["weeks.csv"] and replay.summary["first_difference"] == weeks.date[7]
    weeks[:5].to_csv(copied / "weeks.csv", index=False)
    assert ft.replay(copied).summary["first_difference"] == weeks.date[5]


def test_an_edited_summary_or_checkpoint_does_not_reproduce(copied):
    document = json.loads((copied / "run.json").read_text())
    document["summary"]["sharpe"] = 3.0
    (copied / "run.json").write_text(json.dumps(document))
    (copied / "checkpoints/end/stock_brain.safetensors").write_bytes(b"other")
    assert failed(ft.replay(copied)) == ["summary.sharpe", "checkpoints"]


def test_a_training_run_and_a_school_are_retrained_from_nothing(tmp_path, monkeypatch):
    settings = SMALL | {"luck.draws": 20}
    trained = ft.train(market(), test="2024-02-01:", settings=settings, ablations=True)
    folder = trained.save(tmp_path / "train", report=False)
    school = ft.school(2, settings=SMALL).save(tmp_path / "school", report=False)
    monkeypatch.setattr(graduates, "cache_folder", lambda: pytest.fail("it used the cache"))
    assert ft.replay(folder, market()) and ft.replay(school)
    assert {"exams.csv", "checkpoints"} <= set(failed(ft.replay(school, seed=3)))


@pytest.mark.parametrize("kind", ["weights", "scores"])
def test_given_targets_replay_without_their_file(prices, tmp_path, kind):
    close = market().frame().iloc[300::21, :10]
    given = {kind: close.div(close.sum(axis=1), axis=0)}
    folder = ft.backtest(prices, settings=SMALL, **given).save(tmp_path / "run", report=False)
    assert ft.replay(folder) and not ft.replay(folder, costs="none")


def test_a_run_from_a_checkpoint_replays_without_the_original(prices, tmp_path):
    first = ft.backtest(prices, end="2023-12-31", settings=UNSCHOOLED).save(
        tmp_path / "a", report=False
    )
    second = ft.backtest(prices, checkpoint=first / "checkpoints/end", settings={"luck.draws": 0})
    shutil.rmtree(first)
    assert ft.replay(second.save(tmp_path / "b", report=False))


@pytest.mark.parametrize("rules", ["published", "realistic"])
def test_an_updated_run_replays_as_one(tmp_path, rules):
    earlier = market().until("2024-06-12")
    causal = FIXED | {"rules.raw_turnover": True, "rules.dated_spreads": True}
    begun = ft.backtest(earlier, start="2024-01-01", rules=rules, settings=causal)
    updated = ft.update(begun, market()).save(tmp_path / "updated", report=False)
    assert failed(ft.replay(updated, market())) == []


def test_a_market_that_has_grown_is_cut_at_the_runs_end(tmp_path):
    result = ft.backtest(market().until("2024-06-12"), brain="momentum", settings=SMALL)
    replay = ft.replay(result.save(tmp_path / "run", report=False), market())
    assert replay and "cut at the run's 2024-06-12" in repr(replay)


def test_a_users_code_runs_only_when_it_is_given_again(prices, tmp_path):
    own = {"brain": momentum, "inputs": [jumpiness]}
    model = {"costs.commission": lambda market: 0.002}
    result = ft.backtest(prices, start="2024-06-01", settings=SMALL | model, **own)
    folder = result.save(tmp_path / "run", report=False)
    for options, message in (
        (own, "give that cost model again"),
        ({"inputs": [jumpiness], "settings": model}, "--brain FILE.py:NAME"),
        ({"brain": momentum, "settings": model}, "--input FILE.py:NAME"),
    ):
        with pytest.raises(ft.SettingsError, match=message):
            ft.replay(folder, **options)
    assert ft.replay(folder, settings=model, **own)
    assert not ft.replay(folder, settings=model, **own | {"brain": lambda week: -momentum(week)})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"kind": "sweep"}, "holds a sweep"),
        ({"request": {}}, "damaged at request.brain"),
        ({"settings": 3}, "damaged at settings"),
        ({"market": {"source": "gone"}}, "no market at gone"),
        ({"market": {"source": None, "simulated": False}}, "Give the market"),
    ],
)
def test_a_folder_that_cannot_be_replayed_says_why(cli, copied, damage, message):
    document = json.loads((copied / "run.json").read_text())
    (copied / "run.json").write_text(json.dumps(document | damage))
    status, _, error = cli("replay", copied)
    assert status == 2 and message in error


def test_options_that_would_do_nothing_or_harm_are_refused(cli, copied):
    for arguments, message in (
        ((copied, "--seeds", 3), "Leave out --seeds"),
        ((copied, "--start", "2024-03-01"), "Leave out --start"),
        ((copied, "--out", copied, "--overwrite"), "the record itself"),
        ((copied / "weeks.csv",), "Give its MARKET"),
        (("published", "--brain", "momentum"), "Leave out --brain"),
        (("publishd",), "the word published"),
    ):
        status, _, error = cli("replay", *arguments)
        assert status == 2 and message in error


@pytest.mark.parametrize(("half_spread", "status"), [(0.002, 0), (0.007, 1)])
def test_the_authors_tokyo_weeks_hold_only_at_his_costs(cli, shared, half_spread, status):
    record, tokyo = shared / "expected/tokyo_weeks.csv", shared / "markets/tokyo"
    options = sets({"costs.half_spread": half_spread, "brain.short_threshold": 1.5})
    found = cli("replay", record, tokyo, "--rules", "published", *options, "--no-report", "--json")
    assert (found[0], json.loads(found[1])["reproduces"]) == (status, not status)


def test_each_bound_on_another_programs_weeks_can_fail_alone(study):
    assert len(study) > 200 and replay_weeks(study)
    wobble = np.resize([1, -1], len(study)) * study["net"].std()
    flipped = np.where(study["direction"] == "long", "short", "long")

    def flip(count):
        return study.assign(direction=np.where(study.index < count, flipped, study["direction"]))

    for within, beyond, check in (
        (
            study.assign(net=study["net"] + 0.0004),
            study.assign(net=study["net"] - 0.0006),
            "mean net",
        ),
        (
            study.assign(net=study["net"] + 0.09 * wobble),
            study.assign(net=study["net"] + 0.11 * wobble),
            "correlation of net",
        ),
        (flip(2), flip(3), "directions"),
        (study[::-1], study[:-1], "dates"),
    ):
        assert replay_weeks(within) and failed(replay_weeks(beyond)) == [f"Weeks: {check}"]


def test_a_record_may_lack_its_stages_or_be_spelled_otherwise(study, tmp_path):
    test = study[study["stage"] == "test"]
    assert replay_weeks(test) and replay_weeks(study.drop(columns="stage"))
    sides = np.where(test["direction"] == "long", 1, -1)
    other = pd.DataFrame({"Date": test["date"], "Side": sides, "Net return": test["net"]})
    other.to_csv(tmp_path / "w.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    assert replay_weeks(tmp_path / "w.csv")


def test_a_record_outside_the_default_stages_brings_its_own_dates():
    dates = {
        "pretrain": "2021-01-01:2022-06-30",
        "validation": "2022-07-01:2023-06-30",
        "test": "2023-07-01:2024-06-30",
    }
    weeks = ft.train(market(), rules="published", settings=UNSCHOOLED, **dates).weeks
    assert replay_weeks(weeks) and replay_weeks(weeks.drop(columns="stage"), **dates)


@pytest.mark.parametrize("rules", ["published", "realistic"])
def test_a_backtests_weeks_replay_as_a_backtest(rules):
    options = {"rules": rules, "settings": UNSCHOOLED}
    weeks = ft.backtest(market(), start="2023-03-07", end="2024-03-05", **options).weeks
    for record in (weeks, weeks.drop(columns="stage")):
        replay = replay_weeks(record, rules=rules)
        assert replay and "agree within" in replay.details[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weeks: weeks.drop(columns="net"), "net"),
        (lambda weeks: weeks.assign(direction="up"), "direction 'up' is unknown"),
        (lambda weeks: weeks.assign(stage="final"), "stage 'final' is unknown"),
        (lambda weeks: weeks.assign(net=weeks["net"].shift()), "no net return"),
        (lambda weeks: pd.concat([weeks, weeks[:1]], ignore_index=True), "repeats"),
        (
            lambda weeks: weeks.assign(date=weeks["date"] + pd.Timedelta(days=700)),
            "Give the prices",
        ),
    ],
)
def test_an_unusable_record_is_refused(study, change, message):
    with pytest.raises(ft.DataError, match=message):
        replay_weeks(change(study))
