"""Our own CSV files: floats exact to the last bit, and text that no spreadsheet will run."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from flytrader.core.errors import DataError
from flytrader.core.pool import ahead
from flytrader.core.text import guarded, unguarded

TEXT_COLUMNS: tuple[str, ...] = (
    "ticker",
    "long_book",
    "stage",
    "market",
    "brain",
    "error",
    "input",
)
TEXT_COLUMNS += ("factor", "other", "group", "liquidity")
_ROWS_PER_PART = 1 << 15
_NEEDS_QUOTES = re.compile('[,";\t\r\n]')


def _each_text(column: pa.ChunkedArray, change: Callable[[str], str]) -> pa.ChunkedArray:
    distinct = pc.unique(column)
    texts = distinct.to_pylist()
    if (changed := [text and change(text) for text in texts]) == texts:
        return column
    return pa.array(changed, pa.string()).take(pc.index_in(column, distinct))


def csv_parts(frame: pd.DataFrame) -> Iterator[memoryview]:
    """The file in order, a few megabytes at a time, spelled on all cores."""
    columns, quoting = {}, "none"
    for name, values in frame.items():
        if values.dtype in (object, "category"):
            spelled = values.map(str, na_action="ignore").astype(object)
            column = pa.array(spelled, pa.string())
        else:
            column = pa.array(values)
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.date32())
        elif column.type in (pa.string(), pa.large_string()):
            column = _each_text(column, guarded)
            if pc.any(pc.match_substring_regex(pc.unique(column), _NEEDS_QUOTES.pattern)).as_py():
                quoting = "needed"
        columns[guarded(str(name))] = column
    table = pa.table(columns)
    of_header = "needed" if any(map(_NEEDS_QUOTES.search, columns)) else quoting

    def spelled_from(first: int) -> memoryview:
        sink = pa.BufferOutputStream()
        options = csv.WriteOptions(
            include_header=not first, quoting_style=quoting, quoting_header=of_header
        )
        csv.write_csv(table.slice(first, _ROWS_PER_PART), sink, options)
        return memoryview(sink.getvalue())

    return ahead(spelled_from, range(0, max(len(table), 1), _ROWS_PER_PART))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    return b"".join(csv_parts(frame))


def table_from(content: bytes, path: Path) -> pd.DataFrame:
    """The inverse of `csv_bytes`."""
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            parse_options=csv.ParseOptions(newlines_in_values=True),
            convert_options=csv.ConvertOptions(
                column_types=dict.fromkeys(TEXT_COLUMNS, pa.string()), null_values=[""]
            ),
        )
    except pa.ArrowException as error:
        raise DataError(f"Cannot read {path} ({error}). Restore it, or run again.") from None
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_string(column.type):
            column = _each_text(column, unguarded)
        elif pa.types.is_date(column.type):
            column = column.cast(pa.timestamp("s"))
        elif pa.types.is_null(column.type):
            column = column.cast(pa.float64())
        columns[unguarded(name)] = column
    frame: pd.DataFrame = pa.table(columns).to_pandas()
    return frame
