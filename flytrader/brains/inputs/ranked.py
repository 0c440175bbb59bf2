"""Inputs held as ranks among each week's eligible stocks, and expanded on demand."""

import numpy as np

from flytrader.brains.inputs.normal_table import score_tables
from flytrader.brains.inputs.ranks import ranks_of
from flytrader.brains.inputs.stock_kernels import expand_codes, gather_eligible
from flytrader.core.arrays import Floats, Ints, frozen


class StockInputs:
    """Two bytes per stock-week for each ranked input. One that is never put scores 0.

    `shared` holds the unranked inputs that follow them: the same for all stocks in a week.
    """

    def __init__(self, ranked: tuple[str, ...], starts: Ints, columns: Ints) -> None:
        self._ranked = ranked
        self._starts = frozen(np.ascontiguousarray(starts, np.int64).view())
        self._columns = frozen(np.ascontiguousarray(columns, np.int64).view())
        self._sizes = np.diff(starts)
        weeks = len(self._sizes)
        self._codes = np.zeros((weeks, len(ranked), self._sizes.max(initial=0)), np.uint16)
        self._counts = np.zeros((weeks, len(ranked)), np.int64)
        self.shared: Floats = np.empty((weeks, 0))

    def put(self, name: str, first: int, values: Floats) -> None:
        """Rank one input's raw values, of weeks from `first` on by all stocks."""
        weeks, feature = slice(first, first + len(values)), self._ranked.index(name)
        sizes = self._sizes[weeks]
        if sizes.sum() < values.size:
            eligible = np.empty((len(values), sizes.max()))
            gather_eligible(values, self._starts[first:], self._columns, eligible)
            values = eligible
        if values.size:
            codes, self._counts[weeks, feature] = ranks_of(values)
            self._codes[weeks, feature, : codes.shape[1]] = codes

    def fill(self, first: int, stop: int, out: Floats) -> None:
        """Write the inputs of weeks `first` to `stop - 1` into the leading columns of `out`."""
        weeks, starts = slice(first, stop), self._starts[first : stop + 1]
        needed = (starts[-1] - starts[0], len(self._ranked) + self.shared.shape[1])
        if out.shape[0] < needed[0] or out.shape[1] < needed[1]:
            raise IndexError(f"inputs of shape {needed} do not fit in {out.shape}")
        table, offsets = score_tables(self._counts[weeks])
        expand_codes(self._codes[weeks], table, offsets, self.shared[weeks], starts, out)
