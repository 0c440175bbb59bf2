"""How much each member of a book gets: by score or by risk, within caps, at a volatility."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Floats, Ints
from flytrader.engine.portfolio.volatility import yearly_volatility


class Members(NamedTuple):
    """The stocks that are held together, on one side or on both."""

    claims: Floats  # each side's money is split in proportion to these
    sides: Ints  # 0 long, 1 short
    groups: Ints  # -1 for none


def score_claims(own: Floats, everyone: Floats) -> Floats:
    """The scores if all are above zero, and otherwise their distance from the day's lowest."""
    finite = everyone[np.isfinite(everyone)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    own = own.clip(low, high)
    claims: Floats = own if (own > 0).all() else own - low
    return claims / claims.max() if claims.any() else np.ones(len(own))


def filled(claims: Floats, budget: float, ceilings: Floats) -> Floats:
    """min(ceiling, λ · claim), with the λ at which they add up to `budget`, if there is one."""
    full = claims == 0
    weights = np.zeros(len(claims))
    while not full.all():
        weights[~full] = claims[~full] * ((budget - weights[full].sum()) / claims[~full].sum())
        if not (over := weights > ceilings).any():
            break
        weights[over], full = ceilings[over], full | over
    return weights


def capped(members: Members, budget: float, settings: Settings) -> Floats:
    """Up to `budget` on each side. What a cap cuts off goes to the others; both sides match."""
    book, (claims, sides, groups) = settings.book, members
    own = [sides == side for side in np.unique(sides)]
    claims = claims / np.bincount(sides, claims)[sides]
    ceilings = np.full(len(claims), book.max_weight or np.inf)
    for group in np.unique(groups[groups >= 0]) if book.max_group_weight else ():
        among = groups == group
        ceilings[among] = filled(claims[among], book.max_group_weight or 0, ceilings[among])
    budget = min([budget, *(ceilings[side & (claims > 0)].sum() for side in own)])
    weights = np.empty(len(claims))
    for side in own:
        weights[side] = filled(claims[side], budget, ceilings[side])
    return weights


def at_volatility(members: Members, budget: float, returns: Floats, settings: Settings) -> Floats:
    """As `capped`, and scaled to the target. `returns` has a column for each member's position."""
    target, most = settings.book.target_volatility or 0, budget * settings.ledger.max_leverage
    weights = capped(members, budget, settings)
    volatility = yearly_volatility(returns, weights)
    if volatility < target:
        held = np.bincount(members.sides, weights).max()
        wanted = held * target / volatility if volatility else most
        weights = capped(members, min(wanted, most), settings)
        volatility = yearly_volatility(returns, weights)  # caps may have changed the mixture
    if volatility > target:
        weights *= target / volatility
    return weights


def drifts_of(weights: Floats, groups: Ints, usual: float, settings: Settings) -> Floats:
    """The usual drift, but none that would leave a holding or its group beyond a cap."""
    book = settings.book
    drifts: Floats = np.full(len(weights), usual)
    if book.target_volatility and book.drift is None:
        return np.zeros(len(weights))
    with np.errstate(divide="ignore"):
        if book.max_weight:
            drifts = np.minimum(drifts, book.max_weight / weights - 1)
        if book.max_group_weight:
            room = book.max_group_weight / np.bincount(groups + 1, weights)[groups + 1] - 1
            drifts = np.where(groups < 0, drifts, np.minimum(drifts, room))
    return drifts.clip(0)
