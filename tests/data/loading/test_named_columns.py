"""--columns across a run's tables, and the files of funds and exchanges."""

import pytest

import flytrader as ft
from flytrader import DataError, load_market
from flytrader.data.loading.targets import read_targets

PRICES = "date,ticker,close\n2024-01-11,A,10\n2024-01-12,A,12\n2024-01-11,B,5\n2024-01-12,B,5\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="X.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def weights(file):
    return lambda text: read_targets(file(text, "w.csv"), "weight", load_market(file(PRICES)))


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("date,ticker,close", "ticker=Held,weight=Part,date=When"),
        ("Tag,Wert,close", "ticker=Held,ticker=Wert,weight=Part,date=Tag,date=When"),
        (
            "date,Wert,px",
            {"ticker": ["Wert", "Held"], "weight": "Part", "date": "When", "close": "px"},
        ),
    ],
)
def test_columns_reach_the_weights(file, header, columns):
    result = ft.backtest(
        file(PRICES.replace("date,ticker,close", header)),
        weights=file("When,Held,Part\n2024-01-11,A,0.5\n", "w.csv"),
        columns=columns,
        costs="none",
        settings={"fills.at": "close", "luck.draws": 0},
    )
    assert result.summary["total_return"] == pytest.approx(0.1)


@pytest.mark.parametrize("columns", ["close=Price,open=Price", "open=Price"])
def test_one_column_may_serve_twice(file, columns):
    market = load_market(file("Date,Price\n2024-01-11,7\n"), columns=columns)
    assert market.open.item() == market.close.item() == 7


def test_a_mistyped_key_is_not_taken_for_another_tables(file):
    with pytest.raises(DataError, match="ticker=PERMN, but"):
        load_market(file("date,TICKER,PERMNO,PRC\n20240111,A,1,7\n"), columns="ticker=PERMN")


@pytest.mark.parametrize(
    "text", ["date,ticker,weight\n2024-01-11,A,{}\n", "date,B,A\n2024-01-11,1,{}\n"]
)
@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#DIV/0!"])
def test_a_spreadsheet_error_is_no_weight(weights, text, error):
    with pytest.raises(DataError, match=f"line 2.*{error}"):
        weights(text.format(error))


def test_dates_with_only_blanks_are_counted(weights):
    targets = weights("date,A,B\n2024-01-10,1,0\n2024-01-11,,\n2024-01-12,,\n")
    assert len(targets.dates) == 1 and targets.findings[0].detail.startswith("2 date(s)")


@pytest.mark.parametrize("blank", ["", "-"])
def test_a_funds_cash_has_no_ticker(weights, blank):
    text = "date,fund,name,ticker,weight (%)\n2024-01-11,Cash Cows,A Inc,A,90\n"
    text += f"2024-01-11,Cash Cows,{{}},{blank},10\n"
    targets = weights(text.format("Govt Money Market"))
    assert list(targets.values) == [0.9] and targets.findings[0].kind == "cash_rows"
    with pytest.raises(DataError, match="line 3 has no ticker"):
        weights(text.format("B Inc"))


def test_a_symbols_bonds_are_not_its_shares(file):
    rows = [
        "A,EQ,50,11-JAN-2024",
        "A,N1,1000,11-JAN-2024",
        "A,BE,51,12-JAN-2024",
        "G,GS,99,12-JAN-2024",
    ]
    market = load_market(file("\n".join(["SYMBOL,SERIES,CLOSE,TIMESTAMP", *rows])), currency="INR")
    assert market.tickers == ("A", "G") and list(market.close[:, 0]) == [50, 51]


@pytest.mark.parametrize("code", ["sh.600000", "SZ000001", "600000.XSHG", "NSE:TCS"])
def test_codes_of_foreign_exchanges_need_a_currency(file, code):
    with pytest.raises(DataError, match="--currency"):
        load_market(file(f"date,code,close\n2024-01-11,{code},7\n"))
