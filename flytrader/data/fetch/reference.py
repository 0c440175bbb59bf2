"""The benchmark and the exchange rates that go with a market's prices."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from flytrader.core.errors import DataError, some
from flytrader.core.progress import tracked
from flytrader.data.fetch.journal import Downloads
from flytrader.data.fetch.pacing import Outage
from flytrader.data.fetch.yahoo import BENCHMARK, NotListed, Yahoo
from flytrader.data.loading.folder import contents_of
from flytrader.data.market import Market
from flytrader.data.parts import Series, whole_currency

BENCHMARK_NAME = "S&P 500 total return"
LEAD = timedelta(days=14)  # a decision on the first day needs a value from before it
LONGEST_HOLIDAY = np.timedelta64(7, "D")


def foreign_currencies(market: Market) -> list[str]:
    return sorted({whole_currency(code) for code in market.currencies} - {"USD"})


def rates_of(
    currency: str, first: date, last: date | None, yahoo: Yahoo, journal: Downloads
) -> "pd.Series[float]":
    """Units of `currency` per dollar."""
    return _closes(f"{currency}=X", first, last, yahoo, journal)


def with_references(
    market: Market, old: Market | None, users: list[str], yahoo: Yahoo, journal: Downloads
) -> Market:
    """The market with a fresh benchmark and FX; parts that are the user's stay as in `old`."""
    fx, benchmark, name = (
        ({}, None, BENCHMARK_NAME) if old is None else (old.fx, old.benchmark, old.benchmark_name)
    )
    currency, ticker = (old.benchmark_currency, old.benchmark_ticker) if old else (None, None)
    if "benchmark" not in users:
        benchmark, name = _benchmark(market, benchmark, yahoo, journal), BENCHMARK_NAME
        currency, ticker = "USD", None
    if "fx" not in users:
        fx = _fx(market, fx, yahoo, journal)
    market = replace(market, benchmark_currency=currency, benchmark_ticker=ticker)
    return replace(market, fx=fx, benchmark=benchmark, benchmark_name=name)


def require_room_for_the_benchmark(folder: Path) -> None:
    """Refuse a market.toml that would give the fetched benchmark another meaning."""
    stated = contents_of(folder).stated
    for key in ("benchmark_ticker", "benchmark_currency"):
        if key in stated and (key, stated[key].upper()) != ("benchmark_currency", "USD"):
            raise DataError(
                f'market.toml has {key} = "{stated[key]}", which does not fit the '
                f"{BENCHMARK_NAME}. Remove that line, and fetch again."
            )


def _benchmark(market: Market, earlier: Series | None, yahoo: Yahoo, journal: Downloads) -> Series:
    try:
        return _joined(_closes(BENCHMARK, *_span(market), yahoo, journal), earlier)
    except NotListed:
        raise DataError(
            f"Yahoo has no {BENCHMARK_NAME} for {market.dates[0]} to {market.dates[-1]}. "
            "Try again later, or supply benchmark.csv yourself."
        ) from None


def _fx(
    market: Market, earlier: Mapping[str, Series], yahoo: Yahoo, journal: Downloads
) -> dict[str, Series]:
    fx = {}
    for currency in tracked("Fetching exchange rates", foreign_currencies(market)):
        try:
            rates = rates_of(currency, *_span(market), yahoo, journal)
        except NotListed:
            if currency in earlier:
                raise Outage(f"Yahoo has lost the rate of {currency}") from None
            quoted = zip(market.tickers, market.currencies, strict=True)
            needy = [t for t, code in quoted if whole_currency(code) == currency]
            raise DataError(
                f"Yahoo has no rate for {currency}, the currency of {some(needy)}. "
                "Leave those stocks out, or supply fx.csv yourself."
            ) from None
        fx[currency] = _joined(rates, earlier.get(currency))
    return fx


def coverage_notes(market: Market, fetched: Collection[str]) -> list[str]:
    """Where a fetched series is shorter than the prices, or the user's own lacks a currency."""
    series = {f"The rate of {code}": rates for code, rates in market.fx.items() if "fx" in fetched}
    if "benchmark" in fetched and market.benchmark is not None:
        series["The benchmark"] = market.benchmark
    first, last = market.dates[0], market.dates[-1]
    notes = [
        f"{name} covers only {days[0]} to {days[-1]}; keep --start and --end of a run inside that."
        for name, (days, _) in series.items()
        if days[0] > first or days[-1] < last - LONGEST_HOLIDAY
    ]
    if lacking := [code for code in foreign_currencies(market) if code not in market.fx]:
        notes.append(f"Your own exchange rates lack {some(lacking)}: runs will try the ECB's.")
    return notes


def _span(market: Market) -> tuple[date, date]:
    return market.dates[0].item() - LEAD, market.dates[-1].item()


def _closes(
    symbol: str, first: date, last: date | None, yahoo: Yahoo, journal: Downloads
) -> "pd.Series[float]":
    def download() -> pd.DataFrame:
        closes = yahoo.history(symbol, first, last, journal.began).bars[["close"]]
        closes = closes[closes["close"] > 0]
        if closes.empty:
            raise NotListed(f"Yahoo has no positive value of {symbol}")
        return closes

    try:
        return journal.table(("closes", symbol, first, last), download)["close"]
    except NotListed:
        yahoo.require_working()
        raise


def _joined(closes: "pd.Series[float]", earlier: Series | None) -> Series:
    """The new values, and the earlier ones for days that Yahoo has since lost."""
    if earlier is not None:
        closes = closes.combine_first(pd.Series(earlier.values, pd.DatetimeIndex(earlier.dates)))
    return Series(closes.index.to_numpy("datetime64[D]"), np.array(closes, np.float64))
