"""A benchmark that is chosen for a market: one of its tickers, a file or a Series."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from flytrader.core.errors import DataError, nearest
from flytrader.data.loading.currencies import currency_code
from flytrader.data.loading.matching import Matcher
from flytrader.data.loading.side_tables import SideTables
from flytrader.data.parts import whole_currency
from flytrader.data.tables.sources import path_of, table_stem

UNNAMED = "Benchmark"
_SERIES_KEYS = {"name", "date", "close"}


def stated_currency(stated: Any) -> str | None:
    """A level in pence moves as one in pounds does."""
    if stated is None:
        return None
    return whole_currency(currency_code(stated, "The benchmark's currency"))


def ticker_parts(
    ticker: str, stated: str | None, tickers: Sequence[str], currencies: Sequence[str]
) -> dict[str, Any]:
    """The fields of a `Market`. Each panel takes the levels from its own total-return closes."""
    matcher = Matcher(tickers)
    if (column := int(matcher.spelled_loosely("--benchmark", [ticker])[0])) < 0:
        guess = matcher.near(ticker) or nearest(ticker, tickers)
        raise DataError(
            f"The benchmark {ticker} is neither a file nor one of the market's tickers. Check the "
            f"path; or is it meant to be {guess}?"
        )
    ticker, currency = tickers[column], whole_currency(currencies[column])
    if stated not in (None, currency):
        raise DataError(
            f"The benchmark {ticker} is quoted in {currency}, not {stated}. Leave the benchmark's "
            "currency out."
        )
    return {
        "benchmark": None,
        "benchmark_ticker": ticker,
        "benchmark_name": ticker,
        "benchmark_currency": currency,
    }


def benchmark_parts(
    source: Any, stated: str | None, currencies: Sequence[str], sides: SideTables
) -> dict[str, Any]:
    """Likewise for any source. Text is a ticker if the market has it, or if it is no file."""
    name, source = UNNAMED, str(source) if type(source) is int else source
    if isinstance(source, str) and (path := path_of(source)):
        is_ticker = Matcher(sides.tickers).columns([source])[0] >= 0
        if is_ticker or not (table_stem(path) or _exists(path)):
            return ticker_parts(source, stated, sides.tickers, currencies)
    if path := path_of(source):
        stem = table_stem(path) or path.name
        name = UNNAMED if stem.lower() == "benchmark" else stem
    elif isinstance(source, Mapping) and source.keys() == _SERIES_KEYS:
        import pandas as pd

        name, source = source["name"], pd.DataFrame({key: source[key] for key in ("date", "close")})
    elif hasattr(source, "to_frame"):
        if isinstance(source.name, str) and "close" not in source.name.lower():
            name = source.name
        source = source.to_frame("close")
    return sides.benchmark(source, stated) | {"benchmark_name": name, "benchmark_ticker": None}


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # too long for a name
        return False


def to_load_again(source: Any, parts: Mapping[str, Any]) -> dict[str, Any]:
    """The options, as JSON, that give the same benchmark to an update or a replay."""
    if ticker := parts["benchmark_ticker"]:
        return {"benchmark": ticker}
    if path := path_of(source):
        return {"benchmark": str(path.resolve())}
    dates, values = parts["benchmark"]
    levels = {"date": dates.astype(str).tolist(), "close": values.tolist()}
    again: dict[str, Any] = {"benchmark": {"name": parts["benchmark_name"], **levels}}
    currency = parts["benchmark_currency"]
    return again | ({"benchmark_currency": currency} if currency else {})
