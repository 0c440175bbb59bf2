"""Where factors come from: brains, tables of scores, and inputs."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.inputs.own import own_values
from flytrader.brains.inputs.stock import put_raw_inputs
from flytrader.brains.registry import label_of
from flytrader.core.arrays import Bools, Dates, Floats, Ints
from flytrader.core.errors import DataError, SettingsError, nearest
from flytrader.costs.universe import Universe
from flytrader.data.loading.matching import Matcher
from flytrader.data.loading.targets import Targets, read_targets, wide_grid
from flytrader.data.market import Market
from flytrader.data.panel.panel import Panel
from flytrader.data.parts import Finding
from flytrader.engine.portfolio.given import standing_targets
from flytrader.engine.schedule import decision_rows
from flytrader.studies.factor.events import lists_events
from flytrader.studies.factor.sample import in_blocks, usual_gap
from flytrader.studies.run.date_range import first_row
from flytrader.studies.run.driver import drive
from flytrader.studies.run.given_dates import fitted_dates
from flytrader.studies.run.job import Job
from flytrader.studies.run.layout import lay_out
from flytrader.studies.run.stages import BACKTEST, DateRange

Reader = Callable[[Ints], Floats]  # from places among its dates to a new table of them by stocks
Put = Callable[[str, int, Floats], None]  # a name, the first of some decisions, and their values


class Source(NamedTuple):
    """One factor's decision rows, and the place at which `read` has the scores of each."""

    rows: Ints
    places: Ints
    read: Reader
    notes: tuple[str, ...] = ()


def named(choice: Any, name_of: Callable[[Any], str]) -> list[tuple[str, Any]]:
    """One choice, a list of them, or a dict by name."""
    if isinstance(choice, Mapping):
        return [(str(name), each) for name, each in choice.items()]
    listed = choice if isinstance(choice, list | tuple) else [] if choice is None else [choice]
    return [(name_of(each), each) for each in listed]


def name_of_scores(scores: Any) -> str:
    return (
        Path(scores).name.partition(".")[0] if isinstance(scores, str | os.PathLike) else "scores"
    )


def _entries_reader(
    starts: Ints, columns: Callable[[int], Ints], values: Floats, stocks: int
) -> Reader:
    def read(places: Ints) -> Floats:
        table = np.full((len(places), stocks), np.nan)
        for row, place in zip(table, places.tolist(), strict=True):
            row[columns(place)] = values[starts[place] : starts[place + 1]]
        return table

    return read


def _as_given(scores: Any, market: Market, findings: list[Finding]) -> tuple[Dates, Reader] | None:
    """A DataFrame of dates by tickers, without a list of its cells. None if it needs a remark."""
    if (grid := wide_grid(scores, "score", market, findings)) is None:
        return None
    values, same = grid.values, grid.tickers == market.tickers
    highest = np.fmax.reduce(values, axis=1)
    used = np.flatnonzero(~np.isnan(highest))
    if not len(used) or np.isposinf(highest).any():
        return None
    used = used[grid.dates[used].argsort()]
    if same:
        return grid.dates[used], lambda places: values[used[places]]
    columns = Matcher(market.tickers).columns(grid.tickers)
    if (columns < 0).any() or len(np.unique(columns)) < len(columns):
        return None

    def read(places: Ints) -> Floats:
        table = np.full((len(places), len(market.tickers)), np.nan)
        table[:, columns] = values[used[places]]
        return table

    return grid.dates[used], read


def _as_entries(given: Targets, market: Market) -> tuple[Dates, Reader]:
    def columns(place: int) -> Ints:
        return given.columns[given.starts[place] : given.starts[place + 1]]

    return given.dates, _entries_reader(given.starts, columns, given.values, len(market.tickers))


def _gathering(read: Reader, rows: Ints) -> Reader:
    """Lists of events that fall on one of these `rows`, as over a weekend, are read as one."""
    firsts = rows.searchsorted(rows)

    def gather(places: Ints) -> Floats:
        table = read(places)
        for number in np.flatnonzero(firsts[places] < places):
            several = read(np.arange(firsts[places[number]], places[number] + 1))
            if (events := lists_events(several, np.ones(several.shape, np.bool_)))[-1]:
                for listed in several[events]:
                    np.copyto(table[number], listed, where=~np.isnan(listed))
        return table

    return gather


