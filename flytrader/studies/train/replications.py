"""The study over many seeds: how much of a result is the wiring's luck."""

from collections.abc import Iterable
from typing import Any

from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError
from flytrader.data.market import Market
from flytrader.reports.measures.performance import performance
from flytrader.studies.configure import changed
from flytrader.studies.train.course import Course, Pupil, require_weeks, take_course
from flytrader.studies.train.stage_dates import TEST, StageDates


def course_of(market: Market, pupil: Pupil, settings: Settings, dates: StageDates) -> Course:
    """Every stage, at the threshold that `settings` hold, keeping nothing for a later run."""
    course = take_course(market, pupil, settings, pupil.spans(market, settings, dates))
    course.release()
    require_weeks(course)
    return course


def blind_test_figures(course: Course) -> dict[str, Any]:
    stage = course.stages.get(TEST)
    if stage is None:
        panel = course.trader.timeline.panel
        raise SettingsError(
            f"{panel.market.name} has no blind test to replicate: no week of it was traded. The "
            f"prices run from {panel.dates[0]} to {panel.dates[-1]}; give --pretrain, "
            "--validation and --test inside them."
        )
    return performance(stage.record, stage.weeks)


def each_seed(settings: Settings, seeds: Iterable[int]) -> list[Settings]:
    """These settings with each seed, and without luck tests."""
    return [changed(settings, {"seed": seed, "luck.draws": 0}) for seed in seeds]
