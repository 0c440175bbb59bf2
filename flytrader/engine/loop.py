"""The event loop. School, training, backtests and sweeps all run on it."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.protocol import GRADED, Brain, Outcome, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.core.compiled.dispatch import repeatedly
from flytrader.core.progress import task
from flytrader.costs.model import charges_of
from flytrader.engine.events import Announcer, Learned, Listener
from flytrader.engine.feedback.love import Lead
from flytrader.engine.feedback.outcomes import Aftermath, aftermath_of
from flytrader.engine.ledger.basket import daily_gains, weekly_gains
from flytrader.engine.ledger.follow import follow
from flytrader.engine.ledger.ledger import Ledger, empty_plan, tape_of
from flytrader.engine.portfolio.books import BOTH, BY_COLUMN, LONG, SHORT, BookRules, Books, choose
from flytrader.engine.portfolio.ranking import tie_lots
from flytrader.engine.record import Record

DEFAULT_DRIFT = 0.25
PUBLISHED_FEWEST_STOCKS = 12
_NO_LESSON = np.empty((3, 0))


class Pending(NamedTuple):
    """The last decision, until its outcome is known."""

    week: int
    direction: int
    lesson: Floats
    switch_cost: float
    equity: float
    ledger: Ledger


class Trader:
    """Takes a stock brain and a market brain along a timeline, one decision at a time.

    Call `open_account`, then `trade` for each stage. `untils` ends each week of the timeline.
    """

    record: Record

    def __init__(
        self, timeline: Timeline, untils: Ints, picker: Brain, timer: Brain, settings: Settings
    ) -> None:
        self.timeline, self.picker, self.timer, self.settings = timeline, picker, timer, settings
        self.untils = frozen(untils.astype(np.int64))
        charges, self._cost_notes = charges_of(timeline.panel, settings)
        self.tape = tape_of(timeline.panel, settings, charges, DEFAULT_DRIFT)
        book, panel = settings.book, timeline.panel
        self._book_rules = BookRules(
            size=book.usual_size,
            size_is_set=book.size is not None,
            keep=book.keep,
            shrinks=settings.rules.strict_eligibility,
            shorts_names=book.short == "names",
            holds_all=picker.holds_all,
            lots=tie_lots(panel.market.tickers, settings.seed),
            calendar_day=self.tape.calendar_day,
        )
        self.next_week = 0
        self.pending: Pending | None = None
        self.lead = Lead(settings)
        self._announcer: Announcer | None = None
        self._basket_priced = False

    def prepare(self) -> None:
        """Do ahead all the work that depends on no decision. It is kept with the timeline."""
        self.picker.prepare(self.timeline)
        if self.settings.book.sides == "timed":
            self.timer.prepare(self.timeline)
        if self.learners:
            aftermath_of(self.timeline, self.untils)

    @property
    def learners(self) -> bool:
        return hasattr(self.picker, "learn") or hasattr(self.timer, "learn")

    def open_account(self, recorded: bool = True, listener: Listener | None = None) -> Record:
        """Start from cash and empty books. Unless stages are continuous, forget the last one."""
        timeline, first = self.timeline, self.next_week
        decisions, stocks = len(timeline) - first, self.tape.close.shape[1]
        entries = int(timeline.starts[-1] - timeline.starts[first])
        rules = self._book_rules
        if not rules.holds_all and (rules.size_is_set or self.picker.scale == GRADED):
            entries = min(entries, decisions * rules.size)
        books = Books(
            starts=np.zeros((2, decisions + 1), np.int64),
            stocks=np.empty((2, entries), np.int64),
            sizes=np.zeros(decisions, np.int64),
            directions=np.zeros(decisions, np.int64),
            scales=np.zeros(decisions, np.int64),
            member_at=np.full((2, stocks), -2),
            ranking=np.empty(stocks, np.int64),
            claims=np.empty(stocks, np.int64),
        )
        plan = empty_plan(decisions, 2 * entries)
        ledger = Ledger(self.tape, plan, self.settings.ledger.capital, recorded)
        self.record = Record(
            timeline.panel, self.settings, ledger, self._cost_notes, timeline=timeline, books=books
        )
        self._recorded = recorded
        self._choose, self._follow = repeatedly(choose), repeatedly(follow)
        self._announcer = Announcer(listener, timeline.panel, ledger) if listener else None
        if not self.settings.rules.continuous_stages:
            self.pending, self.lead = None, Lead(self.settings)
        return self.record

    def trade(
        self,
        stop: int,
        stage: str,
        noise: np.random.Generator | None = None,
        learning: bool = True,
    ) -> None:
        """Take the decisions before week `stop`. With `noise`, brains that explore do so."""
        self.prepare()
        rules = self.settings.rules
        fewest = 0 if rules.strict_eligibility or rules.book_gaps else PUBLISHED_FEWEST_STOCKS
        teaching = self.learners or self._announcer is not None
        aftermath = aftermath_of(self.timeline, self.untils) if teaching else None
        account = self.record.ledger.account
        with task(f"Trading ({stage})", stop - self.next_week) as advance:
            for week in range(self.next_week, stop):
                if account["ruined"]:
                    break
                pending, self.pending = self.pending, None
                if pending is not None and aftermath is not None:
                    self._learn(pending, aftermath, learning)
                if self.timeline.count(week) >= fewest:
                    self._decide(week, stage, noise, teaching)
                elif rules.positions_ledger and self.record.weeks:
                    self.extend_last_week(week)
                advance(1)
        self.next_week = stop

    def extend_last_week(self, week: int) -> None:
        """Hold the last decision's target until timeline week `week` ends."""
        ledger, decisions = self.record.ledger, len(self.record.weeks)
        ledger.plan.untils[decisions - 1] = self.untils[week]
        ledger.follow(decisions)

    def price_basket(self) -> None:
        """Put the short basket's gains on the tape. A run that never shorts never needs them."""
        if self._basket_priced or self._book_rules.shorts_names:
            return
        timeline, tape, terms = self.timeline, self.tape, self.tape.terms

        def build() -> Floats:
            gains = np.zeros_like(tape.basket)
            price = daily_gains if terms.keeps_positions else weekly_gains
            price(tape, timeline.rows, self.untils, timeline.starts, timeline.columns, gains)
            return gains

        key = ("basket", terms.keeps_positions, self.settings.fills_at, self.untils.tobytes())
        tape.basket[:] = timeline.memo.keep(key, build)
        self._basket_priced = True

    def _learn(
        self, pending: Pending, aftermath: tuple[Aftermath, Aftermath], learning: bool
    ) -> None:
        timeline, week = self.timeline, pending.week
        benchmark, growth = timeline.panel.known_benchmark, 1.0
        if benchmark is not None and benchmark[timeline.rows[week]] > 0:
            growth = float(benchmark[self.untils[week]] / benchmark[timeline.rows[week]])
        self.lead.record(float(pending.ledger.account["known_equity"]) / pending.equity, growth)
        if not timeline.count(week):
            return
        stocks, market = aftermath
        span, seen, love = timeline.span(week), Week(timeline, week), self.lead.love()
        lesson, per_unit = pending.lesson, stocks.per_unit[span]
        costs = lesson[1] * per_unit, lesson[2] * per_unit
        outcome = Outcome(seen, stocks.returns[span], stocks.excess[span], lesson[0], *costs, love)
        if learning and (learn := getattr(self.picker, "learn", None)):
            learn(outcome)
        timed = self.settings.book.sides == "timed"
        if learning and timed and (learn := getattr(self.timer, "learn", None)):
            one = slice(week, week + 1)
            cost = np.array([market.per_unit[week] * pending.switch_cost])
            position = np.array([pending.direction], np.float64)
            learn(
                Outcome(seen, market.returns[one], market.excess[one], position, cost, cost, love)
            )
        if self._announcer:
            self._announcer.listener(Learned(self._announcer.day(self.untils[week]), outcome))

    def _consult(self, week: int, noise: np.random.Generator | None) -> tuple[Floats, int]:
        """The stock brain's scores and the direction."""
        sides, count = self.settings.book.sides, self.timeline.count(week)
        direction = BOTH if sides == "both" else LONG
        if not count:
            return np.empty(0), direction
        seen = Week(self.timeline, week)
        scores = np.array(self.picker(seen), np.float64)
        view = self.timer(seen) if sides == "timed" else 0.0
        if noise is not None:
            draws = noise.normal(0.0, self.settings.brain.exploration, count + 1)
            if self.picker.explores:
                scores += draws[:count]
            if self.timer.explores and sides == "timed":
                view += draws[count]
        return scores, SHORT if view < 0 else direction

    def _decide(
        self, week: int, stage: str, noise: np.random.Generator | None, teaching: bool
    ) -> None:
        record, timeline = self.record, self.timeline
        ledger, books, number = record.ledger, record.books, len(record.weeks)
        assert books is not None
        scores, direction = self._consult(week, noise)
        if direction != LONG:
            self.price_basket()
        plan = ledger.plan
        plan.rows[number], plan.untils[number] = timeline.rows[week], self.untils[week]
        books.directions[number] = direction
        fair = self.settings.rules.fair_ties and not self.picker.holds_all
        books.scales[number] = self.picker.scale if fair else BY_COLUMN
        lesson = np.empty((3, len(scores))) if teaching else _NO_LESSON
        equity = float(ledger.account["known_equity"])
        switch_cost = self._choose(
            books,
            self._book_rules,
            plan,
            self.tape.charges,
            number,
            scores,
            timeline.eligible(week),
            float(self.picker.keep_factor),
            equity,
            lesson,
        )
        self.pending = Pending(week, direction, lesson, switch_cost, equity, ledger)
        record.weeks.append(week)
        record.stages.append(stage)
        if self._recorded:
            record.scores.append(scores)
            record.feelings.append(self.picker.feelings())
        if self._announcer:
            tickers = Week(timeline, week).tickers
            self._announcer.follow(number, dict(zip(tickers, scores.tolist(), strict=True)))
        elif not self._follow(ledger.tape, plan, ledger.accounts, ledger.journal, number + 1):
            ledger.follow(number + 1)  # which makes room in the journal
