"""The decision days of a stage, with each one's eligible stocks and inputs."""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from flytrader.brains.inputs.market import market_inputs
from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.inputs.own import known_features, known_groups, own_inputs
from flytrader.brains.inputs.stock import stock_inputs
from flytrader.core.arrays import Array, Floats, Ints, frozen
from flytrader.core.limits import LARGE_MARKET
from flytrader.core.memo import Memo
from flytrader.core.pickling import Portable
from flytrader.costs.universe import Universe

OwnInputs = Mapping[str, Callable[..., Any] | None]  # None names a column of the features file


class Timeline(Portable):
    """Stock-weeks lie end to end: week w has `columns[starts[w]:starts[w + 1]]`."""

    def __init__(
        self, universe: Universe, rows: Ints, news: bool, scaling_row: int | None, own: OwnInputs
    ) -> None:
        self.universe = universe
        self.panel = universe.panel
        self.rows = frozen(rows.astype(np.int64))
        self.memo = Memo(14)
        self.input_names = (*FEATURES, *own)
        self._news, self.scaling_row, self._own = news, scaling_row, own
        eligible = universe.eligible[self.rows]
        self.starts = frozen(np.concatenate(([0], np.cumsum(np.count_nonzero(eligible, axis=1)))))
        self.columns = frozen(
            np.broadcast_to(np.arange(eligible.shape[1]), eligible.shape)[eligible]
        )
        self._starts: list[int] = self.starts.tolist()

    def __deepcopy__(self, copies: object) -> Self:
        return self  # it never changes, and a brain that keeps a week would copy the market

    def __len__(self) -> int:
        return len(self.rows)

    def span(self, week: int, first: int = 0) -> slice:
        """Where a week's stocks lie among the stock-weeks from week `first` on."""
        before = self._starts[first]
        return slice(self._starts[week] - before, self._starts[week + 1] - before)

    def count(self, week: int) -> int:
        return self._starts[week + 1] - self._starts[week]

    def eligible(self, week: int) -> Ints:
        return self.days[week][1]

    @cached_property
    def days(self) -> list[tuple[int, Ints]]:
        """Each week's row, and its eligible stocks."""
        stocks = (self.columns[first:stop] for first, stop in pairwise(self._starts))
        return list(zip(self.rows.tolist(), stocks, strict=True))

    def inputs(self, first: int, stop: int) -> Floats:
        """The inputs of weeks `first` to `stop - 1`, a row per stock-week."""
        built_in = self.memo.keep(
            "inputs",
            lambda: stock_inputs(self.universe, self.rows, self.starts, self.columns, self._news),
        )
        inputs = np.empty((self._starts[stop] - self._starts[first], len(self.input_names)))
        built_in.fill(first, stop, inputs)
        if self._own:
            own = self.memo.keep(
                "own inputs",
                lambda: own_inputs(self.panel, self._own, self.rows, self.starts, self.columns),
            )
            inputs[:, len(FEATURES) :] = own[self._starts[first] : self._starts[stop]]
        return frozen(inputs)

    def shed(self) -> None:
        """Free a large market's inputs. They are made again if they are asked for."""
        if self.panel.close.size > LARGE_MARKET:
            self.memo.forget("inputs")

    @property
    def market_inputs(self) -> Floats:
        return self.memo.keep(
            "market inputs",
            lambda: frozen(market_inputs(self.universe, self.rows, self._news, self.scaling_row)),
        )

    def features(self, week: int) -> dict[str, Floats]:
        known = self.memo.keep("features", lambda: known_features(self.panel, self.rows))
        return {name: values[week, self.eligible(week)] for name, values in known.items()}

    def volatility(self, week: int) -> Floats:
        """The deviation of each eligible stock's daily returns."""
        table = self.memo.keep("volatility", lambda: self.panel.volatility(self.rows))
        deviations: Floats = table[week, self.eligible(week)]
        return deviations

    @property
    def group_names(self) -> Array:
        return self._groups[0]

    def group_codes(self, week: int) -> Ints:
        """Each eligible stock's place in `group_names`; -1 if it has no group."""
        codes: Ints = self._groups[1][week, self.eligible(week)].astype(np.int64)
        return codes

    @property
    def _groups(self) -> tuple[Array, Array]:
        return self.memo.keep("groups", lambda: known_groups(self.panel, self.rows))


def timeline_of(
    universe: Universe,
    rows: Ints,
    news: bool = True,
    scaling_row: int | None = None,
    own: OwnInputs | None = None,
) -> Timeline:
    """The timeline of these decision rows, shared by every run that asks for the same one."""
    own = dict(own or {})
    key = ("timeline", rows.tobytes(), news, scaling_row, tuple(own.items()))
    return universe.memo.keep(key, lambda: Timeline(universe, rows, news, scaling_row, own))
