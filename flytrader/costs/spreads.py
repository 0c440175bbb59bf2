"""Half spreads: from the market's quotes, or estimated from volatility and turnover."""

import numpy as np

from flytrader.core.arrays import Bools, Floats, frozen
from flytrader.core.pool import in_chunks
from flytrader.core.settings.rules import Rules
from flytrader.costs.given import require_volume
from flytrader.costs.spread_kernel import WIDEST_SPREAD, estimate_half_spreads
from flytrader.costs.volatility import volatilities
from flytrader.data.panel.panel import WINDOW, Panel
from flytrader.data.panel.rolling import carry_forward, rows_per_chunk, window_minimum
from flytrader.data.parts import ALWAYS, Quotes

_COLUMNS_PER_CHUNK = 64

_ESTIMATED = (
    "Spreads{} are estimated from volatility and value traded, not quoted. "
    "Give real ones in spreads.csv or costs.half_spread."
)


def half_spreads(panel: Panel, given: Floats, rules: Rules) -> tuple[Floats, tuple[str, ...]]:
    """The user's own figures; where they are NaN, quotes; and where those are too, the estimate."""
    table, dated = given, rules.dated_spreads
    if (quotes := panel.market.spreads) is not None and np.isnan(table).any():
        quoted = _known_quotes(panel, quotes) if dated else _last_quotes(panel, quotes)
        table = np.where(np.isnan(table), quoted / 2, table)
    unknown = np.isnan(table)
    if not unknown.any():
        return frozen(table), ()
    if not (count := _stocks_priced(panel, unknown)) and panel.market.volume is None:
        return frozen(np.where(unknown, WIDEST_SPREAD / 2, table)), ()
    require_volume(panel, "the spread estimate")
    estimate = (_daily_estimate if dated else _median_estimate)(panel, rules.invariant_spreads)
    if unknown.all():
        return estimate, (_ESTIMATED.format(""),)
    share = f" of {count:,} of the {len(panel.market.tickers):,} stocks, on some or all days,"
    return frozen(np.where(unknown, estimate, table)), (_ESTIMATED.format(share),) if count else ()


def _stocks_priced(panel: Panel, cells: Bools) -> int:
    """The number of stocks with a close in any of these cells."""
    if cells.size == 1:
        return len(panel.market.tickers)
    return int((cells & (panel.close > 0)).any(axis=0).sum())


def _known_quotes(panel: Panel, quotes: Quotes) -> Floats:
    """Each day's latest quote from trading hours, or else the undated one."""
    kept = quotes.market_open | (quotes.dates == ALWAYS)
    rows = np.searchsorted(panel.dates, quotes.dates[kept])
    known = rows < len(panel.dates)
    rows, columns, values = rows[known], quotes.columns[kept][known], quotes.values[kept][known]
    table = np.full((len(panel.dates) if rows.any() else 1, len(panel.market.tickers)), np.nan)
    table[rows, columns] = values  # of several for one cell, the last stays
    return carry_forward(table, np.nan)


def _last_quotes(panel: Panel, quotes: Quotes) -> Floats:
    """Each stock's latest quote, or else the median of those of the others."""
    row = np.full((1, len(panel.market.tickers)), np.nan)
    row[0, quotes.columns] = quotes.values
    return np.where(np.isnan(row), np.nanmedian(row), row) if len(quotes.values) else row


def _daily_estimate(panel: Panel, invariant: bool) -> Floats:
    def build() -> Floats:
        turnover, rows = panel.median_turnover, np.arange(len(panel.dates))
        table, volatility = window_minimum(panel.price_gaps, WINDOW, 1, rows), volatilities(panel)

        def convert(start: int, stop: int) -> None:
            days = slice(start, stop)
            estimate_half_spreads(table[days], volatility[days], turnover[days], invariant)

        in_chunks(convert, len(rows), rows_per_chunk(table.shape[1]))
        return frozen(table)

    return panel.memo.keep(("daily_spread_estimate", invariant), build)


def _median_estimate(panel: Panel, invariant: bool) -> Floats:
    """Each stock's median estimate over the days on which it has a close."""

    def build() -> Floats:
        daily, close = _daily_estimate(panel, invariant), panel.close

        def medians(left: int, right: int) -> list[float]:
            stocks = (daily[close[:, j] > 0, j] for j in range(left, right))
            return [np.median(days) if len(days) else WIDEST_SPREAD / 2 for days in stocks]

        return frozen(np.hstack(in_chunks(medians, close.shape[1], _COLUMNS_PER_CHUNK))[np.newaxis])

    return panel.memo.keep(("median_spread_estimate", invariant), build)
