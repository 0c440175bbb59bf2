"""The top books, in other weights than equal ones, or chosen within groups."""

import numpy as np

from flytrader.brains.protocol import Brain, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, Ints, State
from flytrader.core.compiled.dispatch import unchecked
from flytrader.costs.charges import Charges
from flytrader.engine.ledger.arrays import Target
from flytrader.engine.ledger.ledger import Placement
from flytrader.engine.portfolio import sizing
from flytrader.engine.portfolio.books import write_target
from flytrader.engine.portfolio.groups import within_groups
from flytrader.engine.portfolio.top_books import TopBooks
from flytrader.engine.portfolio.volatility import RecentReturns, basket_at_target

_HELD_TOGETHER = {"both": [[0, 1]], "long": [[0]], "timed": [[0], [1]]}
_write_target = unchecked(write_target)


class ShapedBooks(TopBooks):
    """It sizes each book that could be held, so that the timing test can hold the other."""

    _shaped = True

    def __init__(
        self, timeline: Timeline, first: int, picker: Brain, settings: Settings, charges: Charges
    ) -> None:
        super().__init__(timeline, first, picker, settings, charges)
        self._settings = settings

    def __call__(self, week: Week, scores: Floats, direction: int) -> Target:
        book, decision = self._settings.book, self._decided
        if book.neutral:
            scores = within_groups(scores, self._timeline.group_codes(week.number))
        super().__call__(week, scores, direction)
        if book.neutral:
            scores = scores - 0.5  # so that a group's better half scores above zero
        for sides in _HELD_TOGETHER[book.sides]:
            if len(week):
                self._size(week.number, decision, scores, sides)
        _write_target(self.books, self._rules, decision, direction, self._target)
        return self._target

    def _size(self, week: int, decision: int, scores: Floats, sides: list[int]) -> None:
        """Weigh the books of these sides, which are held together."""
        books, settings, budget = self.books, self._settings, 1 / len(sides)
        spans = [np.arange(*books.starts[side, decision : decision + 2]) for side in sides]
        entries, side_of = np.concatenate(spans), np.repeat(sides, list(map(len, spans)))
        stocks = books.stocks[side_of, entries]
        recent = RecentReturns(self._timeline, week, settings)
        has_basket = 1 in sides and settings.book.short == "basket"
        target = settings.book.target_volatility
        if not len(stocks):
            if has_basket and target:
                budget = basket_at_target(recent, settings)
            if has_basket:
                books.baskets[decision] = budget
            return
        places = self._timeline.eligible(week).searchsorted(stocks)
        groups = self._timeline.group_codes(week)[places]
        members = sizing.Members(self._claims(week, scores, places, side_of), side_of, groups)
        if target:
            returns = recent.of(stocks) * (1 - 2 * side_of)
            if has_basket:
                returns -= recent.basket()[:, np.newaxis]
            weights = sizing.at_volatility(members, budget, returns, settings)
        else:
            weights = sizing.capped(members, budget, settings)
        books.weights[side_of, entries] = weights
        books.drifts[side_of, entries] = sizing.drifts_of(
            weights, groups, self._rules.drift, settings
        )
        if has_basket:
            books.baskets[decision] = weights.sum()

    def _claims(self, week: int, scores: Floats, places: Ints, sides: Ints) -> Floats:
        timeline, weighting = self._timeline, self._settings.book.weighting
        claims = np.ones(len(places))
        if weighting == "score":
            for side in np.unique(sides):
                signed = scores * (1 - 2 * side)
                claims[sides == side] = sizing.score_claims(signed[places[sides == side]], signed)
        elif weighting == "inverse_volatility":
            volatility = timeline.volatility(week)[places]
            if (known := volatility > 0).any():
                claims /= np.where(known, volatility, volatility[known].max())
        return claims

    def state(self) -> State:
        books, decisions = self.books, self._decided
        entries = books.starts[:, decisions].max()
        shares = {
            "book_weights": books.weights[:, :entries],
            "book_drifts": books.drifts[:, :entries],
        }
        return super().state() | shares | {"book_baskets": books.baskets[:decisions]}

    def restore(self, state: State, where: Placement) -> None:
        super().restore(state, where)
        for name in ("weights", "drifts", "baskets"):
            stored = state[f"book_{name}"]
            getattr(self.books, name)[..., : stored.shape[-1]] = stored
