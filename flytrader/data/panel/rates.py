"""Exchange rates and benchmark levels on trading days, and whether they cover a run."""

from dataclasses import replace

import numpy as np

from flytrader.core.arrays import Dates, Floats
from flytrader.core.errors import DataError
from flytrader.data.loading.currencies import foreign_tickers
from flytrader.data.market import Market
from flytrader.data.panel.calendars import bar_days, bar_name
from flytrader.data.panel.inferred import LEAST_HISTORY, NEAR, PENCE, usual_ratio
from flytrader.data.panel.price_kernels import mark_spikes
from flytrader.data.parts import Finding, Series, whole_currency
from flytrader.data.ratios import JUMP, size_of

_LONG_WEEKEND = np.timedelta64(4, "D")
MOST_STALE = np.timedelta64(7, "D")
_LONGEST_HOLE = np.timedelta64(45, "D")
_DEVIATIONS = 8.0
_SPIKE, _BACK = JUMP, 1.1  # far less than for a stock: no index or currency moves so and back


def with_mended_series(market: Market, account: str, findings: list[Finding]) -> Market:
    """The market, with the faults of its exchange rates and its benchmark mended."""
    count, benchmark = len(findings), market.benchmark
    used = {*map(whole_currency, {*market.currencies, account}), market.benchmark_currency}
    fx = {
        code: _mended(series, code, "doubtful_fx", findings) if code in used else series
        for code, series in market.fx.items()
    }
    if benchmark is not None and not market.benchmark_ticker:
        benchmark = _mended(benchmark, "The benchmark", "doubtful_benchmark", findings)
    return market if len(findings) == count else replace(market, fx=fx, benchmark=benchmark)


def _mended(series: Series, name: str, doubt: str, findings: list[Finding]) -> Series:
    """Without spikes and changes of unit. A currency may really halve overnight; an index not."""
    dates, values = series
    if not (size_of(values[1:] / values[:-1]) > JUMP).any():
        return series
    daily = bar_days(dates) == 1
    real, spiked = np.zeros((2, len(values)), np.bool_)
    mark_spikes(values.copy(), real, _SPIKE if daily else 8.0, _BACK if daily else 2.0, spiked)
    for day, value in zip(dates[spiked], values[spiked], strict=True):
        detail = f"The value {value:g} jumps back within five days; it counts as missing."
        findings.append(Finding("spike_set_aside", detail, name, str(day)))
    dates, values = dates[~spiked], values[~spiked]
    moves = values[1:] / values[:-1]
    sudden = np.diff(dates) <= MOST_STALE * int(daily)
    is_jump = size_of(moves) > JUMP
    standing: list[tuple[float, float]] = []  # jumps not taken back, and the ratios that undid them
    for place in np.flatnonzero(sudden & is_jump):
        move, day = moves[place], str(dates[place + 1])
        if taken_back := [jump for jump in standing if size_of(move * jump[0]) < NEAR**2]:
            standing.remove(taken_back[-1])
            ratio = 1 / taken_back[-1][1]
        else:
            ratio = float(usual_ratio(move))
            may_split = doubt != "doubtful_fx" and place >= LEAST_HISTORY
            ordinary = moves[:place][~is_jump[:place]]
            is_unit = size_of(ratio) == PENCE or _is_slipped_point(ordinary, move)
            if not (size_of(move * ratio) < NEAR and (may_split or is_unit)):
                ratio = 1.0
            standing.append((move, ratio))
        if ratio != 1:
            values[place + 1 :] *= ratio
            detail = f"It moves ×{move:.3g} in a day, which is taken for a change of unit."
            findings.append(Finding("unit_change", detail, name, day))
        else:
            findings.append(Finding(doubt, f"{name} moves ×{move:.3g} on {day}. Check that value."))
    return Series(dates, values)


def _is_slipped_point(earlier: Floats, move: float) -> bool:
    """Whether it is tenfold but for an ordinary day's move. A peg's devaluation seldom is."""
    ordinary = _DEVIATIONS * np.log(earlier).std() if len(earlier) >= LEAST_HISTORY else np.inf
    return bool(abs(np.log(size_of(move) / 10)) <= min(ordinary + 1e-6, np.log(NEAR)))


def as_of(series: Series, dates: Dates, *, lagged: bool = False) -> Floats:
    """The latest value dated on or before each day, or before it if `lagged`; else NaN."""
    known = np.searchsorted(series.dates, dates, side="left" if lagged else "right")
    return np.concatenate([[np.nan], series.values])[known]


def closes_with_the_benchmark(market: Market) -> bool:
    """Whether a decision knows that day's benchmark: it is a stock, or all trade in the US."""
    if market.benchmark_ticker:
        return True
    in_dollars = set(market.currencies) == {"USD"}
    return in_dollars and not foreign_tickers(market.tickers)


def opened_on(series: Series, day: np.datetime64) -> Series:
    """The series with its first value also on `day`, if only a holiday can lie between them."""
    if len(series.dates) and day < series.dates[0] <= day + _LONG_WEEKEND:
        return Series(
            np.insert(series.dates, 0, day), np.insert(series.values, 0, series.values[0])
        )
    return series


def cover_fault(series: Series, first: np.datetime64, last: np.datetime64) -> str | None:
    """The end of a sentence, if the series starts late, ends over a week early or has a hole."""
    dates = series.dates
    if not len(dates) or dates[0] > first or dates[-1] < last - MOST_STALE:
        span = f"runs from {dates[0]} to {dates[-1]}" if len(dates) else "is empty"
        return f"{span}, but the run is from {first} to {last}"
    inside = (dates[1:] > first) & (dates[:-1] < last - MOST_STALE)
    if len(holes := np.flatnonzero(inside & (np.diff(dates) > _LONGEST_HOLE))):
        since, until = dates[holes[0] : holes[0] + 2]
        return f"has no value between {since} and {until}"
    return None


def require_as_frequent(
    benchmark: Series, days: int, first: np.datetime64, last: np.datetime64
) -> None:
    """Refuse a benchmark that is rarer than bars of so many days: its values would be stale."""
    start, stop = benchmark.dates.searchsorted((first, last))
    if (own := bar_days(benchmark.dates[max(start - 2, 0) : stop + 2])) > days:
        raise DataError(
            f"The benchmark is {bar_name(own)} and the prices are {bar_name(days)}, so it cannot "
            f"be valued on their days. Give a {bar_name(days)} benchmark, or none."
        )
