import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from flytrader import DataError, FlytraderError, load_market

DAYS = pd.DatetimeIndex(["2024-01-11", "2024-01-12", "2024-01-16"], name="Date")
CLOSE = pd.DataFrame({"HD": [1.5, 2.5, 3.5], "LOW": [10.25, np.nan, 1230.5]}, DAYS)
VOLUME = CLOSE * 4000
BY_FIELD = pd.concat({"Close": CLOSE, "Volume": VOLUME}, axis=1, names=["Price", "Ticker"])
LONG = BY_FIELD.stack().dropna().reset_index()


@pytest.fixture
def load(tmp_path):
    def run(text, **options):
        (tmp_path / "X.csv").write_text(text, encoding="utf-8")
        return load_market(tmp_path / "X.csv", **options)

    return run


def kinds(market):
    return {finding.kind for finding in market.findings} - {"assumed_currency"}


def assert_is_the_sample(market, volume=True):
    assert market.tickers == ("HD", "LOW")
    assert_array_equal(market.dates, DAYS.to_numpy("datetime64[D]"))
    assert_array_equal(market.close, CLOSE)
    assert_array_equal(market.volume, VOLUME if volume else None)
    assert market.close.flags.c_contiguous


LAYOUTS = {
    "long": LONG,
    "long, indexed": LONG.set_index(["Date", "Ticker"]),
    "long, reversed": LONG.iloc[::-1, ::-1],
    "wide": CLOSE,
    "wide, unnamed dates": CLOSE.rename_axis(None),
    "fields by tickers": BY_FIELD,
    "tickers by fields": BY_FIELD.swaplevel(axis=1).sort_index(axis=1),
    "unnamed levels": BY_FIELD.rename_axis(columns=[None, None]),
    "Tokyo midnight": BY_FIELD.tz_localize("Asia/Tokyo"),
    "flattened": BY_FIELD.set_axis([f"{t}_{f}" for f, t in BY_FIELD.columns], axis=1),
}


@pytest.mark.parametrize("form", ["frame", "reset", "csv", "parquet", "excel"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_form(tmp_path, layout, form):
    source = LAYOUTS[layout]
    if form == "reset":
        source = source.reset_index()
    elif form == "excel":
        frame = source.tz_localize(None) if "Tokyo" in layout else source
        frame.to_excel(source := tmp_path / "prices.xlsx", merge_cells=frame.columns.nlevels > 1)
    elif form != "frame":
        getattr(source, f"to_{form}")(source := tmp_path / f"prices.{form}")
    assert_is_the_sample(load_market(source), volume="wide" not in layout)


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"},
        {"sep": "\t", "encoding": "utf-16", "date_format": "%b %d, %Y"},
        {"sep": "|", "lineterminator": "\r", "date_format": "%m/%d/%y"},
        {"decimal": ",", "quoting": 1, "lineterminator": "\r\n", "encoding": "utf-8-sig"},
    ],
)
@pytest.mark.parametrize("layout", ["long", "wide", "fields by tickers"])
def test_other_ways_to_save_give_the_same_market(tmp_path, layout, options):
    LAYOUTS[layout].to_csv(tmp_path / "p.csv", **options)
    assert_is_the_sample(load_market(tmp_path / "p.csv"), volume=layout != "wide")


def test_a_folder_of_one_file_per_ticker(tmp_path):
    (tmp_path / "B.csv").write_text("Date,Close,Adj Close\n1/31/2024,10,9\n")
    (tmp_path / "FX.CSV").write_text("date;close;volume\n2024-01-30;1,5;7\n")
    (tmp_path / "GONE.csv").write_text("date,close\n")
    (tmp_path / "README.txt").write_text("Prices.")
    (tmp_path / "benchmark.csv").write_text("date,close\n2024-01-30,5\n")
    market = load_market(tmp_path)
    assert market.tickers == ("B", "FX") and list(market.benchmark.values) == [5]
    assert_array_equal(market.adj_close, [[np.nan, 1.5], [9, np.nan]])
    assert_array_equal(market.volume, [[np.nan, 7], [np.nan, np.nan]])
    assert kinds(market) == {"empty_file"}
    (tmp_path / "C.csv").write_text("date,close\n2024-01-30,1\n2024-01-31,x\n")
    with pytest.raises(DataError, match=r"C\.csv, line 3"):
        load_market(tmp_path)


def test_dividends_and_negative_prices_stay_as_given(load):
    market = load("date,close,adj close\n2024-01-05,100,-2\n2024-01-10,96,0\n2024-01-12,96,1\n")
    assert_array_equal(market.close[:, 0], [100, 96, 96])
    assert_array_equal(market.adj_close[:, 0], [-2, 0, 1])


