"""A market's trading days, and its total-return closes with actions applied and errors mended."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.core.errors import DataError, some
from flytrader.core.pool import in_chunks
from flytrader.core.settings.rules import Rules
from flytrader.data.market import Market
from flytrader.data.panel.inferred import drop_unpaid_jumps, infer_splits, set_spikes_aside
from flytrader.data.panel.listed import apply_dividends, apply_splits
from flytrader.data.panel.mending import Mending
from flytrader.data.panel.price_kernels import Bars, count_and_scan, usable_closes
from flytrader.data.panel.rates import with_mended_series
from flytrader.data.panel.rolling import table_of
from flytrader.data.parts import Finding, Series

_CALENDAR_DAYS = 20
_COLUMNS_PER_CHUNK = 256


class Closes(NamedTuple):
    market: Market  # with its rates, its benchmark and its prices in pounds mended
    bars: Bars  # that market's raw tables at its trading days
    close: Floats
    always_traded: bool  # no close has zero volume
    findings: tuple[Finding, ...]
    jumpers: Ints  # the only columns that can hold a jump
    scaled: bool  # a close may be another than the market's


class _Survey(NamedTuple):
    priced: Ints  # stocks on each day
    traded: Ints
    unusable: Ints
    jumpers: Ints  # the columns that may hold a jump


def closes_of(market: Market, rules: Rules, account: str) -> Closes:
    """The closes under `rules`; the market's own array if nothing changes."""
    bars = _bars(market)
    survey = _survey(bars)
    rows = _trading_rows(survey, rules, len(market.tickers))
    if not len(rows):
        raise DataError(
            f"{market.name} has no trading day: too few stocks have a close above 0 and a volume "
            "other than 0. Check the prices, and leave out a volume column that holds only zeros."
        )
    findings = [*_closed_days(market, rows), *_unusable(market, bars, survey)]
    bars, close = bars._replace(rows=rows), bars.adj_close
    if findings:
        close = table_of(
            (len(rows), len(market.tickers)),
            lambda start, stop, out: usable_closes(bars._replace(rows=rows[start:stop]), out),
        )
    mending = Mending(market, bars, close, survey.jumpers)
    _mend(mending, rules)
    market = mending.in_pence()
    findings += mending.findings
    if rules.true_returns:
        market = with_mended_series(market, account, findings)
    if market.benchmark_ticker:
        levels = mending.close[:, market.column_of[market.benchmark_ticker]]
        priced = ~np.isnan(levels)
        market = replace(market, benchmark=Series(market.dates[rows[priced]], levels[priced]))
    return Closes(
        market,
        _bars(market)._replace(rows=rows),
        frozen(mending.close),
        always_traded=bool((survey.traded == survey.priced)[rows].all()),
        findings=tuple(findings),
        jumpers=mending.jumpers,
        scaled=mending.scaled or market.adj_close is not None,
    )


def _mend(mending: Mending, rules: Rules) -> None:
    """What is listed comes first, and a vendor's own returns are never overruled."""
    apply_splits(mending, rules.true_returns)
    if rules.true_returns:
        apply_dividends(mending)
        if mending.market.vouched:
            return
    if rules.book_gaps:
        set_spikes_aside(mending, rules.true_returns)
    if rules.true_returns:
        drop_unpaid_jumps(mending)
    if rules.infer_splits and not mending.market.vouched:
        infer_splits(mending)


def _bars(market: Market) -> Bars:
    def given(values: Floats | None, otherwise: Floats) -> Floats:
        return otherwise if values is None else values

    close = market.close
    first = given(market.open, close)
    return Bars(
        rows=frozen(np.arange(len(close))),
        open=first,
        high=given(market.high, first),
        low=given(market.low, first),
        close=close,
        adj_close=given(market.adj_close, close),
        volume=given(market.volume, close),
    )


def _survey(bars: Bars) -> _Survey:
    jumps = np.zeros(bars.close.shape[1])

    def scan(left: int, right: int) -> Ints:
        counts = np.empty((3, len(bars.rows)), np.int64)
        found = np.zeros(right - left)
        count_and_scan(bars, left, counts, np.full((2, right - left), np.nan), found)
        jumps[left:right] = found
        return counts

    priced, traded, unusable = np.sum(in_chunks(scan, len(jumps), _COLUMNS_PER_CHUNK), axis=0)
    return _Survey(priced, traded, unusable, np.flatnonzero(jumps))


def _trading_rows(survey: _Survey, rules: Rules, stocks: int) -> Ints:
    """The days on which more than a fifth of the usual number of stocks traded."""
    if not rules.rolling_calendar:
        return frozen(np.flatnonzero(5 * survey.priced > stocks))
    before = np.concatenate([np.zeros(_CALENDAR_DAYS, np.int64), survey.traded[:-1]])
    busiest = sliding_window_view(before, len(survey.traded)).max(axis=0)
    return frozen(np.flatnonzero(5 * survey.traded > busiest))


def _closed_days(market: Market, rows: Ints) -> list[Finding]:
    if len(rows) == len(market.dates):
        return []
    days = np.delete(market.dates, rows)
    detail = f"Too few stocks traded for a trading day on {some(days)}."
    return [Finding("no_trading_day", detail, None, str(days[0]))]


def _unusable(market: Market, bars: Bars, survey: _Survey) -> list[Finding]:
    """One finding a stock: some files write 0 for every missing price."""
    rows = np.flatnonzero(survey.unusable)
    usable = np.empty((1, len(market.tickers)))
    faulty = np.empty((len(rows), len(market.tickers)), np.bool_)
    for marks, row in zip(faulty, rows, strict=True):
        usable_closes(bars._replace(rows=bars.rows[row : row + 1]), usable)
        marks[:] = np.isnan(usable[0]) & ~np.isnan(bars.adj_close[row])
    findings = []
    for column in np.flatnonzero(faulty.any(axis=0)):
        first, *later = rows[faulty[:, column]].tolist()
        more = f", as on {len(later):,} more up to {market.dates[later[-1]]}" if later else ""
        detail = f"The close is not a price above 0 on this day{more}; it counts as missing."
        day = str(market.dates[first])
        findings.append(Finding("price_set_aside", detail, market.tickers[column], day))
    return findings
