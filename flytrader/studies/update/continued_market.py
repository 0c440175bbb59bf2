"""A newer market, joined to the past of a saved run."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.core.errors import DataError, some
from flytrader.core.settings.money import Money
from flytrader.core.settings.rules import Rules
from flytrader.data.market import Market
from flytrader.data.panel.benchmark import EQUAL_WEIGHTED, benchmark_levels, benchmark_name
from flytrader.data.panel.closes import Closes, closes_of
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.rates import as_of
from flytrader.data.parts import PRICE_FIELDS, Series
from flytrader.engine.ledger.arrays import CORRECTION
from flytrader.engine.record import Record
from flytrader.engine.state import AccountState

_NOTABLE_RESCALING = 1e-9
_BY_STOCK = ("spreads", "membership", "splits", "actions", "stock_news", "groups")


def require_same_market(saved: AccountState, market: Market) -> None:
    """Refuse a market that cannot be a later version of the run's."""
    if not market.dates[0] <= saved.last_day <= market.dates[-1]:
        raise DataError(
            f"The run ends on {saved.last_day}, but {market.name} goes from {market.dates[0]} to "
            f"{market.dates[-1]}. Give prices that include that day and the history before it."
        )
    common = [
        (ticker, currency != market.currencies[market.column_of[ticker]])
        for ticker, currency in zip(saved.tickers, saved.currencies, strict=True)
        if ticker in market.column_of
    ]
    if not common:
        raise DataError(
            f"{market.name} has none of the run's tickers ({some(saved.tickers, 3)}). "
            "Give a newer version of the same market."
        )
    if requoted := [ticker for ticker, differs in common if differs]:
        raise DataError(
            f"{market.name} quotes {some(requoted)} in another currency than the run did. "
            "Give the same currencies."
        )


def _widened(saved: AccountState, market: Market) -> Market:
    """The market with every day and ticker of the run. Vanished holdings keep their last closes."""
    dates = np.union1d(market.dates, saved.calendar)
    quoted = dict(zip(saved.tickers, saved.currencies, strict=True))
    quoted |= zip(market.tickers, market.currencies, strict=True)
    if (len(dates), len(quoted)) == market.close.shape:
        return replace(market)
    tickers = tuple(sorted(quoted))
    column_of = {ticker: column for column, ticker in enumerate(tickers)}
    moved = np.array([column_of[ticker] for ticker in market.tickers])
    recent = saved.state["recent_raw_close"]
    recent_rows = np.searchsorted(dates, saved.calendar[-len(recent) :])

    changes: dict[str, Any] = {}
    for name in PRICE_FIELDS:
        if (values := getattr(market, name)) is not None:
            changes[name] = table = np.full((len(dates), len(tickers)), np.nan)
            table[np.ix_(np.searchsorted(dates, market.dates), moved)] = values
            for place, ticker in enumerate(saved.slot_tickers):
                if name.endswith("close") and ticker not in market.column_of:
                    table[recent_rows, column_of[ticker]] = recent[:, place]
    for name in _BY_STOCK:
        if (facts := getattr(market, name)) is not None:
            changes[name] = facts._replace(columns=moved[facts.columns])
    changes["features"] = {
        name: facts._replace(columns=moved[facts.columns])
        for name, facts in market.features.items()
    }
    currencies = tuple(quoted[ticker] for ticker in tickers)
    return replace(market, dates=dates, tickers=tickers, currencies=currencies, **changes)


def _joined_rates(
    saved: AccountState, market: Market, account: str
) -> tuple[Series | None, str | None]:
    """The interest that the run earned, then the market's from its last day; and its currency."""
    earned, new = saved.state.get("cash_rate", np.zeros(len(saved.calendar))), market.rates
    if new is None or market.rates_currency not in (None, account):
        own = Series(saved.calendar, earned), account
        return own if earned.any() else (new, market.rates_currency)
    days = np.append(saved.last_day, new.dates[new.dates > saved.last_day])
    values = np.nan_to_num(as_of(new, days), nan=earned[-1])
    joined = Series(np.append(saved.calendar[:-1], days), np.append(earned[:-1], values))
    return joined, market.rates_currency


