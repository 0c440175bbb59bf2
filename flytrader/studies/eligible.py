"""What `Market.frame("eligible")` holds."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Bools
from flytrader.core.errors import SettingsError
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.studies.configure import configure
from flytrader.studies.market_code import market_for


def eligible_in(market: Market, **choices: Any) -> Bools:
    """Shaped like `market.close`. Nothing is eligible on a day that the rules do not trade."""
    if unknown := choices.keys() - {"costs", "rules", "config", "settings"}:
        raise SettingsError(
            f'frame("eligible") takes costs, rules, config and settings, but not {min(unknown)}.'
        )
    settings = configure(**choices)
    market = market_for(market, None, settings)
    panel = panel_of(market, settings.rules, settings.money)
    eligible = np.zeros(market.close.shape, np.bool_)
    eligible[panel.market_rows] = universe_of(panel, settings.costs).eligible
    return eligible
