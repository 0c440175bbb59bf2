"""Where cells run: on this machine, on the user's executor, or on a Dask cluster."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from flytrader.core.errors import SettingsError
from flytrader.core.progress import task
from flytrader.studies.sweep import executors
from flytrader.studies.sweep.cells import CellResult, Work
from flytrader.studies.sweep.journal import FinishedCells
from flytrader.studies.sweep.local import run_locally


class Venue(NamedTuple):
    executor: Any
    scheduler: str | None

    @staticmethod
    def of(executor: Any, scheduler: str | None) -> "Venue":
        if executor is not None and scheduler is not None:
            raise SettingsError(
                "A sweep cannot use an executor and a scheduler together. Give one."
            )
        return Venue(executor if executor is None else executors.checked(executor), scheduler)

    def finish(
        self, work: Work, journal: FinishedCells, fresh: bool, stored: Sequence[Path] = ()
    ) -> tuple[list[CellResult], int]:
        """Every cell's outcome, and how many of them an earlier run had finished."""
        if fresh:
            journal.discard()
        else:
            journal.resume(*stored)
        if waiting := [cell.number for cell in work.cells if cell.number not in journal.outcomes]:
            self._run(work, waiting, journal)
        return [journal.outcomes[cell.number] for cell in work.cells], len(work.cells) - len(
            waiting
        )

    def _run(self, work: Work, numbers: list[int], journal: FinishedCells) -> None:
        executor, scheduler = self
        place = nullcontext(executor) if scheduler is None else executors.connected(scheduler)
        with task("Sweep", len(numbers)) as advance, place as workers:

            def finish(outcome: CellResult) -> None:
                journal.add(outcome)
                advance(1)

            if workers is None:
                run_locally(work, numbers, finish)
            else:
                executors.run_on(workers, work, numbers, finish)
