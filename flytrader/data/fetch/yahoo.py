"""Yahoo Finance through yfinance, with "no such stock" told apart from "no answer".

No other module imports yfinance.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import yfinance as yf
from yfinance.data import YfData
from yfinance.exceptions import YFRateLimitError, YFTickerMissingError
from yfinance.utils import is_isin as is_isin

from flytrader.core.errors import DataError
from flytrader.data.fetch import clock
from flytrader.data.fetch.actions import with_actions
from flytrader.data.fetch.pacing import Outage, Pacer, RateLimit
from flytrader.data.parts import PRICE_FIELDS

T = TypeVar("T")

BENCHMARK = "^SP500TR"
CHART_URL = "https://query2.finance.yahoo.com/v8/finance/chart/"
QUOTE_URL = "https://query1.finance.yahoo.com/v7/finance/quote"
GAP_SECONDS = 0.5
TIMEOUT_SECONDS = 30
FIRST_ANSWER_SECONDS = 8  # for each host
# yfinance asks two hosts for a cookie, goes on without one if they stall, and does it all again
# after an error status. Each step gets the whole timeout.
STEPS_OF_A_REQUEST = 6
PAGE_SIZE = 250
LAST_OFFSET = 10_000  # the screener repeats its rows from here on
SETTLING = timedelta(hours=1)  # closing auctions and delayed feeds still change the bar
DAY = timedelta(days=1)


class NotListed(DataError):
    """Yahoo is working, and says that it has no such prices."""


class PriceHistory(NamedTuple):
    bars: pd.DataFrame  # finished local days by PRICE_FIELDS and ACTION_FIELDS
    currency: str
    zone: str
    finished: date  # the exchange's last calendar day that was over


class Quote(NamedTuple):
    ticker: str
    spread: float
    date: date
    market_open: bool


class Yahoo:
    def __init__(self, pacer: Pacer) -> None:
        self._pacer = pacer

    def history(self, symbol: str, first: date, last: date | None, as_of: datetime) -> PriceHistory:
        """Daily bars from `first` to `last`, without any day that was unfinished at `as_of`."""

        def request() -> PriceHistory:
            ticker = yf.Ticker(symbol)
            stop = min(last or date.max, as_of.date() + DAY) + DAY
            try:
                frame = ticker.history(
                    start=first, end=stop, auto_adjust=False, actions=True, timeout=TIMEOUT_SECONDS
                )
            except YFTickerMissingError:
                raise _why_missing(symbol, first, stop) from None
            return _finished_history(frame, ticker.history_metadata, first, last, as_of)

        return self._ask(request)

    def require_working(self) -> None:
        """Raise `Outage` unless Yahoo has prices of a symbol that cannot have been delisted."""

        def request() -> None:
            reply = _recent_benchmark()
            if not _has_bars(reply):
                raise Outage(f"Yahoo has no prices even for the S&P 500 (HTTP {reply.status_code})")

        self._ask(request)

    def listings(self, exchange: str, cap: float | None) -> list[dict[str, Any]]:
        """Every stock of an exchange, or those worth less than `cap` in its own currency."""
        query = yf.EquityQuery("eq", ["exchange", exchange])
        if cap is not None:
            query = yf.EquityQuery("and", [query, yf.EquityQuery("lt", ["intradaymarketcap", cap])])
        rows: list[dict[str, Any]] = []

        def next_page() -> int:
            page = yf.screen(
                query, offset=len(rows), size=PAGE_SIZE, sortField="ticker", sortAsc=True
            )
            total = int(page["total"])
            # A sample from part of the alphabet would look like a sample from all of it.
            if not {row["symbol"] for row in page["quotes"]} - {row["symbol"] for row in rows}:
                raise Outage(
                    f"Yahoo's screener listed {len(rows)} of {total or 'the'} stocks on {exchange}"
                )
            rows.extend(page["quotes"])
            return total

        total = self._ask(next_page)
        while len(rows) < min(total, LAST_OFFSET):
            total = self._ask(next_page)
        return rows

    def quotes(self, symbols: Sequence[str]) -> list[Quote]:
        """The usable quotes of several symbols. `Ticker.info` would take three requests each."""

        def request() -> list[Quote]:
            asked = {"symbols": ",".join(symbols), "formatted": "false"}
            rows = YfData().get_raw_json(QUOTE_URL, params=asked)["quoteResponse"]["result"]
            return [
                _quote(row)
                for row in rows
                if row["symbol"] in symbols and 0 < (row.get("bid") or 0) < (row.get("ask") or 0)
            ]

        return self._ask(request)

    def _ask(self, request: Callable[[], T]) -> T:
        def classified() -> T:
            YfData.cache_get.cache_clear()  # it remembers failures, and would repeat them
            try:
                return request()
            except DataError:
                raise
            except YFRateLimitError:
                raise RateLimit("Yahoo is limiting requests (HTTP 429)") from None
            except Exception as error:  # yfinance meets a broken reply with any kind of error
                cause = f"{type(error).__name__}: {error!s:.120}"
                raise Outage(f"Yahoo gave no usable answer ({cause})") from error

        return self._pacer.ask(classified)


@contextmanager
def connect() -> Iterator[Yahoo]:
    """A paced connection. yfinance's settings are process-wide, so they are put back after."""
    logger = logging.getLogger("yfinance")
    hidden, disabled = yf.config.debug.hide_exceptions, logger.disabled
    yf.config.debug.hide_exceptions, logger.disabled = False, True
    try:
        with Pacer("Yahoo", GAP_SECONDS) as pacer:
            _require_network(pacer)
            yield Yahoo(pacer)
    finally:
        yf.config.debug.hide_exceptions, logger.disabled = hidden, disabled


