"""Quoted spreads. Yahoo has only the present quote, so they accumulate from fetch to fetch."""

from collections.abc import Sequence

import numpy as np

from flytrader.core.progress import task
from flytrader.data.fetch.pacing import Outage
from flytrader.data.fetch.yahoo import Quote, Yahoo
from flytrader.data.market import Market
from flytrader.data.parts import Quotes

BATCH = 50
WIDEST = 1.0  # an ask of three times the bid is a placeholder, not a price


def fetch_quotes(tickers: Sequence[str], yahoo: Yahoo) -> tuple[list[Quote], list[str]]:
    """Today's quotes, and notes. Spreads can be estimated, so an outage here is only a note."""
    quotes: list[Quote] = []
    with task("Fetching quotes", len(tickers)) as advance:
        for first in range(0, len(tickers), BATCH):
            batch = tickers[first : first + BATCH]
            try:
                quotes += [quote for quote in yahoo.quotes(batch) if quote.spread < WIDEST]
            except Outage as outage:
                return quotes, [f"{len(tickers) - first:,} stocks were not quoted: {outage}."]
            advance(len(batch))
    if closed := sum(not quote.market_open for quote in quotes):
        return quotes, [
            f"{closed:,} of {len(quotes):,} quotes were taken outside trading hours, and realistic "
            "rules ignore those. Fetch while the market is open to collect spreads."
        ]
    return quotes, []


def accumulated(market: Market, old: Market | None, new: list[Quote]) -> Quotes | None:
    """One quote a stock a day: the latest, unless only an earlier one was in trading hours."""
    quotes = list(new)
    if old is not None and old.spreads is not None:
        rows = zip(*(part.tolist() for part in old.spreads), strict=True)
        quotes[:0] = [
            Quote(old.tickers[c], spread, day, is_open) for day, c, spread, is_open in rows
        ]
    best = {(q.date, q.ticker): q for q in sorted(quotes, key=lambda quote: quote.market_open)}
    if not best:
        return None
    tickers, spreads, days, were_open = zip(*(best[key] for key in sorted(best)), strict=True)
    return Quotes(
        np.array(days, "datetime64[D]"),
        np.array([market.column_of[ticker] for ticker in tickers], np.int64),
        np.array(spreads, float),
        np.array(were_open, bool),
    )