def test_each_london_stock_has_its_own_currency(load):
    rows = [
        f"2024-01-02,{t}.L,200,{c}\n"
        for t, c in zip("ABCD", ["GBp", "GBP", "usd", "GBX"], strict=True)
    ]
    text = "date,ticker,close,currency\n" + "".join(rows)
    assert load(text).currencies == ("GBp", "GBP", "USD", "GBp")
    with pytest.raises(DataError, match=r"A\.L in both GBP and GBp"):
        load(text + "2024-01-03,A.L,2,GBP\n")


def test_one_date_with_two_values_is_refused(load):
    with pytest.raises(DataError, match=r"2024-01-09 .* 11.0 \(.*line 3\) and 12.0 \(.*line 4\)"):
        load("date,close\n2024-01-08,10\n2024-01-09,11\n2024-01-09,12\n")


def test_equal_bars_are_days_but_equal_rows_are_one(load):
    market = load(
        "date,close\n2024-01-08,7\n2024-01-09,7\n2024-01-10,7\n2024-01-09,7\n2024-01-10,\n2024-01-11,\n"
    )
    assert_array_equal(market.close[:, 0], [7, 7, 7])
    assert kinds(market) == {"duplicate_rows", "empty_rows"}


def test_tickers_are_text(load, tmp_path):
    market = load(
        "date,ticker,close,volume\n"
        + "".join(
            f"2024-01-02,{t},{c},1\n"
            for t, c in [("NA", 1), ("NULL", ""), ("NAN", 3), (" TRUE ", 4)]
        )
    )
    assert market.tickers == ("NA", "NAN", "NULL", "TRUE")
    assert_array_equal(market.close, [[1, 3, np.nan, 4]])
    (tmp_path / "X.csv").write_text(
        "date,code,close\n2024-01-02,0050,1\n2024-01-02,50,2\n2024-01-02,7203,3\n"
    )
    (tmp_path / "Y.csv").write_text("date,code,close\n2024-01-03,7203,4\n2024-01-03,130A,5\n")
    market = load_market(tmp_path, currency="JPY")
    assert market.tickers == ("0050", "130A", "50", "7203")
    assert_array_equal(market.close[:, 3], [3, 4])


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("date,ticker,close\n2024-01-02,7203.T,1\n", "JPY"),
        ("date,ticker,close\n2024-01-02,7203 JT Equity,1\n", "JPY"),
        ("date,ticker,close\n2024-01-02,RELIANCE.BSE,1\n", "INR"),
        ("date,close\n2024-01-02,€1.5\n", "EUR"),
        ("date,Close (EUR)\n2024-01-02,1.5\n", "EUR"),
        ("Currency in JPY\ndate,close\n2024-01-02,1.5\n", "JPY"),
        ("date,close\n,SEK\n2024-01-02,1.5\n", "SEK"),
        ("日付,終値\n2024/1/2,1\n", "JPY"),
    ],
)
def test_a_currency_is_never_guessed(load, text, currency):
    with pytest.raises(DataError, match="--currency"):
        load(text)
    market = load(text, currency=currency.lower())
    assert market.currencies == (currency,) and not market.fx
    assert not kinds(market) - {"note_rows"}


def test_dollars_are_assumed_aloud(load):
    market = load("date,ticker,close\n2024-01-02,BRK.B,$1\n")
    assert market.currencies == ("USD",)
    assert [finding.kind for finding in market.findings] == ["assumed_currency"]
    assert kinds(load("date,close\n2024-01-02,€1\n", currency="USD")) == {"doubtful_currency"}
    assert kinds(load("date,close\n2024-01-02,150p\n", currency="GBP")) == {"doubtful_currency"}
    assert load("date,IBM.N,AAPL.US,F UN Equity\n2024-01-02,1,2,3\n").currencies == ("USD",) * 3


def test_tickers_that_are_also_headers_stay_tickers(load):
    market = load("date,A,DATA,LAST,OPEN,X,Y,Z,Remarks\n2024-01-02,1,2,3,4,5,6,7,fine\n")
    assert market.tickers == ("A", "DATA", "LAST", "OPEN", "X", "Y", "Z")
    assert kinds(market) == {"unread_columns"}


def test_unknown_headers_are_not_taken_for_tickers(load):
    bars = "".join(f"2024-01-0{d},10{d},10{d + 2},10{d - 1},10{d + 1}\n" for d in range(2, 6))
    for text in ("date,avaus,ylin,alin,päätös\n" + bars, "date,who,px\n2024-01-02,A,1\n"):
        with pytest.raises(DataError, match="--columns close=NAME"):
            load(text)
    market = load("date,avaus,ylin,alin,päätös\n" + bars, columns="close=Päätös,high=ylin")
    assert (market.close[0, 0], market.high[0, 0]) == (103, 104)
    with pytest.raises(DataError, match="close=nothing"):
        load("date,close\n2024-01-02,1\n", columns={"close": "nothing"})


