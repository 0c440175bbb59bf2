"""The one account that follows whichever cell is chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.brains.timeline import timeline_of
from flytrader.core.arrays import Floats, Ints
from flytrader.costs.universe import universe_of
from flytrader.data.panel.panel import Panel
from flytrader.engine.ledger.arrays import IDLE, Plan, Tape
from flytrader.engine.ledger.basket import daily_gains, weekly_gains
from flytrader.engine.ledger.ledger import Ledger, plan_between
from flytrader.engine.record import Record
from flytrader.reports.measures.position_kernels import returns_since_fills
from flytrader.studies.run.stages import BACKTEST
from flytrader.studies.sweep.cells import CellResult
from flytrader.studies.sweep.script import Script, script_from


class Follower(NamedTuple):
    """Follows cells until row `last`. Tables of weights are not held to the eligible stocks."""

    panel: Panel
    settings: Settings
    tape: Tape
    outcomes: list[CellResult]
    last: int
    among_eligible: bool

    def account(self, refits: Ints, cells: Ints) -> Record:
        """From cash on the first refit, with the cell that each one chose."""
        switches = np.diff(cells, prepend=-1) != 0
        plan, directions = self._spliced(refits[switches], cells[switches].tolist())
        panel, settings = self.panel, self.settings
        tape = self.tape._replace(basket=np.zeros_like(self.tape.basket))
        record = Record(panel, settings, Ledger(tape, plan, settings.ledger.capital), ())
        if self.among_eligible:
            record.timeline = days = timeline_of(universe_of(panel, settings.costs), plan.rows)
            if plan.basket.any():
                price = daily_gains if tape.terms.keeps_positions else weekly_gains
                price(tape, days.rows, plan.untils, days.starts, days.columns, tape.basket)
        if tape.terms.keeps_positions and np.isinf(plan.drifts).any():
            firsts = plan.rows.searchsorted(refits[switches])
            for first, stop in zip(firsts, [*firsts[1:], len(plan.rows)], strict=True):
                _enter(record.ledger, range(first, stop))
        record.ledger.follow()
        record.stages += [BACKTEST] * record.decisions
        if self.among_eligible:
            record.weeks += range(record.decisions)
            record.taken_directions += directions[: record.decisions].tolist()
        return record

    def _spliced(self, begins: Ints, cells: Sequence[int]) -> Script:
        """Each cell's decisions until the next switch, from the one that stood on its own."""
        scripts = {cell: script_from(self.outcomes[cell].script) for cell in set(cells)}
        parts, directions = [], []
        for begin, end, cell in zip(begins, [*begins[1:], self.last + 1], cells, strict=True):
            plan, called = scripts[cell]
            first, stop = plan.rows.searchsorted(begin, "right") - 1, plan.rows.searchsorted(end)
            part = plan_between(plan, int(first), int(stop))
            if part.rows[0] < begin:
                part = self._drifted(part, int(begin))
            rows = np.maximum(part.rows, begin)
            parts.append(part._replace(rows=rows, untils=part.untils.clip(rows, end)))
            directions.append(called[first:stop])
        fields = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in Plan._fields
        }
        fields["starts"] = np.append(0, np.concatenate([np.diff(p.starts) for p in parts]).cumsum())
        if self.tape.terms.keeps_positions:  # positions outlast a cell that was ruined
            fields["untils"] = np.append(fields["rows"][1:], self.last)
        return Script(Plan(**fields), np.concatenate(directions))

    def _drifted(self, plan: Plan, today: int) -> Plan:
        """With its first target as prices have moved it by today's close, within the leverage."""
        row, opening = int(plan.rows[0]), slice(plan.starts[1])
        weights, basket = plan.weights.copy(), plan.basket.copy()
        grown, rates = self._growth(row, today, plan.stocks[0, opening])
        values = weights[opening] * grown * rates
        hedged = self.tape.terms.hedged
        equity = 1 + (values - weights[opening] * (rates if hedged else 1)).sum()
        if basket[0]:
            members = np.flatnonzero(universe_of(self.panel, self.settings.costs).eligible[row])
            if len(members):
                grown, rates = self._growth(row, today, members)
                equity -= basket[0] * ((grown - 1) * rates).mean()
                basket[0] *= (grown * rates).mean()
        if not equity > 0:
            return plan
        most = max(self.settings.ledger.max_leverage, np.abs(weights[opening]).sum())
        equity = max(equity, np.abs(values).sum() / most, basket[0] / most)
        weights[opening], basket[0] = values / equity, basket[0] / equity
        return plan._replace(weights=weights, basket=basket)

    def _growth(self, row: int, today: int, stocks: Ints) -> tuple[Floats, Floats]:
        """Of prices, and of the known exchange rates, since the fills of the decision on `row`."""
        panel, tape = self.panel, self.tape
        filled = row + tape.terms.fill_lag * tape.terms.keeps_positions
        first_day = np.empty((1, tape.close.shape[1]))
        returns_since_fills(tape, np.array([filled]), first_day)
        then, now = (panel.last_priced(day, stocks) for day in (filled, today))
        later = np.where(then >= 0, tape.close[now, stocks] / tape.close[then, stocks], 1)
        rates = np.nan_to_num(tape.known_fx_rate[today] / tape.known_fx_rate[filled], nan=1)
        return (1 + first_day[0, stocks]) * later, rates[tape.currency_of[stocks]]


def _enter(ledger: Ledger, decisions: range) -> None:
    """What a cell leaves as it is, a newcomer must bring to its weight, until each order ends."""
    plan = ledger.plan
    entering = plan.stocks[0, plan.starts[decisions[0]] : plan.starts[decisions[0] + 1]]
    for number in decisions:
        entries = slice(plan.starts[number], plan.starts[number + 1])
        drifts = plan.drifts[entries]
        drifts[np.isinf(drifts) & np.isin(plan.stocks[0, entries], entering)] = 0
        ledger.follow(number + 1)
        slots = ledger.slots
        entering = np.intersect1d(entering, slots["stock"][slots["status"] != IDLE])
        if not len(entering):
            return
