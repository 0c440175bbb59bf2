"""Kernels that gather stocks' raw inputs and expand their ranks into normal scores."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import kernel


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
