"""Scores and weights within groups, such as sectors."""

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Floats, Ints
from flytrader.core.errors import SettingsError
from flytrader.data.market import Market


def require_groups(market: Market, settings: Settings) -> None:
    for name in ("max_group_weight", "neutral"):
        if getattr(settings.book, name) and market.groups is None:
            raise SettingsError(
                f"book.{name} needs each stock's group, and {market.name} has none. Add "
                "groups.csv with the columns ticker and group, or give --groups."
            )


def _percentiles(values: Floats, groups: Ints) -> Floats:
    """(rank − ½) / n among the n values of each group. Equal values share their mean rank."""
    order = np.lexsort((values, groups))
    values, groups = values[order], groups[order]
    ties = np.cumsum(np.append(False, (np.diff(groups) != 0) | (np.diff(values) != 0)))
    first, stop = groups.searchsorted(groups), groups.searchsorted(groups, "right")
    middle = (ties.searchsorted(ties) + ties.searchsorted(ties, "right")) / 2
    percentiles = np.empty(len(values))
    percentiles[order] = (middle - first) / (stop - first)
    return percentiles


def within_groups(scores: Floats, groups: Ints) -> Floats:
    """Each finite score's percentile in its group; its rank among all settles a tie.

    Stocks without a group are ranked together. True and false stay as they are.
    """
    finite, ranked = np.isfinite(scores), scores.copy()
    own, groups = scores[finite], groups[finite]
    if ((own != 0) & (own != 1)).any():
        ranked[finite] = _percentiles(own, groups) + 1e-10 * _percentiles(own, 0 * groups)
    return ranked
