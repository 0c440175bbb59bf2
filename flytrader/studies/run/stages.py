"""A job's stages: a backtest's one or the study's three, their dates, and the study's weeks."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.days import parse_day
from flytrader.core.errors import SettingsError
from flytrader.core.settings.general import NEVER
from flytrader.data.panel.panel import Panel
from flytrader.engine.schedule import Periods, decision_rows, periods_between
from flytrader.studies.run.date_range import first_row, first_valued_row, last_row, thin_days

UNTRAINED, SCHOOL, WARM_UP, BACKTEST = "untrained", "school", "warm-up", "backtest"
PRETRAIN, VALIDATION, TEST = "pretrain", "validation", "test"
BETWEEN = "between"  # one continuous book also trades the days that no stage has
PUBLISHED_DATES = {
    PRETRAIN: ("2017-03-01", "2021-12-31"),
    VALIDATION: ("2022-01-01", "2023-12-31"),
    TEST: ("2024-01-01", "2026-10-23"),
}


class DateRange(NamedTuple):
    """Days as they were asked for. An end that is None is open."""

    start: str | None = None
    end: str | None = None

    @staticmethod
    def of(start: Any, end: Any) -> "DateRange":
        return DateRange(*(None if day is None else str(parse_day(day)) for day in (start, end)))

    def __str__(self) -> str:
        return f"{self.start or ''}:{self.end or ''}"


Stages = Mapping[str, DateRange | None]  # None is a stage's published range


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


def one_stage(choices: Mapping[str, Any]) -> Stages:
    """A backtest's, from `start` and `end`."""
    return {BACKTEST: DateRange.of(choices.get("start"), choices.get("end"))}


def three_stages(choices: Mapping[str, Any]) -> Stages:
    """The study's, each given as "FIRST:LAST" or as a pair of days. Either end may be empty."""

    def dates(stage: str, given: Any) -> DateRange:
        ends = given.split(":") if isinstance(given, str) else given
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            example = ":".join(PUBLISHED_DATES[stage])
            raise SettingsError(f"--{stage} takes FIRST:LAST, such as {example}, not {given!r}.")
        return DateRange.of(*(None if isinstance(end, str) and not end else end for end in ends))

    asked = {stage: choices.get(stage) for stage in PUBLISHED_DATES}
    return {stage: None if given is None else dates(stage, given) for stage, given in asked.items()}


def spans_of(panel: Panel, settings: Settings, asked: Stages, history: int) -> dict[str, Span]:
    """The stages that this market has.

    A default one gives way to days that were asked for, and is left out if nothing remains. An
    open end reaches to the next stage. `history` is the row on which the brains can first decide.
    The published method, with its separate stages, does not wait for it.
    """
    if settings.schedule.every == NEVER:
        raise SettingsError("Training needs many decisions, so schedule.every cannot be never.")
    dates = panel.dates
    thin = thin_days(panel, settings.rules, history, len(dates) - 1)
    ready = max(thin + history, first_valued_row(panel))
    given_dates = {stage: given for stage, given in asked.items() if given is not None}
    starts = {stage: first_row(panel, day) for stage, (day, _) in given_dates.items() if day}
    spans: dict[str, Span] = {}
    for place, (stage, given) in enumerate(asked.items()):
        after = list(asked)[place + 1 :]
        free = max((span.rows(panel)[1] + 1 for span in spans.values()), default=0)
        taken = [starts[other] for other in after if other in starts]
        if given is None:
            first, last = Span.published(stage).rows(panel)
            first = max(first, free, ready if settings.rules.continuous_stages else 0)
        else:
            first, last = starts.get(stage, max(free, ready)), last_row(panel, given.end)
            usual = (Span.published(other).rows(panel)[0] for other in after if other not in starts)
            taken = [row for row in (*taken, *usual) if row > first]
        if given is None or given.end is None:
            last = min([last, *(row - 1 for row in taken)])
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
            raise SettingsError(
                f"The stage {earlier} ({spans[earlier]}) must end before {later} ({spans[later]}) "
                "starts, or the brain would be tested on days that it learned from. Change "
                f"--{earlier} or --{later}."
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
