"""What `Market.frame("eligible")` holds."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Bools
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.studies.configure import configure


def eligible_in(market: Market, **choices: Any) -> Bools:
    """Shaped like `market.close`. Nothing is eligible on a day that the rules do not trade."""
    settings = configure(**choices)
    panel, eligible = panel_of(market, settings.rules), np.zeros(market.close.shape, np.bool_)
    eligible[panel.market_rows] = universe_of(panel, settings.costs).eligible
    return eligible
