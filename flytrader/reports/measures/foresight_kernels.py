"""Scores a plan's weights against the ranks of the returns that came next."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined, kernel


class Looks(NamedTuple):
    """Windows of time, each from the close of a decision. They are sorted by decision."""

    decisions: Ints
    rows: Ints
    later_rows: Ints
    codes: Array  # of `Ranks`: a row for each look, or none at all
    counts: Ints


@inlined
def _write_returns(now: Floats, later: Floats, returns: Array) -> int:
    """Returns how many stocks have both closes."""
    ranked = 0
    for stock in range(len(now)):
        value = np.float32(later[stock] - now[stock]) / np.float32(now[stock])
        returns[stock] = value
        ranked += value == value
    return ranked


@kernel
def later_returns(close: Floats, rows: Ints, later_rows: Ints, table: Array) -> None:
    for look in range(len(table)):
        _write_returns(close[rows[look]], close[later_rows[look]], table[look])


@inlined
def _lead(returns: Array, own: float) -> int:
    """How many of the returns are below `own`, less how many are above it."""
    lead = np.int32(0)
    for stock in range(len(returns)):
        lead = np.int32(lead + np.int32(returns[stock] < own) - np.int32(returns[stock] > own))
    return int(lead)


@inlined
def _count_codes(
    close: Floats, looks: Looks, look: int, stocks: Ints, returns: Array, codes: Array
) -> int:
    """The rank codes of a few stocks alone, without a sort. Returns the number ranked."""
    ranked = _write_returns(close[looks.rows[look]], close[looks.later_rows[look]], returns)
    # The next row to be ranked arrives from memory while this one is counted.
    line = looks.later_rows[min(look + 1, len(looks.rows) - 1)] * close.shape[1]
    lines = close.shape[1] // (8 * len(stocks)) + 1
    for stock in stocks:
        for _ in range(lines):
            prefetch(close, line)
            line += 8
        own = returns[stock]
        codes[stock] = 0 if np.isnan(own) else ranked + _lead(returns, own)
    return ranked


@kernel
def foresight_scores(
    close: Floats,
    looks: Looks,
    first: int,
    targets: tuple[Ints, Ints, Floats],
    scratch: tuple[Array, Array],
    scores: Floats,
) -> None:
    """Score the looks from `first` on. Ranks are among all stocks with both closes.

    `targets` are a plan's starts, stocks and weights, with each decision's weights ascending.
    `scores` gets the score, NaN where the weights could score nothing, and its variance by chance.
    """
    (starts, all_stocks, all_weights), (returns, counted) = targets, scratch
    for number in range(len(scores)):
        look = first + number
        entries = slice(starts[looks.decisions[look]], starts[looks.decisions[look] + 1])
        stocks, weights = all_stocks[entries], all_weights[entries]
        scores[number, 0] = np.nan
        if not len(stocks):
            continue
        if len(looks.codes):
            codes, ranked = looks.codes[look], looks.counts[look]
        else:
            codes, ranked = counted, _count_codes(close, looks, look, stocks, returns, counted)
        held = place = 0
        for stock in stocks:
            held += codes[stock] != 0
        score = most = size = net = squares = 0.0
        for entry, weight in enumerate(weights):
            code = np.int64(codes[stocks[entry]])
            if code != 0:
                best_rank = place if weight < 0 else ranked - held + place
                most += weight * (2 * best_rank - (ranked - 1))
                score += weight * (code - ranked)
                size += abs(weight) * ranked
                net, squares = net + weight, squares + weight * weight
                place += 1
        if most > 1e-9 * size:
            scores[number, 0] = score / most
            scores[number, 1] = (ranked * squares - net**2) * (ranked + 1) / 3 / most**2
