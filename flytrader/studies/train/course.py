"""Takes one pair of brains through the stages of the study, on one timeline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Floats, State
from flytrader.core.errors import DataError
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.engine.loop import Trader
from flytrader.engine.record import Record
from flytrader.studies.run.layout import timeline_for
from flytrader.studies.run.strategy import Brains, Strategy
from flytrader.studies.school.school import Exam
from flytrader.studies.train.stage_dates import (
    BETWEEN,
    PRETRAIN,
    TEST,
    Span,
    StageDates,
    periods_of,
    spans_of,
)


@dataclass(frozen=True)
class Pupil:
    """A strategy and what school taught it, from which any number of courses can start."""

    strategy: Strategy
    states: tuple[State, State]  # of the stock brain and the market brain; empty if it never went
    exams: tuple[Exam, ...]
    history: int

    @staticmethod
    def of(strategy: Strategy, settings: Settings, retrain: bool = False) -> "Pupil":
        brains = strategy.educate(strategy.untrained(settings), settings, retrain)
        stock, market = (
            one.state() if one.schooled else {} for one in (brains.picker, brains.timer)
        )
        return Pupil(strategy, (stock, market), brains.exams, brains.history)

    def twin(self) -> "Pupil":
        """One whose course leaves this one as it is, even if the user gave a live object."""
        return replace(self, strategy=self.strategy.unused())

    def brains(self, settings: Settings) -> Brains:
        brains = self.strategy.untrained(settings)
        for brain, state in zip((brains.picker, brains.timer), self.states, strict=True):
            if state and settings.learning.school:
                brain.restore(state)
        return brains

    def spans(self, market: Market, settings: Settings, asked: StageDates) -> dict[str, Span]:
        return spans_of(panel_of(market, settings.rules), settings, asked, self.history)


class Stage(NamedTuple):
    """Some weeks of one account. Continuous stages share their record."""

    record: Record
    weeks: slice
    currency_gain: float

    @property
    def net(self) -> Floats:
        return self.record.net[self.weeks]


class Course(NamedTuple):
    """`stages` leaves out any in which no week was traded."""

    trader: Trader
    records: list[Record]
    stages: dict[str, Stage]

    def release(self) -> None:
        """Free the inputs and codes that are kept for another run of the same weeks."""
        self.trader.timeline.memo.clear()


def take_course(
    market: Market,
    pupil: Pupil,
    settings: Settings,
    spans: Mapping[str, Span],
    after_stage: Callable[[str, Brains], None] = lambda stage, brains: None,
) -> Course:
    """Trade each stage in turn. Only pre-training explores; `learning.online` rules the test."""
    panel = panel_of(market, settings.rules)
    periods, stops = periods_of(panel, settings, spans)
    scaling_row = spans[PRETRAIN].rows(panel)[1] if PRETRAIN in spans else int(periods.rows[0])
    timeline = timeline_for(panel, pupil.strategy, settings, periods, scaling_row)
    brains = pupil.brains(settings)
    trader = Trader(timeline, periods.untils, brains.picker, brains.timer, settings)
    records: list[Record] = []
    traded = {}
    for stage, stop in stops:
        if not (records and settings.rules.continuous_stages):
            records.append(trader.open_account())
        record = records[-1]
        gain_before = float(record.ledger.account["currency_gain"])
        noise = np.random.default_rng(settings.seed) if stage == PRETRAIN else None
        trader.trade(stop, stage, noise, learning=stage != TEST or settings.learning.online)
        if stage != BETWEEN and stage in record.stages[: record.periods]:
            traded[stage] = record, float(record.ledger.account["currency_gain"]) - gain_before
            after_stage(stage, brains)
    stages = {
        stage: Stage(record, record.stage_weeks(stage), gain)
        for stage, (record, gain) in traded.items()
    }
    return Course(trader, [record for record in records if record.periods], stages)


def require_weeks(course: Course) -> None:
    if not course.stages or not len(course.trader.timeline.columns):
        raise DataError(
            "No stage has a week with enough eligible stocks. Lower costs.min_turnover, or give "
            "other dates; `flytrader check` shows how many stocks are eligible, and when."
        )
