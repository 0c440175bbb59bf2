"""An earlier run, as the driver takes it up on a newer market."""

from dataclasses import replace
from typing import Any

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import frozen
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.settings.general import NEVER
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.engine.record import Record
from flytrader.studies.run.date_range import last_row
from flytrader.studies.run.job import Job
from flytrader.studies.run.layout import (
    FIRST_ELIGIBLE_ROW,
    Layout,
    lay_out,
    live_periods,
    timeline_for,
)
from flytrader.studies.run.stages import BACKTEST, DateRange
from flytrader.studies.run.strategy import Brains
from flytrader.studies.update.continued_market import (
    ContinuedPanel,
    data_notes,
    require_same_market,
)
from flytrader.studies.update.earlier import EarlierRun


class JoinedPast:
    """The driver's `Past`."""

    def __init__(self, earlier: EarlierRun, market: Market, settings: Settings, end: Any) -> None:
        self.earlier, self.state, self._market = earlier, earlier.saved, market
        require_same_market(self.state, market)
        self.panel = panel = ContinuedPanel(self.state, market, settings.rules, settings.money)
        if (last := last_row(panel, end)) < panel.cut:
            raise SettingsError(
                f"The run already reaches {self.state.last_day}. Give no earlier end."
            )
        panel.require_cover(panel.cut, last)
        self.state.has_new_days = last > panel.cut
        self.rows = panel.cut + 1 - len(self.state.calendar), last

    def brains(self, job: Job) -> Brains:
        return self.earlier.brains(job.strategy, job.settings)

    def lay_out(self, job: Job, brains: Brains) -> Layout:
        """The run's own decision days with the stocks that were eligible then, and the new ones."""
        panel, settings, last = self.panel, job.settings, self.rows[1]
        history = panel.cut - panel.first_priced
        if history < min(FIRST_ELIGIBLE_ROW, len(self.state.calendar) - 1):
            raise DataError(
                f"The prices start only {history} trading days before the run's last day, so no "
                "stock would be eligible and all would be sold. Give the history too, a year or "
                "more."
            )
        days, eligible = self.state.decision_days()
        past = np.searchsorted(panel.dates, days)
        universe = universe_of(panel, settings.costs)  # the panel is this update's alone
        table = universe.eligible.copy()
        table[past] = False
        table[np.ix_(past, self.state.columns_in(panel.market.column_of)[:-1])] = eligible
        universe.eligible = frozen(table)

        as_begun = job.with_settings({"schedule.offset": 0, "learning.warm_up": False})
        stages = {BACKTEST: DateRange.of(days[0], panel.dates[last])}
        anew = lay_out(replace(as_begun, stages=stages), panel, brains)
        whole_only = not settings.rules.continuous_stages and settings.schedule.every != NEVER
        grid = np.append(anew.timeline.rows, anew.untils[-1:] if whole_only else past[:0])
        rows = np.append(past, grid[(grid >= panel.cut) & (grid > past[-1])])
        periods = live_periods(job, rows, int(past[0]), last)
        timeline = timeline_for(
            panel, job.strategy, settings, periods, anew.timeline.scaling_row or 0
        )

        notes = [note for note in anew.notes if note in self.earlier.entry("limits", list)]
        starts_later = str(panel.dates[panel.first_priced]) > self.earlier.entry(
            "market.first_day", str
        )
        if history < brains.history and starts_later:
            notes.append(
                f"The newer prices hold {history} days before the update and the brain wants "
                f"{brains.history}, so its new decisions may lack inputs."
            )
        weeks = max(len(timeline) - job.leaves_last_day, len(past))
        legs = [anew.legs[-1]._replace(stop=weeks)]
        return Layout(timeline, periods.untils, legs, tuple(notes))

    def notes(self, record: Record) -> list[str]:
        benchmark = self.earlier.entry("benchmark", str)
        return data_notes(self.state, benchmark, self.panel, self._market, record)