def _require_network(pacer: Pacer) -> None:
    patience = STEPS_OF_A_REQUEST * FIRST_ANSWER_SECONDS  # for a call that ignores its timeout
    try:
        pacer.once(lambda: _recent_benchmark(FIRST_ANSWER_SECONDS), patience)
    except OSError as error:
        cause = str(error) or f"no answer in {patience} s"
        raise DataError(
            f"There is no network connection to Yahoo Finance ({cause:.120}). "
            "Check the connection, or set HTTPS_PROXY if you need a proxy. Nothing was changed."
        ) from None
    except Exception:
        return  # 429, or a page that yfinance cannot parse: an answer all the same


def _recent_benchmark(timeout: float = TIMEOUT_SECONDS) -> Any:
    span = {"range": "1mo", "interval": "1d"}
    return YfData().get(CHART_URL + BENCHMARK, params=span, timeout=timeout)


def _has_bars(reply: Any) -> bool:
    results = reply.json()["chart"]["result"] if reply.status_code == 200 else None
    return bool(results and results[0].get("timestamp"))


def _why_missing(symbol: str, first: date, stop: date) -> DataError:
    """yfinance says "possibly delisted" of server errors too; only the reply itself tells."""
    period1, period2 = (int(pd.Timestamp(day).timestamp()) for day in (first + DAY, stop - DAY))
    span = {"period1": period1, "period2": max(period2, period1), "interval": "1d"}
    reply = YfData().get(CHART_URL + symbol, params=span)
    status = reply.status_code
    chart = reply.json()["chart"] if status in (200, 400, 404) else {}
    if status == 404 and chart["error"]:
        return NotListed("Yahoo does not know this symbol")
    before_listing = status == 400 and "exist" in chart["error"]["description"]
    if before_listing or (status == 200 and chart["result"] and not _has_bars(reply)):
        return NotListed("Yahoo has no prices for these dates")
    return Outage(f"Yahoo gave no usable answer (HTTP {status})")


def _last_finished_day(meta: Any, as_of: datetime) -> date:
    now = pd.Timestamp(as_of).tz_convert(meta["exchangeTimezoneName"])
    closes = meta.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    over = closes is not None and closes.date() == now.date() and now >= closes + SETTLING
    return now.date() if over else now.date() - DAY


def _finished_history(
    frame: pd.DataFrame, meta: Any, first: date, last: date | None, as_of: datetime
) -> PriceHistory:
    finished = min(_last_finished_day(meta, as_of), last or date.max)
    rows = frame.rename(columns=lambda name: name.lower().replace(" ", "_"))
    # Dropping the zone keeps the local day; going through UTC would move Tokyo back by one.
    rows.index = pd.DatetimeIndex(frame.index).tz_localize(None).rename("date")
    rows = rows.loc[pd.Timestamp(first) : pd.Timestamp(finished)]
    bars = rows[list(PRICE_FIELDS)].astype(float).replace([np.inf, -np.inf], np.nan)
    bars = with_actions(bars.dropna(subset="close"), rows)
    if bars.empty:
        raise NotListed("Yahoo has no prices for these dates")
    if not meta["currency"]:
        raise NotListed("Yahoo does not say which currency its prices are in")
    return PriceHistory(bars, meta["currency"], meta["exchangeTimezoneName"], finished)


def _quote(row: dict[str, Any]) -> Quote:
    # Dated when seen: a thin stock's last trade may be days older than its bid and ask.
    seen = pd.Timestamp(clock.now()).tz_convert(row.get("exchangeTimezoneName", "UTC"))
    spread = 2 * (row["ask"] - row["bid"]) / (row["ask"] + row["bid"])
    return Quote(row["symbol"], spread, seen.date(), row.get("marketState") == "REGULAR")
