"""What to check before placing the orders: splits, stale prices, lost holdings and the cash."""

import numpy as np

from flytrader.core.arrays import Bools, Floats, Ints
from flytrader.core.errors import DataError, some
from flytrader.data.loading.matching import Matcher
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.suspects import suspect_moves
from flytrader.data.parts import whole_currency
from flytrader.engine.ledger.fills import DUST
from flytrader.reports.render.units import SHARE, Unit, number
from flytrader.studies.orders.account import Valued

_RECENT_DAYS = 10
_QUOTED_WITHIN = 20  # days, by which a list of holdings may be older than the prices
_PRICE_MARGIN = 1.3  # under the ratio of a split of three for two
_BAR_MARGIN = 1.1
_SMALLEST_SPLIT = 1.19
_OLD_AFTER = np.timedelta64(5, "D")


def _recent(valued: Valued, days: int) -> slice:
    return slice(max(valued.row - days, 0), valued.row + 1)


def _scales(valued: Valued) -> Floats:
    """A broker may quote in the stock's currency, in the account's, or in pounds for pence."""
    return np.stack(np.broadcast_arrays(1.0, valued.rates, 0.01))


def _near(quotes: Floats, low: Floats, high: Floats) -> Bools:
    return (low / _PRICE_MARGIN <= quotes) & (quotes <= high * _PRICE_MARGIN)


def _fits(valued: Valued, quotes: Floats) -> Bools:
    """By scale and holding, whether a quote is near the recent prices of one of today's shares."""
    closes = valued.panel.close[_recent(valued, _QUOTED_WITHIN), valued.held.columns]
    prices = np.vstack((closes / valued.closes * valued.prices, valued.prices))
    return _near(quotes / _scales(valued), np.nanmin(prices, axis=0), np.nanmax(prices, axis=0))


def require_same_shares(valued: Valued) -> None:
    """Refuse a file whose prices show that it counts shares from the other side of a split."""
    panel, held = valued.panel, valued.held
    by_scale, currencies = _fits(valued, held.prices), panel.currency_of[held.columns]
    scales = np.zeros(len(currencies), np.int64)
    for currency in np.unique(currencies):  # a broker quotes all its stocks in one way
        scales[currencies == currency] = by_scale[:, currencies == currency].sum(axis=1).argmax()
    chosen = scales, np.arange(len(scales))
    fits = by_scale[chosen] | ~(held.prices > 0)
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
    _require_shared_jumps(valued, held.prices / _scales(valued)[chosen])


def _require_shared_jumps(valued: Valued, quotes: Floats) -> None:
    """Refuse a last close that has jumped, while the broker's quote is still the one before."""
    panel, stocks, last = valued.panel, valued.held.columns, valued.prices
    rows = panel.last_priced(valued.row, stocks)
    before = panel.last_priced(np.maximum(rows - 1, 0), stocks)
    earlier = np.where(before < 0, np.nan, panel.close[before, stocks]) / valued.closes * last
    alone = _near(quotes, earlier, earlier) & ~_near(quotes, last, last)
    for at in np.flatnonzero(alone & ~_near(last, earlier, earlier)):
        raise DataError(
            f"{panel.market.tickers[stocks[at]]} jumps from {number(earlier[at])} to "
            f"{number(last[at])} on {panel.dates[rows[at]]}, but {valued.held.origin} still has "
            f"{number(valued.held.prices[at])}. Correct that close, or export your holdings again."
        )


def require_closes_in_bars(panel: Panel, row: int, stocks: Ints) -> None:
    """Refuse a last close that lies far from the other prices of its own day."""
    market, rows = panel.market, panel.last_priced(row, stocks)
    if market.low is None or market.high is None:
        return
    for stock, day in zip(stocks[rows >= 0], panel.market_rows[rows[rows >= 0]], strict=True):
        low, high, close = (each[day, stock] for each in (market.low, market.high, market.close))
        if 0 < low <= high and not low / _BAR_MARGIN <= close <= high * _BAR_MARGIN:
            raise DataError(
                f"{market.tickers[stock]} closes at {number(close)} on {market.dates[day]}, far "
                f"outside that day's low and high of {number(low)} and {number(high)}. The orders "
                f"depend on it, so correct it in {market.name}."
            )


def _splits(valued: Valued, stocks: Ints, days: slice) -> dict[int, tuple[np.datetime64, float]]:
    """By stock, the day of a split and its new shares per old one."""
    panel = valued.panel
    market, dates, found = panel.market, panel.dates[days], {}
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
    return found


def _recent_splits(valued: Valued) -> list[str]:
    """Those of holdings whose file has no price that tells which side of the split it is on."""
    market, held = valued.panel.market, valued.held
    quoted = held.prices > 0
    found = _splits(valued, held.columns[~quoted], _recent(valued, _RECENT_DAYS))
    of_quoted = _splits(valued, held.columns[quoted], _recent(valued, _QUOTED_WITHIN))
    found |= {
        stock: (day, ratio)
        for stock, (day, ratio) in of_quoted.items()
        if _fits(valued, held.prices / ratio)[:, held.columns == stock].any()
    }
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
    passed_over = (
        f"These rows were taken for cash or a total: {some(valued.held.passed_over, 50)}. If one "
        "is a stock or a fund, add its prices: it gets no order, and its value is not counted."
    )
    return [sentence] * bool(named) + [passed_over] * bool(valued.held.passed_over)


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


def _recent_jumps(valued: Valued, stocks: Ints) -> list[str]:
    panel, days = valued.panel, _recent(valued, _RECENT_DAYS)
    return [
        f"Check the price of {panel.market.tickers[move.column]} on {panel.dates[move.row]} at "
        f"your broker. It is {move.ratio:.3g} times the one before"
        f"{', by its adjustment alone' * (move.kind == 'adjustment_mismatch')}. If that is a "
        "mistake or a split that the prices do not state, the orders are wrong."
        for move in suspect_moves(panel)
        if days.start < move.row < days.stop and move.column in stocks
    ]


def alarms_of(valued: Valued, stocks: Ints, target_cash: float, money: Unit) -> list[str]:
    """`stocks` are those that are held or wanted."""
    panel, row = valued.panel, valued.row
    alarms = [*_left_out(valued), *_recent_splits(valued), *_cash(valued, target_cash, money)]
    alarms += _recent_jumps(valued, stocks)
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


def assumed_currency(panel: Panel, of_run: bool) -> list[str]:
    account, quoted = panel.money.account, sorted({*map(whole_currency, panel.currencies)})
    sentence = (
        f"--cash is taken to be {account}{', as in the run' * of_run}, though the prices are in "
        f"{some(quoted)}. If it is {quoted[0]}, {'make a new run with' if of_run else 'add'} --set "
        f"ledger.currency={quoted[0]}. If it is {account}, add --set ledger.currency={account}."
    )
    return [sentence] * (account not in quoted)


def old_prices(last_day: np.datetime64) -> list[str]:
    age = np.datetime64("today") - last_day
    sentence = f"The prices end on {last_day}, {age} ago. Bring them up to date before you trade."
    return [sentence] * bool(age > _OLD_AFTER)
