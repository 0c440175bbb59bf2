"""Splits what a run's positions earned among the market, styles, groups and the stocks themselves.

For each step of time, least squares over the pool gives

    stock's return = market + Σ its score in a style · that style's return + its group's + its own

with scores and groups centred on the pool, as in Rosenberg (1974) and Fama and MacBeth (1973).
Returns are in the stocks' own currencies. A part is the run's exposure times that return.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.data.parts import Groups
from flytrader.engine.record import Record
from flytrader.reports.measures.exposures import FEWEST_IN_A_GROUP, Exposures, Known
from flytrader.reports.measures.gains import HALF_A_CENT, Gains, added_up, gains_of
from flytrader.reports.measures.position_kernels import returns_since_fills

REFRESH_DAYS = 5


class Split(NamedTuple):
    """Gains by step. The `parts` add up to the change in equity.

    `earned` and `exposed` have a column for the market, then for each style, then for each group.
    """

    gains: Gains
    exposures: Exposures
    parts: dict[str, Floats]
    earned: Floats
    exposed: Floats


def _by_group(table: Floats, groups: Ints, count: int) -> Floats:
    sums = [added_up(groups, row, count) for row in table]
    return np.array(sums).reshape(len(table), count)


def factor_returns(known: Known, returns: Floats, group_count: int) -> Floats:
    """For each row of the stocks' `returns`: the market's, each style's and each group's.

    Styles are fitted within groups, which gives the joint fit without a column for each group.
    No product is left to BLAS, whose bits depend on its threads.
    """
    scores, groups = known.scores[known.pool], known.groups[known.pool]
    if not len(groups):
        return np.zeros((len(returns), 1 + scores.shape[1] + group_count))
    returns, members = returns[:, known.pool], np.bincount(groups, minlength=group_count)
    typical, means = (
        _by_group(table, groups, group_count) / np.maximum(members, 1)
        for table in (scores.T, returns)
    )
    within, market = scores - typical.T[groups], returns.mean(axis=1, keepdims=True)
    # A style that the groups or other styles already span has only round-off left.
    sizes, axes = np.linalg.eigh(np.einsum("nk,nl->kl", within, within))
    inverse = np.einsum(
        "ka,a,la->kl", axes, 1 / np.where(sizes > 1e-9 * len(groups), sizes, np.inf), axes
    )
    slopes = np.einsum("tk,kl->tl", np.einsum("tn,nk->tk", returns, within), inverse)
    effects = means - market - np.einsum("tk,kg->tg", slopes, typical)
    measured = (members >= FEWEST_IN_A_GROUP) & (members < len(groups))
    return np.hstack((market, slopes, np.where(measured, effects, 0.0)))


def _exposed(known: Known, stakes: Floats, group_count: int) -> Floats:
    net, styles = stakes.sum(axis=1, keepdims=True), np.einsum("tn,nk->tk", stakes, known.scores)
    return np.hstack((net, styles, _by_group(stakes, known.groups, group_count)))


def _refreshes(gains: Gains) -> Ints:
    """The steps that begin with fresh exposures: at each decision, and every five days after."""
    decided = gains.record.plan.rows
    latest = decided[decided.searchsorted(gains.firsts, "right") - 1]
    return np.flatnonzero((gains.firsts - latest) % REFRESH_DAYS == 0)


def _earned_and_exposed(gains: Gains, exposures: Exposures, begins: Ints) -> tuple[Floats, Floats]:
    """A fill at the open meets the returns from the open to the close, which get their own fit."""
    record, count = gains.record, len(exposures.group_names)
    earned, exposed = np.zeros((2, len(gains.lasts), 1 + len(exposures.styles) + count))
    for place, (first, stop) in enumerate(pairwise([*begins.tolist(), len(gains.lasts)])):
        known, steps = exposures.at(place), slice(first, stop)
        spans = zip(gains.firsts[steps] + 1, gains.lasts[steps] + 1, strict=True)
        returns = np.expm1([np.nansum(record.panel.returns[a:b], axis=0) for a, b in spans])
        stakes, days = gains.stakes(steps), np.arange(first, stop)
        if record.settings.fills_at == "next_open":
            bought = gains.bought(steps)
            traded = np.flatnonzero(bought.any(axis=1))
            since = np.empty((len(traded), bought.shape[1]))
            returns_since_fills(record.ledger.tape, gains.lasts[first + traded], since)
            returns, stakes = np.vstack((returns, since)), np.vstack((stakes, bought[traded]))
            days = np.append(days, first + traded)
        exposure = _exposed(known, stakes, count)
        np.add.at(earned, days, exposure * factor_returns(known, returns, count))
        np.add.at(exposed, days, exposure)
    earned[:, 0] += gains.basket
    exposed[:, 0] -= gains.basket_held
    return earned, exposed


def split_of(
    record: Record,
    weeks: slice,
    styles: Sequence[str],
    groups: Groups | None,
    has_stored_past: bool,
) -> Split:
    """The short basket is the market itself, and the hedge counts against the currency."""
    gains = gains_of(record, weeks)
    begins = _refreshes(gains)
    exposures = Exposures(record, gains.firsts[begins], styles, groups)
    earned, exposed = _earned_and_exposed(gains, exposures, begins)
    currency = gains.currency
    parts = {
        "market": earned[:, 0],
        "currency": currency + gains.hedge,
        "styles": earned[:, 1 : 1 + len(styles)].sum(axis=1),
        "groups": earned[:, 1 + len(styles) :].sum(axis=1),
        "own": gains.of_stocks + gains.basket - currency - earned.sum(axis=1),
        "costs": 0.0 - gains.costs,
        "interest": gains.interest,
    }
    if gains.forgiven.any():
        parts["ruin"] = gains.forgiven
    if has_stored_past and np.abs(gains.restated).max() >= HALF_A_CENT:
        parts["restated"] = gains.restated
    return Split(gains, exposures, parts, earned, exposed)
