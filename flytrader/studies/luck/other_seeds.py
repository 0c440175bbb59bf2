"""The same run with further seeds, so that one lucky wiring does not pass for the method."""

from collections.abc import Callable

from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError
from flytrader.core.progress import task
from flytrader.core.settings.general import LARGEST_SEED
from flytrader.engine.loop import Trader
from flytrader.engine.record import Record
from flytrader.reports.measures.performance import performance
from flytrader.studies.configure import changed
from flytrader.studies.run.strategy import Strategy

Rerun = Callable[[Strategy, Settings], tuple[Trader, Record, slice]]


class OtherSeeds:
    """The `luck.seeds` seeds after a run's own, if the seed shapes a brain.

    Make it before the run itself, which teaches any object that the user gave.
    """

    def __init__(self, strategy: Strategy, settings: Settings, wanted: bool) -> None:
        self._settings, self._strategy = settings, strategy
        self._count = settings.luck.seeds if wanted and settings.luck.draws else 0
        self.notes: tuple[str, ...] = ()
        try:
            if self._count and strategy.is_seeded:
                self._strategy = strategy.unused()
                return
        except SettingsError as error:
            self.notes = (f"No other seed was run. {error}",)
        self._count = 0

    def returns(self, rerun: Rerun) -> list[float]:
        """Each one's annual return. `rerun` gives a run's trader, and the weeks that count."""
        returns = []
        for step in range(1, self._count + 1):
            seed = (self._settings.seed + step) % (LARGEST_SEED + 1)
            with task(f"Other seeds: {step} of {self._count}"):
                settings = changed(self._settings, {"seed": seed, "luck.draws": 0})
                trader, record, weeks = rerun(self._strategy.unused(), settings)
            returns.append(performance(record, weeks)["annual_return"])
            trader.picker.release(trader.timeline)
            trader.timer.release(trader.timeline)
        return returns
