"""A pass over the journal, for measuring a finished run."""

from flytrader.core.arrays import Array, Floats
from flytrader.core.compiled.compile import kernel
from flytrader.engine.ledger.arrays import BASKET, TRADE


@kernel
def add_up_weeks(entries: Array, numbers: Floats, totals: Floats) -> None:
    """A row per week: the value of stocks traded, then each of `COST_NAMES`.

    `numbers` are the entries as a table. Those after the last week count in it.
    """
    for place, entry in enumerate(entries):
        week = totals[min(entry.week, len(totals) - 1)]
        if entry.kind == TRADE and entry.stock != BASKET:
            week[0] += abs(entry.value)
        for back in range(1, len(week)):  # the costs are an entry's last fields
            week[-back] += numbers[place, -back]
