"""When a market's stocks trade: how long its bars are, and each exchange's own closed days."""

import numpy as np

from flytrader.core.arrays import Bools, Dates, Floats, Ints, frozen
from flytrader.core.compiled.compile import kernel
from flytrader.core.days import ONE_DAY
from flytrader.data.loading.currencies import foreign_tickers
from flytrader.data.market import Market

LONGEST_CLOSURE = 10  # trading days of the market
_REGULAR = 20  # days without a miss, after which a stock's absence means something
_BARS = {1: "daily", 5: "weekly", 10: "fortnightly", 21: "monthly", 63: "quarterly", 252: "yearly"}
_LONGEST_GAPS = (5, 10, 20, 45, 180)  # calendar days, for each but the last of those


def bar_days(dates: Dates) -> int:
    """The trading days in a bar, by the usual gap between dates. Two dates tell nothing."""
    gaps = np.diff(dates).astype(np.int64)
    usual = np.partition(gaps, len(gaps) // 4)[len(gaps) // 4] if len(gaps) > 1 else 1
    return list(_BARS)[int(np.searchsorted(_LONGEST_GAPS, usual))]


def bar_name(days: int) -> str:
    return _BARS[days]


def bar_ends(dates: Dates, days: int) -> Dates:
    """Each bar's last day, for longer bars that are dated by their first, as Yahoo's are."""
    months = dates.astype("datetime64[M]")
    if 1 < days < 21 and np.is_busday(dates, "Mon Tue").mean() > 0.9:
        return np.busday_offset(dates, days // 5 - 1, "forward", "Fri")
    if days >= 21 and ((dates - months).astype(np.int64) < 5).mean() > 0.9:
        ends: Dates = (months + np.timedelta64(days // 21, "M")).astype(dates.dtype) - ONE_DAY
        return ends
    return dates


@kernel
def _mark_closed(
    close: Floats, weekend: Bools, exchange_of: Ints, state: Ints, trading: Bools, closed: Bools
) -> bool:
    """`state` has two rows by stock: the day of its last close, and of its last unexcused miss."""
    last_priced, last_missed, found = state[0], state[1], False
    for row in range(len(close)):
        prices, regular, absent, gone = close[row], 0, 0, 0
        for stock in range(len(prices)):
            missing = np.isnan(prices[stock])
            gone += missing & (row - last_priced[stock] <= LONGEST_CLOSURE)
            last_priced[stock] = last_priced[stock] if missing else row
        if not gone:
            continue
        trading[:] = False
        for stock in range(len(prices)):
            if weekend[row] and last_priced[stock] == row:
                exchange_of[stock] |= 1  # coins keep no exchange open for its stocks
            trading[exchange_of[stock]] |= last_priced[stock] == row
            if row - last_priced[stock] <= LONGEST_CLOSURE and row - last_missed[stock] > _REGULAR:
                regular += 1
                absent += last_priced[stock] < row
        shut = weekend[row] or (absent >= 2 and 10 * absent >= regular)
        for stock in range(len(prices)):
            if 0 < row - last_priced[stock] <= LONGEST_CLOSURE:
                excused = shut or not trading[exchange_of[stock]]
                if excused and last_missed[stock] < last_priced[stock]:
                    closed[row, stock] = found = True
                else:
                    last_missed[stock] = row
    return found


def closed_days(market: Market, dates: Dates, close: Floats) -> Bools | None:
    """Where a stock has no close because its exchange is shut; None if that is nowhere.

    That is so at a weekend, when no stock of its currency and ticker suffix has a price, and when
    a tenth of the stocks that seldom miss a day all miss it. Only that day and the past count.
    """
    suffixes = {t: t.replace(" ", ".").split(".", 1)[1] for t in foreign_tickers(market.tickers)}
    exchanges: dict[tuple[str, str | None], int] = {}
    places = zip(market.currencies, map(suffixes.get, market.tickers), strict=True)
    exchange_of = 2 * np.array([exchanges.setdefault(place, len(exchanges)) for place in places])
    state, closed = np.full((2, close.shape[1]), -2 * _REGULAR), np.zeros(close.shape, np.bool_)
    trading = np.zeros(2 * len(exchanges), np.bool_)
    found = _mark_closed(close, ~np.is_busday(dates), exchange_of, state, trading, closed)
    return frozen(closed) if found else None
