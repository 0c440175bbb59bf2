"""The user's holdings and cash, valued at the market's last prices."""

import math
import re
from typing import Any

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.errors import SettingsError
from flytrader.core.text import spelled_number
from flytrader.data.loading.holdings import Holdings
from flytrader.data.panel.panel import Panel
from flytrader.engine.real_account import RealAccount
from flytrader.engine.record import Record

_MOST_CASH = 1e13
_GROUPED = re.compile(r"-?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})")
_AMBIGUOUS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


def cash_of(given: Any) -> float:
    if given is None:
        raise SettingsError("Give --cash, the money that is not in stocks, even if it is 0.")
    text = given
    if isinstance(given, str):
        text = re.sub(r"[\s_']", "", given)
        if _AMBIGUOUS.fullmatch(text):
            raise SettingsError(
                f"--cash {given} can be read in two ways. Write {re.sub('[.,]', '', text)} if "
                "those are thousands, and otherwise two decimals at most."
            )
        text = text.replace(",", "") if _GROUPED.fullmatch(text) else spelled_number(text)
    try:
        cash = math.nan if "%" in str(given) else float(text)
    except (TypeError, ValueError):
        cash = math.nan
    if not abs(cash) <= _MOST_CASH:
        raise SettingsError(
            f"--cash cannot be {given!r:.40}. Give a plain number in the account's currency, "
            "such as 10000 or 2500.50."
        )
    return cash


class Valued:
    """`held` are the holdings with a price of the last `patience` days; `unpriced`, the others."""

    def __init__(self, held: Holdings, cash: float, panel: Panel, row: int, patience: int) -> None:
        latest = panel.last_priced(row, held.columns)
        priced = (latest >= 0) & (row - latest < patience)
        self.unpriced = [panel.market.tickers[stock] for stock in held.columns[~priced]]
        kept: dict[str, Any] = {
            k: v[priced] for k, v in held._asdict().items() if isinstance(v, np.ndarray)
        }
        self.held, self.cash, self.panel, self.row = held._replace(**kept), cash, panel, row
        stocks = self.held.columns
        self.prices = panel.share_price(row, stocks)
        self.closes: Floats = panel.close[latest[priced], stocks]
        self.rates: Floats = panel.fx_rate[row, panel.currency_of[stocks]]
        self.values: Floats = self.held.shares * self.prices * self.rates
        self.equity = cash + float(self.values.sum())

    @property
    def is_empty(self) -> bool:
        return not (len(self.held.columns) or self.held.basket)

    def account(self, simulated: Record | None = None) -> RealAccount:
        """A purchase that the file leaves open is the simulated account's, or else today's."""
        held, panel, stocks = self.held, self.panel, self.held.columns
        rows, prices = np.full(len(stocks), self.row), self.closes.copy()
        if simulated is not None:
            slots = simulated.ledger.slots
            _, ours, theirs = np.intersect1d(stocks, slots["stock"], return_indices=True)
            alike = held.shares[ours] * slots["units"][theirs] > 0
            ours, slots = ours[alike], slots[theirs[alike]]
            rows[ours], prices[ours] = slots["entry_day"], slots["entry_price"]
        dated = ~np.isnat(held.bought)
        rows[dated] = np.minimum(panel.dates.searchsorted(held.bought[dated]), self.row)
        then = panel.last_priced(rows, stocks)
        prices = np.where(dated & (then >= 0), panel.close[then, stocks], prices)
        paid = held.prices_paid * self.closes / self.prices
        prices = np.where(np.isnan(paid), prices, paid)
        return RealAccount(stocks, held.shares, prices, rows, self.cash, held.basket)
