import pytest

import flytrader as ft
from flytrader.data.loading.targets import read_targets

NAMES = {"gbk": "贵州茅台", "cp949": "삼성전자", "big5": "台積電", "cp1251": "Газпром"}


@pytest.fixture
def file(tmp_path):
    def write(text, encoding, name="prices.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def prices(ticker):
    return f"date,ticker,close\n2024-01-15,{ticker},10\n2024-01-16,{ticker},11\n"


def all_that_is_said(source, **options):
    try:
        return " ".join(finding.detail for finding in ft.load_market(source, **options).findings)
    except ft.DataError as error:
        return str(error)


@pytest.mark.parametrize(("encoding", "ticker"), NAMES.items())
def test_other_encodings_need_the_option_and_say_so(file, encoding, ticker):
    path = file(prices(ticker), encoding)
    assert "--encoding" in all_that_is_said(path, currency="USD")
    market = ft.load_market(path, currency="USD", encoding=encoding)
    assert (market.tickers, market.findings) == ((ticker,), ())
    assert market.load_options == {"currency": "USD", "encoding": encoding}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "日期,开盘,收盘\n2024-01-15,9,10\n"),
        ("gbk", "日期,代码,收盘\n2024-01-15,A,10\n"),
        ("cp949", "날짜,시가,종가\n2024-01-15,9,10\n"),
        ("gbk", "date,close\n2024年1月15日,10\n"),
    ],
)
def test_garbled_headers_and_cells_are_refused(file, encoding, text):
    path = file(text, encoding)
    for source in (path, path.parent):
        with pytest.raises(ft.DataError, match="--encoding"):
            ft.load_market(source, currency="USD")
    assert ft.load_market(path, currency="USD", encoding=encoding).close.item() == 10


def test_a_garbled_close_in_a_folder_of_stocks(file):
    with pytest.raises(ft.DataError, match=r"no column for close.*--encoding"):
        ft.load_market(file("date,收盘\n2024-01-15,10\n", "gbk", "A.csv").parent)


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("given", ["gbk", "cp1252", "utf-16-be"])
@pytest.mark.parametrize("ticker", ["贵州茅台", "AAPL"])
def test_a_file_that_shows_its_encoding_keeps_it(file, saved, given, ticker):
    assert ft.load_market(file(prices(ticker), saved), encoding=given).tickers == (ticker,)


def test_utf_16_without_a_mark_is_not_taken_for_ascii(file):
    assert ft.load_market(file(prices("A"), "utf-16-le"), encoding="utf-16-le").tickers == ("A",)


@pytest.mark.parametrize("given", ["utf-8", "ascii"])
def test_an_encoding_that_does_not_fit(file, given):
    with pytest.raises(ft.DataError, match=f"cannot be read as {given}.*--encoding"):
        ft.load_market(file(prices("贵州茅台"), "gbk"), encoding=given)


def test_market_toml_reaches_the_side_tables_and_yields_to_the_option(file):
    folder = file(prices("贵州茅台"), "gbk").parent
    file("ticker,spread\n贵州茅台,0.01\n", "gbk", "spreads.csv")
    file('currency = "USD"\nencoding = "gbk"', "utf-8", "market.toml")
    market = ft.load_market(folder)
    assert (market.tickers, market.findings) == (("贵州茅台",), ())
    assert ft.load_market(folder, encoding="latin-1").tickers != market.tickers


def test_weights(file):
    market = ft.load_market(file(prices("贵州茅台"), "utf-8"))
    path = file("date,ticker,weight\n2024-01-15,贵州茅台,1\n", "gbk", "weights.csv")
    assert list(read_targets(path, "weight", market, encoding="gbk").values) == [1]
    with pytest.raises(ft.DataError, match="--encoding"):
        read_targets(path, "weight", market)


def test_check_writes_a_folder_that_needs_no_option(file, tmp_path):
    ft.check(file(prices("삼성전자"), "cp949"), encoding="cp949", out=tmp_path / "out")
    assert ft.load_market(tmp_path / "out").tickers == ("삼성전자",)
