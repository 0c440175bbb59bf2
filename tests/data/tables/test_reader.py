import datetime as dt
import gzip
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from flytrader.core import limits
from flytrader.core.errors import DataError, SettingsError
from flytrader.data.tables import DATE, TICKER, Column, Schema, read_table

VALUES = Schema("values", (DATE, Column("value", "number")), mappable=True)
RATES = Schema("rates", (TICKER, Column("rate", "number")))


@pytest.fixture
def read(tmp_path):
    def run(content, schema=VALUES, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, schema, **options)

    return run


def with_values(*cells):
    return "date;value\n" + "".join(f"2024-01-{d + 1:02};{c}\n" for d, c in enumerate(cells))


def with_dates(*cells):
    return "date;value\n" + "".join(f"{cell};1\n" for cell in cells)


def days(table):
    return list(table["date"].astype(str))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\xa0234,5", "0,125"], [1234.5, 0.125]),
        (["1'234.5", "1,00,000"], [1234.5, 100000]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["$3.5", "-$2", "(4.5)", "−1", "7-", "▲3"], [3.5, -2, -4.5, -1, -7, -3]),
        (["64.78M", "1.5K", "2B", "12.5%", "1E-3", "１２"], [64.78e6, 1500, 2e9, 0.125, 0.001, 12]),
        (["", "null", "#VALUE!", "#N/A", "-", "NaN", "0"], [np.nan] * 6 + [0]),
    ],
)
def test_numbers_as_people_spell_them(read, cells, expected):
    np.testing.assert_array_equal(read(with_values(*cells))["value"], expected)


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_a_doubtful_decimal_mark_needs_the_option(read, cell, point, comma):
    text = with_values("5", cell)
    with pytest.raises(DataError, match=f"line 3.*'{cell}'.*--decimal point"):
        read(text)
    assert read(text, decimal="point")["value"][1] == point
    assert read(text, decimal="comma")["value"][1] == comma


def test_another_column_settles_the_decimal_mark(read):
    schema = Schema("two", (DATE, Column("a", "number"), Column("b", "number")))
    assert read("date;a;b\n2024-01-02;12,5;8.716\n", schema)["b"][0] == 8716
    assert read("date;a;b\n2024-01-02;12.5;8.716\n", schema)["b"][0] == 8.716
    assert read("date,a,b\n2024-01-02,n/a,8.716\n", schema)["b"][0] == 8.716


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_values("1.5", "2,5"), "line 3.*decimal comma"),
        (with_values("1", "about 2"), "line 3.*'about 2' is not a number"),
        (with_values("1", "1,23,4"), "line 3.*not a number"),
        (with_values("1", "inf"), "line 3.*infinite"),
        ("date,value\n2024-01-02,1\n2024-01-03,1,5\n", "line 3 has 3 cells"),
        ('date,value,note\n2024-01-02,1,"a\n2024-01-03,2,b\n', "line 2.*quotation mark"),
        ("title\n\ndate,value\n\n2024-02-30,1\n", "line 5: '2024-02-30' is not a date"),
        ("date,value\n2024-01-02,1\n,2\n", "line 3 has no date"),
        (with_dates("2024-01-02", "0224-01-03"), "line 3.*not a date"),
        (with_dates("13/01/2024", "01/14/2024"), "line 2.*day first.*line 3.*month first"),
        (with_dates("15/06/03", "15/06/04", "15/07/01"), "year first"),
        (with_dates("1704207600"), "not a date"),
        ("date,value,Value\n2024-01-02,1,2\n", "more than one column for value"),
        ("date,Date,value\n2024-01-02,2024-01-03,2\n", "more than one column for date"),
        ("date,px\n2024-01-02,1\n", "--columns value=NAME"),
        ("date,value\n", "no rows"),
        ("", "is empty"),
        (b"PAR1 and no more", "not a readable Parquet"),
        (b"PK\x03\x04 and no more", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
        (gzip.compress(b"date,value\n" * 50)[:-12], "Cannot read"),
    ],
)
def test_refusals_name_the_place_and_the_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_row_that_lost_a_cell_is_refused(read):
    schema = Schema("two", (DATE, Column("a", "number"), Column("b", "number")))
    with pytest.raises(DataError, match="line 3 has 2 cells"):
        read("date,a,b\n2024-01-02,1,2\n2024-01-03,2\n", schema)


def test_date_order_is_settled_by_the_whole_column(read):
    assert days(read(with_dates("01/02/2024", "13/02/2024")))[0] == "2024-02-01"
    assert days(read(with_dates("01/02/24", "01/13/24")))[0] == "2024-01-02"
    assert days(read(with_dates("12.02.24", "13.02.24"))) == ["2024-02-12", "2024-02-13"]
    doubtful = with_dates("01/01/2024", "01/02/2024")
    with pytest.raises(DataError, match=r"line 3: '01/02/2024'.*--dates day-first"):
        read(doubtful)
    assert days(read(doubtful, dates="day-first"))[1] == "2024-02-01"
    assert days(read(doubtful, dates="Month first"))[1] == "2024-01-02"


