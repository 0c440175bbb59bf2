"""Poses each decision as a `Problem`, from the scores, the past, the account and the settings."""

import numpy as np

from flytrader.brains.protocol import GRADED, Brain, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Bools, Floats, Ints
from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.core.errors import BrainError
from flytrader.costs.charges import Charges
from flytrader.costs.interest import cash_rates
from flytrader.engine.portfolio.groups import within_groups
from flytrader.engine.portfolio.optimal.forecast import forecast_from_ranks, implied_returns
from flytrader.engine.portfolio.optimal.problem import Limits, Problem
from flytrader.engine.portfolio.optimal.risk import risk_of
from flytrader.engine.portfolio.optimal.solver import solve
from flytrader.engine.portfolio.optimal.trade_costs import CostReader
from flytrader.engine.portfolio.optimal.volatility_target import at_volatility
from flytrader.engine.portfolio.portfolio import LONG, SHORT
from flytrader.engine.portfolio.volatility import RecentReturns, basket_at_target
from flytrader.engine.portfolio.weigher import Weigher

_LARGEST_RETURN = 100.0


class Optimal(Weigher):
    """It keeps nothing from one decision to the next: the holdings are its only memory."""

    optimises = True
    _left_behind = ("_costs",)

    def __init__(
        self, timeline: Timeline, first: int, brain: Brain, settings: Settings, charges: Charges
    ) -> None:
        super().__init__(timeline, first, brain, settings, charges)
        years = settings.optimal.holding_days / TRADING_DAYS_PER_YEAR
        self._costs = CostReader(charges, years)
        self._margin = charges.margin * years
        self._cash_returns = cash_rates(timeline.panel, settings) * years

    def basket(self, week: Week) -> float:
        if not self.settings.book.target_volatility:
            return self.settings.optimal.gross
        return basket_at_target(self._recent(week), self.settings)

    def weights(self, week: Week, scores: Floats, direction: int) -> Floats:
        weights = np.zeros(self.timeline.panel.close.shape[1])
        may_buy, may_short = self._sides_allowed(scores, direction)
        places = np.flatnonzero(may_buy | may_short)
        if not len(places):
            return weights
        columns = self.timeline.eligible(week.number)[places]
        groups = np.zeros(len(places), np.int64)
        if self.settings.book.neutral or self.settings.book.max_group_weight:
            groups = self.timeline.group_codes(week.number)[places]
        limits = self._limits(may_buy[places], may_short[places], groups, direction)
        problem = self._problem(week, places, scores[places], groups, limits, direction)
        if self.settings.book.target_volatility:
            best = at_volatility(problem, self._recent(week).of(columns), self.settings)
        else:
            best = solve(problem)
        weights[columns] = np.where(best == problem.held, np.nan, best)
        return weights

    def _recent(self, week: Week) -> RecentReturns:
        return RecentReturns(self.timeline, week.number, self.settings)

    def _sides_allowed(self, scores: Floats, direction: int) -> tuple[Bools, Bools]:
        """As in a book: NaN is never held, false and -inf never bought, true and inf never sold."""
        may_buy, may_short = scores > -np.inf, scores < np.inf
        if self.brain.scale != GRADED and self.settings.optimal.scores == "ranks":
            true, false = scores == 1, scores == 0
            if (true | false | np.isnan(scores)).all():
                may_buy, may_short = true, false
        return may_buy & (direction != SHORT), may_short & (direction != LONG)

    def _limits(self, may_buy: Bools, may_short: Bools, groups: Ints, direction: int) -> Limits:
        book, optimal = self.settings.book, self.settings.optimal
        cap = book.max_weight or self.settings.ledger.max_leverage
        group_caps = np.full(groups.max() + 2, book.max_group_weight or np.inf)
        group_caps[0] = np.inf  # of the stocks in no group
        net = direction * optimal.gross
        # Ranks cannot tell whether cash is better than all the stocks; returns can.
        least, most = sorted((net, net if optimal.scores == "ranks" else 0.0))
        lowest, highest = np.where(may_short, -cap, 0.0), np.where(may_buy, cap, 0.0)
        return Limits(lowest, highest, groups + 1, group_caps, optimal.gross, least, most)

    def _problem(
        self, week: Week, places: Ints, scores: Floats, groups: Ints, limits: Limits, side: int
    ) -> Problem:
        optimal, panel = self.settings.optimal, self.timeline.panel
        row, days = int(self.timeline.rows[week.number]), optimal.holding_days
        columns, held = self.timeline.eligible(week.number)[places], week.weights[places]
        past = panel.returns[max(row + 1 - optimal.risk_days, 1) : row + 1]
        risk, aversion = risk_of(past, columns, optimal.factors), optimal.risk_aversion * days
        loadings, specific = risk.loadings * np.sqrt(aversion), risk.specific * aversion
        if optimal.scores == "returns":
            forecast = self._checked_returns(week, scores) - self._cash_returns[row]
        else:
            scores = scores.clip(-1e300, 1e300)  # infinities are ranked too
            ranked = within_groups(scores, groups) if self.settings.book.neutral else scores
            forecast = forecast_from_ranks(ranked, risk.volatility * np.sqrt(days), optimal.ic)
            equal = np.full(len(columns), side * optimal.gross / len(columns))
            forecast += implied_returns(loadings, specific, equal)
        costs = self._costs(row, columns, held, week.equity)
        return Problem(forecast, loadings, specific, held, costs, self._margin, limits)

    @staticmethod
    def _checked_returns(week: Week, scores: Floats) -> Floats:
        if (largest := np.abs(scores).max()) > _LARGEST_RETURN:
            raise BrainError(
                f"A score of {week.date:%Y-%m-%d} is {largest:.3g} in size, which is no expected "
                "return. Give 0.02 for two percent, or set optimal.scores=ranks."
            )
        return scores
