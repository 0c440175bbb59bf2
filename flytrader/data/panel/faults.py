"""Looks for what is doubtful in a panel's prices. Runs need none of this; `check` lists it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Bools, Dates, Floats, Ints
from flytrader.core.pool import chunks
from flytrader.core.progress import task
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.suspects import Suspect, suspect_moves
from flytrader.data.parts import BAR_FIELDS, Finding

HOLE_DAYS = 5  # trading days; shorter absences are only counted
STALE_DAYS = 10

_MARKET_HOLE = np.timedelta64(14, "D")  # longer than any exchange's holidays
_THIN_SHARE = 0.8
_THIN_REACH = 60
_ROUND_OFF = 1e-6
_COLUMNS_PER_COPY = 64


class Fault(NamedTuple):
    """One case of a kind. `size` ranks it among them: days, or the factor of a move."""

    kind: str
    detail: str
    ticker: str | None = None
    date: str | None = None
    size: float = 1


class _Stock(NamedTuple):
    """One stock on the trading days when it has a price. Prices are as in the file."""

    ticker: str
    rows: Ints
    dates: Dates
    fields: dict[str, Floats]


def faults_of(panel: Panel) -> list[Fault]:
    """What loading and the rules mend or set aside, and all that they leave in but is doubtful."""
    market = panel.market
    known = [found for found in panel.findings if found.kind != "no_trading_day"]
    faults = [_from_finding(found) for found in (*market.findings, *known)]
    faults += _calendar(panel)
    faults += (_from_suspect(panel, suspect) for suspect in suspect_moves(panel))
    with task("Checking prices", len(market.tickers)) as advance:
        for stock in _stocks(panel):
            for search in (_absences, _stale_runs, _volumes, _bars):
                faults += search(stock)
            advance(1)
    return faults


def _from_finding(found: Finding) -> Fault:
    return Fault(found.kind, found.detail, found.ticker, found.date)


def _from_suspect(panel: Panel, suspect: Suspect) -> Fault:
    kind, row, column, ratio, _ = suspect
    detail = f"The price moves ×{ratio:.3g}."
    if kind == "adjustment_mismatch":
        detail = f"adj_close moves ×{ratio:.3g} against close."
    size = max(ratio, 1 / ratio) if ratio else np.inf
    return Fault(kind, detail, panel.market.tickers[column], str(panel.dates[row]), size)


def _calendar(panel: Panel) -> Iterator[Fault]:
    dates = panel.dates
    for day in np.delete(panel.market.dates, panel.market_rows):
        yield Fault("no_trading_day", "Too few stocks traded.", None, str(day))
    for row in np.flatnonzero(np.diff(dates) > _MARKET_HOLE):
        days = int((dates[row + 1] - dates[row]).astype(int))
        detail = f"The next trading day is {dates[row + 1]}, {days:,} days later."
        yield Fault("market_hole", detail, None, str(dates[row]), days)
    priced = np.isfinite(panel.close).sum(axis=1)
    for row in np.flatnonzero(priced < _THIN_SHARE * priced.max()):
        usual = np.median(priced[max(row - _THIN_REACH, 0) : row + _THIN_REACH + 1])
        if priced[row] < _THIN_SHARE * usual:
            detail = f"Stocks with a price: {priced[row]:,} of the usual {usual:,.0f}."
            yield Fault("thin_day", detail, None, str(dates[row]), float(usual - priced[row]))


def _stocks(panel: Panel) -> Iterator[_Stock]:
    market = panel.market
    names = [n for n in (*BAR_FIELDS, "volume") if getattr(market, n) is not None]
    for left, right in chunks(len(market.tickers), _COLUMNS_PER_COPY):
        block = {name: getattr(market, name)[panel.market_rows, left:right].T for name in names}
        for j, priced in enumerate(np.isfinite(panel.close[:, left:right]).T):
            rows = np.flatnonzero(priced)
            fields = {name: table[j][rows] for name, table in block.items()}
            yield _Stock(market.tickers[left + j], rows, panel.dates[rows], fields)


def _absences(stock: _Stock) -> Iterator[Fault]:
    if not len(stock.rows):
        yield Fault("no_prices", "No usable close on any trading day.", stock.ticker)
    missing = np.diff(stock.rows) - 1
    for i in np.flatnonzero(missing >= HOLE_DAYS):
        detail = f"No price for {missing[i]:,} trading days, until {stock.dates[i + 1]}."
        yield Fault("hole", detail, stock.ticker, str(stock.dates[i]), int(missing[i]))
    short = np.flatnonzero((missing > 0) & (missing < HOLE_DAYS))
    if len(short):
        days = int(missing[short].sum())
        detail = f"From then on, no price on {_days(days)}."
        yield Fault("missing_price", detail, stock.ticker, str(stock.dates[short[0]]), days)


def _stale_runs(stock: _Stock) -> Iterator[Fault]:
    close = stock.fields["close"]
    starts = np.flatnonzero(np.diff(close, prepend=np.nan) != 0)
    lengths = np.diff(starts, append=len(close))
    long = lengths >= STALE_DAYS
    for start, days in zip(starts[long], lengths[long].tolist(), strict=True):
        detail = f"The close stays at {close[start]:g} for {days:,} days."
        yield Fault("stale_price", detail, stock.ticker, str(stock.dates[start]), days)


def _volumes(stock: _Stock) -> Iterator[Fault]:
    if (volume := stock.fields.get("volume")) is not None:
        yield from _counted(stock, "zero_volume", volume == 0, "A price but no trade")
        usable = (volume >= 0) & (volume < np.inf)
        yield from _counted(stock, "missing_volume", ~usable, "A price but no usable volume")


def _bars(stock: _Stock) -> Iterator[Fault]:
    fields, broken = stock.fields, np.zeros(len(stock.rows), np.bool_)
    for name in ("open", "close"):
        if name in fields and "high" in fields:
            broken |= fields[name] > fields["high"] * (1 + _ROUND_OFF)
        if name in fields and "low" in fields:
            broken |= fields[name] < fields["low"] * (1 - _ROUND_OFF)
    yield from _counted(stock, "inconsistent_bar", broken, "Open or close outside high and low")


def _counted(stock: _Stock, kind: str, marked: Bools, what: str) -> Iterator[Fault]:
    """One case for all of a stock's marked days, dated by the first."""
    if days := int(marked.sum()):
        first = str(stock.dates[marked.argmax()])
        yield Fault(kind, f"{what} on {_days(days)}.", stock.ticker, first, days)


def _days(count: int) -> str:
    return "1 day" if count == 1 else f"{count:,} days"
