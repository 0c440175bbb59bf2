"""The user's tickers, from a list or a file, spelled as Yahoo spells them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from flytrader.core.decoding import utf8
from flytrader.core.errors import DataError, SettingsError, some
from flytrader.data.fetch.yahoo import is_isin
from flytrader.data.tables import TICKER, Column, Schema, read_table
from flytrader.data.tables.sources import table_stem

_SECOND = Column("second column", "text", required=False)
_SCHEMA = Schema("tickers", (TICKER, _SECOND), headerless=True)
_SEPARATORS = re.compile(r"[,;\s]+")
_SYMBOL = re.compile(r"[A-Z0-9^][A-Z0-9.=&_-]{0,29}")


def tickers_of(given: str | Path | Iterable[str]) -> list[str]:
    if isinstance(given, Path) or (isinstance(given, str) and _names_a_file(given)):
        entries = _file_entries(Path(given).expanduser())
    else:
        entries = _SEPARATORS.split(given) if isinstance(given, str) else list(given)
    tickers = sorted({str(entry).strip().upper() for entry in entries} - {""})
    if not tickers:
        raise SettingsError("--tickers holds no ticker. Give some, such as AAPL,7203.T.")
    if odd := [ticker for ticker in tickers if not _SYMBOL.fullmatch(ticker)]:
        raise SettingsError(f"Not Yahoo symbols: {some(odd)}. Write them as AAPL, BRK-B or 7203.T.")
    if isins := [ticker for ticker in tickers if is_isin(ticker)]:
        raise SettingsError(f"An ISIN names no exchange: {some(isins)}. Give Yahoo's symbol.")
    return tickers


def _file_entries(path: Path) -> list[str]:
    table = read_table(path, _SCHEMA)
    if not any(table.get(_SECOND.name, ())):
        return list(table["ticker"])
    if table.size == 1 and path.suffix.lower() != ".xlsx":
        return _SEPARATORS.split(utf8(path.read_bytes(), f"{path} is not text.").decode())
    raise DataError(
        f"{path} has several columns and no header. "
        "Put one ticker on each line, or head their column with the word ticker."
    )


def _names_a_file(text: str) -> bool:
    # Unlike Path's own test, this one takes a long list of tickers for no file, not for an error.
    is_file = os.path.isfile(text)  # noqa: PTH113
    return is_file or table_stem(Path(text)) is not None or os.sep in text
