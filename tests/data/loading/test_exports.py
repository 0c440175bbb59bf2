"""Made-up values in the layouts of vendors, exchanges and pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flytrader import DataError, Market, load_market
from flytrader.brains.companions.chart_labels import read_chart_labels
from flytrader.brains.companions.connectome import read_whole_brain
from flytrader.data.loading.side_tables import SideTables
from flytrader.data.loading.targets import read_targets

DAYS = pd.DatetimeIndex(["2024-01-12", "2024-01-16"], name="Date")
CLOSE = pd.DataFrame({"AAPL": [10.5, 11.5], "LOW": [20.5, 21.5]}, DAYS)


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "X.csv").write_bytes(text.encode(encoding))
        return tmp_path / "X.csv"

    return write


def kinds(findings):
    return {finding.kind for finding in findings}


@pytest.mark.parametrize(
    "header",
    [
        "Date,Code,O,H,L,C,Vo,Va",
        "t,symbol,o,h,l,c,v,vw",
        "date,TICKER,OPENPRC,ASKHI,BIDLO,PRC,VOL,SHROUT",
        "DlyCalDt,PERMNO,DlyOpen,DlyHigh,DlyLow,DlyClose,DlyVol,DlyCap",
        "datadate,tic,prcod,prchd,prcld,prccd,cshtrd,cshoc",
        "date,symbol,1. open,2. high,3. low,4. close,5. volume,7. dividend amount",
        "Date,Instrument,Price Open,Price High,Price Low,Price Close,Volume,Turnover",
        "Date,RIC,OPEN_PRC,HIGH_1,LOW_1,TRDPRC_1,ACVOL_UNS,NUM_MOVES",
        "TradDt,TckrSymb,OpnPric,HghPric,LwPric,ClsPric,TtlTradgVol,LastPric",
        "DATE1,SYMBOL,OPEN_PRICE,HIGH_PRICE,LOW_PRICE,CLOSE_PRICE,TTL_TRD_QNTY,LAST_PRICE",
        "Datum,ISIN,Erster,Hoch,Tief,Schlusskurs,Stuecke,Volumen",
        "date,code,ouv,haut,bas,clot,vol,capitaux",
        "Date,,Open,High,Low,Close,Volume,Trades",
    ],
)
def test_vendors_headers(file, header):
    market = load_market(file(f"{header}\n2024-01-12,AAPL,2,4,1,3,500,77\n"))
    fields = (market.open, market.high, market.low, market.close, market.volume)
    assert market.tickers == ("AAPL",) and [f.item() for f in fields] == [2, 4, 1, 3, 500]


@pytest.mark.parametrize(
    "header",
    [
        "Date,aapl_close,aapl_volume,low_close,low_volume",
        "Date,Close (AAPL),Volume (AAPL),Close (LOW),Volume (LOW)",
        ",AAPL,,LOW,\n,Last Price,Volume,Last Price,Volume\nDates" + ",PX_LAST,PX_VOLUME" * 2,
    ],
)
def test_fields_by_tickers(file, header):
    market = load_market(file(f"{header}\n1/12/2024,10.5,1,20.5,2\n1/16/2024,11.5,3,21.5,4\n"))
    assert [ticker.upper() for ticker in market.tickers] == ["AAPL", "LOW"]
    assert_array_equal(market.close, CLOSE)
    assert_array_equal(market.volume, [[1, 2], [3, 4]])


def test_many_unknown_capitals_beside_a_close_are_not_tickers(file):
    extras = ",".join(f"SMA_{days}" for days in range(100, 120))
    market = load_market(file(f"DATE,CLOSE,{extras}\n2024-01-12,3{',1' * 20}\n"))
    assert market.tickers == ("X",) and market.close.item() == 3


def test_an_unnamed_column_of_weekdays_holds_no_tickers(file):
    assert load_market(file("Date,,Close\n2024-01-12,FRI,1\n2024-01-16,TUE,2\n")).tickers == ("X",)


def test_rows_of_labels_under_a_wide_header_and_a_column_of_weekdays(file):
    text = "Name,SAP,BMW\nCode,D:SAP,D:BMW\nCURRENCY,{0},{0}\n15/01/2024,1,2\n"
    assert_array_equal(load_market(file(text.format("U$"))).close, [[2, 1]])
    with pytest.raises(DataError, match="shows E, not USD"):
        load_market(file(text.format("E")))
    assert load_market(file("Date,Day,A,B\n2024-01-12,Fri,1,2\n")).tickers == ("A", "B")


def test_codes_that_an_export_keeps_as_text(file):
    text = 'date,code,close\n2024-01-12,="0050",1\n2024-01-12,\'0056,1\n'
    assert load_market(file(text)).tickers == ("0050", "0056")


def test_a_raw_open_is_not_paired_with_an_adjusted_close(file):
    path = file("Date,Open,Close,Adj Close,Adj Open\n2024-01-12,10,11,5.5,5\n")
    assert load_market(path).open.item() == 10
    assert load_market(path, columns="close=Adj Close,open=Adj Open").open.item() == 5
    market = load_market(path, columns="close=Adj Close")
    assert market.open is None and "mixed_adjustment" in kinds(market.findings)
    assert load_market(file("Date,Open,Adj Close\n2024-01-12,10,5.5\n")).open is None


def test_workbooks_lose_no_sheet_or_formula_in_silence(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "X.xlsx") as book:
        CLOSE.to_excel(book, sheet_name="A")
        CLOSE.to_excel(book, sheet_name="B")
    assert "unread_sheets" in kinds(load_market(path).findings)
    CLOSE.assign(LOW=[1, "=B3*2"]).to_excel(path)
    with pytest.raises(DataError, match="row 3, column LOW: 'a formula never calculated'"):
        load_market(path)


def test_one_stocks_bars_are_not_several_stocks():
    bars = pd.DataFrame({"Open": 1.0, "Close": 2.0, "Volume": 3.0}, DAYS)
    with pytest.raises(DataError, match="load_market"):
        Market.from_frames(bars)
    market = Market.from_frames(bars["Close"], volume=bars["Volume"])
    assert market.tickers == ("STOCK",) and market.volume.tolist() == [[3], [3]]


def test_blocks_with_their_own_dates_are_refused(file):
    text = "A US Equity,,,B US Equity,\nDate,PX_LAST,,Date,PX_LAST\n1/12/2024,1,,1/16/2024,2\n"
    with pytest.raises(DataError, match="second column of dates"):
        load_market(file(text))


def test_dates_across_the_top_are_named_as_the_cause(file):
    with pytest.raises(DataError, match="Transpose"):
        load_market(file(CLOSE.T.to_csv()))


@pytest.mark.parametrize("form", ["frame", "csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "table",
    [
        CLOSE.stack().to_frame(),
        CLOSE.stack().to_frame("Close"),
        pd.concat({ticker: own.to_frame("Close") for ticker, own in CLOSE.items()}),
        CLOSE.reset_index().reset_index(),
    ],
)
def test_what_pandas_writes_with_an_index(tmp_path, table, form):
    path = tmp_path / f"X.{form}"
    if form != "frame":
        getattr(table.rename(columns=str), f"to_{form.replace('xlsx', 'excel')}")(path)
    market = load_market(table if form == "frame" else path)
    assert market.tickers == ("AAPL", "LOW")
    assert_array_equal(market.close, CLOSE)


@pytest.mark.parametrize("day", ["Mo, 15.01.2024", "lundi 15 janvier 2024", "Montag, 15. Jan 2024"])
def test_european_sheets(file, day):
    market = load_market(file(f"Date;Cours\n{day};1\xa0172,50 €\n", "cp1252"), currency="EUR")
    assert str(market.dates[0]) == "2024-01-15" and market.close.item() == 1172.5


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("Date,Close\n2024-01-12,£1.50\n", "GBP"),
        ("Date,Open (£),Close (£)\n2024-01-12,1.40,1.50\n", "GBP"),
        ("Date,Close\n2024-01-12,¥1.50\n", "JPY"),
    ],
)
def test_currency_signs_in_cp1252(file, text, currency):
    market = load_market(file(text, "cp1252"), currency=currency)
    assert market.close.item() == 1.5 and not market.findings
    with pytest.raises(DataError, match="--currency"):
        load_market(file(text, "cp1252"))


def test_signs_that_prices_are_not_ready(file):
    crsp = file("PERMNO,date,TICKER,PRC,CFACPR\n1,20240112,A,10,2\n")
    assert "reused_tickers" in kinds(load_market(crsp).findings)
    tokyo = pd.DataFrame({"A": 1.0}, pd.bdate_range("2024-01-15", periods=10, tz="Asia/Tokyo"))
    assert "shifted_dates" in kinds(load_market(tokyo.tz_convert("UTC")).findings)
    assert "shifted_dates" in kinds(Market.from_frames(tokyo.tz_convert("UTC")).findings)
    assert "shifted_dates" not in kinds(load_market(tokyo).findings)


def test_the_side_of_a_weight_counts(file):
    market, start = Market.from_frames(CLOSE), "date,ticker,side,weight\n2024-01-12,AAPL,Long,0.5\n"
    for weight in (0.25, -0.25):
        targets = read_targets(file(f"{start}2024-01-12,LOW,Short,{weight}\n"), "weight", market)
        assert list(targets.values) == [0.5, -0.25]
    with pytest.raises(DataError, match="line 3: the side is 'Sell'"):
        read_targets(file(f"{start}2024-01-12,LOW,Sell,0.25\n"), "weight", market)


@pytest.fixture
def side(file):
    def read(name, text):
        tables = SideTables(tuple(CLOSE))
        return tables.read({name: file(text)})[name], kinds(tables.findings)

    return read


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("fx", "Date,USD,JPY\n2024-01-12,1.09,159.2\n", "per unit of another currency"),
        ("spreads", "ticker,spread\nAAPL,$0.01\n", "give a fraction"),
    ],
)
def test_side_tables_in_other_units_are_refused(side, name, text, message):
    with pytest.raises(DataError, match=message):
        side(name, text)


@pytest.mark.parametrize(
    ("text", "stated", "currency"),
    [
        ("date,close,currency\n2024-01-12,2400,jpy\n", None, "JPY"),
        ("date,close,currency\n2024-01-12,2400,GBp\n", "GBP", "GBP"),
        ("date,close,currency\n2024-01-12,2400,US$\n", None, "USD"),
        ("date,close\n2024-01-12,€2400\n", None, "EUR"),
        ("date,close\n2024-01-12,$2400\n", None, None),
        ("date,close\n2024-01-12,$2400\n", "CAD", "CAD"),
        ("date,close\n2024-01-12,¥2400\n", "CNY", "CNY"),
    ],
)
def test_a_benchmark_shows_its_currency(file, text, stated, currency):
    parts = SideTables(tuple(CLOSE)).benchmark(file(text), stated)
    assert (parts["benchmark"].values[0], parts["benchmark_currency"]) == (2400, currency)


@pytest.mark.parametrize(("sign", "stated"), [("¥", None), ("¥", "USD"), ("€", "GBP")])
def test_a_benchmarks_sign_must_be_plain_and_agree(file, sign, stated):
    with pytest.raises(DataError, match="benchmark currency"):
        SideTables(tuple(CLOSE)).benchmark(file(f"date,close\n2024-01-12,{sign}2400\n"), stated)


def test_currency_pairs_say_which_way_up_they_are(side):
    fx, found = side("fx", "Date,JPY=X,USD/SEK,GBPUSD=X\n2024-01-12,145,10,1.25\n")
    assert_allclose([fx[code].values[0] for code in ("JPY", "SEK", "GBP")], [145, 10, 0.8])
    assert not found
    assert side("fx", "Date,JPY\n2024-01-12,0.0069\n")[1] == {"doubtful_fx"}


def test_membership_dates_share_their_order_and_may_be_old_or_open(side):
    spells, _ = side("membership", "ticker,start,ending\nAAPL,30/11/57,01/02/2020\nLOW,,present\n")
    assert str(spells.starts[0]) == "1957-11-30"
    assert list(spells.ends.astype(str)) == ["2020-02-01", "9999-12-31"]


def test_words_among_features_go_unread_aloud(side):
    features, found = side("features", "date,ticker,sector,pe\n2024-01-12,AAPL,Tech,30\n")
    assert list(features) == ["pe"] and found == {"unread_columns"}


def test_one_pattern_in_two_spellings_is_refused(file):
    text = "ticker,date,label,pattern\nAAPL,2024-01-12,1,cup\nLOW,2024-01-12,1,Cup\n"
    with pytest.raises(DataError, match="'Cup' and 'cup'"):
        read_chart_labels(file(text), Market.from_frames(CLOSE))


def test_ids_that_a_spreadsheet_rounded_are_refused(file):
    with pytest.raises(DataError, match=r"line 3: '7.20576E\+17'"):
        read_whole_brain(file("pre,post\n1,2\n7.20576E+17,2\n"), None, None)


@pytest.mark.parametrize("order", "CF")
def test_frames_of_either_memory_order_equal_pandas_alignment(order):
    rng = np.random.default_rng(0)
    days, tickers = pd.bdate_range("2020-01-01", periods=300), [f"S{n}" for n in range(21)]
    values = np.asarray(rng.uniform(1, 2, (300, 21)), order=order)
    close = pd.DataFrame(values, rng.permutation(days), tickers, copy=False)
    volume = close.iloc[5:, 2:]
    market = Market.from_frames(close, volume=volume)
    assert_array_equal(market.close, close.loc[days, sorted(tickers)])
    assert_array_equal(market.volume, volume.reindex(days, columns=sorted(tickers)))
    assert values.flags.writeable
