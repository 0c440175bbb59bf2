"""One decision as a convex problem. Weights, returns and costs are shares of equity."""

from typing import NamedTuple

from flytrader.core.arrays import Floats, Ints


class TradeCosts(NamedTuple):
    """A trade of size x costs x · (`buy` or `sell` + max(linear · x, root · √x))."""

    buy: Floats
    sell: Floats
    linear: Floats
    root: Floats
    borrow: Floats  # paid on the short position, not on the trade


class Limits(NamedTuple):
    """A limit on a sum that the stocks' own bounds put out of reach is met as nearly as can be."""

    lowest: Floats
    highest: Floats
    groups: Ints  # each stock's place in `group_caps`
    group_caps: Floats  # on each group's gross weight; infinite for none
    gross: float
    least_net: float
    most_net: float


class Problem(NamedTuple):
    """Find the weights w within `limits` that maximise

        forecast · w − ½ |loadings' w|² − ½ specific · w² − costs(w − held)
        − margin · max(long weight − 1, 0).

    Arrays are C-ordered, with a row for each stock.
    """

    forecast: Floats
    loadings: Floats
    specific: Floats  # above zero
    held: Floats
    costs: TradeCosts
    margin: float
    limits: Limits
