"""Chooses the shorting threshold on validation, from a market that ends with that stage."""

from collections.abc import Mapping
from typing import NamedTuple

from flytrader.brains.settings import Settings
from flytrader.data.market import Market
from flytrader.reports.measures.performance import weekly_benchmark
from flytrader.reports.measures.statistics import newey_west
from flytrader.studies.configure import changed
from flytrader.studies.train.course import Pupil, take_course
from flytrader.studies.train.stage_dates import TEST, VALIDATION, Span

KEY = "brain.short_threshold"
CANDIDATES = (0.75, 1.5)


class Threshold(NamedTuple):
    """`fixed` says that the user set it. `validation_t` is empty if nothing was chosen."""

    chosen: float
    fixed: bool
    validation_t: dict[float, float]


def choose_threshold(
    market: Market, pupil: Pupil, settings: Settings, spans: Mapping[str, Span], fixed: bool
) -> Threshold:
    """The candidate whose excess return has the higher Newey-West t; on a tie, the higher one.

    Each candidate is pre-trained with its own threshold.
    """
    matters = pupil.strategy.labels[1] == "fly" and settings.book.sides == "timed"
    scores: dict[float, float] = {}
    if matters and not fixed and VALIDATION in spans:
        known = market.until(spans[VALIDATION].last)
        before_test = {stage: span for stage, span in spans.items() if stage != TEST}
        for candidate in CANDIDATES:
            trial = changed(settings, {KEY: candidate})
            course = take_course(known, pupil.twin(), trial, before_test)
            if stage := course.stages.get(VALIDATION):
                excess = stage.net - weekly_benchmark(stage.record)[stage.weeks]
                scores[candidate] = newey_west(excess)[0]
    best = max(reversed(scores), key=scores.__getitem__, default=settings.brain.short_threshold)
    return Threshold(best, fixed, scores)
