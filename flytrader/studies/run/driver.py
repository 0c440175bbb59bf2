"""The one driver: it takes a job through its stages, from the start or from a saved state."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from flytrader.brains.history import Shortfalls, more_history
from flytrader.brains.own import OwnBrain
from flytrader.brains.registry import is_built_in
from flytrader.core.arrays import Floats
from flytrader.core.errors import DataError
from flytrader.core.pool import alongside
from flytrader.data.loading.targets import Targets
from flytrader.data.panel.benchmark import benchmark_levels
from flytrader.data.panel.panel import Panel, panel_of
from flytrader.engine.events import Listener
from flytrader.engine.loop import trade
from flytrader.engine.portfolio.given import follow_weights, given_record
from flytrader.engine.portfolio.groups import require_groups
from flytrader.engine.portfolio.registry import portfolio_kind
from flytrader.engine.record import Record
from flytrader.engine.state import AccountState
from flytrader.engine.trader import Trader
from flytrader.reports.measures.foresight import foresight_of
from flytrader.studies.run.given_dates import fitted_to, opening_day
from flytrader.studies.run.job import Job
from flytrader.studies.run.layout import Layout, lay_out, span_of_weights
from flytrader.studies.run.room import require_room
from flytrader.studies.run.scheduled_mix import continued_rows, mix_rows, on_rows, require_plausible
from flytrader.studies.run.stages import BACKTEST, BETWEEN, SCHOOL, UNTRAINED, WARM_UP, DateRange
from flytrader.studies.run.strategy import Brains, Strategy

Watcher = Callable[[str, Brains], None]  # sees the brains untrained, after school and after a stage


class Past(Protocol):
    """An earlier run of the job, joined to the newer market's `panel`."""

    state: AccountState
    rows: tuple[int, int]  # the run's first day, and its new last one

    @property
    def panel(self) -> Panel: ...

    def brains(self, job: Job) -> Brains: ...

    def lay_out(self, job: Job, brains: Brains) -> Layout: ...


class Traded(NamedTuple):
    """One stage's weeks. Continuous stages share their record."""

    record: Record
    weeks: slice
    currency_gain: float

    @property
    def net(self) -> Floats:
        return self.record.net[self.weeks]


class Course(NamedTuple):
    """What came of a job. A stage in which no week was traded is left out."""

    records: list[Record]
    stages: dict[str, Traded]
    trader: Trader | None = None  # given weights need none, nor any brains
    brains: Brains | None = None

    @property
    def last(self) -> Traded:
        return list(self.stages.values())[-1]

    def with_weeks(self) -> "Course":
        """Itself, unless no stock could be traded."""
        if any(record.timeline is None or any(map(len, record.scores)) for record in self.records):
            return self
        raise DataError(
            "Too few stocks are eligible in this date range. A stock needs 60 days of prices, few "
            "days without a change, and a median value traded of costs.min_turnover; the published "
            "rules also need 12 of them. `flytrader check` shows how many are eligible, and when."
        )

    def release(self) -> None:
        """Free the codes that are kept for another run of the same brains."""
        if self.trader is not None:
            self.trader.picker.release(self.trader.timeline)
            self.trader.timer.release(self.trader.timeline)


def drive(
    job: Job,
    past: Past | None = None,
    listener: Listener | None = None,
    watch: Watcher = lambda stage, brains: None,
) -> Course:
    settings = job.settings
    panel = past.panel if past else panel_of(job.market, settings.rules, settings.money)
    asked, strategy = job.strategy, fitted_to(panel, job.strategy, settings)
    job = replace(job, strategy=strategy)
    require_room(job, panel)
    if asked.weights and strategy.weights:
        start, end = job.stages[BACKTEST] or DateRange()
        if (weights := strategy.weights).fixed:
            weights = _scheduled(panel, weights, job, past)
        else:
            start = opening_day(asked.weights, weights, start)
        rows = past.rows if past else span_of_weights(panel, weights, start, end)
        record = given_record(panel, settings, weights, *rows, BACKTEST)
        if past:
            record = past.state.continued(record)
        if listener is None:
            alongside(lambda: (foresight_of(record), benchmark_levels(panel)), record.ledger.follow)
        follow_weights(record, listener)
        return Course([record], {BACKTEST: Traded(record, slice(None), _currency_gain(record))})

    if is_built_in(strategy.portfolio) and not strategy.weighs:
        require_groups(job.market, settings)
    brains = past.brains(job) if past else strategy.untrained(settings)
    layout = past.lay_out(job, brains) if past else lay_out(job, panel, brains)
    trader = Trader(layout.timeline, layout.untils, brains.picker, brains.timer, settings)
    trader.keeps_scores = job.keeps_scores
    if not past:
        watch(UNTRAINED, brains)
        watch(SCHOOL, brains := strategy.educate(brains, settings, job.schools))
    if brains.allocator is not None:
        brains.allocator.prepare(layout.timeline)
    records, traded, gained = [], {}, 0.0
    for leg in layout.legs:
        if leg.opens:
            counts, gained = leg.stage != WARM_UP, 0.0
            record = _open_account(trader, strategy, brains, counts, listener)
            records += [record] * counts
        if past:
            past.state.restore_trader(trader)
        noise = np.random.default_rng(settings.seed) if leg.explores else None
        trade(trader, leg.stop, leg.stage, noise, leg.learns)
        before, gained = gained, _currency_gain(record)
        if leg.stage != BETWEEN and leg.stage in record.stages[: record.periods]:
            traded[leg.stage] = record, gained - before
            watch(leg.stage, brains)
    for brain in brains.by_role.values():
        if isinstance(brain, OwnBrain):
            brain.finish()
    record.notes += (*layout.notes, *brains.picker.notes, *shortfall_notes(trader.shortfalls))
    stages = {
        stage: Traded(record, record.stage_weeks(stage), gain)
        for stage, (record, gain) in traded.items()
        if stage != WARM_UP
    }
    return Course([record for record in records if record.periods], stages, trader, brains)


def _scheduled(panel: Panel, mix: Targets, job: Job, past: Past | None) -> Targets:
    require_plausible(mix, job.settings)
    if past is None:
        start, end = job.stages[BACKTEST] or DateRange()
        return on_rows(panel, mix, mix_rows(panel, mix, job.settings, start, end))
    taken = past.rows[0] + past.state.state["plan.rows"]
    since = past.rows[0] + len(past.state.calendar) - 1
    return on_rows(panel, mix, continued_rows(panel, taken, job.settings, since))


def _open_account(
    trader: Trader, strategy: Strategy, brains: Brains, counts: bool, listener: Listener | None
) -> Record:
    """Paper trading holds the plain book, so that a portfolio meets no account but its own."""
    if counts or strategy.weighs:
        kind = portfolio_kind(strategy.portfolio, brains.picker, trader.settings)
        return trader.open_account(counts, listener if counts else None, kind, brains.allocator)
    return trader.open_account(recorded=False)


def shortfall_notes(shortfalls: Shortfalls) -> list[str]:
    if not shortfalls:
        return []
    wanted = max(shortfalls.values())
    return [
        f"Your code asked for up to {wanted} days of history, and at {len(shortfalls):,} "
        f"decision(s) got fewer, as few as {min(shortfalls)}. {more_history(wanted)}"
    ]


def _currency_gain(record: Record) -> float:
    return float(record.ledger.account["currency_gain"])
