"""Downloads each stock's whole history, and lays them all out as one market."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from flytrader.core.arrays import Dates
from flytrader.core.errors import DataError, some
from flytrader.core.progress import tracked
from flytrader.data.fetch.journal import Downloads
from flytrader.data.fetch.pacing import Outage, RateLimit
from flytrader.data.fetch.splice import spliced, stored_bars, was_rewritten
from flytrader.data.fetch.yahoo import NotListed, Yahoo
from flytrader.data.market import Market
from flytrader.data.parts import PRICE_FIELDS

MOST_FAILURES_IN_A_ROW = 10
FEWEST_FOR_AN_OUTAGE = 3
RECENT_ROWS = 20  # a stock with a price in a market's last rows was alive at its end


@dataclass
class Stocks:
    """The stocks of one fetch. Their bars stay in the journal, not in memory, until laid out."""

    yahoo: Yahoo
    journal: Downloads
    first: date
    last: date | None
    old: Market | None
    received: dict[str, str] = field(default_factory=dict)  # ticker: currency
    failed: dict[str, str] = field(default_factory=dict)  # ticker: reason
    unanswered: list[str] = field(default_factory=list)  # failed, but may well exist
    vanished: list[str] = field(default_factory=list)
    rewritten: list[str] = field(default_factory=list)

    def fetch(self, tickers: Sequence[str], name: str) -> Market:
        held = () if self.old is None else self.old.tickers
        wanted = sorted({*tickers, *held})
        days = np.array([], "datetime64[D]")
        finished = date.max
        in_a_row = 0
        for ticker in tracked("Fetching prices", wanted):
            try:
                bars = self._receive(ticker)
            except RateLimit:
                raise
            except Outage as outage:
                in_a_row += 1
                if in_a_row == MOST_FAILURES_IN_A_ROW:
                    raise
                self.yahoo.require_working()
                self.failed[ticker] = str(outage)
                self.unanswered.append(ticker)
            else:
                in_a_row = 0
                if bars is not None:
                    days = np.union1d(days, bars.index.to_numpy("datetime64[D]"))
                    finished = min(finished, date.fromisoformat(bars.attrs["finished"]))
        self._require_enough(wanted)
        # While one exchange is still trading, the market's day is unfinished.
        days = days[days <= np.datetime64(finished)]
        return self._lay_out(name, days if self.old is None else np.union1d(days, self.old.dates))

    def _bars(self, ticker: str) -> pd.DataFrame:
        def download() -> pd.DataFrame:
            history = self.yahoo.history(ticker, self.first, self.last, self.journal.began)
            history.bars.attrs = {"currency": history.currency, "finished": str(history.finished)}
            return history.bars

        return self.journal.table(("bars", ticker, self.first, self.last), download)

    def _stored(self, ticker: str) -> pd.DataFrame | None:
        if self.old is None or ticker not in self.old.column_of:
            return None
        return stored_bars(self.old, ticker)

    def _receive(self, ticker: str) -> pd.DataFrame | None:
        stored = self._stored(ticker)
        try:
            bars = self._bars(ticker)
        except NotListed as reason:
            self.yahoo.require_working()
            if stored is None:
                self.failed[ticker] = str(reason)
            else:
                self.vanished.append(ticker)
            return None
        if stored is not None:
            if stored.index.intersection(bars.index).empty:
                self.failed[ticker] = (
                    "Yahoo's history has no day in common with the stored one, so the symbol "
                    "may now mean another company"
                )
                return None
            if was_rewritten(stored, bars):
                self.rewritten.append(ticker)
        self.received[ticker] = bars.attrs["currency"]
        return bars

    def _require_enough(self, wanted: list[str]) -> None:
        """Stocks are delisted one by one. When most go at once, the fault is Yahoo's."""
        expected, lost = set(wanted), set(self.unanswered)
        if self.old is not None:
            alive = ~np.isnan(self.old.close[-RECENT_ROWS:]).all(axis=0)
            expected -= {self.old.tickers[column] for column in np.flatnonzero(~alive)}
            lost |= set(self.vanished)
        lost &= expected
        most = len(lost) >= FEWEST_FOR_AN_OUTAGE and 2 * len(lost) > len(expected)
        if most or (lost and not self.received):
            raise Outage(
                f"Yahoo has no prices for {len(lost):,} of {len(expected):,} stocks "
                f"({some(sorted(lost))}), which looks like an outage"
            )
        if not self.received:
            reasons = some(f"{ticker}: {why}" for ticker, why in self.failed.items())
            raise DataError(
                f"No stock could be fetched. {reasons or 'All have vanished'}. "
                "Check the dates, and spell tickers as Yahoo does, such as 7203.T or BRK-B."
            )

    def _lay_out(self, name: str, days: Dates) -> Market:
        held = dict(zip(self.old.tickers, self.old.currencies, strict=True)) if self.old else {}
        currencies = held | self.received
        tickers = sorted(currencies)
        if not len(days):
            raise DataError("No trading day of these stocks is over yet. Give an earlier --start.")
        index = pd.DatetimeIndex(days)
        tables = {key: np.empty((len(days), len(tickers))) for key in PRICE_FIELDS}
        for column, ticker in enumerate(tracked("Aligning prices", tickers)):
            bars = self._stored(ticker)
            if bars is None:
                bars = self._bars(ticker)
            elif ticker in self.received:
                bars = spliced(bars, self._bars(ticker), held[ticker] == currencies[ticker])
            bars = bars.reindex(index)
            for key, table in tables.items():
                table[:, column] = bars[key].to_numpy()
        return Market(
            name=name,
            dates=days,
            tickers=tuple(tickers),
            currencies=tuple(currencies[ticker] for ticker in tickers),
            survivors_only=True,
            **tables,  # type: ignore[arg-type]
        )
