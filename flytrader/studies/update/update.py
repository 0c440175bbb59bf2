"""An update: a saved backtest, continued on newer data."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from flytrader.brains.registry import BrainChoice
from flytrader.brains.settings import Settings
from flytrader.core.arrays import frozen
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.text import plain
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.engine.loop import Trader
from flytrader.engine.portfolio.books import DIRECTION_NAMES
from flytrader.engine.portfolio.given import follow_weights, given_record
from flytrader.engine.record import Record
from flytrader.engine.schedule import decision_rows, periods_between
from flytrader.engine.state import first_week
from flytrader.reports.csv_tables import read_csv_table
from flytrader.reports.measures.orders import orders_table
from flytrader.reports.measures.tables import scores_table
from flytrader.reports.run_folder import Run
from flytrader.reports.terminal.update import update_text
from flytrader.studies.configure import CostsChoice, Overrides, changed, chosen_keys
from flytrader.studies.run.backtest import STAGE
from flytrader.studies.run.date_range import last_row
from flytrader.studies.run.layout import FIRST_ELIGIBLE_ROW, lay_out, timeline_for
from flytrader.studies.run.result import Result
from flytrader.studies.run.strategy import InputChoices, Strategy
from flytrader.studies.study import Study
from flytrader.studies.update.continued_market import (
    ContinuedPanel,
    data_notes,
    require_same_market,
)
from flytrader.studies.update.earlier import EarlierRun


def update(
    run: str | Path | Study,
    market: Any = None,
    *,
    end: Any = None,
    brain: BrainChoice = None,
    market_brain: BrainChoice = None,
    inputs: InputChoices = None,
    weights: Any = None,
    scores: Any = None,
    costs: CostsChoice = None,
    settings: Overrides = None,
) -> "Update":
    """Continue a backtest to `end`, by default the last day of `market`, and give its orders.

    `run` is a run folder or a `Result`. `market` is the newer data, history included; if left
    out, the run's own is read again. `weights` and `scores` count only after the run's last
    decision. Your own brains, inputs and cost models must be given again, the last through
    `costs` or `settings`. Nothing is written until `Update.save`.
    """
    if isinstance(run, Study):
        with TemporaryDirectory() as scratch:
            return update(
                run.save(Path(scratch, "run"), report=False),
                getattr(run, "market", None) if market is None else market,
                end=end,
                brain=brain,
                market_brain=market_brain,
                inputs=inputs,
                weights=weights,
                scores=scores,
                costs=costs,
                settings=settings,
            )
    stored = EarlierRun(run)
    chosen = stored.settings(chosen_keys(settings, costs=costs))
    newer = {"weights": weights, "scores": scores}
    return run_update(
        stored, stored.market(market), chosen, end, brain, market_brain, inputs, newer
    )


def run_update(
    stored: EarlierRun,
    market: Market,
    settings: Settings,
    end: Any,
    brain: BrainChoice,
    market_brain: BrainChoice,
    inputs: InputChoices,
    newer: dict[str, Any],
    **reading: Any,
) -> "Update":
    """`update`, for a run and a market that are loaded. `reading` is for the `newer` targets."""
    saved = stored.saved
    require_same_market(saved, market)
    panel = ContinuedPanel(saved, market, settings.rules)
    if (last := last_row(panel, end)) < panel.cut:
        raise SettingsError(f"The run already reaches {saved.last_day}. Give no earlier end.")
    panel.require_cover(panel.cut, last)
    strategy = stored.strategy(panel.market, brain, market_brain, inputs)
    strategy, notes = stored.continued(strategy, panel.market, newer, **reading)
    trader = None
    if strategy.weights is not None:
        first = panel.cut + 1 - len(saved.calendar)
        record = saved.continued(
            given_record(panel, settings, strategy.weights, first, last, STAGE)
        )
        coming: Record = record
        follow_weights(record)
    else:
        ahead = None
        if not settings.rules.continuous_stages:  # such a run stops short of its next decision
            unbroken = changed(settings, {"rules.continuous_stages": True})
            ahead = _trade_on(stored, panel, strategy, unbroken, last).record
        trader = _trade_on(stored, panel, strategy, settings, last)
        record, coming = trader.record, ahead or trader.record
    notes += data_notes(saved, stored.entry("benchmark", str), panel, market, record)
    record.notes += tuple(notes)
    return Update(stored, market, panel, record, coming, strategy, end, trader)


def _trade_on(
    stored: EarlierRun, panel: ContinuedPanel, strategy: Strategy, settings: Settings, last: int
) -> Trader:
    saved, brains = stored.saved, stored.brains(strategy, settings)
    history = panel.cut - panel.first_priced
    if history < min(FIRST_ELIGIBLE_ROW, len(saved.calendar) - 1):
        raise DataError(
            f"The prices start only {history} trading days before the run's last day, so no stock "
            "would be eligible and all would be sold. Give the history too, a year or more."
        )
    days, eligible = saved.decision_days()
    past = np.searchsorted(panel.dates, days)
    universe = universe_of(panel, settings.costs)  # the panel is this update's alone
    table = universe.eligible.copy()
    table[past] = False
    table[np.ix_(past, saved.columns_in(panel.market.column_of)[:-1])] = eligible
    universe.eligible = frozen(table)

    as_begun = changed(settings, {"schedule.offset": 0, "learning.warm_up": False})
    layout = lay_out(panel, strategy, brains, as_begun, days[0], panel.dates[last])
    whole_only = not settings.rules.continuous_stages
    grid = np.append(layout.timeline.rows, layout.untils[-1:] if whole_only else past[:0])
    rows = np.append(past, grid[(grid >= panel.cut) & (grid > past[-1])])
    periods = periods_between(rows, int(past[0]), last, whole_only)
    timeline = timeline_for(panel, strategy, settings, periods, layout.timeline.scaling_row or 0)

    trader = Trader(timeline, periods.untils, brains.picker, brains.timer, settings)
    record = trader.open_account()
    saved.restore_trader(trader)
    if settings.rules.positions_ledger or record.weeks[-1] == trader.next_week - 1:
        trader.extend_last_week(trader.next_week - 1)
    trader.trade(len(timeline), STAGE, learning=settings.learning.online)

    record.notes += tuple(note for note in layout.notes if note in stored.entry("limits", list))
    record.notes += brains.picker.notes
    wanted = max(brains.picker.history, brains.timer.history)
    if history < wanted and str(panel.dates[panel.first_priced]) > stored.entry(
        "market.first_day", str
    ):
        record.notes += (
            f"The newer prices hold {history} days before the update and the brain wants "
            f"{wanted}, so its new decisions may lack inputs.",
        )
    return trader


class Update(Result):
    """The whole run so far, as a `Result`, and what to do next: `coming` and `orders`.

    `scores` begins at the earlier run's last decision.
    """

    def __init__(
        self,
        stored: EarlierRun,
        market: Market,
        panel: ContinuedPanel,
        record: Record,
        coming: Record,
        strategy: Strategy,
        end: Any,
        trader: Trader | None,
    ) -> None:
        priced = int(np.searchsorted(record.plan.rows, panel.first_priced))
        bodies = {STAGE: trader.picker.preferences()} if trader else {}
        start = stored.text_or_none("request.start")
        super().__init__(record, strategy, start, end, trader, (), bodies, slice(priced, None))
        self.market, self._saved, self._coming = market, stored.saved, coming
        self._first_format = stored.document.get("first_format", stored.document["format_version"])
        self._earlier = {
            name: read_csv_table(stored.folder / f"{name}.csv")
            for name in ("exams", "preferences")
            if f"{name}.csv" in stored.document["files"]
        }

    def __repr__(self) -> str:
        return update_text(super().__repr__(), self.coming, self.orders)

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
        if self.trader is not None:
            taken = self.trader.timeline.rows[first_week(self.trader) :]
            days = np.arange(1, 32 + (every if isinstance(every, int) else 0))
            calendar = np.append(dates, np.busday_offset(dates[-1], days, roll="backward"))
            rows = decision_rows(calendar, every, int(taken[0]))
            if given is None or np.isin(taken, rows).all():
                scheduled: np.datetime64 = calendar[rows[rows > day][0]]
                return scheduled
        assert given is not None
        return next(iter(given.dates[given.dates > dates[day]]), None)

    @cached_property
    def scores(self) -> pd.DataFrame:  # type: ignore[override]
        table = scores_table(self.record)
        return table[table["date"] >= self._saved.last_decision].reset_index(drop=True)

    def _brain_table(self, trader: Trader) -> pd.DataFrame:
        table, settled = super()._brain_table(trader), len(self._saved.stages) - 1
        table.loc[: settled - 1, "rank_ic"] = self._saved.state["rank_ic"][:settled]
        return table

    @cached_property
    def run(self) -> Run:
        run = super().run
        tables = run.tables | self._earlier | {"orders": self.orders}
        if "preferences" in run.tables and "preferences" in self._earlier:
            latest = {STAGE: run.tables["preferences"][STAGE]}
            tables["preferences"] = self._earlier["preferences"].assign(**latest)
        return Run(
            run.document | {"coming": self.coming, "first_format": self._first_format},
            tables,
            run.files,
        )
