"""The prototype readout on labelled charts, and its area under the curve."""

import numpy as np

from flytrader.brains.companions.flyhash.kernels import ChartCodes, score_held_out
from flytrader.core.arrays import Array, Bools, Floats, Ints


def sparse_codes(cells: Array, size: int) -> ChartCodes:
    return ChartCodes(cells, np.ones(cells.shape, np.float32), size)


def dense_codes(values: Array) -> ChartCodes:
    cells = np.tile(np.arange(values.shape[1], dtype=np.uint16), (len(values), 1))
    return ChartCodes(cells, values.astype(np.float32), values.shape[1])


def readout_of(codes: ChartCodes, accepted: Bools, rejected_weight: float) -> Floats:
    """The accepted charts' mean code, less a multiple of the rejected ones', if there are any."""

    def mean(rows: Bools) -> Floats:
        sums = np.bincount(codes.cells[rows].ravel(), codes.values[rows].ravel(), codes.size)
        return np.asarray(sums / max(1, rows.sum()))

    return mean(accepted) - rejected_weight * mean(~accepted)


def likeness(codes: ChartCodes, readout: Floats) -> Floats:
    return np.asarray((readout[codes.cells] * codes.values).sum(axis=1))


def held_out_scores(
    codes: ChartCodes, accepted: Bools, groups: Ints, rejected_weight: float
) -> Floats:
    """Each chart's score by a readout that never saw its group. `groups` is sorted.

    It is NaN where the other groups lack either accepted or rejected charts.
    """
    starts = np.append(np.unique(groups, return_index=True)[1], len(groups)).astype(np.int64)
    sums, scores = np.zeros((2, 2, codes.size)), np.empty(len(groups))
    score_held_out(codes, (~accepted).astype(np.int64), starts, rejected_weight, sums, scores)
    return scores


def ordered_pairs(scores: Floats, accepted: Bools) -> tuple[float, int]:
    """How many pairs of an accepted and a rejected chart are in order, and how many there are.

    A tie counts a half. The ratio of the two is the area under the ROC curve.
    """
    scored = ~np.isnan(scores)
    above, below = scores[accepted & scored], np.sort(scores[~accepted & scored])
    beaten = below.searchsorted(above, "left") + below.searchsorted(above, "right")
    return float(beaten.sum() / 2), len(above) * len(below)
