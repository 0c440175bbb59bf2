"""Exchange rates and benchmark levels on trading days, and whether they cover a run."""

import numpy as np

from flytrader.core.arrays import Dates, Floats
from flytrader.core.errors import DataError
from flytrader.data.loading.currencies import foreign_tickers
from flytrader.data.market import Market
from flytrader.data.parts import HUNDREDTHS, Series

_LONG_WEEKEND = np.timedelta64(4, "D")
_MOST_STALE = np.timedelta64(7, "D")
_LONGEST_HOLE = np.timedelta64(45, "D")


def as_of(series: Series, dates: Dates, *, lagged: bool = False) -> Floats:
    """The latest value dated on or before each day, or before it if `lagged`; else NaN."""
    known = np.searchsorted(series.dates, dates, side="left" if lagged else "right")
    return np.concatenate([[np.nan], series.values])[known]


def exchange_series(market: Market, currency: str) -> Series | None:
    """Whole units of the currency per USD; None for USD itself."""
    whole = HUNDREDTHS.get(currency, currency)
    if whole == "USD":
        return None
    if whole not in market.fx or not len(market.fx[whole].dates):
        raise DataError(
            f"{market.name} has prices in {currency} but no {whole} exchange rates. Add them to "
            "fx.csv, with the columns date, currency and units_per_usd."
        )
    return market.fx[whole]


def usd_rates(
    market: Market, currencies: tuple[str, ...], dates: Dates, *, lagged: bool = False
) -> Floats:
    """USD per quoted unit, as days by currencies."""
    rates = np.ones((len(dates), len(currencies)))
    for column, currency in enumerate(currencies):
        if (series := exchange_series(market, currency)) is not None:
            unit = 0.01 if currency in HUNDREDTHS else 1.0
            rates[:, column] = unit / as_of(series, dates, lagged=lagged)
    return rates


def closes_with_the_benchmark(market: Market) -> bool:
    """Whether all stocks trade in the US, so that a decision knows that day's benchmark."""
    in_dollars = set(market.currencies) == {"USD"}
    return in_dollars and not foreign_tickers(market.tickers)


def opened_on(series: Series, day: np.datetime64) -> Series:
    """The series with its first value also on `day`, if only a holiday can lie between them."""
    if len(series.dates) and day < series.dates[0] <= day + _LONG_WEEKEND:
        return Series(
            np.insert(series.dates, 0, day), np.insert(series.values, 0, series.values[0])
        )
    return series


def require_cover(
    series: Series, name: str, file: str, first: np.datetime64, last: np.datetime64
) -> None:
    """Refuse a series that starts late, ends over a week early or has a long hole."""
    dates = series.dates
    remedy = f"Complete {file}, or choose other dates with --start and --end."
    if not len(dates) or dates[0] > first or dates[-1] < last - _MOST_STALE:
        span = f"runs from {dates[0]} to {dates[-1]}" if len(dates) else "is empty"
        raise DataError(f"{name} {span}, but the run is from {first} to {last}. {remedy}")
    inside = (dates[1:] > first) & (dates[:-1] < last - _MOST_STALE)
    if len(holes := np.flatnonzero(inside & (np.diff(dates) > _LONGEST_HOLE))):
        since, until = dates[holes[0] : holes[0] + 2]
        raise DataError(f"{name} has no value between {since} and {until}. {remedy}")
