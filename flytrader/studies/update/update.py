"""An update: a saved backtest, continued on newer data."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from flytrader.core.keywords import spelled_out
from flytrader.core.settings.general import NEVER
from flytrader.core.text import plain
from flytrader.engine.portfolio.portfolio import DIRECTION_NAMES
from flytrader.engine.record import Record
from flytrader.engine.schedule import decision_rows, in_bars
from flytrader.reports.measures.orders import orders_table
from flytrader.reports.run_folder import Rows, Run
from flytrader.studies.configure import CostsChoice, Overrides
from flytrader.studies.run.choices import BrainChoices, GivenChoices, ReadingChoices, keys_of, only
from flytrader.studies.run.driver import Course, drive
from flytrader.studies.run.job import Job
from flytrader.studies.run.result import Preferences, Result
from flytrader.studies.run.stages import BACKTEST, DateRange
from flytrader.studies.study import Study
from flytrader.studies.update.earlier import EarlierRun
from flytrader.studies.update.live import LiveRun
from flytrader.studies.update.past import JoinedPast


class UpdateChoices(BrainChoices, GivenChoices, ReadingChoices, total=False):
    end: Any
    costs: CostsChoice
    settings: Overrides


@spelled_out
def update(
    run: str | Path | Study, market: Any = None, **choices: Unpack[UpdateChoices]
) -> "Update":
    """Continue a backtest to `end`, by default the last day of `market`, and give its orders.

    `run` is a run folder or a `Result`. `market` is the newer data, history included; if left
    out, the run's own is read again. `weights` and `scores` count only after the run's last
    decision. A result goes on with its own code, and stays as it is. For a folder, your own brains,
    inputs and cost models must be given again, the last through `costs` or `settings`. Nothing is
    written until `Update.save`.
    """
    job, past, notes = continued_job(run, market, choices, keys_of(choices))
    preferences, ahead = Preferences(), None
    if job.strategy.weights is None and not job.settings.rules.continuous_stages:
        # Such a run stops short of its next decision.
        ahead = drive(job.with_settings({"rules.continuous_stages": True}), past)
    course = drive(job, past, watch=preferences.note)
    record = course.last.record
    record.notes += (*notes, *past.notes(record))
    return Update(job, course, preferences, past, (ahead or course).last.record)


def continued_job(
    run: str | Path | Study,
    market: Any,
    choices: Mapping[str, Any],
    keys: dict[str, Any],
    compares: bool = True,
) -> tuple[Job, JoinedPast, list[str]]:
    """A run's job on newer data, its past, and notes. `keys` are the settings that were given.

    A mix never reads the benchmark, so it has one only if the caller `compares` it with that.
    """
    earlier = LiveRun(run) if isinstance(run, Study) else EarlierRun(run)
    settings = earlier.settings(keys)
    market = earlier.market(market, only(ReadingChoices, choices))
    if not compares and "mix" in earlier.document["request"]:
        market = market.without_benchmark()
    past = JoinedPast(earlier, market, settings, choices["end"])
    strategy, notes = earlier.continued(past.panel.market, choices)
    if not isinstance(run, Study) or any(
        code is not None for code in only(BrainChoices, choices).values()
    ):
        strategy.require_takes(settings)
    dates = DateRange.of(earlier.text_or_none("request.start"), choices["end"])
    return Job(market, strategy, settings, {BACKTEST: dates}), past, notes


class Update(Result):
    """The whole run so far, as a `Result`, and what to do next: `coming` and `orders`.

    `scores` begins at the earlier run's last decision.
    """

    has_stored_past = True

    def __init__(
        self, job: Job, course: Course, preferences: Preferences, past: JoinedPast, coming: Record
    ) -> None:
        priced = int(np.searchsorted(course.last.record.plan.rows, past.panel.first_priced))
        super().__init__(job, course, preferences, luck_weeks=slice(priced, None))
        self._saved, self._coming, document = past.state, coming, past.earlier.document
        self._first_format = document.get("first_format", document["format_version"])
        self._earlier = past.earlier.tables()

    @cached_property
    def orders(self) -> pd.DataFrame:
        """The last decision's orders. Those with the status `open` are still to be placed."""
        return orders_table(self._coming)

    @cached_property
    def coming(self) -> dict[str, Any]:
        """The last decision's date and direction, and when the next one falls."""
        record = self._coming
        dates, day = record.panel.dates, int(record.ledger.account["day"])
        coming: dict[str, Any] = plain(
            {
                "updated_from": self._saved.last_day,
                "last_day": dates[day],
                "decided": dates[record.plan.rows[-1]],
                "direction": DIRECTION_NAMES[int(record.directions[-1])],
                "fills_at": self.settings.fills_at,
                "next_decision": self._next_decision(day),
                "ruined": bool(record.ledger.account["ruined"]),
            }
        )
        return coming

    def _next_decision(self, day: int) -> np.datetime64 | None:
        """Beyond the data, every weekday is taken to be a trading day."""
        dates, every = self.record.panel.dates, self.settings.schedule.every
        given = self.strategy.weights or self.strategy.scores
        given = None if given and given.fixed else given
        if self.trader is not None or given is None:
            if every == NEVER:
                return None
            taken = self.record.plan.rows
            if self.trader is not None:
                taken = self.trader.timeline.rows[self.trader.first_week :]
            days = np.arange(1, 64 + (every if isinstance(every, int) else 0))
            calendar = np.append(dates, np.busday_offset(dates[-1], days, roll="backward"))
            if (bar_days := self.record.panel.bar_days) > 1:
                calendar = np.append(dates, calendar[len(dates) + bar_days - 1 :: bar_days])
            rows = decision_rows(calendar, in_bars(every, bar_days), int(taken[0]))
            if given is None or np.isin(taken, rows).all():
                scheduled: np.datetime64 = calendar[rows[rows > day][0]]
                return scheduled
        assert given is not None
        return next(iter(given.dates[given.dates > dates[day]]), None)

    def _table(self, name: str) -> pd.DataFrame:
        table, settled = super()._table(name), len(self._saved.stages) - 1
        if name == "scores":
            return table[table["date"] >= self._saved.last_decision].reset_index(drop=True)
        if name == "brain":
            table.loc[: settled - 1, "rank_ic"] = self._saved.state["rank_ic"][:settled]
        return table

    def _tables(self) -> dict[str, pd.DataFrame]:
        own = super()._tables()
        tables = own | self._earlier | {"orders": self.orders}
        if "preferences" in own and "preferences" in self._earlier:
            tables["preferences"] = tables["preferences"].assign(
                backtest=own["preferences"][BACKTEST]
            )
        return tables

    def _rows(self) -> dict[str, Rows]:
        return {"orders": Run({}, {"orders": self.orders}).rows("orders")}

    @property
    def document(self) -> dict[str, Any]:
        return super().document | {"coming": self.coming, "first_format": self._first_format}
