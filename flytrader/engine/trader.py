"""Two brains, a portfolio and an account on a timeline: the steps that `loop.trade` takes."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from flytrader.brains.account import Account, Positions
from flytrader.brains.history import Shortfalls
from flytrader.brains.own import OwnBrain
from flytrader.brains.own_weights import OwnWeights
from flytrader.brains.protocol import Brain, Week, positions_in
from flytrader.brains.settings import Settings
from flytrader.brains.state_files import as_array, from_array
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Array, Floats, Ints, State, frozen, prefixed, under
from flytrader.core.errors import BrainError
from flytrader.core.pickling import Portable
from flytrader.costs.model import charges_of
from flytrader.engine.bookkeeper import Bookkeeper
from flytrader.engine.events import Announcer, Learned, Listener
from flytrader.engine.feedback.teacher import Teacher
from flytrader.engine.ledger.arrays import Target
from flytrader.engine.ledger.basket import daily_gains, weekly_gains
from flytrader.engine.ledger.ledger import Ledger, Placement, empty_plan, tape_of
from flytrader.engine.portfolio.portfolio import BOTH, CASH, LONG, SHORT, Portfolio
from flytrader.engine.portfolio.top_books import TopBooks
from flytrader.engine.portfolio.volatility import is_hedged
from flytrader.engine.record import Record
from flytrader.engine.snapshot import Snapshot

PUBLISHED_FEWEST_STOCKS = 12


class Trader(Portable):
    """Call `open_account`, then `loop.trade` for each stage. `untils` ends each week."""

    record: Record
    portfolio: Portfolio
    keeps_scores = True  # or else its record has NaN for them, which takes no memory
    _left_behind = ("_tape", "_announcer")  # a copy tells its state, but trades no more

    def __init__(
        self,
        timeline: Timeline,
        untils: Ints,
        picker: Brain,
        timer: Brain,
        settings: Settings,
    ) -> None:
        self.timeline, self.picker, self.timer, self.settings = timeline, picker, timer, settings
        self.untils = frozen(untils.astype(np.int64))
        self._periods = list(zip(timeline.rows.tolist(), self.untils.tolist(), strict=True))
        charges, self._cost_notes = charges_of(timeline.panel, settings)
        ranks = not isinstance(picker, OwnWeights)  # weights are traded as a table of them is
        self._tape = tape_of(timeline.panel, settings, charges, is_hedged(settings, ranks=ranks))
        rules, sides = settings.rules, settings.sides if ranks else "long"
        drops_thin_weeks = ranks and not (rules.strict_eligibility or rules.book_gaps)
        self._fewest = PUBLISHED_FEWEST_STOCKS if drops_thin_weeks else 0
        self._timed, self._usual_direction = sides == "timed", BOTH if sides == "both" else LONG
        self._orders = settings.book.usual_size * (2 if sides == "both" else 1)  # to invest equity
        self._short = CASH if settings.book.short == "cash" else SHORT
        self._teacher = self._new_teacher()
        self._announcer: Announcer | None = None
        self._basket_priced = False
        self._unknown = frozen(np.full(timeline.panel.close.shape[1], np.nan))
        self._unread_before = 0  # no step reads the ledger in earlier weeks
        self.first_week = self.next_week = 0  # of the account, and of the next decision

    def _new_teacher(self) -> Teacher:
        timer = self.timer if self._timed else None
        return Teacher(self.timeline, self.untils, self.picker, timer, self.settings)

    def prepare(self) -> None:
        """Do ahead all the work that depends on no decision. It is kept with the timeline."""
        self.picker.prepare(self.timeline)
        if self._timed:
            self.timer.prepare(self.timeline)
        if self._has_outcomes:
            self._teacher.prepare()

    @property
    def _has_outcomes(self) -> bool:
        learns = hasattr(self.picker, "learn") or hasattr(self.timer, "learn")
        return learns or self._announcer is not None

    @property
    def _own_brains(self) -> list[OwnBrain]:
        return [brain for brain in (self.picker, self.timer) if isinstance(brain, OwnBrain)]

    @contextmanager
    def up_to(self, stop: int) -> Iterator[None]:
        """For the weeks before `stop`, the ledger may fall behind while nothing reads it.

        Ruin then shows late, and the decisions after it are taken back. A brain may remember
        them, so no stage that another follows does this, nor a brain that a checkpoint holds.
        """
        remembers = self._has_outcomes or any(brain.keeps_state for brain in self._own_brains)
        if stop == len(self.timeline) and not (remembers or self.portfolio.sees_account):
            self._unread_before = stop - 1  # a saved state holds what the last one cost
        try:
            yield
        except BrainError:
            if not (self._unread_before and self._take_back()):
                raise
        else:
            self._take_back()
        finally:
            self._unread_before = 0

    def _take_back(self) -> bool:
        """Bring the ledger up to date. Returns whether it is ruined."""
        record = self.record
        self._keeper.catch_up()
        if not record.ledger.account["ruined"]:
            return False
        if (taken := record.decisions) < len(record.weeks):
            lists = record.weeks, record.stages, record.taken_directions, record.scores
            for decided in (*lists, record.feelings):
                del decided[taken:]
            self._teacher.forget()
        self.portfolio.take_back(taken)
        return True

    def price_basket(self) -> None:
        """Put the short basket's gains on the tape. A run that never shorts never needs them."""
        timeline, tape, positions = self.timeline, self._tape, self._tape.terms.keeps_positions

        def build() -> Floats:
            gains, price = np.zeros_like(tape.basket), daily_gains if positions else weekly_gains
            price(tape, timeline.rows, self.untils, timeline.starts, timeline.columns, gains)
            return gains

        if self.settings.book.short == "basket":
            key = ("basket", positions, self.settings.fills_at, self.untils.tobytes())
            tape.basket[:] = timeline.memo.keep(key, build)
        self._basket_priced = True

    def open_account(
        self,
        recorded: bool = True,
        listener: Listener | None = None,
        kind: type[Portfolio] = TopBooks,
        allocator: Brain | None = None,
    ) -> Record:
        """Start from cash. Unless stages are continuous, the brains forget the last account.

        `allocator` is the user's own code behind a portfolio of this `kind`.
        """
        timeline, settings, first = self.timeline, self.settings, self.next_week
        self.portfolio = kind(
            timeline, first, allocator or self.picker, settings, self._tape.charges
        )
        listens = listener is not None
        readers = self.picker, self.timer, self.portfolio
        self._shows_account = listens or any(reader.sees_account for reader in readers)
        self.shortfalls: Shortfalls = {}
        plan = empty_plan(len(timeline) - first, self.portfolio.expected_entries)
        # Only a ledger that records values the account at rates that lag, as decisions need.
        journalled = recorded or (self._tape.terms.lagged_rates and settings.rules.valued_paper)
        ledger = Ledger(self._tape, plan, settings.ledger.capital, journalled)
        self._keeper = Bookkeeper(ledger)
        self.record = Record(timeline.panel, settings, ledger, self._cost_notes)
        self.record.timeline, self.record.portfolio = timeline, self.portfolio
        self.first_week, self._recorded = first, recorded
        self._announcer = None if listener is None else Announcer(listener, timeline.panel, ledger)
        if not settings.rules.continuous_stages:
            self._teacher = self._new_teacher()
        return self.record

    def learn(self, learning: bool) -> None:
        outcome = self._teacher.teach(learning)
        if outcome is not None and self._announcer:
            day = self._announcer.day(self.untils[outcome.week.number])
            self._announcer.listener(Learned(day, outcome))

    def observe(self, number: int) -> Week | None:
        if self._fewest and self.timeline.count(number) < self._fewest:
            return None
        return Week(self.timeline, number, self._account(number) if self._shows_account else None)

    def _account(self, number: int, positions: Positions | None = None) -> Account:
        row = self._periods[number][0]
        return Snapshot(self._keeper, row, self._orders, self.shortfalls, positions)

    def hold(self, number: int) -> None:
        """Keep the last target until week `number` ends. A ledger of weights drops such weeks."""
        if self.settings.rules.positions_ledger and self.record.weeks:
            self._keeper.catch_up()
            self.record.ledger.extend(len(self.record.weeks) - 1, self.untils[number])

    def score(self, week: Week, noise: np.random.Generator | None) -> tuple[Floats, int]:
        """The stock brain's scores, and the direction."""
        if not (count := len(week)):
            return np.empty(0), self._usual_direction
        scores = np.array(self.picker(week), np.float64)
        view = self.timer(week) if self._timed else 0.0
        if noise is not None:
            draws = noise.normal(0.0, self.settings.brain.exploration, count + 1)
            if self.picker.explores:
                scores += draws[:count]
            if self.timer.explores and self._timed:
                view += draws[count]
        return scores, self._usual_direction if view >= 0 else self._short if view < 0 else CASH

    def place(self, week: Week, stage: str, scores: Floats, direction: int, target: Target) -> None:
        record, decision = self.record, len(self.record.weeks)
        if direction != LONG and not self._basket_priced:
            self.price_basket()
        row, until = self._periods[week.number]
        record.ledger.place(decision, row, until, target)
        record.weeks.append(week.number)
        record.stages.append(stage)
        record.taken_directions.append(direction)
        if self._recorded:
            record.scores.append(scores if self.keeps_scores else self._unknown[: len(scores)])
            record.feelings.append(self.picker.feelings())
        if week.number >= self._unread_before:
            self._keeper.catch_up()
            self._teacher.expect(record, week, target)
        if self._announcer:
            by_ticker = dict(zip(week.tickers, scores.tolist(), strict=True))
            self._announcer.rebalance(decision, by_ticker)

    def advance(self) -> None:
        keeper, weeks = self._keeper, self.record.weeks
        keeper.due = len(weeks)
        if weeks[-1] >= self._unread_before or keeper.is_watched:
            keeper.catch_up()
        if self._announcer:
            self._announcer.days(len(weeks) - 1)

    def state(self, first: int) -> State:
        """What it needs beside its ledger's state, with rows counted from `first`."""
        record, rows = self.record, self.timeline.rows[self.first_week :]
        own: dict[str, Array] = {
            "rows": rows - first,
            "eligible": np.packbits(self.timeline.universe.eligible[rows], axis=1),
            "weeks": np.array(record.weeks) - self.first_week,
            "directions": np.array(record.taken_directions, np.int64),
            "last_scores": record.scores[-1],
            "feelings": as_array(record.feelings),
        }
        if self._shows_account and (week := self._teacher.pending_week) is not None:
            own |= prefixed("positions", positions_in(week)._asdict())
        return own | self._teacher.state() | self.portfolio.state()

    def restore(self, state: State, stages: list[str], where: Placement) -> None:
        """Take up a `state`, once the new account's ledger has taken up its own.

        The timeline must begin with the stored decision days. The data's end may have cut the last
        of their periods short, so the account then advances to where that ends now.
        """
        record, timeline = self.record, self.timeline
        record.weeks += state["weeks"].tolist()
        record.stages += stages
        record.taken_directions += state["directions"].tolist()
        record.feelings += from_array(state["feelings"])
        record.scores += [self._unknown[: timeline.count(week)] for week in record.weeks[:-1]]
        record.scores.append(state["last_scores"])
        self.portfolio.restore(state, where)
        positions = None
        if stored := under("positions", state):
            positions = Positions(**stored)._replace(stocks=where.columns[stored["stocks"]])
        last = record.weeks[-1]
        self._teacher.restore(state, record, Week(timeline, last, self._account(last, positions)))
        if (state["directions"] != LONG).any():
            self.price_basket()
        self.next_week = len(state["rows"])
        if self.settings.rules.positions_ledger or record.weeks[-1] == self.next_week - 1:
            record.ledger.extend(len(record.weeks) - 1, self.untils[self.next_week - 1])