def _on_schedule(own: Source, universe: Universe, days: Ints) -> tuple[Ints, Ints]:
    """The rows and places of the latest scores on these days. Events keep their own rows."""

    def block(part: slice) -> Bools:
        eligible = universe.eligible[own.rows[part]]
        eligible |= ~eligible.any(axis=1, keepdims=True)  # an event before any is eligible is one
        return lists_events(own.read(own.places[part]), eligible)

    events = np.concatenate(in_blocks(block, len(own.rows), universe.eligible.shape[1]))
    stale = events[own.rows.searchsorted(days, "right") - 1]
    rows = np.union1d(days[~stale], own.rows[events])
    return rows, own.places[own.rows.searchsorted(rows, "right") - 1]


def from_scores(
    job: Job, universe: Universe, last: int, scores: Any, reading: dict[str, Any]
) -> Source:
    """On their own dates; or, if a schedule is set, the latest ones on each of its days."""
    panel = universe.panel
    findings: list[Finding] = []
    if (table := _as_given(scores, job.market, findings)) is None:
        given = read_targets(scores, "score", job.market, **reading)
        table, findings = _as_entries(given, job.market), list(given.findings)
    dates, schedule = fitted_dates(panel, table[0], job.settings), job.settings.schedule
    start = (job.stages[BACKTEST] or DateRange()).start
    first = (0 if start is None else first_row(panel, start)) + schedule.offset
    outside = DataError(
        f"The scores run from {dates[0]} to {dates[-1]}, which leaves no decision from "
        f"{panel.dates[min(first, last)]} to {panel.dates[last]}. Give scores or dates that "
        "overlap."
    )
    if dates[0] > panel.dates[last]:
        raise outside
    rows, places = standing_targets(panel, dates, 0, last)
    read = _gathering(table[1], panel.dates.searchsorted(dates))
    if "schedule.every" in job.chosen:
        anchor = max(first, int(rows[0]) + schedule.offset)
        days = decision_rows(panel.dates, schedule.every, anchor)
        days = days[(days >= anchor) & (days < rows[-1] + usual_gap(rows)) & (days <= last)]
        rows, places = _on_schedule(Source(rows, places, read), universe, days)
    if not (kept := rows >= first).any():
        raise outside
    notes = tuple(finding.detail for finding in findings if finding.kind != "blank_dates")
    return Source(rows[kept], places[kept], read, notes)


def from_brain(job: Job) -> Source:
    """The scores that it gives in a backtest, from which a learner learns."""
    course = drive(job).with_weeks()
    course.release()
    record = course.last.record
    timeline, weeks = record.timeline, np.array(record.weeks)
    assert timeline is not None
    starts = np.cumsum([0, *map(len, record.scores)])
    scores, stocks = np.concatenate(record.scores), record.panel.close.shape[1]
    read = _entries_reader(starts, lambda place: timeline.eligible(weeks[place]), scores, stocks)
    notes = record.notes
    if record.ledger.account["ruined"]:
        day = record.panel.dates[record.ledger.account["day"]]
        name = label_of(job.strategy.brain)
        notes += (f"The backtest of {name} was ruined on {day}, and its scores end there.",)
    return Source(timeline.rows[weeks], np.arange(len(weeks)), read, notes)


def input_names(job: Job, only: Any) -> list[str]:
    """The built-in inputs and the user's own, or `only` some of them."""
    known = [*FEATURES, *job.strategy.own_inputs(job.settings)]
    if only is None:
        return known
    listed = only.replace(",", " ").split() if isinstance(only, str) else only
    if not isinstance(listed, list | tuple) or not listed:
        raise SettingsError(f"only is {only!r:.60}; give names of inputs, such as {FEATURES[0]}.")
    for name in listed:
        if name not in known:
            raise SettingsError(
                f"There is no input {name!r}. Did you mean {nearest(str(name), known)}? Choose "
                f"from {', '.join(known)}."
            )
    return list(dict.fromkeys(listed))


def input_rows(job: Job, panel: Panel) -> Ints:
    """The days on which a brain that reads the inputs decides."""
    job = replace(job, strategy=replace(job.strategy, brain="momentum", market_brain="long"))
    return lay_out(job, panel, job.strategy.untrained(job.settings)).timeline.rows


def put_inputs(job: Job, universe: Universe, rows: Ints, names: list[str], put: Put) -> None:
    """Hand over these inputs before they are ranked, so that one that is missing stays so."""
    if not set(names).isdisjoint(FEATURES):

        def put_if_named(name: str, first: int, values: Floats) -> None:
            if name in names:
                put(name, first, values)

        put_raw_inputs(universe, rows, job.settings.inputs.news, put_if_named)
    for name, function in job.strategy.own_inputs(job.settings).items():
        if name in names:
            put(name, 0, own_values(universe.panel, name, function, rows))
