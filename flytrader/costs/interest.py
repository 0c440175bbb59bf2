"""The interest on cash, which is also the risk-free rate."""

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.core.settings.general import GeneralSettings
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.rates import as_of

DAYS_PER_YEAR = 365.0


def cash_rates(panel: Panel, settings: GeneralSettings) -> Floats:
    """The yearly rate from each row's close to the next; 0 before the market's first one."""
    given, series = settings.ledger.cash_rate, panel.market.rates
    if given is None and series is not None and settings.rules.market_rates:
        return frozen(np.nan_to_num(as_of(series, panel.bar_ends)))
    return frozen(np.full(len(panel.dates), given or 0.0))
