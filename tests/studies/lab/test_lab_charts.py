import json

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from benchmarks.companions import planted_charts

QUICK = {"flyhash.shuffles": 2, "flyhash.encoder_steps": 60, "flyhash.label_shuffles": 30}


@pytest.fixture(scope="module")
def planted():
    return planted_charts()


def overall(found):
    return found.scoreboard[found.scoreboard["pattern"] == "(all)"].set_index("arm")


@pytest.mark.parametrize("wiring", ["random", "measured"])
def test_planted_shapes_are_separated_and_shuffled_labels_are_not(planted, wiring, request):
    market, labels = planted
    settings = dict(QUICK)
    if wiring == "measured":
        edges = request.getfixturevalue("shared") / "connectomes/pn_kc.csv"
        settings["flyhash.connectome"] = str(edges)
    found = ft.lab_charts(market, labels=labels, settings=settings)
    arms = overall(found)
    assert found.wiring == wiring
    assert list(arms.index) == ["floor", "hash", "shuffle_1", "shuffle_2", "encoder"]
    assert arms["auc"].nunique() == 5
    assert (found.scoreboard["auc"] > 0.8).all()
    assert (abs(arms["chance"] - 0.5) < 0.03).all()
    shuffled = labels.assign(label=np.random.default_rng(0).permutation(labels["label"]))
    arms = overall(ft.lab_charts(market, labels=shuffled, settings=settings))
    assert (abs(arms["auc"] - 0.5) < 0.1).all()


def test_knowing_a_tickers_own_charts_wins_nothing():
    # Each ticker repeats one chart with one label: only a readout that saw the ticker could tell.
    random = np.random.default_rng(0)
    closes = pd.DataFrame(np.tile(random.uniform(50, 60, (128, 60)), (4, 1)))
    closes = closes.set_axis(pd.bdate_range("2020-01-01", periods=512)).add_prefix("S")
    labels = [(day, name, n % 2) for day in closes.index[127::128] for n, name in enumerate(closes)]
    labels = pd.DataFrame(labels, columns=["date", "ticker", "label"])
    found = ft.lab_charts(ft.Market.from_frames(closes), labels=labels, settings=QUICK)
    assert (found.scoreboard["auc"] < 0.7).all()


@pytest.mark.parametrize("arm", ["hash", "encoder", "floor"])
def test_the_queue_puts_unlabelled_charts_with_the_shape_first(planted, arm):
    market, labels = planted
    hidden = labels["ticker"] >= "S30"
    given = labels.assign(label=labels["label"].astype(float).mask(hidden))
    queue = ft.lab_charts(market, labels=given, settings=QUICK | {"flyhash.rank_by": arm}).queue
    truth = queue.merge(labels, on=["pattern", "ticker", "date"])
    assert len(truth) == len(queue) == hidden.sum()
    assert truth.groupby("pattern").head(10)["label"].mean() > 0.8
    assert truth.groupby("pattern").tail(10)["label"].mean() < 0.2


def test_without_empty_labels_each_latest_chart_is_ranked_where_it_has_none(planted):
    market, labels = planted
    queue = ft.lab_charts(market, labels=labels, settings=QUICK).queue
    assert len(queue) == 40 * 2  # each latest chart is labelled for one of the three patterns
    assert set(queue["date"]) == {labels["date"].max()}


def test_a_chart_ends_at_its_stocks_last_close_and_one_that_stopped_is_not_ranked(planted):
    market, labels = planted
    closes = market.frame().copy()
    labels = labels[labels["date"] < closes.index[-30]]
    closes.loc[closes.index[-3:], "S01"] = closes.loc[closes.index[-20:], "S02"] = np.nan
    found, then = (
        ft.lab_charts(ft.Market.from_frames(frame), labels=labels, settings=QUICK)
        for frame in (closes, closes[:-3])
    )
    paused, before = (each.queue.query("ticker == 'S01'") for each in (found, then))
    assert set(paused["date"]) == {closes.index[-4]}
    assert paused["score"].tolist() == before["score"].tolist()
    assert "S02" not in set(found.queue["ticker"])
    assert found.notes[-1].endswith("stopped trading: S02.")


def test_the_thread_count_changes_nothing(planted, monkeypatch):
    runs = []
    for threads in "13":
        monkeypatch.setenv("FLYTRADER_THREADS", threads)
        runs.append(ft.lab_charts(planted[0], labels=planted[1], settings=QUICK).as_dict())
    assert runs[0] == runs[1]


def test_charts_without_prices_are_named_and_a_thin_pattern_has_no_figure(planted):
    market, labels = planted
    extra = [("S01", "2015-02-02", "flag", True), ("S01", "2030-01-01", "flag", True)]
    extra += [("S02", "2016-02-02", "flag", True), ("S02", "2016-02-02", "wedge", None)]
    extra = pd.DataFrame(extra, columns=labels.columns).astype({"date": labels["date"].dtype})
    found = ft.lab_charts(market, labels=pd.concat([labels, extra]), settings=QUICK)
    assert found.notes[1].endswith("too few closes in their 128 days: S01 2015-02-02.")
    assert found.notes[2].endswith("after their stock's last price: S01 2030-01-01.")
    assert "wedge" in found.notes[3]
    assert found.scoreboard.set_index("pattern").loc["flag", "auc"].isna().all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("S01,2016-01-04,maybe", "line 2: 'maybe' is no label"),
        ("S1,2016-01-04,accepted", "no prices for them"),
        ("S01,2016-01-04,accepted\ns01,2016-01-04,rejected", "given twice"),
        ("S01,2016-01-04,accepted\nS02,2016-01-04,rejected", "two tickers or more"),
        ("S01,2016-01-04,", "two tickers or more"),
    ],
)
def test_bad_labels_are_refused(planted, tmp_path, rows, message):
    (tmp_path / "labels.csv").write_text(f"ticker,date,label\n{rows}\n")
    with pytest.raises(ft.DataError, match=message):
        ft.lab_charts(planted[0], labels=tmp_path / "labels.csv")


def test_weekly_bars_are_refused(planted):
    weekly = ft.Market.from_frames(planted[0].frame()[::5])
    with pytest.raises(ft.DataError, match="has weekly bars"):
        ft.lab_charts(weekly, labels=planted[1], settings=QUICK)


def test_the_command_prints_a_table_or_json(planted, cli, tmp_path):
    market, labels = planted
    market.frame().to_csv(tmp_path / "prices.csv")
    words = labels["label"].map({True: "Accepted", False: "rejected"})
    hostile = labels["pattern"].replace("double top", "[red]\x1b[2Jtop")
    labels.assign(label=words, pattern=hostile).to_csv(tmp_path / "labels.csv", index=False)
    command = ["lab", "charts", "prices.csv", "--labels", "labels.csv", "--seed", 3]
    command += [part for key, value in QUICK.items() for part in ("--set", f"{key}={value}")]
    status, out, _ = cli(*command, "--json")
    hashed = json.loads(out)["scoreboard"][1]
    assert (status, hashed["arm"], hashed["accepted"]) == (0, "hash", labels["label"].sum())
    status, out, _ = cli(*command)
    assert status == 0
    assert f"{hashed['auc']:.3f}" in out
    assert "seeded random wiring" in out
    assert r"[red]\x1b[2Jtop" in out
