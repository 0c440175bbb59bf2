"""A backtest's leak check, for a book whose weights are a factor's centred ranks."""

import numpy as np

from flytrader.brains.inputs.ranks import ranks_among
from flytrader.core.arrays import Array, Floats
from flytrader.reports.measures.foresight import judged
from flytrader.reports.measures.foresight_limits import HONEST_LIMITS, Foresight
from flytrader.studies.configure import changed
from flytrader.studies.factor.sample import Sample


def _most_and_chance(codes: Array) -> tuple[Floats, Floats]:
    """The highest rank correlation that a row's ties allow, and the variance of its share."""
    count = np.count_nonzero(codes, axis=1).astype(np.float64)
    squares = np.einsum("ij,ij->i", codes, codes, dtype=np.int64)
    most_squared = (squares - count**3) / ((count**3 - count) / 3)
    return np.sqrt(most_squared), 1 / ((count - 1) * most_squared)


def foresight_of(sample: Sample) -> list[list[Foresight]]:
    """By factor and horizon, from the decision's own close. Knowing the losers counts as much."""
    horizons = tuple(HONEST_LIMITS)

    @np.errstate(all="ignore")
    def block(part: slice, returns: Floats) -> Floats:
        priced = ~np.isnan(returns[0])
        codes = (
            ranks_among(factor.codes[part], priced).codes for factor in sample.factors.values()
        )
        most, chance = np.array([_most_and_chance(table) for table in codes]).swapaxes(0, 1)
        shares = sample.ic_with(part, returns) / most[:, np.newaxis]
        return np.concatenate((shares, chance[:, np.newaxis]), axis=1)

    def judge(days: int, shares: Floats, chance: Floats) -> Foresight:
        known = ~np.isnan(shares)
        found = judged(days, shares[known], chance[known], sample.rows[known], int(known.sum()))
        return found._replace(mean=abs(found.mean))

    at_close = changed(sample.settings, {"fills.at": "close"})
    return [
        [judge(days, row, chance) for days, row in zip(horizons, shares, strict=True)]
        for *shares, chance in np.concatenate(sample.over_returns(block, horizons, at_close), 2)
    ]
