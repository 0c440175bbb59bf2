"""What the best of many tries is worth. Each table of `gains` is periods by tries."""

import math
from functools import cache
from itertools import combinations

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.pool import chunks
from flytrader.reports.measures.metrics import ROUND_OFF
from flytrader.reports.measures.statistics import null_p

PARTS = 16
FEWEST_PERIODS = 2 * PARTS
_NUMBERS_PER_CHUNK = 1 << 18


def resampling_counts(periods: int, draws: int, seed: int) -> Floats:
    """Draws by periods: how often each resample, drawn with replacement, holds each period."""
    drawn = np.random.default_rng(seed).integers(periods, size=(draws, periods))
    drawn += periods * np.arange(draws)[:, np.newaxis]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)


def superior_p(gains: Floats, counts: Floats) -> float:
    """p for "no try has a positive mean": the consistent SPA test (Hansen 2005).

    The statistic is the largest t. Each resample in `counts` takes the same periods of every try,
    so tries that move together count as fewer. A try whose t is under −√(2 ln ln n) keeps its
    mean, and so does not hide a good one. Constant tries are left out; NaN if all are.
    """
    periods, gains = len(gains), gains[:, gains.std(axis=0) > ROUND_OFF]
    if not gains.size:
        return math.nan
    mean, spread = gains.mean(axis=0), gains.std(axis=0)
    ratios, standard = mean / spread, (gains - mean) / spread  # t is √n times a ratio
    kept = np.where(ratios < -math.sqrt(2 * math.log(math.log(periods)) / periods), ratios, 0.0)
    shares, best = counts / periods, np.full(len(counts), -np.inf)
    for first, stop in chunks(len(mean), max(_NUMBERS_PER_CHUNK // len(counts), 1)):
        some = standard[:, first:stop]
        means = shares @ some
        variances = shares @ (some * some) - means * means
        spreads = np.sqrt(np.where(variances > ROUND_OFF, variances, 1.0))
        np.maximum(best, ((means + kept[first:stop]) / spreads).max(axis=1), out=best)
    return null_p(float(ratios.max()), best)


@cache
def _halves(parts: int) -> Floats:
    """A row for each half of the parts that holds the first, with 1 for its members."""
    others = np.array(list(combinations(range(1, parts), parts // 2 - 1)), np.int64)
    halves = np.zeros((len(others), parts))
    halves[:, 0] = 1
    np.put_along_axis(halves, others, 1.0, axis=1)
    return halves


def overfitting_probability(gains: Floats, parts: int = PARTS) -> float:
    """PBO, by combinatorially symmetric cross-validation (Bailey et al. 2017).

    The periods are cut into equal `parts`, less the earliest few that do not fit. For every half
    of the parts, the try with the best Sharpe ratio there is ranked on the other half. PBO is the
    share of halves after which it is below the median; at the median it counts a half. Equal
    tries count once. NaN with fewer than two.
    """
    tries = np.array(list({own.tobytes(): own for own in gains[len(gains) % parts :].T}.values()))
    if len(tries) < 2:
        return math.nan
    cut = tries.reshape(len(tries), parts, -1)
    sums, squares = cut.sum(axis=2).T, (cut * cut).sum(axis=2).T

    def standing(halves: Floats) -> Floats:
        """Σx / √Σx² orders tries as their Sharpe ratios do."""
        sizes = halves @ squares
        found: Floats = halves @ sums
        found /= np.sqrt(np.maximum(sizes, ROUND_OFF**2, out=sizes), out=sizes)
        return found

    halves, below = _halves(parts), 0.0
    for first, stop in chunks(len(halves), max(_NUMBERS_PER_CHUNK // 4 // len(tries), 1)):
        one, other = standing(halves[first:stop]), standing(1 - halves[first:stop])
        for chosen_on, judged_on in ((one, other), (other, one)):
            own = np.take_along_axis(judged_on, chosen_on.argmax(axis=1)[:, np.newaxis], axis=1)
            better = np.count_nonzero(judged_on > own + ROUND_OFF, axis=1)
            worse = np.count_nonzero(judged_on < own - ROUND_OFF, axis=1)
            below += float((np.sign(better - worse) + 1).sum()) / 2
    return below / (2 * len(halves))
