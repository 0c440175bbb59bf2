import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import flytrader as ft
from flytrader.studies.audit.other_futures import replaced_after
from tests.brains.companions.patterns.planted import random_walks
from tests.hand_made import rough_market

QUICK = {"flyhash.encoder_steps": 5, "flyhash.shuffles": 1, "flyhash.label_shuffles": 1}
ODD = ["<img src=x onerror=alert(1)>", "=1+1", "DATE", "007", 'A,"B"']


@pytest.fixture(scope="module")
def market():
    closes = random_walks(700, 40, seed=3).frame()
    closes.columns = [*ODD, *closes.columns[len(ODD) :]]
    return ft.Market.from_frames(closes.mask(np.random.default_rng(0).random(closes.shape) < 0.02))


@pytest.fixture(scope="module")
def found(market):
    return ft.lab_patterns(market)


@pytest.mark.parametrize("rough", [False, True])
def test_no_future_changes_an_earlier_find_or_score(market, rough):
    market = ft.Market.from_frames(**rough_market(1, days=500)) if rough else market
    whole = ft.lab_patterns(market)
    assert len(whole.finds) > 20
    days = whole.finds["date"].iloc[np.linspace(0, len(whole.finds) - 1, 6).astype(int)]
    for day in np.concatenate([days, days - pd.Timedelta(days=1)]).astype("datetime64[D]"):
        finds = whole.finds[whole.finds["date"] <= day]
        for other in map(ft.lab_patterns, (market.until(day), replaced_after(market, day))):
            assert_frame_equal(other.finds[other.finds["date"] <= day], finds, check_exact=True)
            points = (one.points[one.points["find"] < len(finds)] for one in (other, whole))
            assert_frame_equal(*points, check_exact=True)
            assert_frame_equal(other.scores.loc[:day], whole.scores.loc[:day], check_exact=True)


def test_key_points_are_the_stocks_own_highs_and_lows(market, found):
    closes = market.frame()
    for find, points in found.points.groupby("find"):
        about = found.finds.loc[find]
        own = closes[about["ticker"]]
        assert points["date"].iloc[[0, -1]].tolist() == [about["first_pivot"], about["last_pivot"]]
        assert points["close"].tolist() == own[points["date"]].tolist()
        for point, end in zip(
            points.itertuples(), [*points["date"][1:], about["date"]], strict=True
        ):
            assert (
                own[point.date : end].agg({"high": "max", "low": "min"}[point.turn]) == point.close
            )
    with_lines = found.points.groupby(found.finds["pattern"].loc[found.points["find"]].to_numpy())
    shoulders = with_lines.get_group("inverse head and shoulders")
    assert (shoulders["line"].notna() == (shoulders["turn"] == "high")).all()
    assert shoulders["line"].dropna().to_numpy() == pytest.approx(
        shoulders["close"][shoulders["turn"] == "high"].to_numpy()
    )


def test_the_queue_goes_to_lab_charts_and_its_labels_are_never_replaced(market, cli):
    market.frame().stack().rename("close").rename_axis(["date", "ticker"]).to_csv("prices.csv")
    command = ["lab", "patterns", "prices.csv", "--out", "found"]
    assert cli(*command)[0] == 0
    assert cli(*command, "--overwrite")[0] == 0
    path = Path("found/labels/queue.csv")
    queue = pd.read_csv(path, dtype=str)
    assert queue["label"].isna().all() and len(queue) == len(pd.read_csv("found/finds.csv"))
    judged = queue.index[queue["pattern"] == "double top"][:20]
    queue.loc[judged, "label"] = ["accepted", "rejected"] * 10
    queue.to_csv(path, index=False)
    labelled = path.read_bytes()

    for again in (command, [*command, "--overwrite"]):
        status, _, error = cli(*again)
        assert status == 2 and "labels/queue.csv" in error
    with pytest.raises(ft.SettingsError, match=r"labels/queue\.csv"):
        ft.lab_patterns(market).save("found", overwrite=True)
    assert cli("report", "found")[0] == 0
    assert path.read_bytes() == labelled

    ranked = ft.lab_charts("prices.csv", labels=path, settings=QUICK)
    assert ranked.scoreboard[["accepted", "rejected"]].iloc[0].tolist() == [10, 10]
    finds = ft.lab_patterns(market).finds
    tops = finds[(finds["pattern"] == "double top") & (finds["date"] > market.dates[128])][:-20]
    keys = ["ticker", "date"]
    assert len(ranked.queue.merge(tops, on=keys)) == len(tops) > 50