def test_counted_dates(read):
    table = read(with_dates("45322", "20240131", "1706659200", "1706659200000"))
    assert set(days(table)) == {"2024-01-31"}


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *((e, "Raë Dôvî-Tiçlüfä") for e in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *((e, "トヨタ自動車") for e in ("utf-8", "utf-16", "cp932")),
        *(("cp1252", name) for name in ("Société Générale", "T£", "T€", "ÅF", "ØRSTED")),
    ],
)
def test_encodings(read, encoding, name):
    text = "ticker,rate\n" + "".join(f"S{n},0.5\n" for n in range(20)) + f"{name},1\n"
    assert read(text.encode(encoding), RATES)["ticker"][-1] == name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_the_start_of_a_large_file_settles_its_encoding(read, monkeypatch, encoding):
    monkeypatch.setattr("flytrader.core.decoding.JUDGED_BYTES", 100)
    plain, accented = "S,0.5\n" * 40, "Nestlé SA,1\n"
    text = "ticker,rate\n" + accented + plain + accented
    assert read(text.encode(encoding), RATES)["ticker"][-1] == "Nestlé SA"
    late = "ticker,rate\n" + plain + accented
    assert read(late.encode(), RATES)["ticker"][-1] == "Nestlé SA"
    with pytest.raises(DataError, match="--encoding"):
        read(late.encode("cp1252"), RATES)
    for saved in ("cp1252", "utf-8"):
        assert read(late.encode(saved), RATES, encoding="cp1252")["ticker"][-1] == "Nestlé SA"


def test_notes_totals_and_repeated_headers_are_dropped_and_reported(read):
    table = read(
        "My export\nExported,2024-03-01\n\nDate,Value\n,units\n2024-01-02,1\n\n , \n"
        "Date,Value\n2024-01-03,2\nTotal,3\nSource: a vendor, with thanks, and more\n"
    )
    assert days(table) == ["2024-01-02", "2024-01-03"] and list(table["value"]) == [1, 2]
    assert [f.detail[:9] for f in table.findings] == ["Dropped 2", "Dropped 4"]
    assert table.where(1).endswith("line 10")


def test_percent_in_the_header_or_in_the_cells_counts_once(read):
    assert read("ticker,Rate (%)\nA,25\n", RATES)["rate"][0] == 0.25
    assert read("ticker,Rate %\nA,25%\n", RATES)["rate"][0] == 0.25


def test_schemas_of_other_shapes(read):
    listed = Schema("tickers", (TICKER,), headerless=True)
    assert list(read("NA\n0050\n\n'=X\n", listed)["ticker"]) == ["NA", "0050", "=X"]
    for names in (["SID", "AAPL"], ["AAPL", "RIC", "F"], ["sid", "aapl"], ["F", "STOCK", "T"]):
        assert list(read("\n".join(names), listed)["ticker"]) == names
    assert list(read("My list\ncode\n7203.T\n", listed)["ticker"]) == ["7203.T"]
    assert list(read("Symbol,Sector\nA,x\n", listed)["ticker"]) == ["A"]
    flagged = Schema("flags", (TICKER, Column("on", "flag")), rest="text")
    table = read("ticker,on,My Note\nA,Yes,x\nB,FALSE,\n", flagged)
    assert list(table["on"]) == [1, 0] and list(table["My Note"]) == ["x", ""]
    with pytest.raises(DataError, match="line 2, column on: 'maybe'"):
        read("ticker,on\nA,maybe\n", flagged)


@pytest.mark.parametrize(
    "options",
    [
        {"dates": "iso"},
        {"decimal": 1},
        {"columns": "value"},
        {"columns": "valeu=x"},
        *({"encoding": name} for name in ("gkb", "base64", "", 936)),
    ],
)
def test_bad_options(read, options):
    with pytest.raises(SettingsError, match=f"--{next(iter(options))}"):
        read(with_values("1"), **options)


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover page"])
    sheet = book.create_sheet("data")
    for row in (["Title"], [], ["Date", "Code", "Rate (%)"], [dt.datetime(2024, 1, 2), 50, 0.07]):
        sheet.append(row)
    sheet["B4"].number_format, sheet["C4"].number_format = "0000", "0.0%"
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx", Schema("rates", (DATE, *RATES.columns)))
    assert (days(table), table["ticker"][0], table["rate"][0]) == (["2024-01-02"], "0050", 0.07)


@pytest.mark.parametrize(
    "dates",
    [
        pa.array([dt.date(2024, 7, 9)], pa.date64()),
        pa.array([20240709]),
        pa.array(["2024-07-09"]).dictionary_encode(),
        pa.array(["2024-07-09"], pa.string_view()),
        pa.array(pd.to_datetime(["2024-07-09"]).tz_localize("Asia/Tokyo")),
        pa.array(pd.to_datetime(["2024-07-09 23:00"]).tz_localize("America/New_York")),
    ],
)
def test_parquet_types(tmp_path, dates):
    pq.write_table(pa.table({"date": dates, "value": [Decimal("1.234")]}), tmp_path / "t")
    table = read_table(tmp_path / "t", VALUES)
    assert days(table) == ["2024-07-09"] and table["value"][0] == 1.234


def test_timestamps_of_several_zones_keep_their_own_days():
    stamps = [pd.Timestamp("2024-07-09", tz=zone) for zone in ("America/New_York", "Asia/Tokyo")]
    table = read_table(pd.DataFrame({"date": stamps, "value": [1, "2"]}), VALUES)
    assert days(table) == ["2024-07-09"] * 2 and list(table["value"]) == [1, 2]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_beyond_the_limit_is_refused(read, monkeypatch, pack):
    content = pack(with_dates(*["2024-01-02"] * 100).encode())
    assert read(content).size == 100
    monkeypatch.setattr(limits, "MOST_TEXT_BYTES", 1000)
    with pytest.raises(DataError, match="Save it as Parquet"):
        read(content)