def test_one_ticker_in_two_spellings_is_refused(load):
    with pytest.raises(DataError, match="'A' and 'a'"):
        load("date,ticker,close\n2024-01-02,A,1\n2024-01-03,a,1\n")


def test_a_market_says_how_to_load_it_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prices.csv").write_text("when;who;px\n01/02/2024;A;1,234\n")
    (tmp_path / "market.toml").write_text(
        'Name = "Mine"\ncurrency = "EUR"\ndates = "day-first"\ndecimal = "point"\n'
        'columns = {close = "px", ticker = "who", date = "when"}\n'
    )
    market = load_market(".", decimal="comma")
    assert (market.name, str(market.dates[0]), market.close[0, 0]) == ("Mine", "2024-02-01", 1.234)
    assert market.source == str(tmp_path) and load_market(market) is market
    again = load_market(market.source, **json.loads(json.dumps(market.load_options)))
    assert again.fingerprint == market.fingerprint


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("market.toml", 'curency = "EUR"', "Did you mean currency"),
        ("market.toml", 'survivors_only = "yes"', "true or false"),
        ("market.toml", 'currency = "euros"', "not a currency code"),
        ("prices.parquet", "", "Keep one"),
    ],
)
def test_bad_folders(tmp_path, name, text, message):
    CLOSE.to_csv(tmp_path / "prices.csv")
    (tmp_path / name).write_text(text)
    with pytest.raises(FlytraderError, match=message):
        load_market(tmp_path)


@pytest.mark.parametrize("source", ["nowhere.csv", "", 5, [1], pd.DataFrame()])
def test_bad_sources(source):
    with pytest.raises(DataError):
        load_market(source)


@pytest.mark.parametrize(
    ("days", "stocks", "unit"),
    [(30_001, 1, "days"), (1, 30_001, "stocks"), (20_000, 20_000, "cells")],
)
def test_limits(days, stocks, unit):
    count = np.arange(max(days, stocks))
    dates = np.datetime64("1940-01-01") + count % days
    with pytest.raises(DataError, match=f"{unit}.*the limit is"):
        load_market(pd.DataFrame({"date": dates, "ticker": count % stocks, "close": 1.0}))


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_large_file_equals_its_pivot_and_needs_no_pandas(tmp_path, form):
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [pd.bdate_range("2020-01-01", periods=500), [f"S{n}" for n in range(300)]],
        names=["date", "ticker"],
    )
    long = pd.DataFrame({"close": rng.integers(1, 9999, len(index)) / 8}, index).sample(
        frac=0.95, random_state=0
    )
    long.iloc[::97] = np.nan
    path = tmp_path / f"prices.{form}"
    getattr(long, f"to_{form}")(path)
    assert_array_equal(load_market(path).close, long["close"].unstack().sort_index(axis=1))
    code = f"import sys, flytrader; flytrader.load_market({str(path)!r})"
    code += "; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_damaged_files_load_or_are_refused(tmp_path):
    """After any damage there is no other exception; after harmless damage, the same market."""
    rng = np.random.default_rng(0)
    path = tmp_path / "p.csv"
    texts = [LAYOUTS[name].to_csv().encode() for name in ("long", "wide", "fields by tickers")]
    scraps = [
        *(bytes([b]) for b in b',;\t"\n\r\0 -.%(9eA\xff\x81'),
        b"date",
        b"Close",
        b"\n,,\n",
        b"",
    ]
    refused = 0
    for trial in range(900):
        content = texts[trial % 3] if trial % 10 else LONG.to_parquet()
        for _ in range(rng.integers(1, 5)):
            at = rng.integers(len(content))
            content = (
                content[:at] + scraps[rng.integers(len(scraps))] + content[at + rng.integers(4) :]
            )
        path.write_bytes(content)
        try:
            market = load_market(path)
        except FlytraderError:
            refused += 1
        else:
            assert market.close.shape == (len(market.dates), len(set(market.tickers)))
    assert 100 < refused < 850
    for trial in range(90):
        lines = texts[trial % 3].decode().splitlines()
        for note in rng.choice(["", "  ", ",,", "Source: mine", lines[-1]], 3):
            lines.insert(rng.integers(3, len(lines) + 1), note)
        gap, end = rng.choice([",", ";", "\t", ", "]), rng.choice(["\n", "\r\n"])
        path.write_bytes(end.join(["My prices", *lines]).replace(",", gap).encode())
        assert_is_the_sample(load_market(path), volume=trial % 3 != 1)
