"""Inputs held as ranks among each week's eligible stocks, and expanded on demand."""

import numpy as np

from flytrader.brains.inputs.normal_table import score_tables
from flytrader.brains.inputs.ranks import ranks_of
from flytrader.core.arrays import Array, Floats, Ints, frozen
from flytrader.core.compiled.compile import kernel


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


@kernel
def gather_eligible(values: Floats, starts: Ints, columns: Ints, out: Floats) -> None:
    """Move each week's eligible stocks to the front of its row of `out`, and pad with NaN."""
    for week in range(len(out)):
        eligible = columns[starts[week] : starts[week + 1]]
        for place in range(len(eligible)):
            out[week, place] = values[week, np.uint64(eligible[place])]
        padding = out[week, len(eligible) :]
        for place in range(len(padding)):
            padding[place] = np.nan


@kernel
def expand_codes(
    codes: Array, table: Floats, offsets: Ints, shared: Floats, starts: Ints, out: Floats
) -> None:
    """Write a row per stock-week: its normal scores, then what all stocks share that week."""
    ranked = codes.shape[1]
    for week in range(len(codes)):
        rows = out[starts[week] - starts[0] : starts[week + 1] - starts[0]]
        for first in range(0, len(rows), 64):  # so many rows stay in the nearest cache
            tile = rows[first : first + 64]
            for feature in range(ranked):
                scores, ranks = table[offsets[week, feature] :], codes[week, feature, first:]
                for stock in range(len(tile)):
                    tile[stock, feature] = scores[ranks[stock]]
            for feature in range(shared.shape[1]):
                value = shared[week, feature]
                for stock in range(len(tile)):
                    tile[stock, np.uint64(ranked + feature)] = value
