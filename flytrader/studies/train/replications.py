"""The study as the published one is replicated: at a fixed threshold, for its blind test alone."""

from typing import Any

from flytrader.core.errors import SettingsError
from flytrader.reports.measures.performance import performance
from flytrader.studies.run.driver import Course, drive
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import TEST


def blind_test_of(job: Job) -> tuple[Course, dict[str, Any]]:
    """The study at the threshold that the job has, and the figures of its blind test."""
    course = drive(job).with_weeks()
    course.release()
    if (stage := course.stages.get(TEST)) is None:
        dates = course.last.record.panel.dates
        raise SettingsError(
            f"{job.market.name} has no blind test to replicate: no week of it was traded. The "
            f"prices run from {dates[0]} to {dates[-1]}; give --pretrain, --validation and --test "
            "inside them."
        )
    return course, performance(stage.record, stage.weeks)
