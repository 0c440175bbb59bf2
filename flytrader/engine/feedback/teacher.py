"""Tells the brains how their last decision turned out, once its period is over."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.protocol import Brain, Outcome, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, Ints, State
from flytrader.core.compiled.dispatch import repeatedly
from flytrader.core.pickling import Portable
from flytrader.engine.feedback.lesson_kernel import write_lesson
from flytrader.engine.feedback.love import Love
from flytrader.engine.feedback.outcomes import Stretches
from flytrader.engine.ledger.arrays import Target
from flytrader.engine.ledger.ledger import Ledger
from flytrader.engine.portfolio.portfolio import CASH, LONG, SHORT
from flytrader.engine.record import Record

_NO_LESSON = np.empty((3, 0))


class _Pending(NamedTuple):
    """The last decision, until its outcome is known."""

    week: Week
    direction: int
    lesson: Floats
    switch_cost: float
    equity: float
    ledger: Ledger


class Teacher(Portable):
    """`timer` is None where no market brain is asked."""

    _left_behind = ("_write_lesson", "_aftermath")  # a copy only tells its state

    def __init__(
        self,
        timeline: Timeline,
        untils: Ints,
        picker: Brain,
        timer: Brain | None,
        settings: Settings,
    ) -> None:
        self._timeline, self._untils = timeline, untils
        self._teach_picker = getattr(picker, "learn", None)
        self._teach_timer = getattr(timer, "learn", None)
        self._love, self._write_lesson = Love(settings), repeatedly(write_lesson)
        # A brain learns only from the side that it takes, and its short call is still that.
        self._cash_position = SHORT if settings.book.short == "cash" else 0
        self._pending: _Pending | None = None
        self._aftermath: Stretches | None = None

    def prepare(self) -> None:
        """Without this it makes no outcomes, which a run that nobody learns from does not need."""
        self._aftermath = Stretches(self._timeline, self._untils)

    def expect(self, record: Record, week: Week, target: Target) -> None:
        """Note what the record's latest decision, which is placed, cost the brains."""
        ledger, directions = record.ledger, record.taken_directions
        switched = directions[-1] != (directions[-2] if len(directions) > 1 else LONG)
        equity, lesson, switch_cost = float(ledger.account["known_equity"]), _NO_LESSON, 0.0
        if self._aftermath or switched:
            columns = self._timeline.eligible(week.number)
            lesson = np.empty((3, len(columns))) if self._aftermath else _NO_LESSON
            placed = ledger.plan, ledger.tape.charges, len(directions) - 1, target
            switch_cost = self._write_lesson(*placed, equity, switched, columns, lesson)
        self._pending = _Pending(week, directions[-1], lesson, switch_cost, equity, ledger)

    def teach(self, learning: bool) -> Outcome | None:
        """The stock brain's outcome, if there is one. The brains get theirs only if `learning`."""
        pending, self._pending = self._pending, None
        if pending is None or self._aftermath is None:
            return None
        timeline, week = self._timeline, pending.week.number
        benchmark, growth = timeline.panel.known_benchmark, 1.0
        if benchmark is not None and benchmark[timeline.rows[week]] > 0:
            growth = float(benchmark[self._untils[week]] / benchmark[timeline.rows[week]])
        self._love.record(float(pending.ledger.account["known_equity"]) / pending.equity, growth)
        if not timeline.count(week):
            return None
        stocks, span, market, place = self._aftermath.around(week)
        seen, love = pending.week, self._love.strength()
        lesson, per_unit = pending.lesson, stocks.per_unit[span]
        costs = lesson[1] * per_unit, lesson[2] * per_unit
        outcome = Outcome(seen, stocks.returns[span], stocks.excess[span], lesson[0], *costs, love)
        if learning and self._teach_picker:
            self._teach_picker(outcome)
        if learning and self._teach_timer:
            one = slice(place, place + 1)
            cost = np.array([market.per_unit[place] * pending.switch_cost])
            side = self._cash_position if pending.direction == CASH else pending.direction
            position = np.array([side], np.float64)
            self._teach_timer(
                Outcome(seen, market.returns[one], market.excess[one], position, cost, cost, love)
            )
        return outcome

    def forget(self) -> None:
        """The last decision was taken back."""
        self._pending = None

    @property
    def pending_week(self) -> Week | None:
        return None if self._pending is None else self._pending.week

    def state(self) -> State:
        state = {"lead": np.array([self._love.own, self._love.benchmark])}
        if (pending := self._pending) is not None:
            state["lesson"] = pending.lesson
            state["pending"] = np.array([pending.switch_cost, pending.equity])
        return state

    def restore(self, state: State, record: Record, week: Week) -> None:
        self._love.own, self._love.benchmark = state["lead"].tolist()
        if "pending" in state:
            last = week, record.taken_directions[-1], state["lesson"].copy()
            switch_cost, equity = state["pending"].tolist()
            self._pending = _Pending(*last, switch_cost, equity, record.ledger)
