"""All that one account decided and did."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Bools, Floats, Ints, sums_between
from flytrader.core.memo import Memo
from flytrader.core.pickling import Portable
from flytrader.costs.charges import Charges
from flytrader.costs.model import charges_of
from flytrader.costs.universe import members_of
from flytrader.data.panel.panel import Panel
from flytrader.engine.ledger.arrays import Plan, Tape
from flytrader.engine.ledger.ledger import Ledger, plan_between, tape_of
from flytrader.engine.portfolio.portfolio import BOTH, LONG, SHORT, Portfolio
from flytrader.engine.portfolio.top_books import TopBooks


@dataclass(frozen=True)
class _TapeRecipe(Portable):
    """What a tape has beyond its panel. `charges` only if a user's model gave some of them."""

    panel: Panel
    settings: Settings
    basket: Floats
    hedged: bool
    charges: Charges | None

    def __call__(self) -> Tape:
        charges = self.charges or charges_of(self.panel, self.settings)[0]
        return tape_of(self.panel, self.settings, charges, self.hedged)._replace(basket=self.basket)


@dataclass
class Record(Portable):
    """Lists have an item per decision. Given weights leave out what only a brain has."""

    panel: Panel
    settings: Settings
    ledger: Ledger
    notes: tuple[str, ...]
    stages: list[str] = field(default_factory=list)
    timeline: Timeline | None = None
    portfolio: Portfolio | None = None
    weeks: list[int] = field(default_factory=list)  # places on the timeline
    taken_directions: list[int] = field(default_factory=list)
    scores: list[Floats] = field(default_factory=list)
    feelings: list[dict[str, float]] = field(default_factory=list)
    plan_memo: Memo = field(default_factory=Memo)  # shared by all runs that follow the same plan

    def _carried(self) -> dict[str, Any]:
        if (recipe := self.ledger.make_tape) is None:
            tape, modelled = (
                self.ledger.tape,
                any(map(callable, vars(self.settings.costs).values())),
            )
            charges = tape.charges if modelled else None
            recipe = _TapeRecipe(self.panel, self.settings, tape.basket, tape.terms.hedged, charges)
        return super()._carried() | {"make_tape": recipe}

    def _rebuild(self) -> None:
        self.ledger.make_tape = vars(self).pop("make_tape")

    @property
    def decisions(self) -> int:
        return int(self.ledger.account["placed"])

    @property
    def top_books(self) -> TopBooks | None:
        return self.portfolio if isinstance(self.portfolio, TopBooks) else None

    @property
    def periods(self) -> int:
        """The decisions that have a week after them: all but one taken on the last day."""
        plan, last = self.ledger.plan, self.decisions - 1
        return last + int(last < 0 or plan.rows[last] < plan.untils[last])

    @property
    def plan(self) -> Plan:
        """The decisions that were taken."""
        return plan_between(self.ledger.plan, 0, self.decisions)

    @property
    def net(self) -> Floats:
        """The return of each week, after costs."""
        net: Floats = self.ledger.net_returns(self.decisions)[0]
        return net

    @property
    def boundaries(self) -> tuple[Ints, Ints]:
        """The first and last row of each week."""
        weeks, plan = self.periods, self.ledger.plan
        return plan.rows[:weeks], np.minimum(plan.untils[:weeks], self.ledger.account["day"])

    @property
    def directions(self) -> Ints:
        """Those that were called. Free weights take their sides themselves, unless overruled."""
        called = np.array(self.taken_directions, np.int64)
        if self.top_books is not None:
            return called
        plan = self.plan
        shorts = sums_between(plan.weights < 0, plan.starts)
        own = np.where(shorts == 0, LONG, np.where(shorts == np.diff(plan.starts), SHORT, BOTH))
        return (
            own if self.timeline is None else np.where(np.isin(called, (LONG, BOTH)), own, called)
        )

    def choices(self, rows: Ints) -> Bools:
        """The stocks that could have been chosen on each row: eligible, or else priced members."""
        if self.timeline is not None:
            return self.timeline.universe.eligible[rows]
        return self.priced_members(rows)

    def priced_members(self, rows: Ints) -> Bools:
        priced: Bools = ~np.isnan(self.panel.close[rows])
        if self.settings.rules.paired_test and self.panel.market.membership is not None:
            priced &= members_of(self.panel)[rows]
        return priced

    @property
    def passes_over(self) -> bool:
        """Whether its books left out any stock for the price of its lot."""
        return self.top_books is not None and bool(self.top_books.books.passed.any())

    def pool(self, rows: Ints) -> Bools:
        """The `choices` that another picker with the same money could have afforded."""
        choices, panel = self.choices(rows), self.panel
        if self.top_books is not None and self.passes_over:
            decisions = (self.plan.rows.searchsorted(rows, "right") - 1).clip(0)
            decided = self.plan.rows[decisions]
            prices = panel.raw_close[decided] * panel.known_fx_rate[decided][:, panel.currency_of]
            choices = choices & ~(prices > self.top_books.books.ceilings[decisions, np.newaxis])
        return choices

    def stage_weeks(self, stage: str) -> slice:
        """The weeks of one stage."""
        weeks = [week for week, name in enumerate(self.stages[: self.periods]) if name == stage]
        return slice(weeks[0], weeks[-1] + 1) if weeks else slice(0, 0)