class ContinuedPanel(Panel):
    """Keeps the run's own trading days and benchmark, whatever the vendor now says of them.

    The run's last day is row `cut`, and the newer prices begin on row `first_priced`.
    """

    settled = True

    def __init__(self, saved: AccountState, market: Market, rules: Rules, money: Money) -> None:
        super().__init__(_widened(saved, market), rules, money)
        self._calendar, self._first_day = saved.calendar, market.dates[0]
        self.cut = int(np.searchsorted(self.dates, saved.last_day))
        self.first_priced = int(np.searchsorted(self.dates, self._first_day))
        self.benchmark = self._joined(benchmark_levels(self), saved.state["benchmark"])
        name = EQUAL_WEIGHTED if self.market.benchmark is None else market.benchmark_name
        rates, currency = _joined_rates(saved, market, money.account)
        self.market = replace(
            self.market, benchmark_name=name, rates=rates, rates_currency=currency
        )

    def _carried(self) -> dict[str, Any]:
        return super()._carried() | {"benchmark": self.benchmark, "market": self.market}

    @cached_property
    def _closes(self) -> Closes:
        closes = closes_of(self._given, self.rules, self.money.account)
        dates, kept = self._given.dates, self._calendar
        found = dates[closes.bars.rows]
        days = np.concatenate((found[found < kept[0]], kept, found[found > kept[-1]]))
        if np.array_equal(days, found):
            return closes
        close = np.full((len(days), len(self._given.tickers)), np.nan)
        close[np.isin(days, found)] = closes.close[np.isin(found, days)]
        findings = tuple(
            finding
            for finding in closes.findings
            if finding.date is None or np.datetime64(finding.date) >= self._first_day
        )
        bars = closes.bars._replace(rows=frozen(np.searchsorted(dates, days)))
        return closes._replace(bars=bars, close=frozen(close), findings=findings)

    def _joined(self, new: Floats, stored: Floats) -> Floats:
        """The stored levels, then the new ones from the day on which those take over.

        A real benchmark takes over as early as it can, since its last stored level may be stale.
        """
        first, joint = self.cut + 1 - len(stored), self.cut
        if self.market.benchmark is not None:
            joint = first + int(np.isfinite(new[first : self.cut + 1]).argmax())
        levels: Floats = new * (stored[joint - first] / new[joint])
        levels[first:joint] = stored[: joint - first]
        return frozen(levels)

    def require_cover(self, first_row: int, last_row: int) -> None:
        super().require_cover(max(first_row, self.cut), last_row)


def data_notes(
    saved: AccountState, benchmark: str, panel: ContinuedPanel, market: Market, record: Record
) -> list[str]:
    """How the newer market differs from the run's, where that matters."""
    notes = []
    rescaled, unmatched, gone = [], [], []
    entries = record.ledger.entries_of(CORRECTION)
    corrected = {
        panel.market.tickers[each["stock"]] for each in entries if each["row"] >= panel.cut
    }
    for ticker, factor in zip(saved.slot_tickers, saved.rescalings(record)[1], strict=True):
        if ticker in corrected:
            continue
        if ticker not in market.column_of:
            gone.append(ticker)
        elif abs(factor - 1) > _NOTABLE_RESCALING:
            rescaled.append(f"{ticker} (×{factor:.4g})")
        elif (
            np.isnan(factor)
            and np.isfinite(panel.close[panel.cut :, panel.market.column_of[ticker]]).any()
        ):
            unmatched.append(ticker)
    if rescaled:
        notes.append(
            f"The newer data, or a repair, rescales the past prices of {some(rescaled)}. These "
            f"holdings kept their value of {saved.last_day}."
        )
    if unmatched:
        notes.append(
            f"The newer data lacks the run's last prices of {some(unmatched)}, so a rescaling of "
            "them would be booked as a real move."
        )
    if gone:
        notes.append(
            f"The newer data lacks {some(gone)}, which the run held or had ordered. A holding "
            "counts at its last price until it is written off."
        )
    if len(panel.market.tickers) > len(market.tickers):
        notes.append("Tickers that the newer data lacks count as cash in the luck tests.")
    if benchmark != (after := benchmark_name(panel)):
        notes.append(f"The benchmark was {benchmark}. Where the newer data has it, it is {after}.")
    if market.dates[0] > saved.calendar[0]:
        notes.append(f"Luck and foresight are measured from {market.dates[0]}, as the prices are.")
    return notes
