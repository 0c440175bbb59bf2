"""The one account that follows whichever cell is chosen."""

from collections.abc import Mapping

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.brains.timeline import timeline_of
from flytrader.core.arrays import Ints
from flytrader.costs.universe import universe_of
from flytrader.data.panel.panel import Panel
from flytrader.engine.ledger.arrays import Plan, Tape
from flytrader.engine.ledger.basket import daily_gains, weekly_gains
from flytrader.engine.ledger.ledger import Ledger, plan_between
from flytrader.engine.record import Record
from flytrader.studies.run.stages import BACKTEST
from flytrader.studies.sweep.script import Script


def spliced(
    scripts: Mapping[int, Script], refits: Ints, cells: Ints, last: int, settings: Settings
) -> Script:
    """Each chosen cell's decisions until the next switch, from the target that stood on its own."""
    switches = np.diff(cells, prepend=-1) != 0
    begins, parts, directions = refits[switches], [], []
    for begin, end, cell in zip(begins, [*begins[1:], last + 1], cells[switches], strict=True):
        plan, called = scripts[cell]
        first, stop = plan.rows.searchsorted(begin, "right") - 1, plan.rows.searchsorted(end)
        part = plan_between(plan, int(first), int(stop))
        # What the cell leaves as it is, a newcomer must first bring to the cell's weight.
        drifts = part.drifts.copy()
        opening = drifts[: part.starts[1]]
        opening[np.isinf(opening)] = 0
        rows = np.maximum(part.rows, begin)
        parts.append(part._replace(rows=rows, untils=part.untils.clip(rows, end), drifts=drifts))
        directions.append(called[first:stop])
    fields = {
        name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
        for name in Plan._fields
    }
    fields["starts"] = np.append(0, np.concatenate([np.diff(p.starts) for p in parts]).cumsum())
    if settings.rules.positions_ledger:  # positions outlast a cell that was ruined
        fields["untils"] = np.append(fields["rows"][1:], last)
    return Script(Plan(**fields), np.concatenate(directions))


def followed(
    panel: Panel, settings: Settings, tape: Tape, script: Script, among_eligible: bool
) -> Record:
    """The account, from cash. Tables of weights are not held to the eligible stocks."""
    plan = script.plan
    record = Record(panel, settings, Ledger(tape, plan, settings.ledger.capital), ())
    if among_eligible:
        record.timeline = timeline = timeline_of(universe_of(panel, settings.costs), plan.rows)
        if plan.basket.any():
            price = daily_gains if tape.terms.keeps_positions else weekly_gains
            price(tape, timeline.rows, plan.untils, timeline.starts, timeline.columns, tape.basket)
    record.ledger.follow()
    record.stages += [BACKTEST] * record.decisions
    if among_eligible:
        record.weeks += range(record.decisions)
        record.taken_directions += script.directions[: record.decisions].tolist()
    return record
