"""Portfolios that answer in plain weights: the user's own, and the base of any other."""

import numpy as np

from flytrader.brains.own_weights import OwnPortfolio, OwnWeights
from flytrader.brains.protocol import Brain, Week, positions_in
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, State, prefixed, under
from flytrader.core.errors import BrainError
from flytrader.core.pickling import Portable
from flytrader.costs.charges import Charges
from flytrader.engine.ledger.arrays import Target
from flytrader.engine.ledger.ledger import Placement, empty_target
from flytrader.engine.portfolio.portfolio import CASH, SHORT, Portfolio, exceeds, too_levered


class Weigher(Portfolio, Portable):
    """Add `weights`. A call for cash, or for the short basket, overrules it."""

    sees_account = True

    def __init__(
        self, timeline: Timeline, first: int, brain: Brain, settings: Settings, charges: Charges
    ) -> None:
        self.timeline, self.brain, self.settings = timeline, brain, settings
        self._target = empty_target(timeline.panel.close.shape[1])

    def weights(self, week: Week, scores: Floats, direction: int) -> Floats:
        """By the market's column, so that an ineligible holding can stay. NaN trades nothing."""
        raise NotImplementedError

    def basket(self, week: Week) -> float:
        """The share of equity by which a short call sells the basket."""
        return 1.0

    def __call__(self, week: Week, scores: Floats, direction: int) -> Target:
        target, settings, held = self._target, self.settings, positions_in(week)
        present, basket = np.zeros(len(target.stocks)), 0.0
        present[held.stocks] = held.weights
        if direction == CASH or not len(week):
            weights = 0 * present
        elif direction == SHORT and settings.book.short == "basket":
            weights, basket = 0 * present, self.basket(week)
        else:
            weights = self.weights(week, scores, direction)
        kept = np.isnan(weights)
        weights = np.where(kept, present, weights)
        stocks = np.flatnonzero(weights)
        if not settings.rules.positions_ledger:  # no order can wait for a first price
            row = int(self.timeline.rows[week.number])
            stocks = stocks[self.timeline.panel.last_priced(row, stocks) >= 0]
        weights, kept, present = weights[stocks], kept[stocks], present[stocks]
        # Prices alone may carry what is left as it is beyond the limit.
        gross, drifted = np.abs(weights).sum(), np.abs(held.weights).sum() * kept.any()
        if exceeds(gross, max(settings.ledger.max_leverage, drifted)):
            left = np.abs(weights[kept]).sum()
            cause = (
                f"Of that, {left:.4g} is in positions that NaN leaves as they are."
                if left
                else None
            )
            raise BrainError(
                f"The weights of {week.date:%Y-%m-%d} {too_levered(gross, settings, cause)}"
            )
        count, terms = len(stocks), target.terms[0]
        target.stocks[:count], target.weights[:count] = stocks, weights
        target.drifts[:count] = np.where(kept, np.inf, settings.book.drift or 0.0)
        target.entering[:count] = weights * present <= 0
        terms["count"], terms["basket"], terms["leaver_weight"] = count, basket, np.nan
        terms["share"], terms["positions"] = gross or 1.0, count or settings.book.usual_size
        return target


class AsAsked(Weigher):
    """What the user's `weights` function has just answered."""

    brain: OwnWeights

    def weights(self, week: Week, scores: Floats, direction: int) -> Floats:
        return self.brain.asked


class FromScores(Weigher):
    """The user's `portfolio` function."""

    brain: OwnPortfolio

    def weights(self, week: Week, scores: Floats, direction: int) -> Floats:
        return self.brain.weights(week, scores.copy())

    def state(self) -> State:
        return prefixed("own", self.brain.state() if self.brain.keeps_state else {})

    def restore(self, state: State, where: Placement) -> None:
        self.brain.restore({name: values.copy() for name, values in under("own", state).items()})
