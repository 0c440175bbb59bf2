"""What is known of every stock at some closes: its styles, its group, and whether it is in the
pool from which the returns of both are measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flytrader.brains.inputs.own import known_groups
from flytrader.brains.inputs.ranked import StockInputs
from flytrader.brains.inputs.stock import put_raw_inputs
from flytrader.core.arrays import Bools, Floats, Ints
from flytrader.costs.universe import Universe, universe_of
from flytrader.data.parts import Groups
from flytrader.engine.record import Record

# On fewer stocks, a fit would take their own moves for those of a style or a group.
FEWEST_PER_STYLE, FEWEST_IN_A_GROUP = 5, 5
FEWEST_IN_A_POOL = 30


class Known(NamedTuple):
    """All by stock. `scores` has a column per style; it is 0 if the pool is too small for them."""

    pool: Bools
    scores: Floats
    groups: Ints  # places in `Exposures.group_names`


def _universe(record: Record) -> Universe:
    panel, costs = record.panel, record.settings.costs
    if panel.market.volume is None or panel.bar_days > 1:  # given weights need no turnover
        costs = costs.model_copy(update={"min_turnover": 0.0})
    return universe_of(panel, costs)


class Exposures:
    """On each of the ascending `rows`, from nothing later.

    The pool is the eligible stocks. Where those are few, it is all that have a price.
    Styles are ranked among all stocks, since any may be held. The last group is that of the rest.
    """

    def __init__(
        self, record: Record, rows: Ints, styles: Sequence[str], groups: Groups | None
    ) -> None:
        universe, stocks = _universe(record), record.panel.close.shape[1]
        eligible = universe.eligible[rows]
        few = eligible.sum(axis=1, keepdims=True) < FEWEST_IN_A_POOL
        self._pools = np.where(few, record.priced_members(rows), eligible)
        self.pool_sizes: Ints = self._pools.sum(axis=1)
        self.styled: Bools = self.pool_sizes >= max(
            FEWEST_PER_STYLE * len(styles), FEWEST_IN_A_POOL
        )
        self.styles = tuple(styles)
        self.group_names, self._groups = known_groups(record.panel, rows, groups)
        starts = np.arange(len(rows) + 1) * stocks
        self._inputs = StockInputs(self.styles, starts, np.empty(0, np.int64))

        def put(name: str, first: int, values: Floats) -> None:
            if name in self.styles:
                self._inputs.put(name, first, values)

        if styles and self.styled.any():
            put_raw_inputs(universe, rows, any(name.startswith("news_") for name in styles), put)

    def at(self, place: int) -> Known:
        pool, rest = self._pools[place], len(self.group_names) - 1
        scores = np.zeros((len(pool), len(self.styles)))
        if self.styles and self.styled[place]:
            self._inputs.fill(place, place + 1, scores)
            scores -= scores[pool].mean(axis=0)
        groups = self._groups[place].astype(np.int64) % (rest + 1)
        members = np.bincount(groups[pool], minlength=rest + 1)
        return Known(pool, scores, np.where(members[groups] < FEWEST_IN_A_GROUP, rest, groups))
