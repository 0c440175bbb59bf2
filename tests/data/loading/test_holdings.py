import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.loading.holdings import read_holdings

TICKERS = ["7203.T", "AAPL", "BRK-B", "CASH", "RIO.AX", "RIO.L", "SAP.DE", "SPY"]
CLOSE = pd.DataFrame(10.0, pd.bdate_range("2024", periods=3), TICKERS)
MARKET = ft.Market.from_frames(CLOSE, currency="USD")
EXPORTS = {
    "titles and totals": (
        '"Positions for account Individual ...123 as of 04:10 PM ET, 2024/01/03"\n\n'
        '"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)","Cost Basis"\n'
        '"AAPL","APPLE INC","1,200","$10.00","$12,000.00","$9,600.00"\n'
        '"BRK/B","BERKSHIRE","-5","$10.00","-$50.00","-$60.00"\n'
        '"Cash & Cash Investments","--","--","--","$512.30","--"\n'
        '"Account Total","--","--","--","$12,462.30","$9,540.00"\n',
        {"AAPL": 1200, "BRK-B": -5},
        512.3,
    ),
    "two accounts": (
        "Account Number,Symbol,Description,Quantity,Last Price,Current Value,Type\n"
        "X1,SPAXX**,HELD IN MONEY MARKET,,,$40.00,Cash,\n"
        "X1,SPY,SPDR S&P 500,10.5,$10.00,$105.00,Cash,\n"
        "X2,SPY,SPDR S&P 500,4,$10.00,$40.00,Cash,\n"
        "X2,Pending Activity,,,,-$3.00,,\n\n"
        '"The data in this spreadsheet is provided to you solely for your use."\n',
        {"SPY": 14.5},
        40,
    ),
    "german": (
        "Depotübersicht\nBezeichnung;Kürzel;Stück;Einstandskurs;Kurswert\n"
        "SAP SE;SAP;1.250;8,50;12.500,00\nSumme;;;;12.500,00\n",
        {"SAP.DE": 1250},
        None,
    ),
    "japanese": (
        "保有証券一覧\n銘柄コード,銘柄名,保有株数,取得単価,現在値,評価額\n"
        "7203,トヨタ自動車,300,8.5,10,3000\n合計,,,,,3000\n",
        {"7203.T": 300},
        None,
    ),
    "code and name": ("銘柄（コード）,数量\n7203 トヨタ,100\n", {"7203.T": 100}, None),
    "sides": ("Symbol,Position,Side\nspy,3,Short\nCASH,2,Long\n", {"CASH": 2, "SPY": -3}, None),
    "nothing": ("ticker,shares\n", {}, None),
    "closed": ("ticker,shares\nSPY,5\nSPY,-5\nAAPL,0\n", {}, None),
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "held.csv").write_text(text, "utf-8")
        return read_holdings(tmp_path / "held.csv", MARKET)

    return read


def by_ticker(held):
    return {
        TICKERS[column]: shares for column, shares in zip(held.columns, held.shares, strict=True)
    }


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_load_as_they_are(read, name):
    text, shares, cash = EXPORTS[name]
    held = read(text)
    assert (by_ticker(held), held.cash, held.unknown) == (shares, cash, ())


@pytest.mark.parametrize(
    "given",
    [
        {"SPY": 3, 7203: 100},
        pd.Series({"SPY": 3, "7203": 100}),
        pd.DataFrame({"shares": [3, 100]}, ["SPY", "7203.T"]),
        pd.DataFrame({"Symbol": ["SPY", "7203.T"], "Quantity": [3, 100]}),
    ],
)
def test_python_objects(given):
    assert by_ticker(read_holdings(given, MARKET)) == {"7203.T": 100, "SPY": 3}


def test_lots_give_the_mean_price_and_the_first_date(read):
    held = read("ticker,shares,avg cost,date acquired\nSPY,1,10,2023-05-02\nSPY,3,6,2022-03-04\n")
    assert (held.prices_paid[0], held.bought[0]) == (7, np.datetime64("2022-03-04"))
    held = read("ticker,shares,cost basis,date acquired\nSPY,4,30,Various\n")
    assert held.prices_paid[0] == 7.5 and "dates bought were not used" in held.notes[0]


def test_one_level_of_detail_counts_and_sums_are_named(read):
    held = read(
        "Symbol,Quantity,LevelOfDetail,Date,Rating\nSPY,9,SUMMARY,2024-01-03,Buy\n"
        "SPY,9,LOT,2024-01-03,Buy\nAAPL,1,LOT,2024-01-03,Sell\nAAPL,2,LOT,2024-01-03,Sell\n"
    )
    assert by_ticker(held) == {"SPY": 9, "AAPL": 3}
    assert by_ticker(read("Symbol,Quantity,Opinion\nSPY,9,Sell\n")) == {"SPY": 9}
    assert len(held.notes) == 1 and held.notes[0].endswith("added up for AAPL.")


def test_what_is_not_surely_the_markets_stays_unknown(read):
    held = read("ticker,shares\nBRK,1\nSPY.L,1\nAAPL 01/17/2025 200 C,1\n")
    assert not by_ticker(held) and held.unknown == ("BRK", "SPY.L", "AAPL 01/17/2025 200 C")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,shares\nRIO,1\n", "RIO.AX or RIO.L"),
        ("ticker,shares\nSPY,ten\n", "line 2 has no number of shares"),
        ("ticker,shares\nSPY,1\n,5\n", "line 3 has no ticker"),
        (
            "Date,Action,Symbol,Quantity\n2024-01-02,Buy,SPY,9\n2024-01-03,Sell,SPY,5\n",
            "line 2 says 'Buy' under Action",
        ),
        ("Art,Kürzel,Stück\nVerkauf,SPY,5\n", "list of trades"),
        ("Symbol,Quantity,Signal\nSPY,10,Buy\nSPY,10,Sell\n", "list of trades"),
        ("date,ticker,shares\n2024-01-02,SPY,9\n2024-01-03,SPY,9\n", "SPY under several dates"),
        ("ReportDate,ticker,shares\n20240102,SPY,9\n20240103,SPY,9\n", "bought=ReportDate"),
        ("ticker,weight\nSPY,1\n", "--columns shares=NAME"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(ft.DataError, match=message):
        read(text)
