"""A market's trading days, and its total-return closes with splits applied and errors set aside."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.core.errors import DataError, some
from flytrader.core.pool import in_chunks
from flytrader.core.settings.rules import Rules
from flytrader.data.market import Market
from flytrader.data.panel.price_kernels import Bars, count_and_scan, mark_spikes, usable_closes
from flytrader.data.panel.rolling import table_of
from flytrader.data.parts import Finding

_CALENDAR_DAYS = 20
_COLUMNS_PER_CHUNK = 256


class Closes(NamedTuple):
    bars: Bars  # the market's raw tables at its trading days
    close: Floats
    always_traded: bool  # no close has zero volume
    findings: tuple[Finding, ...]


class _Survey(NamedTuple):
    priced: Ints  # stocks on each day
    traded: Ints
    unusable: Ints
    jumpers: Ints  # the columns that may hold a spike


def closes_of(market: Market, rules: Rules) -> Closes:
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
    bars = bars._replace(rows=rows)
    close, jumpers = bars.adj_close, survey.jumpers
    if findings or market.splits is not None or (rules.book_gaps and len(jumpers)):
        close = table_of(
            (len(rows), len(market.tickers)),
            lambda start, stop, out: usable_closes(bars._replace(rows=rows[start:stop]), out),
        )
        findings += _apply_splits(market, rows, close)
        if rules.book_gaps:
            kept = frozen(close.view())
            jumpers = _survey(Bars(frozen(np.arange(len(rows))), *[kept] * 6)).jumpers
            findings += _set_spikes_aside(market, rows, close, jumpers)
        if not findings and market.splits is None:
            close = bars.adj_close
    always_traded = bool((survey.traded == survey.priced)[rows].all())
    return Closes(bars, frozen(close), always_traded, tuple(findings))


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
        count_and_scan(bars, left, counts, np.full(right - left, np.nan), found)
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


def _apply_splits(market: Market, rows: Ints, close: Floats) -> list[Finding]:
    """Scale each split's later closes, so that the earlier ones stay as they were."""
    if market.splits is None:
        return []
    findings = []
    firsts = np.searchsorted(market.dates[rows], market.splits.dates)
    for first, day, column, ratio in zip(firsts, *market.splits, strict=True):
        prices = close[:, column]
        present = np.flatnonzero(~np.isnan(prices))
        place = np.searchsorted(present, first)
        if place in (0, len(present)):
            continue
        move = np.log(prices[present[place]] / prices[present[place - 1]])
        if abs(move + np.log(ratio)) < abs(move):
            prices[first:] *= ratio
        else:
            detail = f"The prices already reflect the split of {ratio:g} for 1; it is not applied."
            findings.append(Finding("split_not_applied", detail, market.tickers[column], str(day)))
    return findings


def _set_spikes_aside(market: Market, rows: Ints, close: Floats, columns: Ints) -> list[Finding]:
    findings = []
    for column in columns:
        spiked = np.zeros(len(close), np.bool_)
        mark_spikes(close[:, column].copy(), spiked)
        close[spiked, column] = np.nan
        findings += [
            Finding(
                "spike_set_aside",
                f"The close of {market.close[row, column]:g} is a move of eightfold or more that "
                "jumps back within five days; it counts as missing.",
                market.tickers[column],
                str(market.dates[row]),
            )
            for row in rows[spiked]
        ]
    return findings
