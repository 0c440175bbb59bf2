"""What to check before placing the orders: splits, stale prices, lost holdings and the cash."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.errors import DataError, some
from flytrader.data.loading.matching import Matcher
from flytrader.data.panel.panel import Panel
from flytrader.data.parts import whole_currency
from flytrader.engine.ledger.fills import DUST
from flytrader.reports.render.units import SHARE, Unit, number
from flytrader.studies.orders.account import Valued

_RECENT_DAYS = 10
_QUOTED_WITHIN = 20  # days, by which a list of holdings may be older than the prices
_PRICE_MARGIN = 1.3  # under the ratio of a split of three for two
_SMALLEST_SPLIT = 1.19
_OLD_AFTER = np.timedelta64(5, "D")


def _recent(valued: Valued, days: int) -> slice:
    return slice(max(valued.row - days, 0), valued.row + 1)


def require_same_shares(valued: Valued) -> None:
    """Refuse a file whose prices show that it counts shares from the other side of a split.

    A broker may quote in the stock's currency, in the account's, or in pounds for pence.
    """
    panel, held = valued.panel, valued.held
    closes = panel.close[_recent(valued, _QUOTED_WITHIN), held.columns]
    quotes = np.vstack((closes / valued.closes * valued.prices, valued.prices))
    low, high = np.nanmin(quotes, axis=0) / _PRICE_MARGIN, np.nanmax(quotes, axis=0) * _PRICE_MARGIN
    fits = ~(held.prices > 0)
    for scale in (1.0, valued.rates, 0.01):
        fits |= (low * scale <= held.prices) & (held.prices <= high * scale)
    if not fits.all():
        named = (
            f"{panel.market.tickers[held.columns[at]]} ({number(held.prices[at])} against "
            f"{number(valued.prices[at])})"
            for at in np.flatnonzero(~fits)
        )
        raise DataError(
            f"The prices in {held.origin} are far from those of {panel.dates[valued.row]}: "
            f"{some(named)}. After a split the shares would be miscounted, so bring both files up "
            "to date. If that column is what you paid, head it price_paid. If the shares are "
            "right as they are, remove it."
        )


def _recent_splits(valued: Valued) -> list[str]:
    """Those of holdings whose file has no price to tell which side of the split it is on."""
    panel, held, days = valued.panel, valued.held, _recent(valued, _RECENT_DAYS)
    market, dates, found = panel.market, panel.dates[days], {}
    stocks = held.columns[~(held.prices > 0)]
    for stock in stocks.tolist():
        per_unit = panel.close[days, stock] / market.close[panel.market_rows[days], stock]
        known = np.flatnonzero(np.isfinite(per_unit))
        for day, step in zip(known[1:], per_unit[known[1:]] / per_unit[known[:-1]], strict=True):
            if max(step, 1 / step) > _SMALLEST_SPLIT:
                found[stock] = dates[day], step
    for when, columns, ratios in (each[:3] for each in (market.splits, market.actions) if each):
        recent = (dates[0] < when) & (when <= dates[-1]) & (ratios != 1)
        for at in np.flatnonzero(recent & np.isin(columns, stocks)):
            found[int(columns[at])] = when[at], ratios[at]
    return [
        f"{market.tickers[stock]} split on {day}: each share became {ratio:.3g}. Your "
        f"{held.shares[held.columns == stock][0]:,.10g} shares are taken to be counted after "
        "that. If they are not, correct them and run this again."
        for stock, (day, ratio) in found.items()
    ]


def _left_out(valued: Valued) -> list[str]:
    matcher = Matcher(valued.panel.market.tickers)
    named = [
        name + (f" (is it {near}?)" if (near := matcher.near(name)) else "")
        for name in valued.held.unknown
    ]
    named += [f"{name} (no recent price)" for name in valued.unpriced]
    sentence = (
        f"These holdings cannot be priced: {some(named, 50)}. They get no order, and their value "
        "is not counted. Correct the ticker or add the prices, or you may buy a stock twice."
    )
    return [sentence] * bool(named)


def _cash(valued: Valued, target_cash: float, money: Unit) -> list[str]:
    cash, listed, values = valued.cash, valued.held.cash, valued.values
    if listed is not None and abs(listed - cash) > 0.01 * valued.equity:
        return [
            f"--cash is {money(cash)}, but {valued.held.origin} lists {money(listed)} of cash. "
            "The orders use --cash: check it."
        ]
    if cash < 0:
        return [
            f"--cash is {money(cash)}, which is a loan. Sales repay it before anything is bought."
        ]
    spare = cash - max(target_cash, 0.0)
    # The account's whole value, typed for its cash, comes to just over half of the sum.
    if len(values) and (values > 0).all() and listed is None and spare > 0.95 * values.sum():
        return [
            f"--cash is {money(cash)}, which is {SHARE(cash / valued.equity)} of the account, "
            "and the orders may spend it all. Check that it is the cash alone, with no digit too "
            "many."
        ]
    return []


def stale_prices(panel: Panel, row: int, stocks: Ints) -> dict[str, str]:
    """By ticker, the day of a last price that is before `row`, or "never"."""
    latest = panel.last_priced(row, stocks)
    return {
        panel.market.tickers[stock]: str(panel.dates[day]) if day >= 0 else "never"
        for stock, day in zip(stocks, latest, strict=True)
        if day < row
    }


def alarms_of(valued: Valued, stocks: Ints, target_cash: float, money: Unit) -> list[str]:
    """`stocks` are those that are held or wanted."""
    panel, row = valued.panel, valued.row
    alarms = [*_left_out(valued), *_recent_splits(valued), *_cash(valued, target_cash, money)]
    if stale := stale_prices(panel, row, stocks):
        named = some((f"{ticker} (last priced: {day})" for ticker, day in stale.items()), 50)
        alarms.append(
            f"These prices are stale, with none on {panel.dates[row]}: {named}. The last one is "
            "used. If a sale of one cannot be made, buy less, since the purchases count on it."
        )
    tickers = {panel.market.tickers[stock] for stock in stocks}
    first, last = map(str, panel.dates[_recent(valued, _RECENT_DAYS)][[0, -1]])
    return alarms + [
        f"Check the price of {finding.ticker} on {finding.date} at your broker. {finding.detail}"
        for finding in panel.findings
        if finding.ticker in tickers and first < (finding.date or "") <= last
    ]


def borrowing(weights: Floats) -> list[str]:
    longs = weights[weights > 0].sum()
    sentence = (
        f"The weights add up to {SHARE(longs)}, so the orders borrow "
        "from your broker. To stay within your cash, keep them to 100%."
    )
    return [sentence] * bool(longs > 1 + DUST)


def assumed_currency(panel: Panel) -> list[str]:
    account, quoted = panel.money.account, sorted({*map(whole_currency, panel.currencies)})
    sentence = (
        f"--cash is taken to be {account}, though the prices are in {some(quoted)}. Say what it is "
        f"with --set ledger.currency={quoted[0]} or --set ledger.currency={account}."
    )
    return [sentence] * (account not in quoted)


def old_prices(last_day: np.datetime64) -> list[str]:
    age = np.datetime64("today") - last_day
    sentence = f"The prices end on {last_day}, {age} ago. Bring them up to date before you trade."
    return [sentence] * bool(age > _OLD_AFTER)
