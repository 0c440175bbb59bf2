"""Signs that exchange rates, or a benchmark, are not in the money that they would be read in."""

from collections import Counter

import numpy as np

from flytrader.core.arrays import Dates, Floats, Ints
from flytrader.data.ecb import reference_rates
from flytrader.data.market import Market
from flytrader.data.panel.calendars import bar_days
from flytrader.data.panel.exchange import exchange_rates
from flytrader.data.panel.rates import MOST_STALE, as_of
from flytrader.data.parts import Series, whole_currency
from flytrader.data.zones import HOME_ZONES

_ALIKE, _SAME = 0.03, 0.01  # median gaps, in logs; vendors differ by about 0.003
_FEWEST_DAYS, _MOST_DAYS = 20, 1500
_FEW_STOCKS, _MOST_STOCKS = 20, 128
_WEEK = 5
# Daily correlations that the S&P 500 stays under. The more hours an exchange shares with New York,
# the more closely its stocks follow that index.
_FOLLOWS = {"Asia": 0.55, "Australia": 0.55, "Pacific": 0.55, "Europe": 0.75, "Africa": 0.75}
_FOLLOWS_ANYWHERE, _TRACKS = 0.87, 0.95


def _correlation(left: Floats, right: Floats) -> float:
    """The least that is likely, with the largest moves cut, as in a crash all markets agree."""
    known = np.isfinite(left + right)
    if (count := np.count_nonzero(known)) < _FEWEST_DAYS:
        return 0.0
    cut = [each[known].clip(*np.quantile(each[known], (0.05, 0.95))) for each in (left, right)]
    if min(each.std() for each in cut) < 1e-9:
        return 0.0
    found = np.clip(np.corrcoef(cut[0], cut[1])[0, 1], -0.999999, 0.999999)
    return float(np.tanh(np.arctanh(found) - 2 / np.sqrt(count - 3)))


def misread_rates(currency: str, own: Series) -> str | None:
    """Why these rates are plainly the ECB's, inverted or in another unit; else None."""
    if (ecb := reference_rates(currency)) is None or (own.values == 1).all():
        return None
    latest = np.searchsorted(ecb.dates, own.dates, side="right") - 1
    rows = np.flatnonzero((latest >= 0) & (own.dates - ecb.dates[latest] <= MOST_STALE))
    if not len(rows):
        return None
    given, true = np.log(own.values[rows]), np.log(ecb.values[latest[rows]])
    gap = np.median(np.abs(given - true))
    # Rates that were typed from memory are smooth. Ones that move must match more closely.
    own_step, step = (np.median(np.abs(np.diff(each, prepend=each[0]))) for each in (given, true))
    near = _ALIKE if own_step <= step / 2 else min(max(_SAME, step), _ALIKE)
    for sign in (-1, 1):
        power = round(float(np.median(given - sign * true) / np.log(10)))
        left = np.median(np.abs(given - sign * true - power * np.log(10)))
        plain = left < (_SAME if sign < 0 and power else near) and gap > max(3 * left, _SAME)
        if sign < 0 and not power and left < gap:  # at parity only the moves tell
            plain |= left < near and _correlation(given, -true) > _FOLLOWS_ANYWHERE
        if plain:
            scale = f"{10 ** abs(power):,}"
            if sign < 0:
                fault, remedy = "inverted", f"Write {10.0**power:g} divided by each rate"
            else:
                fault = f"{scale} times too {'high' if power > 0 else 'low'}"
                remedy = f"{'Divide' if power > 0 else 'Multiply'} each rate by {scale}"
            row = rows[-1]
            return (
                f"The market's {currency} exchange rates are {fault}: they give "
                f"{own.values[row]:.5g} {currency} per USD on {own.dates[row]}, and the ECB gives "
                f"{ecb.values[latest[row]]:.5g}. {remedy}, or remove them to use the ECB's."
            )
    return None


def misread_benchmark(market: Market, dates: Dates, close: Floats) -> str | None:
    if (currency := local_currency_of_benchmark(market, dates, close)) is None:
        return None
    return (
        f"The benchmark moves with the stocks' prices in {currency}, but nothing states its "
        f"currency, so it would be read as USD. Give --benchmark-currency {currency}, or write "
        f'benchmark_currency = "{currency}" in market.toml; or USD, if it really is in dollars.'
    )


@np.errstate(all="ignore")
def local_currency_of_benchmark(market: Market, dates: Dates, close: Floats) -> str | None:
    """The stocks' own currency, if the benchmark states none and plainly is in that one."""
    if market.benchmark is None or market.benchmark_currency or {*market.currencies} == {"USD"}:
        return None
    wholes = np.array([*map(whole_currency, market.currencies)])
    rows = np.flatnonzero(np.isin(dates, market.benchmark.dates))[-_MOST_DAYS:]
    if len(rows) <= _FEWEST_DAYS:
        return None
    days = dates[rows]
    index = np.diff(np.log(as_of(market.benchmark, days)))
    for currency, _ in Counter(wholes[wholes != "USD"].tolist()).most_common(3):
        region = HOME_ZONES.get(currency, "").partition("/")[0] if bar_days(days) == 1 else ""
        least = _FOLLOWS.get(region, _FOLLOWS_ANYWHERE)
        columns = np.flatnonzero(wholes == currency)
        if (stocks := _followed(index, close, rows, columns, least)) is not None:
            rate = exchange_rates(market, (currency,), "USD", days)[:, 0]
            if not _is_converted(index, stocks, np.diff(np.log(rate))):
                return str(currency)
    return None


def _followed(
    index: Floats, close: Floats, rows: Ints, columns: Ints, least: float
) -> Floats | None:
    """The returns that the index follows: the stocks' mean, or those of one among a few funds."""
    sample = columns[:: -(-len(columns) // _MOST_STOCKS)]
    returns = np.diff(np.log(close[np.ix_(rows, sample)]), axis=0)
    for own in returns.T if len(columns) <= _FEW_STOCKS else ():
        if _correlation(index, own) > _TRACKS:
            return np.array(own)
    mean: Floats = np.nansum(returns, axis=1) / np.isfinite(returns).sum(axis=1)
    return mean if _correlation(index, mean) > least else None


def _is_converted(index: Floats, stocks: Floats, rate: Floats) -> bool:
    """Whether it also moves with the exchange rate, as those stocks in dollars would.

    Weeks show that wherever in the day the rate is struck. Days tell it from noise sooner, but
    only if the index was converted at about that hour.
    """
    moves = np.stack((index, stocks, rate), axis=1)
    moves = moves[np.isfinite(moves).all(axis=1)]
    if len(moves) < _FEWEST_DAYS:
        return False
    if not moves[:, 2].any():  # then it is the same in either currency
        return True
    weekly, weekly_error = _slope_on_rate(moves, _WEEK)
    daily, daily_error = _slope_on_rate(moves, 1)
    return weekly > max(0.4, 2 * weekly_error) or daily > 0.5 + 2 * daily_error


def _slope_on_rate(moves: Floats, days: int) -> tuple[float, float]:
    """The index's, beside its slope on the stocks, over spans of so many days; and its error."""
    spans = np.lib.stride_tricks.sliding_window_view(moves, days, axis=0).sum(axis=2)
    spans -= spans.mean(axis=0)
    inverse = np.linalg.pinv(spans[:, 1:].T @ spans[:, 1:])
    slopes = inverse @ spans[:, 1:].T @ spans[:, 0]
    error = np.sqrt((spans[:, 0] - spans[:, 1:] @ slopes).var() * inverse[1, 1] * days)
    return float(slopes[1]), float(error)
