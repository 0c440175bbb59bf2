"""The default portfolio: the best scores in equal weights, kept while they stay near the top."""

from collections.abc import Sequence

import numpy as np

from flytrader.brains.protocol import GRADED, UNSURE, Brain, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, Ints, State
from flytrader.core.compiled.dispatch import unchecked
from flytrader.core.pickling import Portable
from flytrader.costs.charges import Charges
from flytrader.engine.ledger.arrays import Plan, Target
from flytrader.engine.ledger.ledger import Placement, empty_plan, empty_target
from flytrader.engine.portfolio.books import BY_COLUMN, BookRules, Books, choose, retime
from flytrader.engine.portfolio.portfolio import BOOK_DRIFT, Portfolio
from flytrader.engine.portfolio.ranking import tie_lots

_choose = unchecked(choose)


class TopBooks(Portfolio, Portable):
    """It updates the long and the short book at every decision, whichever is held."""

    _shaped = False  # it fills in `Books.weights`

    def __init__(
        self, timeline: Timeline, first: int, picker: Brain, settings: Settings, charges: Charges
    ) -> None:
        book, panel = settings.book, timeline.panel
        self._timeline, self._picker, self._decided = timeline, picker, 0
        self._days: list[int] = panel.dates[timeline.rows].astype(np.int64).tolist()
        lots = panel.memo.keep("tie lots", lambda: tie_lots(panel.market.tickers))
        self._fair = settings.rules.fair_ties and not picker.holds_all
        obeyed = book.size is not None and settings.rules.obeyed_size
        self._rules = BookRules(
            size=book.usual_size,
            size_is_set=book.size is not None,
            parts=(2 if (book.sides, book.short) == ("both", "names") else 1) if obeyed else 3,
            keep=book.keep,
            drift=BOOK_DRIFT if book.drift is None else book.drift,
            shrinks=settings.rules.strict_eligibility,
            shorts_names=book.short == "names",
            holds_all=picker.holds_all,
            lots=lots
            ^ np.random.SeedSequence([settings.seed, *b"ties"]).generate_state(1, np.uint64),
        )
        decisions, stocks = len(timeline) - first, panel.close.shape[1]
        entries = int(timeline.starts[-1] - timeline.starts[first])
        if not picker.holds_all and (book.size is not None or picker.scale == GRADED):
            entries = min(entries, decisions * book.usual_size)
        ranked = entries if picker.holds_all else min(entries, decisions * book.usual_size)
        self.expected_entries = ranked * (1 + self._rules.shorts_names)
        self._lot = settings.ledger.lot if settings.rules.whole_lots else 0
        self.sees_account = self._lot > 0
        self.books = Books(
            starts=np.zeros((2, decisions + 1), np.int64),
            stocks=np.empty((2, entries), np.int64),
            sizes=np.zeros(decisions, np.int64),
            scales=np.zeros(decisions, np.int64),
            member_at=np.full((2, stocks), -2),
            weights=np.zeros((2, entries * self._shaped)),
            drifts=np.zeros((2, entries * self._shaped)),
            baskets=np.zeros(decisions * self._shaped),
            passed=np.zeros(decisions if self._lot else 0),
            ceilings=np.zeros(decisions if self._lot else 0),
            lot_costs=np.empty(stocks),
            open_scores=np.empty(stocks),
            ranking=np.empty(stocks, np.int64),
            claims=np.empty(stocks, np.int64),
            held=np.empty(stocks, np.bool_),
            joined=np.zeros((2, stocks), np.bool_),
        )
        self._target, self._earlier_scale = empty_target(stocks), UNSURE

    def __call__(self, week: Week, scores: Floats, direction: int) -> Target:
        picker, number = self._picker, self._decided
        settled = picker.scale == GRADED or self._earlier_scale == UNSURE
        scale = picker.scale if settled else self._earlier_scale
        if self._lot:
            self._price_lots(week)
        _choose(
            self.books,
            self._rules,
            number,
            self._days[week.number],
            np.ascontiguousarray(scores, np.float64),
            scale if self._fair else BY_COLUMN,
            self._timeline.eligible(week.number),
            direction,
            float(picker.keep_factor),
            self._target,
        )
        if self._lot:
            self.books.ceilings[number] *= week.equity / self._lot
        self._decided += 1
        return self._target

    def _price_lots(self, week: Week) -> None:
        panel, stocks = self._timeline.panel, self._timeline.eligible(week.number)
        row = int(self._timeline.rows[week.number])
        prices = (
            panel.share_price(row, stocks) * panel.known_fx_rate[row, panel.currency_of[stocks]]
        )
        self.books.lot_costs[: len(stocks)] = (week.weights == 0) * self._lot * prices / week.equity

    def take_back(self, kept: int) -> None:
        self._decided = kept

    def members(self, decision: int, side: int) -> Ints:
        starts = self.books.starts[side]
        members: Ints = self.books.stocks[side, starts[decision] : starts[decision + 1]]
        return members

    def begin_with(self, members: Sequence[Ints], scale: int) -> None:
        """Start again, as if after a decision with these long and short members and this scale."""
        self._decided, self._earlier_scale = 0, scale
        self._rules = self._rules._replace(shrinks=True)  # members may outnumber the places
        self.books.member_at[:] = -2
        for side, stocks in enumerate(members):
            self.books.member_at[side, stocks] = -1

    def retimed(self, plan: Plan, first: int, directions: Ints) -> Plan:
        """A plan of its decisions from `first` on, with the same books held in other directions."""
        entries = self.books.starts[:, first + len(directions)] - self.books.starts[:, first]
        other = empty_plan(len(directions), int(entries.sum()))
        other.rows[:], other.untils[:] = plan.rows, plan.untils
        target = empty_target(len(self._target.stocks))
        retime(self.books, self._rules, directions, first, target, other)
        return other

    def state(self) -> State:
        books, decisions = self.books, self._decided
        return {
            "book_starts": books.starts[:, : decisions + 1],
            "long_books": books.stocks[0, : books.starts[0, decisions]],
            "short_books": books.stocks[1, : books.starts[1, decisions]],
            "book_sizes": books.sizes[:decisions],
            "scales": books.scales[:decisions],
            "passed": books.passed[:decisions],
            "ceilings": books.ceilings[:decisions],
            "member_at": books.member_at,
        }

    def restore(self, state: State, where: Placement) -> None:
        books, decisions = self.books, len(state["book_sizes"])
        books.starts[:, : decisions + 1] = state["book_starts"]
        for side, stocks in enumerate((state["long_books"], state["short_books"])):
            books.stocks[side, : len(stocks)] = where.columns[stocks]
        books.sizes[:decisions] = state["book_sizes"]
        books.scales[:decisions] = state.get("scales", UNSURE)
        books.passed[:decisions] = state.get("passed", 0)
        books.ceilings[:decisions] = state.get("ceilings", np.inf)
        books.member_at[:, where.columns[:-1]] = state["member_at"]
        self._decided = decisions
