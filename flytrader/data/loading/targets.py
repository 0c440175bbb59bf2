"""`read_targets`: a user's weights or scores, by date and market column."""

import os
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from flytrader.core.arrays import Bools, Dates, Floats, Ints, by_radix
from flytrader.core.errors import DataError
from flytrader.core.pool import in_chunks
from flytrader.data.loading.decision_days import decision_days
from flytrader.data.loading.grids import Grid, grid_of
from flytrader.data.loading.matching import Matcher
from flytrader.data.market import Market
from flytrader.data.parts import Finding

Kind = Literal["weight", "score"]

_CHUNK_CELLS = 1 << 19
_TURNED_CELLS = 1 << 16


class Targets(NamedTuple):
    """Decision `i`, on `dates[i]`, is entries `starts[i]:starts[i + 1]`, by ascending column."""

    dates: Dates
    starts: Ints
    columns: Ints
    values: Floats
    findings: tuple[Finding, ...] = ()
    fixed: bool = False  # a mix: its one decision is taken on each day of the schedule

    @property
    def are_true_or_false(self) -> bool:
        return bool(((self.values == 0) | (self.values == 1)).all())


class _Entries(NamedTuple):
    """Values that count, in the order of `dates` and then of `tickers`."""

    origin: str
    dates: Dates
    decided: Bools  # for each date: whether it has any value, zero included
    tickers: tuple[str, ...]
    sizes: Ints  # for each date: how many values it has
    stocks: Ints  # places among `tickers`
    values: Floats


def _counted(values: Floats, kind: Kind) -> Bools:
    counted: Bools = values == values if kind == "score" else values != 0  # NaN is not 0 either
    return counted


