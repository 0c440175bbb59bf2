"""Lays a job out in time: its decision days, and what happens on each stretch of them."""

from typing import Any, NamedTuple

import numpy as np

from flytrader.brains.own import OwnBrain
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline, timeline_of
from flytrader.core.arrays import Ints, sums_between
from flytrader.core.errors import SettingsError
from flytrader.core.settings.general import NEVER, ScheduleSettings
from flytrader.core.settings.rules import Rules
from flytrader.costs.universe import universe_of
from flytrader.data.loading.targets import Targets
from flytrader.data.panel.panel import Panel
from flytrader.engine.portfolio.given import standing_targets
from flytrader.engine.schedule import Periods, decision_rows, periods_between
from flytrader.studies.run.date_range import (
    first_row,
    first_valued_row,
    last_row,
    require_days,
    thin_days,
)
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import BACKTEST, PRETRAIN, TEST, WARM_UP, periods_of, spans_of
from flytrader.studies.run.strategy import Brains, Strategy

FIRST_ELIGIBLE_ROW = 60


class Leg(NamedTuple):
    """The weeks of one stage, up to `stop`. One that `opens` starts a new account from cash."""

    stage: str
    stop: int
    opens: bool
    explores: bool = False
    learns: bool = True


class Layout(NamedTuple):
    timeline: Timeline
    untils: Ints  # the row on which each week of the timeline ends
    legs: list[Leg]
    notes: tuple[str, ...] = ()


def span_of_weights(panel: Panel, weights: Targets, start: Any, end: Any) -> tuple[int, int]:
    """The first and last row of a run on given weights."""
    last = last_row(panel, end)
    first = 0 if start is None else first_row(panel, start)
    if first < last:
        first = int(standing_targets(panel, weights.dates, first, last)[0][0])
    require_days(panel, first, last)
    return first, last


def _first_scored_day(panel: Panel, scores: Targets, thin: int) -> np.datetime64:
    """Scores made from a market's `thin` first days start as thinly, and for as long."""
    counted = scores.values == 1 if scores.are_true_or_false else np.ones(len(scores.values), bool)
    counts = sums_between(counted, scores.starts)
    begins = np.searchsorted(panel.dates, scores.dates[np.argmax(counts > 0)])
    full = panel.dates[min(begins + thin, len(panel.dates) - 1)]
    counts = counts[: np.searchsorted(scores.dates, full) + 1]
    day: np.datetime64 = scores.dates[np.argmax(2 * counts >= counts[-1]) if thin else 0]
    return day


def _default_start(
    panel: Panel, strategy: Strategy, brains: Brains, rules: Rules, last: int
) -> int:
    first = max(brains.history, FIRST_ELIGIBLE_ROW)
    own = brains.picker.code if isinstance(brains.picker, OwnBrain) else None
    if own is not None and not hasattr(own, "history") and first >= last:
        others = list(brains.by_role.values())[1:]  # it did not ask for a year
        first = max(*(brain.history for brain in others), FIRST_ELIGIBLE_ROW)
    if first >= last:
        sooner, days = "", min(last + 1, len(panel.dates))
        if last > FIRST_ELIGIBLE_ROW and days > FIRST_ELIGIBLE_ROW:
            sooner = f" To trade on less history, give --start {panel.dates[FIRST_ELIGIBLE_ROW]}."
        raise SettingsError(
            f"The brain needs {first} trading days of history, and there are only {days} up "
            f"to the run's end. Give more prices or a later end.{sooner}"
        )
    thin = thin_days(panel, rules, first, last)
    earliest = [] if strategy.scores is None else [_first_scored_day(panel, strategy.scores, thin)]
    if strategy.checkpoint is not None and strategy.checkpoint.learned_until:
        earliest.append(np.datetime64(strategy.checkpoint.learned_until))
    return max([first + thin, *(int(np.searchsorted(panel.dates, day)) for day in earliest)])


def _refuse_hindsight(panel: Panel, strategy: Strategy, first: int, last: int) -> None:
    learned = strategy.checkpoint.learned_until if strategy.checkpoint else None
    if learned and panel.dates[min(first, last - 1)] < np.datetime64(learned):
        raise SettingsError(
            f"The checkpoint learned from prices up to {learned}, so a run that starts earlier "
            "would know its future. Start on or after that day, or use an earlier checkpoint."
        )


