"""The arithmetic of how long inputs last, and of which ones have proven to pay."""

import numpy as np

from flytrader.core.arrays import Bools, Floats
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.elementary import exp, log

SEARCHES = 3
PRIOR_CHANCE = 0.2  # that a search has anything to find
# Until periods show how much a pay-off varies, take four times what unrelated stocks would give.
PRIOR_PERIODS, PRIOR_NOISE = 10, 4


@kernel
def add_pairs(
    inputs: Floats,
    positions: Floats,
    last_inputs: Floats,
    last_positions: Floats,
    paired: Bools,
    pairs: Floats,
    holdings: Floats,
) -> None:
    products, squares = pairs[0], pairs[1]
    for stock in range(len(inputs)):
        if paired[stock]:
            for column in range(len(products)):
                now, last = inputs[stock, column], last_inputs[stock, column]
                products[column] += 2 * now * last
                squares[column] += now * now + last * last
            if last_positions[stock] != 0:
                holdings[0] += 1
                holdings[1] += positions[stock] == last_positions[stock]


@kernel
def add_period(new: Floats, stocks: int, moments: Floats, squares: Floats, periods: Floats) -> None:
    """Stocks move together, so a period is one observation of each input's pay-off."""
    for row in range(len(new)):
        for column in range(new.shape[1]):
            moments[row, column] += new[row, column] / stocks
        squares[row] += (new[row, -1] / stocks) ** 2
    periods[0] += 1
    periods[1] += 1 / stocks


@inlined
def _search(moments: Floats, prior: float, scratch: Floats, pays: Floats) -> float:
    """Add the posterior mean if at most one more input pays. Returns the chance that one does."""
    width, noise, means, log_odds = len(pays), scratch[0], scratch[1], scratch[2]
    candidates, highest = 0, 0.0
    for variance in noise:
        candidates += variance > 0
    for row in range(width):
        means[row], log_odds[row] = 0.0, -np.inf
        if noise[row] > 0:
            size, unexplained = moments[row, row], moments[row, width]
            for column in range(width):
                unexplained -= moments[row, column] * pays[column]
            precision, pull = size * size / noise[row] + 1 / prior, size * unexplained / noise[row]
            means[row] = pull / precision
            odds = PRIOR_CHANCE / (1 - PRIOR_CHANCE) / candidates
            log_odds[row] = log(odds) + (pull * means[row] - log(precision * prior)) / 2
            highest = max(highest, log_odds[row])
    total = nothing = exp(-highest)
    for row in range(width):
        total += exp(log_odds[row] - highest)
    for row in range(width):
        pays[row] += means[row] * exp(log_odds[row] - highest) / total
    return 1 - nothing / total


@kernel
def find_pays(
    moments: Floats, squares: Floats, periods: Floats, prior: float, scratch: Floats, pays: Floats
) -> float:
    """Single-effect regressions, each on what those before left unexplained.

    Fills zeroed `pays`, whose prior variance is `prior`. Returns the chance that any input pays.
    """
    count, noise = periods[0], scratch[0]  # the variance of each summed pay-off
    for row in range(len(pays)):
        seen = max(squares[row] - moments[row, -1] ** 2 / count, 0.0)
        assumed = PRIOR_NOISE * moments[row, row] / count * periods[1] / count
        noise[row] = count * (seen + PRIOR_PERIODS * assumed) / (count + PRIOR_PERIODS)
    chance = 0.0
    for _ in range(SEARCHES):
        chance = max(chance, _search(moments, prior, scratch, pays))
    return chance
