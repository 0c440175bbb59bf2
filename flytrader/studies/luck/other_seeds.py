"""The same run with further seeds, so that one lucky wiring does not pass for the method."""

from collections.abc import Callable
from dataclasses import replace

from flytrader.core.errors import SettingsError
from flytrader.core.limits import make_room
from flytrader.core.progress import task
from flytrader.core.settings.general import LARGEST_SEED
from flytrader.reports.measures.performance import performance
from flytrader.studies.run.driver import Course
from flytrader.studies.run.job import Job


class OtherSeeds:
    """The `luck.seeds` seeds after a job's own, if the seed shapes a brain.

    Make it before the job runs, which teaches any object that the user gave.
    """

    def __init__(self, job: Job, wanted: bool = True) -> None:
        luck, self._notes = job.settings.luck, tuple[str, ...]()
        self._count = luck.seeds if wanted and luck.draws and job.strategy.is_seeded else 0
        try:
            self._job = replace(job.unused(), keeps_scores=False) if self._count else job
        except SettingsError as error:
            self._count, self._notes = 0, (f"No other seed was run. {error}",)

    def returns(self, rerun: Callable[[Job], Course], own: Course) -> list[float]:
        """Each one's annual return in the last stage of the job's `own` course, or of its own."""
        own.records[-1].notes += self._notes
        returns = []
        for step in range(1, self._count + 1):
            make_room(own.records[-1].panel.close.nbytes)
            seed = (self._job.settings.seed + step) % (LARGEST_SEED + 1)
            with task(f"Other seeds: {step} of {self._count}"):
                course = rerun(self._job.unused().with_settings({"seed": seed, "luck.draws": 0}))
            stage = course.stages.get(list(own.stages)[-1], course.last)
            returns.append(performance(stage.record, stage.weeks)["annual_return"])
            course.release()
            del course, stage  # before the next run makes as much again
        if self._count and own.trader is not None:
            own.trader.timeline.shed()
        return returns
