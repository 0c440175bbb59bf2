"""A `MarketFacts` as a page of plain text."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

from flytrader.core.text import counted, guarded
from flytrader.data.panel.faults import HOLE_DAYS, STALE_DAYS, Fault
from flytrader.reports.measures.market_facts import DayRange, MarketFacts
from flytrader.reports.render.text import bullets, hanging, page
from flytrader.reports.render.units import money

_MOST_YEARS = 12
_MOST_SPLITS = 12
_MOST_OF_A_KIND = 3


class _Kind(NamedTuple):
    label: str
    adds_up: bool = False  # each case counts a stock's days


_SET_ASIDE = {
    "no_trading_day": _Kind("Days without trading"),
    "price_set_aside": _Kind("Stocks with closes <= 0"),
    "spike_set_aside": _Kind("Spikes that jump back"),
    "split_not_applied": _Kind("Splits already applied"),
    "dividend_not_applied": _Kind("Dividends too large"),
}
_REPAIRED = {
    "split_inferred": _Kind("Unlisted splits"),
    "unit_change": _Kind("Changes of unit"),
    "unpaid_jump": _Kind("False jumps in adj_close"),
    "missed_adjustment": _Kind("Missed adjustments"),
    "split_moved": _Kind("Splits listed a day early"),
    "split_moved_back": _Kind("Splits listed a day late"),
}
_LEFT_IN = {
    "suspected_split": _Kind("Suspected splits"),
    "doubtful_move": _Kind("Other doubtful moves"),
    "large_move": _Kind("Large moves that seem real"),
    "adjustment_mismatch": _Kind("adj_close against close"),
    "market_hole": _Kind("Holes in the calendar"),
    "thin_day": _Kind("Days with few prices"),
    "no_prices": _Kind("Stocks without prices"),
    "hole": _Kind(f"Holes of {HOLE_DAYS}+ days"),
    "missing_price": _Kind("Other missing prices", adds_up=True),
    "stale_price": _Kind(f"Stale for {STALE_DAYS}+ days"),
    "zero_volume": _Kind("Bars with zero volume", adds_up=True),
    "missing_volume": _Kind("Bars without volume", adds_up=True),
    "inconsistent_bar": _Kind("Inconsistent high/low", adds_up=True),
}


def check_text(check: MarketFacts) -> str:
    """Coverage, stocks by year, one line for each kind of fault, and what to do next."""
    by_kind: dict[str, list[Fault]] = {}
    for fault in check.faults:
        by_kind.setdefault(fault.kind, []).append(fault)
    return page(
        _overview(check),
        _years(check),
        bullets("Found while loading", _loading(by_kind)),
        _faults(f"Set aside by the {check.rules} rules", _SET_ASIDE, by_kind),
        _faults("Repaired", _REPAIRED, by_kind),
        _faults("Doubtful, and left in", _LEFT_IN, by_kind),
        _splits(check),
        bullets("Signs of survivorship bias, which flatters a backtest", check.survivorship),
        bullets("Missing", check.missing),
        _closing(check),
    )


def _dates(span: DayRange | None) -> str:
    return f"{span.first} to {span.last}" if span else "no dates (see Missing)"


def _overview(check: MarketFacts) -> Iterator[str]:
    unlabelled = check.simulated and "simulated" not in check.name.lower()
    yield check.name + (" (simulated)" if unlabelled else "")
    fly = _dates(check.usable_by_fly)
    late, early = len(check.late_starts), len(check.early_ends)
    for label, text in {
        "Stocks": f"{check.stocks:,}, of which {late:,} start late and {early:,} end early",
        "Prices": f"{_dates(check.dates)}, {counted(check.trading_days, 'trading day')}",
        "Coverage": f"{check.coverage:.2%} of the days between each stock's first and last price",
        "Columns": f"{', '.join(check.columns)}; in {', '.join(check.currencies)}",
        "Benchmark": check.benchmark or "none",
        "Usable": f"{_dates(check.usable)} with --weights; {fly} by the fly",
    }.items():
        yield hanging(f"  {label:<11}", text)


def _years(check: MarketFacts) -> Iterator[str]:
    step = -(-len(check.years) // _MOST_YEARS)
    shown = check.years[::-step][::-1]
    if check.min_turnover is None:
        rule = "your filter on value traded"
    elif check.min_turnover:
        rule = f"a value traded of at least {money(check.min_turnover, 'USD')} a day"
    else:
        rule = "no filter on value traded"
    yield f"Stocks on a median day, with {rule}"
    yield f"  {'':<9}" + "".join(f"{year.year:>7}" for year in shown)
    yield f"  {'Priced':<9}" + "".join(f"{year.priced:>7,}" for year in shown)
    counts = ("-" if year.eligible is None else f"{year.eligible:,}" for year in shown)
    yield f"  {'Eligible':<9}" + "".join(f"{count:>7}" for count in counts)


def _loading(by_kind: dict[str, list[Fault]]) -> Iterator[str]:
    """The reader's findings are whole sentences; those about many stocks come first."""
    for kind, cases in by_kind.items():
        if kind not in _SET_ASIDE | _REPAIRED | _LEFT_IN:
            ordered = sorted(cases, key=lambda case: case.ticker is not None)
            yield from (case.detail for case in ordered[:_MOST_OF_A_KIND])
            if len(cases) > _MOST_OF_A_KIND:
                yield f"And {len(cases) - _MOST_OF_A_KIND:,} more of that kind."


def _faults(title: str, kinds: dict[str, _Kind], by_kind: dict[str, list[Fault]]) -> Iterator[str]:
    if by_kind.keys() & kinds:
        yield f"{title:<34} Count  Worst or first case"
    for name, kind in kinds.items():
        if cases := by_kind.get(name):
            count = sum(case.size for case in cases) if kind.adds_up else len(cases)
            worst = max(cases, key=lambda case: case.size)
            place = " ".join(filter(None, (worst.ticker, worst.date)))
            example = f"{place}: {worst.detail}" if place else worst.detail
            yield hanging(f"  {kind.label:<27}{count:>11,.0f}  ", example)


def _splits(check: MarketFacts) -> Iterator[str]:
    if not check.suspected_splits:
        return
    yield "Confirm each suspected split (spin-offs look alike), then add its line to splits.csv"
    table = io.StringIO()
    csv.writer(table).writerows(
        (split["date"], guarded(split["ticker"]), f"{split['ratio']:g}")
        for split in check.suspected_splits[:_MOST_SPLITS]
    )
    yield from (f"  {line}" for line in ("date,ticker,ratio", *table.getvalue().splitlines()))
    if len(check.suspected_splits) > _MOST_SPLITS:
        yield f"  and {len(check.suspected_splits) - _MOST_SPLITS:,} more"


def _closing(check: MarketFacts) -> Iterator[str]:
    yield "--json lists every case." if check.faults else "No fault was found in the prices."
    if check.saved_to is not None:
        yield f"Wrote the market to {check.saved_to}, with its prices as given."
