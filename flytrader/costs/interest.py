"""The interest on cash, which is also the risk-free rate."""

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.core.errors import DataError
from flytrader.core.settings.general import GeneralSettings
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.rates import as_of
from flytrader.data.parts import Series

DAYS_PER_YEAR = 365.0


def offered_rates(panel: Panel, settings: GeneralSettings) -> Series | None:
    """The market's interest rates, in whatever currency, unless the settings overrule them."""
    heeded = settings.ledger.cash_rate is None and settings.rules.market_rates
    return panel.market.rates if heeded else None


def are_for_the_account(panel: Panel) -> bool:
    stated, account = panel.market.rates_currency, panel.money.account
    if stated is None and account != "USD":
        raise DataError(
            f"The market's interest rates state no currency, so they may be for USD or for "
            f"{account}. Add a currency column to rates.csv, or set ledger.cash_rate."
        )
    return stated in (None, account)


def cash_rates(panel: Panel, settings: GeneralSettings) -> Floats:
    """The yearly rate from each row's close to the next; 0 before the market's first one."""
    if (series := offered_rates(panel, settings)) is not None and are_for_the_account(panel):
        return frozen(np.nan_to_num(as_of(series, panel.bar_ends)))
    return frozen(np.full(len(panel.dates), settings.ledger.cash_rate or 0.0))
