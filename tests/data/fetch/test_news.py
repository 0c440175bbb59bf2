import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

import flytrader as ft
from tests.data.fetch.checks import contents

SLOW_DOWN = 200, "Please limit requests to one every 5 seconds."
QUERIES = Path("market/news_queries.toml")


def news_rows(ticker=""):
    rows = pd.read_csv("market/news.csv", index_col="date", dtype={"ticker": str})
    return rows[rows.pop("ticker").fillna("") == ticker]


def own_prices(*days):
    Path("market").mkdir(exist_ok=True)
    Path("market/prices.csv").write_text(
        "date,ticker,close\n" + "".join(f"{d},A,1\n" for d in days)
    )
    Path("market/benchmark.csv").write_text(f"date,close\n{days[0]},1\n")


def test_counts_and_tone_for_the_market_and_a_company(gdelt, cli):
    gdelt.lacking = ["2024-02-10", "2024-02-11"]
    arguments = "fetch", "--tickers", "7203.T,1301.T", "--company", "7203.T=Toyota & Sons", "--json"
    assert json.loads(cli(*arguments)[1])["news_companies"] == 1
    for rows in (news_rows(), news_rows("7203.T")):
        expected = {"total": 112, "bullish": 12, "bearish": 3, "monitored": 50_000, "tone": 1.2}
        assert rows.loc["2024-02-12"].to_dict() == expected
        assert (rows.index[0], rows.index[-1]) == ("2023-09-02", "2024-03-08")
        assert len(rows) == 189 - 2
        assert not set(gdelt.lacking) & set(rows.index)
    assert gdelt.asked[5]["query"].startswith('"Toyota & Sons" (rally OR')
    assert {asked["agent"] for asked in gdelt.asked} == {f"flytrader/{ft.__version__}"}
    assert all(b["at"] - a["at"] >= timedelta(seconds=5) for a, b in pairwise(gdelt.asked))
    market = ft.load_market("market")
    assert market.market_news.total[-1, 0] == market.stock_news.total[-1, 0] == 108
    assert market.stock_news.columns.tolist() == [market.column_of["7203.T"]]


@pytest.mark.parametrize(("every", "stated"), [(7, "week"), (7, None), (7, "day"), (999, "month")])
def test_weekly_points_do_not_pass_as_daily(gdelt, every, stated):
    gdelt.override = lambda asked: gdelt.timeline(asked, every, stated)
    assert "not in days" in ft.fetch(tickers="7203.T", news=True).news_failed["market"]
    assert ft.load_market("market").market_news is None
    assert len(gdelt.asked) == 3


def test_a_span_that_comes_in_weeks_is_asked_for_in_parts(gdelt):
    def in_weeks_if_long(asked):
        span = pd.Timestamp(asked["enddatetime"]) - pd.Timestamp(asked["startdatetime"])
        return gdelt.timeline(asked, 7, "week") if span.days > 100 else None

    ft.fetch(tickers="7203.T", news=True, out="daily")
    gdelt.override = in_weeks_if_long
    assert ft.fetch(tickers="7203.T", news=True).news_failed == {}
    assert Path("market/news.csv").read_bytes() == Path("daily/news.csv").read_bytes()


def test_a_daily_tone_on_few_days_is_kept(gdelt):
    gdelt.override = lambda asked: "tone" in asked["mode"] and gdelt.timeline(asked, 7, "day")
    ft.fetch(tickers="7203.T", news=True)
    assert news_rows().count()[["total", "tone"]].tolist() == [189, 27]


def test_an_unfinished_utc_day_is_left_out(yahoo):
    yahoo.clock.time = datetime(2024, 3, 7, 9, tzinfo=UTC)
    assert ft.fetch(tickers="7203.T", news=True).last == "2024-03-07"
    assert news_rows().index[-1] == "2024-03-06"


def test_nothing_is_asked_before_the_archive_begins_nor_for_too_short_a_span(gdelt):
    own_prices("2016-12-29", "2016-12-30")
    assert "begins on 2017-01-01" in ft.fetch(into="market", news=True).news_failed["market"]
    own_prices("2016-12-29", "2017-01-03")
    assert ft.fetch(into="market", news=True).news_days == 3
    spans = {(asked["startdatetime"], asked["enddatetime"]) for asked in gdelt.asked}
    assert spans == {("20170101000000", "20170115235959")}


@pytest.mark.parametrize("fault", [SLOW_DOWN, (429, ""), (503, ""), (200, ""), (None, "")])
def test_a_passing_fault_is_retried(gdelt, fault):
    own_prices("2024-03-01")
    gdelt.override = lambda _: len(gdelt.asked) <= 2 and fault
    assert ft.fetch(into="market", news=True).news_failed == {}
    assert (len(gdelt.asked), len(news_rows())) == (6, 91)


HOURLY = {"series": "Article Count", "data": [{"date": "20240301T010000Z", "value": 1, "norm": 9}]}


