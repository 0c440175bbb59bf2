"""The three stages of the study: their dates, and their weeks on one timeline."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.days import parse_day
from flytrader.core.errors import SettingsError
from flytrader.data.panel.panel import Panel
from flytrader.engine.schedule import Periods, decision_rows, periods_between
from flytrader.studies.run.date_range import first_row, first_valued_row, last_row, thin_days

PRETRAIN, VALIDATION, TEST = "pretrain", "validation", "test"
BETWEEN = "between"  # one continuous book also trades the days that no stage has
PUBLISHED_DATES = {
    PRETRAIN: ("2017-03-01", "2021-12-31"),
    VALIDATION: ("2022-01-01", "2023-12-31"),
    TEST: ("2024-01-01", "2026-10-23"),
}

StageDates = Mapping[str, str | None]  # "FIRST:LAST" by stage; None is the published range


class Span(NamedTuple):
    """A stage's first and last trading day."""

    first: np.datetime64
    last: np.datetime64

    @staticmethod
    def published(stage: str) -> "Span":
        """By the calendar, whether or not those are trading days."""
        first, last = PUBLISHED_DATES[stage]
        return Span(np.datetime64(first), np.datetime64(last))

    def __str__(self) -> str:
        return f"{self.first}:{self.last}"

    def rows(self, panel: Panel) -> tuple[int, int]:
        dates = panel.dates
        return int(dates.searchsorted(self.first)), int(dates.searchsorted(self.last, "right")) - 1


def stage_dates(pretrain: Any = None, validation: Any = None, test: Any = None) -> StageDates:
    """Each range, given as "FIRST:LAST" or as a pair of days, in one spelling.

    An end that is left empty is that of the usable data.
    """

    def spelled(stage: str, given: Any) -> str:
        ends = given.split(":") if isinstance(given, str) else given
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            example = ":".join(PUBLISHED_DATES[stage])
            raise SettingsError(f"--{stage} takes FIRST:LAST, such as {example}, not {given!r}.")
        return ":".join("" if end in (None, "") else str(parse_day(end)) for end in ends)

    asked = zip(PUBLISHED_DATES, (pretrain, validation, test), strict=True)
    return {stage: None if given is None else spelled(stage, given) for stage, given in asked}


def spans_of(panel: Panel, settings: Settings, asked: StageDates, history: int) -> dict[str, Span]:
    """The stages that this market has. A default one that it lacks is left out.

    `history` is the row on which the brains can first decide. The published method, with its
    separate stages, does not wait for it.
    """
    dates = panel.dates
    thin = thin_days(panel, settings.rules, history, len(dates) - 1)
    ready = max(thin + history, first_valued_row(panel))
    spans = {}
    for stage in PUBLISHED_DATES:
        if (given := asked.get(stage)) is None:
            first, last = Span.published(stage).rows(panel)
            first = max(first, ready if settings.rules.continuous_stages else 0)
        else:
            start, end = given.split(":")
            first, last = first_row(panel, start) if start else ready, last_row(panel, end or None)
        if _holds_a_period(panel, settings, first, last):
            spans[stage] = Span(dates[first], dates[last])
        elif given is not None:
            raise SettingsError(
                f"--{stage} {given} holds no whole period of the schedule. Give its first day, "
                f"then a later last day. The usable range is {dates[0]} to {dates[-1]}."
            )
    if not spans:
        raise SettingsError(
            f"The market runs from {dates[0]} to {dates[-1]}, which leaves none of the default "
            f"stages (2017 to 2026) once the brain has {history} days of history. Give "
            "--pretrain, --validation and --test, each as FIRST:LAST."
        )
    for earlier, later in pairwise(spans):
        if spans[earlier].last >= spans[later].first:
            one, other = (
                f"{stage} ({spans[stage]}{'' if asked.get(stage) else ', the default'})"
                for stage in (earlier, later)
            )
            raise SettingsError(
                f"The stage {one} must end before {other} starts, or the brain would be tested "
                f"on days that it learned from. Change --{earlier} or --{later}."
            )
    return spans


def _holds_a_period(panel: Panel, settings: Settings, first: int, last: int) -> bool:
    first += settings.schedule.offset
    rows = decision_rows(panel.dates, settings.schedule.every, first)
    return len(periods_between(rows, first, last, whole_only=True).rows) > 0


def periods_of(
    panel: Panel, settings: Settings, spans: Mapping[str, Span]
) -> tuple[Periods, list[tuple[str, int]]]:
    """All periods, and each stage in turn with the period before which it stops.

    Separate stages each count days from their own start, and take whole periods only. Continuous
    ones share one grid, and a period belongs to the stage in which it was decided.
    """
    bounds = {stage: span.rows(panel) for stage, span in spans.items()}

    def between(first: int, last: int, whole_only: bool) -> Periods:
        panel.require_cover(first, last)
        first += settings.schedule.offset
        rows = decision_rows(panel.dates, settings.schedule.every, first)
        return periods_between(rows, first, last, whole_only)

    stops: list[tuple[str, int]] = []
    if not settings.rules.continuous_stages:
        periods = Periods(np.empty(0, np.int64), np.empty(0, np.int64))
        for stage, (first, last) in bounds.items():
            periods = periods.then(between(first, last, True))
            stops.append((stage, len(periods.rows)))
        return periods, stops
    periods = between(min(bounds.values())[0], max(bounds.values())[1], False)
    for stage, (first, last) in bounds.items():
        begins, stop = periods.rows.searchsorted((first, last + 1)).tolist()
        if stops and begins > stops[-1][1]:
            stops.append((BETWEEN, begins))
        stops.append((stage, stop))
    return periods, stops