def test_the_saved_scores_trade_as_the_table_does(market, found, tmp_path):
    saved = found.save(tmp_path / "found", report=False) / "scores.parquet"
    long = pd.read_parquet(saved).astype({"ticker": str})
    wide = long.pivot(index="date", columns="ticker", values="score")
    assert np.array_equal(wide[found.scores.columns], found.scores, equal_nan=True)
    market = market.replace(volume=market.frame() * 0 + 1e6)
    settings = {"luck.draws": 0, "book.size": 3}
    one, other = (ft.backtest(market, scores=s, settings=settings) for s in (saved, found.scores))
    assert len(one.trades) > 50
    assert_frame_equal(one.trades, other.trades)


def test_the_page_is_bounded_and_keeps_names_as_text(market, tmp_path):
    only = ft.Market.from_frames(market.frame()[ODD])
    found = ft.lab_patterns(only, settings={"patterns.drawn": 2})
    page = (found.save(tmp_path / "found") / "report.html").read_text("utf-8")
    assert "&lt;img src=x" in page and "<img" not in page
    drawn = found.finds["pattern"].value_counts().clip(upper=2).sum()
    assert page.count('class="chart"') == drawn < len(found.finds)
    assert ft.report(tmp_path / "found").read_text("utf-8") == page


def test_any_find_can_be_plotted_up_to_its_date(found):
    traces = {trace.name: trace for trace in found.plot(7).data}
    heights = np.array(traces["Key points"].y, float)
    assert heights[~np.isnan(heights)].tolist() == found.points.query("find == 7")["close"].tolist()
    assert pd.Timestamp(traces["Close"].x[-1]) == found.finds["date"][7]
    for wrong in (len(found.finds), "S0007"):
        with pytest.raises(ft.SettingsError, match="no find"):
            found.plot(wrong)


@pytest.mark.parametrize("days", [2, 25])
def test_a_short_history_has_no_finds(cli, days):
    random_walks(days, 2, seed=0).frame().to_csv("prices.csv")
    status, out, _ = cli("lab", "patterns", "prices.csv", "--out", "found", "--json")
    assert (status, json.loads(out)["finds"], json.loads(out)["closes"]) == (0, 0, 2 * days)
    assert cli("report", "found")[0] == 0


def test_weekly_bars_are_refused(market):
    with pytest.raises(ft.DataError, match="weekly bars"):
        ft.lab_patterns(ft.Market.from_frames(market.frame().iloc[::5]))


def test_the_threads_change_nothing(market, found, monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "1")
    assert_frame_equal(ft.lab_patterns(market).points, found.points, check_exact=True)


def test_a_hole_in_the_dates_is_a_gap_too():
    moves = np.random.default_rng(0).normal(0, 0.01, 2000)
    closes = pd.DataFrame({"X": np.exp(moves.cumsum())}, pd.bdate_range("2010-01-01", periods=2000))
    kept = closes[np.arange(2000) % 200 < 170]
    alone = ft.lab_patterns(ft.Market.from_frames(kept)).finds
    beside = ft.lab_patterns(
        ft.Market.from_frames(kept.reindex(closes.index).assign(Y=closes["X"]))
    )
    columns = ["date", "pattern", "first_pivot"]
    expected = beside.finds.query("ticker == 'X'")[columns]
    assert alone[columns].to_numpy().tolist() == expected.to_numpy().tolist() != []
