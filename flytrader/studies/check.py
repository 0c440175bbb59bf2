"""`check`: what a market holds, over which dates it can be run, and what is doubtful in it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from flytrader.brains.protocol import Brain
from flytrader.core.arrays import Bools, Ints
from flytrader.core.errors import DataError, SettingsError, some
from flytrader.core.folders import atomic_folder, contents, recover, replaceable
from flytrader.core.keywords import spelled_out
from flytrader.core.seals import is_unchanged
from flytrader.core.settings.general import Costs
from flytrader.core.settings.rules import Rules
from flytrader.costs.given import require_volume
from flytrader.costs.universe import universe_of
from flytrader.data.loading.load import load_market
from flytrader.data.loading.save import save_market
from flytrader.data.loading.written import (
    WRITTEN,
    is_plainly_damaged,
    record_files,
    recorded_hashes,
)
from flytrader.data.market import Market
from flytrader.data.panel.calendars import bar_name
from flytrader.data.panel.faults import faults_of
from flytrader.data.panel.listings import Listings, listings_of, survivorship_signs
from flytrader.data.panel.panel import WINDOW, Panel, panel_of
from flytrader.data.panel.suspects import suspect_moves
from flytrader.data.parts import PRICE_FIELDS
from flytrader.reports.measures.market_facts import DayRange, MarketFacts, Year
from flytrader.reports.pages.check import check_text
from flytrader.studies.configure import CostsChoice, Overrides, configure
from flytrader.studies.market_code import market_for
from flytrader.studies.run.choices import ReadingChoices, keys_of, only


class MarketCheck(MarketFacts):
    """What `check` found. It prints as the command does."""

    def __repr__(self) -> str:
        return check_text(self)


class CheckChoices(ReadingChoices, total=False):
    rules: Rules | str | None
    costs: CostsChoice
    config: str | Path | None
    settings: Overrides


@spelled_out
def check(
    market: Any = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    **choices: Unpack[CheckChoices],
) -> MarketCheck:
    """Examine a market: anything that `load_market` takes, with its options.

    `out` gets the market as a standard folder, which loads without options. Its prices stay as
    given, because each run applies its own rules to them. `overwrite` lets it replace a market
    that it wrote and that nobody has edited, but never the source.
    """
    chosen, loaded = (
        configure(keys_of(choices)),
        load_market(market, **only(ReadingChoices, choices)),
    )
    folder = None if out is None else Path(out).expanduser()
    if folder is not None:
        _replaceable(folder, loaded.source, overwrite)
    loaded = market_for(loaded, None, chosen)
    panel = panel_of(loaded, chosen.rules, chosen.money)
    found = _examine(panel, chosen.costs, chosen.rules.label)
    if folder is not None:
        panel.require_sound_money()  # a written benchmark counts as dollars, unless it says not
        _write(loaded, folder, overwrite)
    return replace(found, saved_to=folder)


def _replaceable(folder: Path, source: str | None, overwrite: bool) -> list[str]:
    if any(Path(kept).resolve().is_relative_to(folder.resolve()) for kept in (source or ".", ".")):
        raise SettingsError(
            f"{folder} holds the market being checked, or the working folder. "
            "Give --out a new folder."
        )
    recover(folder)
    written = recorded_hashes(folder)
    if overwrite and not written and (folder / "market.toml").exists():
        raise SettingsError(
            f"{folder} has no {WRITTEN}, so these may be your own files: "
            f"{some(list(contents(folder)), 12)}. If an older flytrader wrote them all, delete "
            "the folder once; or give a new one."
        )

    def is_ours(name: str) -> bool:
        if name == WRITTEN or name not in written:
            return name == WRITTEN and bool(written)
        path = folder / name
        return is_unchanged(path.read_bytes(), written[name]) or is_plainly_damaged(path)

    return replaceable(folder, is_ours, "a market", WRITTEN, overwrite)


def _write(market: Market, folder: Path, overwrite: bool) -> None:
    with atomic_folder(folder, _replaceable(folder, market.source, overwrite)) as draft:
        save_market(market, draft)
        record_files(draft)


def _examine(panel: Panel, costs: Costs, rules: str) -> MarketCheck:
    market, listings = panel.market, listings_of(panel)
    uncovered = _cover_problem(panel, 0, len(panel.dates) - 1)
    covered = _covered_rows(panel) if uncovered else np.arange(len(panel.dates))
    if market.volume is None or not len(covered) or panel.bar_days > 1:
        costs = costs.model_copy(update={"min_turnover": 0.0})  # turnover in USD is unknown
    eligible = universe_of(panel, costs).eligible.sum(axis=1)
    ready = covered[(covered >= Brain.history) & (eligible[covered] > 0) & (panel.bar_days == 1)]

    def dated(rows: Ints, chosen: Bools) -> dict[str, str]:
        return {market.tickers[j]: str(panel.dates[rows[j]]) for j in np.flatnonzero(chosen)}

    return MarketCheck(
        name=market.name,
        simulated=market.simulated,
        rules=rules,
        stocks=len(market.tickers),
        trading_days=len(panel.dates),
        dates=DayRange(str(panel.dates[0]), str(panel.dates[-1])),
        coverage=listings.coverage,
        columns=tuple(name for name in PRICE_FIELDS if getattr(market, name) is not None),
        currencies=panel.currencies,
        benchmark=_benchmark(market),
        usable=_span(panel, covered),
        usable_by_fly=_span(panel, ready),
        min_turnover=costs.min_turnover if isinstance(costs.min_turnover, float) else None,
        years=tuple(_years(panel, listings, eligible)),
        late_starts=dated(listings.first, listings.joined),
        early_ends=dated(listings.last, listings.left),
        missing=(*filter(None, [uncovered]), *_missing(panel, eligible)),
        survivorship=tuple(survivorship_signs(panel, listings)),
        suspected_splits=tuple(
            {"date": str(panel.dates[row]), "ticker": market.tickers[column], "ratio": split}
            for _, row, column, _, split in suspect_moves(panel)
            if split is not None
        ),
        faults=tuple(faults_of(panel)),
    )


def _benchmark(market: Market) -> str | None:
    if market.benchmark is None:
        return None
    currency = market.benchmark_currency
    return market.benchmark_name + ("" if currency in (None, "USD") else f", in {currency}")


def _cover_problem(panel: Panel, first: int, last: int) -> str | None:
    """Why a run over these rows would be refused for its exchange rates or benchmark."""
    try:
        panel.require_cover(first, last)
    except DataError as error:
        return str(error)
    return None


def _covered_rows(panel: Panel) -> Ints:
    """The longest stretch of days that exchange rates and the benchmark cover."""
    stretches = groupby(range(len(panel.dates)), lambda row: not _cover_problem(panel, row, row))
    longest = max((list(rows) for covered, rows in stretches if covered), key=len, default=[])
    return np.array(longest, np.int64)


def _span(panel: Panel, rows: Ints) -> DayRange | None:
    return (
        DayRange(str(panel.dates[rows[0]]), str(panel.dates[rows[-1]])) if len(rows) > 1 else None
    )


def _years(panel: Panel, listings: Listings, eligible: Ints) -> Iterator[Year]:
    years = panel.dates.astype("datetime64[Y]").astype(np.int64) + 1970
    joined, left = years[listings.first[listings.joined]], years[listings.last[listings.left]]
    for year in np.unique(years).tolist():
        days = years == year
        judged = eligible[WINDOW - 1 :][days[WINDOW - 1 :]]
        yield Year(
            year=year,
            days=int(days.sum()),
            priced=int(np.median(listings.priced[days])),
            eligible=int(np.median(judged)) if len(judged) else None,
            joined=int((joined == year).sum()),
            left=int((left == year).sum()),
        )


def _missing(panel: Panel, eligible: Ints) -> Iterator[str]:
    """What the market lacks, and what runs do about it."""
    market = panel.market
    try:
        require_volume(panel, "a run with the standard costs")
    except DataError as error:
        yield str(error)
    if panel.bar_days > 1:
        yield f"The bars are {bar_name(panel.bar_days)}: only given weights can run on them."
    elif len(panel.dates) <= Brain.history + 1:
        yield (
            f"The fly needs {Brain.history} trading days of history before it trades. "
            "Add earlier prices, or run with --weights."
        )
    elif not eligible.any():
        yield (
            "No stock is ever eligible. Lower costs.min_turnover, or look for stale and missing "
            "prices."
        )
    if market.open is None:
        yield "No open: orders for the next open fill at that day's close."
    if any(table is None for table in (market.open, market.high, market.low, market.volume)):
        yield "Without open, high, low and volume, an unlisted split cannot be told from a crash."
    if market.lacks_dividends:
        yield "No dividends: these prices are adjusted for splits alone."
    elif market.adj_close is None and market.actions is None and not market.simulated:
        yield "No adj_close: closes count as adjusted for splits and dividends."
    if market.benchmark is None:
        yield "No benchmark.csv or --benchmark: runs are compared with the equal-weighted universe."
    yield from panel.exchange.notes(panel.dates[-1])
    if market.spreads is None and market.volume is not None:
        yield "No spreads.csv: spreads are estimated from volatility and value traded."