def _grid_entries(origin: str, grid: Grid, kind: Kind) -> _Entries:
    # A few entries are found in the order of memory, and then sorted. Many are read day by day.
    middle = grid.values[len(grid.values) // 2]
    few = np.count_nonzero(_counted(middle, kind) & (middle == middle)) <= len(middle) // 8
    by_column = few and grid.values.strides[0] < grid.values.strides[1]
    lines = grid.values.T if by_column else grid.values
    width, across = lines.shape[1], 0 if by_column else 1

    def scan(first: int, last: int) -> tuple[Ints, Ints, Floats, Bools]:
        block = np.ascontiguousarray(lines[first:last])
        counted = _counted(block, kind)
        has_zero = ~np.asarray(counted.all(axis=across)) & (kind == "weight")
        if kind == "weight" and np.count_nonzero(counted) > counted.size // 16:
            counted &= block == block  # fewer are cheap to drop later
        cells = np.flatnonzero(counted)
        if (gaps := np.isnan(values := block.take(cells))).any():
            cells, values = cells[~gaps], values[~gaps]
        edges = np.arange(len(block) + 1) * width
        sizes = np.diff(cells.searchsorted(edges))
        cells -= edges[:-1].repeat(sizes)
        return sizes, cells, values, has_zero

    size = max(1, (_CHUNK_CELLS if few else _TURNED_CELLS) // width)
    *found, zeros = zip(*in_chunks(scan, len(lines), size), strict=True)
    sizes, stocks, values = map(np.concatenate, found)
    if by_column:
        days, by_day = stocks, by_radix(stocks)
        stocks, values = np.arange(len(sizes)).repeat(sizes)[by_day], values[by_day]
        sizes = np.bincount(days, minlength=width)
    if (infinite := np.isposinf(values) if kind == "score" else np.isinf(values)).any():
        at = infinite.argmax()
        ticker, day = grid.tickers[stocks[at]], grid.dates.repeat(sizes)[at]
        raise DataError(f"The {kind} of {ticker} on {day} is infinite. Correct it, or make it NaN.")
    decided = (np.any(zeros, axis=0) if by_column else np.concatenate(zeros)) | (sizes > 0)
    return _Entries(origin, grid.dates, decided, grid.tickers, sizes, stocks, values)


def _table_entries(source: Any, kind: Kind, findings: list[Finding], **options: Any) -> _Entries:
    from flytrader.data.loading.duplicates import distinct_rows
    from flytrader.data.loading.target_table import target_table

    table, named = target_table(source, kind, **options)
    findings += table.findings
    (days, dates), (stocks, tickers), values = (
        table.coded["date"],
        table.coded["ticker"],
        table[kind],
    )
    decided = np.bincount(days[~np.isnan(values)], minlength=len(dates)) > 0
    rows = np.flatnonzero(named & ~np.isnan(values))
    keys = days[rows].astype(np.int64) * len(tickers) + stocks[rows]
    rows = distinct_rows(table, rows, keys, [values[rows]], findings)
    if kind == "weight":
        rows = rows[values[rows] != 0]
    sizes = np.bincount(days[rows], minlength=len(dates))
    return _Entries(table.origin, dates, decided, tuple(tickers), sizes, stocks[rows], values[rows])


def _market_columns(entries: _Entries, kind: Kind, market: Market, findings: list[Finding]) -> Ints:
    """Each entry's column in the market, or -1."""
    matcher = Matcher(market.tickers)
    columns: Ints = matcher.columns(entries.tickers)[entries.stocks]
    if unknown := [entries.tickers[stock] for stock in np.unique(entries.stocks[columns < 0])]:
        if kind == "weight" or not (columns >= 0).any():
            raise matcher.refusal(entries.origin, f"{kind}s", unknown, market.name)
        findings += matcher.unmatched(entries.origin, unknown)
    return columns


def _in_market_order(
    entries: _Entries, kind: Kind, market: Market, findings: list[Finding]
) -> _Entries:
    """By ascending date and with the market's tickers, less any that it lacks."""
    if entries.tickers == market.tickers and (entries.dates[1:] > entries.dates[:-1]).all():
        return entries
    by_date, width = np.argsort(entries.dates), len(market.tickers)
    dates, columns = entries.dates[by_date], _market_columns(entries, kind, market, findings)
    keys = (np.argsort(by_date).repeat(entries.sizes) * width + columns)[columns >= 0]
    order = np.argsort(keys, kind="stable")  # which is quick where they are in order
    keys, values = keys[order], entries.values[columns >= 0][order]
    rows, columns = np.divmod(keys, width)
    if (twice := keys[1:] == keys[:-1]).any():
        at = twice.argmax()
        raise DataError(
            f"{entries.origin} gives {market.tickers[columns[at]]} twice on {dates[rows[at]]}, in "
            "different letter case. Keep one."
        )
    sizes = np.bincount(rows, minlength=len(dates))
    decided = entries.decided[by_date]
    return _Entries(entries.origin, dates, decided, market.tickers, sizes, columns, values)


def wide_grid(source: Any, kind: Kind, market: Market, findings: list[Finding]) -> Grid | None:
    """A DataFrame of dates by tickers as it lies in memory; None if it must be read as a table."""
    if isinstance(source, str | os.PathLike):
        return None
    import pandas as pd

    if not isinstance(source, pd.DataFrame):
        return None
    dating = partial(decision_days, market, f"{kind}s", findings)
    grid = grid_of(f"the {kind}s DataFrame", source, market.tickers, dating)
    is_long = grid and len(grid.tickers) < 4 and kind in map(str.lower, grid.tickers)
    return None if is_long else grid


def read_targets(source: Any, kind: Kind, market: Market, **reading: Any) -> Targets:
    """Read a path or a DataFrame: long (date, ticker, weight or score) or dates by tickers.

    NaN is no entry, and a date with nothing else is no decision. Zero weights are dropped but
    their date is kept, so a date of zeros means all cash. `reading` is `columns`, `dates`,
    `decimal` and `encoding`, as for `load_market`.
    """
    findings: list[Finding] = []
    if grid := wide_grid(source, kind, market, findings):
        entries = _grid_entries(f"the {kind}s DataFrame", grid, kind)
    else:
        dating = partial(decision_days, market, f"{kind}s", findings)
        entries = _table_entries(source, kind, findings, dating=dating, **reading)
    if not entries.decided.any():
        raise DataError(f"{entries.origin} has no {kind}s: every one is empty.")
    if len(blank := entries.dates[~entries.decided]):
        detail = (
            f"{len(blank):,} date(s) in {entries.origin} have only blanks and are no decision, "
            f"first {blank.min()}." + " To hold nothing, write 0." * (kind == "weight")
        )
        findings.append(Finding("blank_dates", detail))

    _, dates, decided, _, sizes, columns, values = _in_market_order(entries, kind, market, findings)
    starts, columns = np.append(0, sizes[decided].cumsum()), columns.astype(np.int64, copy=False)
    return Targets(dates[decided], starts, columns, values, tuple(dict.fromkeys(findings)))
