import numpy as np
import pytest
from numpy.testing import assert_array_equal

from flytrader import DataError, load_market
from flytrader.data.parts import ALWAYS, FOREVER


@pytest.fixture
def load(tmp_path):
    (tmp_path / "prices.csv").write_text("date,A,BRK-B\n2024-01-02,1,2\n")

    def run(name, text):
        (tmp_path / f"{name}.csv").write_text(text)
        return load_market(tmp_path, currency="USD")

    return run


def days(*texts):
    return np.array(texts, "datetime64[D]")


def test_the_benchmark_is_sorted_and_prefers_total_return(load):
    text = "Date;Close;Adj Close\n15.01.2024;9;8,5\n12.01.2024;7;6,5\n11.01.2024;null;null\n"
    market = load("benchmark", text)
    assert_array_equal(market.benchmark.dates, days("2024-01-12", "2024-01-15"))
    assert_array_equal(market.benchmark.values, [6.5, 8.5])
    assert market.benchmark_name == "Benchmark"


@pytest.mark.parametrize(
    "text",
    [
        "date,currency,units_per_usd\n2024-01-03,jpy,141\n2024-01-02,JPY,140\n2024-01-02,GBP,.8\n",
        "date,JPY,GBP\n2024-01-02,140,0.8\n2024-01-03,141,\n",
    ],
)
def test_fx_long_or_wide(load, text):
    fx = load("fx", text).fx
    assert {code: list(s.values) for code, s in fx.items()} == {"GBP": [0.8], "JPY": [140, 141]}


def test_spreads(load):
    text = "ticker,spread,date,market_open\nA,0.02,2024-01-02,false\nbrk-b,0.1%,,\nZ,0.1,,\n"
    market = load("spreads", text)
    dates, columns, values, market_open = market.spreads
    assert_array_equal(dates, [ALWAYS, np.datetime64("2024-01-02")])
    assert (list(columns), list(values), list(market_open)) == (
        [1, 0],
        [0.001, 0.02],
        [True, False],
    )
    assert [f.kind for f in market.findings] == ["unmatched_ticker"]


def test_membership_reports_near_matches(load):
    text = "ticker,start_date,end_date\nA,2020-01-01,\nBRK.B,2010-02-16,\nA,,2001-01-01\n"
    market = load("membership", text)
    assert_array_equal(market.membership.starts, [ALWAYS, np.datetime64("2020-01-01")])
    assert_array_equal(market.membership.ends, [np.datetime64("2001-01-01"), FOREVER])
    near, never = market.findings
    assert near.ticker == "BRK.B" and "Is it BRK-B?" in near.detail and "BRK-B" in never.detail


def test_a_day_without_news_is_absent(load):
    text = "date,total,monitored,tone,ticker\n2024-01-01,5,90,-1,\n2024-01-03,6,80,2,\n"
    market = load("news", text + "2024-01-02,1,70,,BRK-B\n")
    news = market.market_news
    assert_array_equal(news.dates, days("2024-01-01", "2024-01-02", "2024-01-03"))
    assert_array_equal(
        np.hstack([news.total, news.monitored, news.tone, news.bullish]).T,
        [[5, 0, 6], [90, 0, 80], [-1, np.nan, 2], [0, 0, 0]],
    )
    assert (list(news.columns), list(market.stock_news.columns)) == ([-1], [1])


def test_splits_and_features(load):
    market = load("splits", "date,ticker,ratio\n2024-01-02,A,2\n2024-01-02,A,2\n")
    assert list(market.splits.values) == [2, 2]
    text = "date,ticker,P/E,name\n2024-01-02,BRK-B,9,\n2023-01-02,A,8,-1\n"
    features = load("features", text).features
    assert {n: list(f.values) for n, f in features.items()} == {"P/E": [8, 9], "name": [-1]}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("benchmark", "date,close\n2024-01-02,0\n", "line 2.*above zero"),
        ("benchmark", "date,close\n2024-01-02,1\n2024-01-02,2\n", "2024-01-02 is given twice"),
        ("benchmark", "date,SPY,QQQ\n2024-01-02,1,2\n", "Keep one"),
        ("fx", "date,currency,rate\n2024-01-02,JPY,140\n", "no column for units_per_usd"),
        ("fx", "date,currency,units_per_usd\n2024-01-02,GBp,80\n", "whole GBP"),
        ("spreads", "ticker,spread\nA,20\n", "line 2.*basis points"),
        ("spreads", "ticker,spread\nA,0.1\nA,0.2\n", "A is given twice"),
        ("membership", "ticker,start,end\nA,2024-01-02,2023-01-02\n", "starts after"),
        ("membership", "ticker,start,end\nA,2024-01-02,someday\n", "'someday' is not a date"),
        ("membership", "ticker,start,end\nZ,2024-01-02,\n", "No ticker"),
        ("splits", "date,ticker,ratio\n2024-01-02,A,2:01\n", "'2:01' is not a number"),
        ("splits", "date,ticker,ratio\n2024-01-02,A,\n", "new shares per old"),
        ("news", "date,total\n2024-01-02,-1\n", "negative"),
        ("news", "date,total\n1824-01-02,1\n2024-01-02,1\n", "the limit is"),
        ("features", "date,ticker\n2024-01-02,A\n", "no columns besides"),
    ],
)
def test_refusals(load, name, text, message):
    with pytest.raises(DataError, match=message):
        load(name, text)
