import pandas as pd
import pytest

from flytrader.reports.csv_tables import csv_bytes, table_from
from flytrader.reports.text_columns import text_column

CELLS = ["=1+1", None, "plain"]


@pytest.mark.parametrize("dtype", [None, object, "string[python]", "string[pyarrow]", "category"])
def test_text_of_any_type_is_guarded_and_keeps_its_gaps(dtype, tmp_path):
    table = pd.DataFrame({"ticker": pd.Series(CELLS, dtype=dtype), "n": 1})
    assert csv_bytes(table) == b"ticker,n\n'=1+1,1\n,1\nplain,1\n"
    assert table_from(csv_bytes(table), tmp_path / "table.csv")["ticker"][0] == "=1+1"


@pytest.mark.parametrize("cells", [CELLS, [None], []])
def test_a_text_column_has_the_default_type_and_keeps_its_gaps(cells):
    column = pd.Series(text_column(cells))
    assert column.dtype == pd.Series(["text"]).dtype
    assert column.isna().tolist() == [cell is None for cell in cells]


def test_a_long_table_has_one_header_and_its_rows_in_order():
    table = pd.DataFrame({"n": range(100_000)})
    assert csv_bytes(table).decode().split() == ["n", *map(str, range(100_000))]
    assert csv_bytes(table[:0]) == b"n\n"


@pytest.mark.parametrize("name", ["a,b", 'a"b', "a;b", "a\nb"])
def test_a_name_is_quoted_though_no_cell_needs_it(name, tmp_path):
    table = pd.DataFrame({"ticker": ["A"], name: [1]})
    assert csv_bytes(table).startswith(b'"ticker","a') and csv_bytes(table).endswith(b"\nA,1\n")
    assert table_from(csv_bytes(table), tmp_path / "table.csv").equals(table)