def _decision_days(
    panel: Panel, strategy: Strategy, schedule: ScheduleSettings, first: int
) -> Ints:
    """The schedule's days; or the scores' own, if those are weekly or rarer and none is set."""
    if strategy.scores is not None and schedule == ScheduleSettings():
        rows = np.unique(np.searchsorted(panel.dates, strategy.scores.dates))
        if len(rows) < 2 or np.median(np.diff(rows)) >= 4:
            return np.union1d(rows, [first])
    return decision_rows(panel.dates, schedule.every, first)


def timeline_for(
    panel: Panel, strategy: Strategy, settings: Settings, periods: Periods, scaling_row: int
) -> Timeline:
    """The timeline of these periods. `scaling_row` counts only where the rules look ahead."""
    return timeline_of(
        universe_of(panel, settings.costs),
        periods.rows,
        settings.inputs.news,
        None if settings.rules.causal_scaling else scaling_row,
        strategy.own_inputs(settings),
    )


def lay_out(job: Job, panel: Panel, brains: Brains) -> Layout:
    if (dates := job.stages.get(BACKTEST)) is not None:
        return _backtest(panel, job, brains, *dates)
    settings = job.settings
    spans = spans_of(panel, settings, job.stages, brains.history)
    periods, stops = periods_of(panel, settings, spans)
    scaling_row = spans[PRETRAIN].rows(panel)[1] if PRETRAIN in spans else int(periods.rows[0])
    legs = [
        Leg(
            stage,
            stop,
            opens=not (place and settings.rules.continuous_stages),
            explores=stage == PRETRAIN,
            learns=stage != TEST or settings.learning.online,
        )
        for place, (stage, stop) in enumerate(stops)
    ]
    timeline = timeline_for(panel, job.strategy, settings, periods, scaling_row)
    return Layout(timeline, periods.untils, legs)


def live_periods(job: Job, rows: Ints, first: int, last: int) -> Periods:
    """Of a backtest from row `first` to `last`, whose schedule has these `rows`."""
    if job.leaves_last_day:
        return periods_between(np.union1d(rows, [last]), first, last)
    whole_only = not job.settings.rules.continuous_stages and job.settings.schedule.every != NEVER
    return periods_between(rows, first, last, whole_only)


def _backtest(panel: Panel, job: Job, brains: Brains, start: Any, end: Any) -> Layout:
    """A learner first paper-trades the history."""
    strategy, settings, last = job.strategy, job.settings, last_row(panel, end)
    stop = last + job.leaves_last_day  # no decision is taken from here on
    if start is None:
        first = _default_start(panel, strategy, brains, settings.rules, stop)
    else:
        first = first_row(panel, start)
    first += settings.schedule.offset
    _refuse_hindsight(panel, strategy, first, stop)
    if job.leaves_last_day and (first == last or settings.schedule.every == NEVER):
        first = last
    else:
        require_days(panel, first, last)
    rows = _decision_days(panel, strategy, settings.schedule, first)
    live = live_periods(job, rows, first, last)
    if not len(live.rows) or live.rows[0] == stop:
        raise SettingsError(
            f"No period of the schedule fits between {panel.dates[first]} and "
            f"{panel.dates[last]}. Give a longer range, or a shorter schedule.every."
        )
    first, history = int(live.rows[0]), brains.history
    paper = Periods(rows[:0], rows[:0])
    if brains.learn and settings.learning.warm_up and strategy.checkpoint is None:
        since = max(history, first_valued_row(panel))
        if settings.schedule.every == NEVER:  # it practises as often as usual
            rows = decision_rows(panel.dates, ScheduleSettings().every, first)
        paper = periods_between(rows, since, first, whole_only=True)
    periods = paper.then(live)
    scaled_until = strategy.checkpoint.scaled_until if strategy.checkpoint else None
    scaled = (
        np.searchsorted(panel.dates, np.datetime64(scaled_until), "right") if scaled_until else 0
    )
    timeline = timeline_for(
        panel, strategy, settings, periods, int(scaled - 1) if scaled else first
    )
    notes = []
    if first < history and not isinstance(brains.picker, OwnBrain):
        notes.append(
            f"The run starts with {first} days of history and the brain wants {history}, so its "
            "first decisions lack inputs."
        )
    legs = [Leg(WARM_UP, len(paper.rows), opens=True, explores=True)] if len(paper.rows) else []
    weeks = len(timeline) - job.leaves_last_day
    legs.append(Leg(BACKTEST, weeks, opens=True, learns=settings.learning.online))
    return Layout(timeline, periods.untils, legs, tuple(notes))
