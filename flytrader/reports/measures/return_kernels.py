"""Passes over the market's returns and over the journal, for measuring a finished run."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.arrays import BASKET, TRADE, Plan


@inlined
def _lead(returns: Array, own: float) -> int:
    """How many of the returns are below `own`, less how many are above it."""
    lead = np.int32(0)
    for stock in range(len(returns)):
        lead = np.int32(lead + np.int32(returns[stock] < own) - np.int32(returns[stock] > own))
    return int(lead)


@kernel
def foresight_scores(
    close: Floats,
    plan: Plan,
    by_weight: Ints,
    days_ahead: Ints,
    first: int,
    returns: Array,
    scores: Floats,
) -> None:
    """Score decisions from `first` on, over each of their `days_ahead` that is not 0.

    `scores` gets the score, NaN where the weights could score nothing, and its variance by chance.
    Ranks are among all stocks with both closes. `by_weight` sorts each decision's entries.
    """
    for number in range(len(scores)):
        week = first + number
        row, entries = plan.rows[week], by_weight[plan.starts[week] : plan.starts[week + 1]]
        horizons = days_ahead[week]
        for column in range(len(horizons)):
            scores[number, column, 0] = np.nan
            if not horizons[column] or row + horizons[column] >= len(close) or not len(entries):
                continue
            now, later = close[row], close[row + horizons[column]]
            ranked = 0
            for stock in range(len(now)):
                value = np.float32(later[stock] - now[stock]) / np.float32(now[stock])
                returns[stock] = value
                ranked += value == value
            held = 0
            for entry in entries:
                held += not np.isnan(returns[plan.stocks[0, entry]])
            score = most = size = net = squares = 0.0
            place = 0
            # The next row to be ranked arrives from memory while this one is counted.
            coming = plan.untils[week] + 1
            if column + 1 < len(horizons) and horizons[column + 1]:
                coming = row + horizons[column + 1]
            line, lines = coming * len(now), len(now) // (8 * len(entries)) + 1
            for entry in entries:
                for _ in range(lines):
                    prefetch(close, line)
                    line += 8
                own, weight = returns[plan.stocks[0, entry]], plan.weights[entry]
                if not np.isnan(own):
                    best_rank = place if weight < 0 else ranked - held + place
                    most += weight * (2 * best_rank - (ranked - 1))
                    score += weight * _lead(returns, own)
                    size += abs(weight) * ranked
                    net, squares = net + weight, squares + weight * weight
                    place += 1
            if most > 1e-9 * size:
                scores[number, column, 0] = score / most
                scores[number, column, 1] = (ranked * squares - net**2) * (ranked + 1) / 3 / most**2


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