@pytest.mark.parametrize(
    ("reply", "words", "requests"),
    [
        ((200, "The specified phrase is too short.\n"), "too short; edit news_queries.toml", 1),
        ((200, "Parentheses may only be used around OR'd statements."), "Parentheses", 1),
        (SLOW_DOWN, "limiting requests", 6),
        ((500, "oops"), "HTTP 500", 4),
        ((200, '{"timeline": [{"ser'), "no usable answer", 4),
        ((200, "{}"), "no article", 1),
        ((200, json.dumps({"timeline": [HOURLY]})), "whole days", 1),
    ],
)
def test_a_news_failure_loses_no_prices(gdelt, cli, reply, words, requests):
    gdelt.override = lambda _: reply
    status, out, _ = cli("fetch", "--tickers", "7203.T", "--news")
    assert (status, len(gdelt.asked)) == (0, requests)
    assert "News failed: market" in out
    assert words in out
    market = ft.load_market("market")
    assert (len(market.dates), market.market_news) == (71, None)


def test_no_match_is_zero_but_a_missing_day_is_not(gdelt):
    def timeline(series, values):
        data = [{"date": f"2024020{d}T000000Z", "value": v, "norm": n} for d, v, n in values]
        return 200, json.dumps({"timeline": [{"series": series, "data": data}]})

    own_prices("2024-03-01")
    replies = [
        timeline("Article Count", [(1, 5, 900), (2, 0, 900), (3, 0, 0), (4, 7, 900)]),
        timeline("Article Count", [(1, 2, 900), (2, 0, 900), (3, 0, 0)]),
        (200, "{}"),
        timeline("Average Tone", [(day, -1.5 * (day == 1), 0) for day in (1, 2, 3, 4)]),
    ]
    gdelt.override = lambda _: replies.pop(0)
    ft.fetch(into="market", news=True)
    assert Path("market/news.csv").read_text().splitlines() == [
        "date,total,bullish,bearish,monitored,tone,ticker",
        "2024-02-01,5,2,0,900,-1.5,",
        "2024-02-02,0,0,0,900,,",
    ]


def test_stored_days_outlive_a_gap_but_not_an_edited_query(gdelt):
    own_prices("2024-03-01")
    ft.fetch(into="market", news=True)
    gdelt.lacking = ["2024-02-10"]
    ft.fetch(into="market", news=True)
    assert "2024-02-10" in news_rows().index

    edited = 'market = "Topix"\n[companies]\nA = "Sony"\nB = "Nobody"\n'
    QUERIES.write_text(edited)
    assert ft.fetch(into="market", news=True).news_failed == {"B": "no such stock in this market"}
    assert [asked["query"] for asked in gdelt.asked[8::4]] == ["Topix", "Sony"]
    assert "2024-02-10" not in news_rows().index
    assert QUERIES.read_text() == edited


def test_interrupted_news_resumes_and_a_refresh_keeps_it(gdelt):
    gdelt.override = lambda _: len(gdelt.asked) > 6 and (500, "")
    assert list(ft.fetch(tickers="7203.T", companies={"7203.T": "Toyota"}).news_failed) == [
        "7203.T"
    ]
    assert len(news_rows()) == 189
    gdelt.reset(gdelt.clock)
    assert ft.fetch(into="market", news=True).news_companies == 1
    assert len(gdelt.asked) == 2

    before = Path("market/news.csv").read_bytes()
    ft.fetch(out="market")
    gdelt.override = lambda _: (500, "")
    assert list(ft.fetch(out="market", news=True).news_failed) == ["market", "7203.T"]
    assert Path("market/news.csv").read_bytes() == before


def test_the_users_own_news_is_replaced_only_when_asked():
    own_prices("2024-03-01")
    own = "date,total,bullish,bearish,monitored,tone\n2024-02-01,1,1,0,9,0.5\n"
    Path("market/news.csv").write_text(own)
    assert "your own" in ft.fetch(into="market", news=True).news_failed["market"]
    assert Path("market/news.csv").read_text() == own
    assert ft.fetch(into="market", news=True, overwrite=True).news_days == 91


@pytest.mark.parametrize("text", ["market = (", 'markt = "x"', "market = 3"])
def test_a_slip_in_the_queries_is_refused_before_any_request(yahoo, text):
    own_prices("2024-03-01")
    QUERIES.write_text(text)
    before = contents(Path("market"))
    with pytest.raises(ft.SettingsError, match=r"news_queries\.toml cannot be used"):
        ft.fetch(into="market", news=True)
    assert (yahoo.log, contents(Path("market"))) == ([], before)


def test_recorded_timelines(yahoo, gdelt, shared):
    replies = shared / "samples" / "replies"
    gdelt.override = lambda a: (200, (replies / f"gdelt_{a['mode']}_RETYPED.json").read_text())
    yahoo.clock.time = datetime(2026, 10, 21, 12, tzinfo=UTC)
    own_prices("2026-10-21")
    ft.fetch(into="market", news=True)
    assert news_rows()[["total", "monitored", "tone"]].to_numpy().tolist() == [
        [37, 76163, -0.8574],
        [90, 146057, -0.511],
        [122, 156425, -0.4403],
    ]
