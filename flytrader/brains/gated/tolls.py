"""What is added to a forecast, so that a swap is made only if it gains its costs."""

import numpy as np

from flytrader.brains.protocol import Week, taxes_in, timeline_behind
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Floats


def tolls_of(cost: Floats, held: Floats, weight: float, shorts_names: bool) -> Floats:
    """A stock that is held gains its cost of sale, and any other loses its cost of purchase.

    Where names are sold short, that loss would make the dearest stocks the best to short.
    """
    if not (priced := np.isfinite(cost)).all():
        cost = np.where(priced, cost, cost.max(where=priced, initial=0))
    return weight * cost * (2 * held - (0 if shorts_names else 1))


def account_tolls(week: Week, settings: Settings) -> Floats:
    """For the account as it stands, in units of each stock's volatility over a usual period."""
    held, book = np.sign(week.weights), settings.book
    unit = timeline_behind(week).volatility(week.number) * np.sqrt(settings.schedule.usual_days)
    cost = (week.trade_cost + taxes_in(week) / 2) / np.where(unit > 0, unit, np.nan)
    # An optimiser sells names short whatever book.short says.
    shorts = bool(held.min() < 0) if held.any() else book.sides == "both"
    return tolls_of(cost, held, settings.gated.cost_weight, shorts or book.short == "names")
