"""Chooses the shorting threshold on validation, from a market that ends with that stage."""

from dataclasses import replace
from typing import NamedTuple

from flytrader.data.panel.panel import panel_of
from flytrader.reports.measures.performance import weekly_benchmark
from flytrader.reports.measures.statistics import newey_west
from flytrader.studies.run.driver import drive
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import TEST, VALIDATION, DateRange, Span, spans_of

KEY = "brain.short_threshold"
CANDIDATES = (0.75, 1.5)


class Threshold(NamedTuple):
    """`fixed` says that the user set it. `validation_t` is empty if nothing was chosen."""

    chosen: float
    fixed: bool
    validation_t: dict[float, float]


def spans_for(job: Job) -> dict[str, Span]:
    history = job.strategy.untrained(job.settings).history
    panel = panel_of(job.market, job.settings.rules, job.settings.money)
    return spans_of(panel, job.settings, job.stages, history)


def with_threshold(job: Job) -> tuple[Job, Threshold]:
    """The candidate whose excess return has the higher Newey-West t; on a tie, the higher one.

    Each candidate is pre-trained with its own threshold.
    """
    settings, fixed, scores = job.settings, KEY in job.chosen, dict[float, float]()
    matters = job.strategy.labels[1] == "fly" and settings.book.sides == "timed"
    if matters and not fixed and VALIDATION in (spans := spans_for(job)):
        stages = {stage: DateRange.of(*span) for stage, span in spans.items() if stage != TEST}
        blind = replace(job, market=job.market.until(spans[VALIDATION].last), stages=stages)
        for candidate in CANDIDATES:
            course = drive(blind.unused().with_settings({KEY: candidate}))
            if stage := course.stages.get(VALIDATION):
                excess = stage.net - weekly_benchmark(stage.record)[stage.weeks]
                scores[candidate] = newey_west(excess)[0]
    best = max(reversed(scores), key=scores.__getitem__, default=settings.brain.short_threshold)
    return job.with_settings({KEY: best}), Threshold(best, fixed, scores)
