"""`Panel`: a market under a set of rules, with the daily measures that the others build on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np

from flytrader.core.arrays import Array, Bools, Dates, Floats, Ints, frozen
from flytrader.core.errors import DataError
from flytrader.core.memo import Memo
from flytrader.core.pickling import Portable
from flytrader.core.pool import in_chunks
from flytrader.core.settings.money import IN_DOLLARS, Money
from flytrader.core.settings.rules import Rules
from flytrader.data.market import Market
from flytrader.data.panel import rates
from flytrader.data.panel.calendars import bar_days, bar_ends, bar_name, closed_days
from flytrader.data.panel.closes import Closes, closes_of
from flytrader.data.panel.exchange import Exchange, exchange_rates
from flytrader.data.panel.misread_money import misread_benchmark, misread_rates
from flytrader.data.panel.moves import Moves
from flytrader.data.panel.price_kernels import (
    AT_CLOSE,
    AT_OPEN,
    EVERY_CLOSE,
    Bars,
    difference_logs,
    mark_fills,
    smallest_gaps,
    step_back_to_a_close,
    traded_values,
)
from flytrader.data.panel.rolling import (
    Derived,
    carry_forward,
    rows_per_chunk,
    table_of,
    window_mean,
    window_median,
    window_sd,
)
from flytrader.data.parts import Finding, Series, whole_currency

WINDOW = 60  # days behind volatility, illiquidity, flat share and median turnover
_LEAST_DAYS = 40
_LEAST_FOR_ILLIQUIDITY = 30

_SWITCHES = (
    *("book_gaps", "rolling_calendar", "strict_eligibility", "lagged_clock", "raw_turnover"),
    *("true_returns", "infer_splits", "monthly_benchmark", "own_calendars"),
    "checked_currencies",
)

T = TypeVar("T")


def panel_of(market: Market, rules: Rules, money: Money = IN_DOLLARS) -> "Panel":
    """The panel of `market`, shared by all rules that agree on the switches which change it."""
    key = ("panel", money, *(getattr(rules, switch) for switch in _SWITCHES))
    # The panel gets a copy, so that nothing refers back to `market` and its memo dies with it.
    return market.memo.keep(key, lambda: Panel(replace(market), rules, money))


class _kept(Generic[T]):
    """A `cached_property` that builds once when threads ask together, and locks no other panel."""

    def __init__(self, build: Callable[["Panel"], T]) -> None:
        self._build = build
        self.__doc__ = build.__doc__

    def __get__(self, panel: "Panel", owner: type | None = None) -> T:
        name = self._build.__name__
        value = panel.__dict__[name] = panel._tables.keep(name, lambda: self._build(panel))
        return value


class Panel(Portable):
    """Trading days by stocks, with actions applied and faulty prices mended or set aside.

    Tables are built on first use, and are read-only and C-ordered. Row t depends on no later
    day, except for a spike, for a split that is listed a day late, and where the published rules
    say so. Its rates and its benchmark are in `money.account`, its turnover in `money.turnover`.
    """

    settled = False  # whether its run is bound to the settings that it has

    def __init__(self, market: Market, rules: Rules, money: Money = IN_DOLLARS) -> None:
        self._given = market
        self.rules, self.money = rules, money
        self.memo = Memo()
        self._tables = Memo()

    def _carried(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in vars(Panel)}

    @_kept
    def _closes(self) -> Closes:
        return closes_of(self._given, self.rules, self.money.account)

    @_kept
    def market(self) -> Market:
        """The market, with what these rules mend in its rates, its benchmark and its units."""
        return self._closes.market

    @_kept
    def market_rows(self) -> Ints:
        """Each trading day's row in the market."""
        return self._closes.bars.rows

    @_kept
    def dates(self) -> Dates:
        return frozen(self.market.dates[self.market_rows])

    @_kept
    def findings(self) -> tuple[Finding, ...]:
        """What these rules mended or set aside."""
        return self._closes.findings

    @_kept
    def close(self) -> Floats:
        """Total-return closes in the quote currency; NaN if missing or set aside."""
        return self._closes.close

    @_kept
    def jumps(self) -> Array:
        """The large moves that are left in `close`, as `MOVE`s, by stock and then by day."""
        return Moves(self.market, self._closes.bars, self.close).jumps(self._closes.jumpers)

    @_kept
    def bar_days(self) -> int:
        """The trading days in a row of the tables: 1, unless the bars are weekly or rarer."""
        return bar_days(self.dates) if self.rules.own_calendars else 1

    @_kept
    def bar_ends(self) -> Dates:
        """The day of each row's close."""
        return bar_ends(self.dates, self.bar_days)

    def require_daily(self, purpose: str, remedy: str) -> None:
        if self.bar_days > 1:
            raise DataError(
                f"{self.market.name} has {bar_name(self.bar_days)} bars, and {purpose} counts "
                f"days. Give daily prices, or {remedy}."
            )

    @_kept
    def closed(self) -> Bools | None:
        """Where a stock lacks a close only because its own exchange is shut; None if nowhere."""
        if not self.rules.own_calendars or self.bar_days > 1:
            return None
        return closed_days(self.market, self.dates, self.close)

    @_kept
    def seen_close(self) -> Floats:
        """`close` as a brain sees it: on a stock's closed day, its last one stands."""
        if self.closed is None:
            return self.close
        return frozen(np.where(self.closed, carry_forward(self.close.copy(), np.nan), self.close))

    def seen(self, name: str) -> Floats:
        """Likewise the open, high or low."""
        prices, closed = self.adjusted(name), self.closed
        if closed is None:
            return prices
        return self._tables.keep(name, lambda: frozen(np.where(closed, self.seen_close, prices)))

    @_kept
    def raw_close(self) -> Floats:
        """The price of one share; NaN where `close` is."""
        if not self._closes.scaled:
            return self.close
        raw, missing = self._field("close"), np.isnan(self.close)
        if np.isnan(raw[missing]).all():
            return raw
        return frozen(np.where(missing, np.nan, raw))

    @_kept
    def volume(self) -> Floats:
        return self._field("volume")

    def adjusted(self, name: str) -> Floats:
        """The open, high or low on the scale of `close`."""

        def build() -> Floats:
            prices = self._field(name) * (self.close / self._field("close"))
            prices[prices <= 0] = np.nan
            return frozen(prices)

        return self._tables.keep(("adjusted", name), build)

    def last_priced(self, rows: Ints | int, columns: Ints | int) -> Ints:
        """For each pair of row and column, the last row up to it that has a close; -1 if none."""
        days, stocks = self.close.shape
        rows, columns = np.broadcast_arrays(np.arange(days)[rows], np.arange(stocks)[columns])
        latest: Ints = rows.flatten()
        step_back_to_a_close(self.close, latest, columns.flatten())
        return latest.reshape(rows.shape)

    def share_price(self, rows: Ints | int, columns: Ints | int) -> Floats:
        """The raw close at each pair of row and column, or the last before it; NaN if none."""
        latest = self.last_priced(rows, columns)
        return np.where(latest < 0, np.nan, self.market.close[self.market_rows[latest], columns])

    def fill_kinds(self, at: str) -> Array:
        """Where an order can fill on each day, a byte each; one for all if that is every close.

        `next_open` gives the open, or the close where the open is absent or outside the bar.
        """
        at_open = at == "next_open" and self.market.open is not None
        close = self.close
        if self._closes.always_traded and not at_open:
            return EVERY_CLOSE

        def build() -> Array:
            kinds = np.empty(close.shape, np.uint8)
            in_chunks(
                lambda a, b: mark_fills(self._bars(a, b), close[a:b], at_open, kinds[a:b]),
                len(close),
                rows_per_chunk(close.shape[1]),
            )
            return frozen(kinds)

        return self._tables.keep(("fills", at_open), build)

    def fill_prices(self, at: str) -> Floats:
        """The total-return price at which an order can fill on each day, else NaN."""
        kinds = self.fill_kinds(at)
        opens = self.adjusted("open") if (kinds == AT_OPEN).any() else np.nan
        prices: Floats = np.select(
            (kinds == AT_OPEN, kinds == AT_CLOSE), (opens, self.close), np.nan
        )
        return frozen(prices)

    @_kept
    def currencies(self) -> tuple[str, ...]:
        """The columns of `fx_rate`."""
        return tuple(sorted(set(self.market.currencies)))

    @_kept
    def currency_of(self) -> Ints:
        column = {currency: i for i, currency in enumerate(self.currencies)}
        return frozen(np.array([column[name] for name in self.market.currencies], np.int64))

    @_kept
    def exchange(self) -> Exchange:
        return Exchange(self.market, self.money, self.settled)

    @_kept
    def has_foreign_stocks(self) -> bool:
        """Whether any is quoted in another currency than the account's."""
        return len({*map(whole_currency, (*self.currencies, self.money.account))}) > 1

    @_kept
    def fx_rate(self) -> Floats:
        """The account's money per quoted unit, days by currencies; NaN before the first rate."""
        return frozen(self._rates(self.currencies, self.money.account))

    @_kept
    def known_fx_rate(self) -> Floats:
        """`fx_rate` as a decision at that close may know it."""
        return frozen(self._rates(self.currencies, self.money.account, self.rules.lagged_clock))

    def turnover_rates(self, currencies: tuple[str, ...]) -> Floats:
        """Likewise in `money.turnover`."""
        if not self.rules.raw_turnover:
            last = self._rates(currencies, self.money.turnover, dates=self.dates[-1:])
            return np.broadcast_to(last, (len(self.dates), len(currencies)))
        known = self._rates(currencies, self.money.turnover, self.rules.lagged_clock)
        # On the first day of a series, its own rate is the only one.
        return np.where(np.isnan(known), self._rates(currencies, self.money.turnover), known)

    @_kept
    def benchmark(self) -> Floats | None:
        """Levels for valuation; NaN before the first, unless that is just a holiday later."""
        if (series := self._valued_benchmark) is None:
            return None
        return frozen(rates.as_of(series, self.bar_ends) * self._benchmark_rate(lagged=False))

    @_kept
    def known_benchmark(self) -> Floats | None:
        """Levels as a decision at that close may know them; NaN before the first."""
        if self.market.benchmark is None:
            return None
        lagged = self.rules.lagged_clock and not rates.closes_with_the_benchmark(self.market)
        levels = rates.as_of(self.market.benchmark, self.bar_ends, lagged=lagged)
        return frozen(levels * self._benchmark_rate(self.rules.lagged_clock))

    @_kept
    def misread_money(self) -> str | None:
        """Why the exchange rates or the benchmark cannot be what they would be taken for."""
        market = self.market
        if market.simulated or not self.rules.checked_currencies:
            return None
        for currency in self.exchange.own:
            if fault := misread_rates(currency, market.fx[currency]):
                made_up = " If they are made up, set rules.checked_currencies=false."
                return fault + made_up * (not self.settled)
        return misread_benchmark(market, self.bar_ends, self.close)

    def require_sound_money(self) -> None:
        if self.misread_money:
            raise DataError(self.misread_money)

    def require_cover(self, first_row: int, last_row: int) -> None:
        """Raise `DataError` unless sound exchange rates and the benchmark cover these days."""
        self.require_sound_money()
        first, last = self.dates[first_row], self.dates[last_row]
        self.exchange.require_cover(first, last)
        if (series := self._valued_benchmark) is not None:
            if fault := rates.cover_fault(series, first, last):
                own = not (self.market.benchmark_ticker or "benchmark" in self.market.load_options)
                remedy = "Complete benchmark.csv" if own else "Give a fuller benchmark"
                raise DataError(f"The benchmark {fault}. {remedy}, or choose dates that it covers.")
            if self.rules.own_calendars:
                rates.require_as_frequent(series, self.bar_days, first, last)

    @_kept
    def returns(self) -> Floats:
        """Log returns. With `book_gaps` one spans a gap; without, it is missing, as is |r| ≥ 1."""
        close = self.seen_close
        logs = table_of(close.shape, lambda start, stop, out: np.log(close[start:stop], out=out))
        difference_logs(logs, np.full(close.shape[1], np.nan), self.rules.book_gaps)
        return frozen(logs)

    def forget_returns(self) -> None:
        """Free that table. It is made again if it is asked for."""
        vars(self).pop("returns", None)
        self._tables.forget("returns")

    @_kept
    def turnover_parts(self) -> Derived:
        """`turnover` for moving windows, without the memory of a whole table."""
        close = self.close
        if self.market.volume is None:
            return Derived(close.shape, lambda start, stop: np.full_like(close[start:stop], np.nan))
        bars, rate = self._closes.bars, self.turnover_rates(self.currencies)
        if not self.rules.raw_turnover:
            bars = bars._replace(close=bars.adj_close)
        columns = self.currency_of if len(self.currencies) > 1 else self.currency_of[:1]

        def part(start: int, stop: int) -> Floats:
            out = np.empty((stop - start, close.shape[1]))
            days = bars._replace(rows=bars.rows[start:stop])
            traded_values(days, close[start:stop], rate[start:stop].take(columns, axis=1), out)
            return out

        return Derived(close.shape, part)

    @_kept
    def turnover(self) -> Floats:
        """The value traded each day; all NaN in a market without volume."""
        part = self.turnover_parts.part
        return frozen(table_of(self.close.shape, lambda a, b, out: np.copyto(out, part(a, b))))

    @_kept
    def median_turnover(self) -> Floats:
        """The median of whatever turnover the window holds, or the last; infinite before any."""
        return self._median_turnover[0]

    @_kept
    def enough_turnover(self) -> Bools:
        """Where `median_turnover` rests on at least 40 days."""
        return self._median_turnover[1]

    @_kept
    def price_gaps(self) -> Derived:
        """Each day's smallest non-zero relative gap among its prices and the close before."""
        close, bars = self.close, self._closes.bars
        rows = frozen(np.insert(bars.rows, 0, bars.rows[0]))

        def part(start: int, stop: int) -> Floats:
            out = np.empty((stop - start, close.shape[1]))
            smallest_gaps(bars._replace(rows=rows[start : stop + 1]), close[start:stop], out)
            return out

        return Derived(close.shape, part)

    def volatility(self, rows: Ints, least: int = _LEAST_DAYS) -> Floats:
        """The deviation of daily returns."""
        return window_sd(self.returns, WINDOW, least, rows)

    def illiquidity(self, rows: Ints, least: int = _LEAST_FOR_ILLIQUIDITY) -> Floats:
        """The mean of |return| / turnover, after Amihud (2002); days without turnover left out."""
        returns, turnover = self.returns, self.turnover_parts

        def part(start: int, stop: int) -> Floats:
            ratio = turnover.part(start, stop)
            with np.errstate(all="ignore"):
                np.divide(returns[start:stop], ratio, out=ratio)
            return np.abs(ratio, out=ratio)

        return window_mean(Derived(returns.shape, part), WINDOW, least, rows)

    def flat_share(self, rows: Ints) -> Floats:
        """The share of returns that are exactly 0."""
        returns = self.returns

        def part(start: int, stop: int) -> Floats:
            flags = returns[start:stop] * 0.0  # keeps NaN
            flags += returns[start:stop] == 0
            return flags

        return window_mean(Derived(returns.shape, part), WINDOW, _LEAST_DAYS, rows)

    @_kept
    def _median_turnover(self) -> tuple[Floats, Bools]:
        medians, enough = window_median(self.turnover_parts, WINDOW, _LEAST_DAYS)
        return frozen(carry_forward(medians, np.inf)), frozen(enough)

    @_kept
    def _valued_benchmark(self) -> Series | None:
        series = self.market.benchmark
        return None if series is None else rates.opened_on(series, self.dates[0])

    def _rates(
        self, quoted: tuple[str, ...], into: str, lagged: bool = False, dates: Dates | None = None
    ) -> Floats:
        self.exchange.require_rates()
        days = self.bar_ends if dates is None else dates
        return exchange_rates(self.market, quoted, into, days, lagged=lagged)

    def _benchmark_rate(self, lagged: bool) -> Floats:
        quoted = (self.market.benchmark_currency or "USD",)
        return self._rates(quoted, self.money.account, lagged)[:, 0]

    def _bars(self, start: int, stop: int) -> Bars:
        return self._closes.bars._replace(rows=self.market_rows[start:stop])

    def _field(self, name: str) -> Floats:
        values: Floats | None = getattr(self.market, name)
        if values is None:
            raise DataError(f"{self.market.name} has no {name} column. Add it to the prices.")
        return values if len(values) == len(self.dates) else frozen(values[self.market_rows])
