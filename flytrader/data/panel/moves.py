"""A stock's move from one close to the next, with the evidence on whether it was real."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints, frozen
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.data.market import Market
from flytrader.data.panel.calendars import bar_days
from flytrader.data.panel.price_kernels import Bars, is_jump

HISTORY_DAYS = 60
_HOLIDAYS = 8  # weekdays
_ROUND_OFF = 1e-6

# row and before: the two closes; `before` is -1 where there is no move, and the figures NaN.
# days: the trading days between them, whether or not the market has those.
# history: the returns behind `sd`. move: the total-return close over the last one. gap: the part
# of that up to the open. step: `move` over the quoted close's own. reach: high / low. sd: of
# earlier daily log returns, without the largest. traded: the day's value over the usual one.
MOVE = np.dtype(
    [(name, "i8") for name in ("row", "column", "before", "days", "history")]
    + [(name, "f8") for name in ("move", "gap", "step", "reach", "sd", "traded")]
)


@inlined
def _last_close(close: Floats, row: int, column: int) -> int:
    row -= 1
    while row >= 0 and np.isnan(close[row, column]):
        row -= 1
    return row


@kernel
def _mark_jumps(bars: Bars, close: Floats, columns: Ints, last: Floats, marks: Array) -> None:
    for row in range(len(close)):
        totals, quotes = close[row], bars.close[bars.rows[row]]
        for place, column in enumerate(columns):
            total, quoted = totals[column], quotes[column]
            if not np.isnan(total):
                marks[place, row] = is_jump(total, quoted, last[0, place], last[1, place])
                last[0, place], last[1, place] = total, quoted


@kernel
def _skip_halts(
    bars: Bars, close: Floats, carried: bool, has_volume: bool, rows: Ints, columns: Ints
) -> None:
    for place, column in enumerate(columns):
        before = _last_close(close, min(rows[place], len(close)), column)
        stale = bars.close[bars.rows[before], column] if carried and before >= 0 else np.nan
        while rows[place] < len(close):
            today = bars.rows[rows[place]]
            traded = has_volume and bars.volume[today, column] > 0
            idle = bars.close[today, column] == stale and not traded
            if not (idle or np.isnan(close[rows[place], column])):
                break
            rows[place] += 1


@kernel
def _weigh(bars: Bars, close: Floats, moves: Array) -> None:
    for found in moves:
        row, column = found.row, found.column
        before = _last_close(close, row if 0 < row < len(close) else 0, column)
        if before < 0:
            continue
        today, found.before = bars.rows[row], before
        quoted, first = bars.close[today, column], bars.open[today, column]
        high, low = bars.high[today, column], bars.low[today, column]
        found.move = close[row, column] / close[before, column]
        found.step = found.move * bars.close[bars.rows[before], column] / quoted
        if first > 0 and not (first > high * (1 + _ROUND_OFF) or first < low * (1 - _ROUND_OFF)):
            found.gap = found.move * first / quoted
        if 0 < low <= high:
            found.reach = high / low
        squares = largest = logs = days = 0.0
        while before >= 0 and found.history < HISTORY_DAYS:
            value = bars.close[bars.rows[before], column] * bars.volume[bars.rows[before], column]
            if 0 < value < np.inf:
                logs, days = logs + np.log(value), days + 1
            later, before = before, _last_close(close, before, column)
            if before >= 0:
                square = np.log(close[later, column] / close[before, column]) ** 2
                squares, largest = squares + square, max(largest, square)
                found.history += 1
        found.sd = np.sqrt(max(squares - largest, 0.0) / (found.history - 1))
        found.traded = quoted * bars.volume[today, column] / np.exp(logs / days)


class Moves:
    """Measures moves in `close`, a table of the total-return closes on the rows of `bars`."""

    def __init__(self, market: Market, bars: Bars, close: Floats) -> None:
        self._market, self._bars, self._close = market, bars, frozen(close.view())

    def into(self, rows: Ints, columns: Ints) -> Array:
        """The `MOVE` into each stock-day, which must have a close or lie outside the table."""
        moves, market = np.zeros(len(rows), MOVE), self._market
        moves[list(MOVE.names or ())[5:]] = np.nan
        moves["row"], moves["column"], moves["before"] = rows, columns, -1
        if len(moves):
            _weigh(self._bars, self._close, moves)
            moves["days"] = self._days(moves["before"], moves["row"])
        needs = {"gap": ["open"], "reach": ["high", "low"], "traded": ["volume"]}
        for name, fields in needs.items():
            if any(getattr(market, field) is None for field in fields):
                moves[name] = np.nan
        return moves

    def _days(self, befores: Ints, rows: Ints) -> Ints:
        """Up to a week and a half without a row may be the whole exchange's holidays."""
        dates = self._market.dates[self._bars.rows]
        weekdays = np.busday_count(dates.take(befores, mode="clip"), dates.take(rows, mode="clip"))
        days: Ints = (rows - befores) * bar_days(dates)
        return np.where(weekdays > _HOLIDAYS, np.maximum(days, weekdays), days)

    def from_days(self, rows: Ints, columns: Ints, halts: bool = True) -> Array:
        """The first move on or after each row. With `halts`, a carried price is no move."""
        rows, columns = (np.array(index, np.int64) for index in (rows, columns))
        if len(rows):
            _skip_halts(
                self._bars, self._close, halts, self._market.volume is not None, rows, columns
            )
        return self.into(rows, columns)

    def jumps(self, columns: Ints) -> Array:
        """The moves of these stocks that `is_jump` takes, by stock and then by day."""
        marks = np.zeros((len(columns), len(self._close)), np.bool_)
        if len(columns):
            last = np.full((2, len(columns)), np.nan)
            _mark_jumps(self._bars, self._close, np.array(columns, np.int64), last, marks)
        places, rows = np.divmod(np.flatnonzero(marks), len(self._close))
        return self.into(rows, columns[places])


def overnight(moves: Array) -> Floats:
    """The gap, or the whole move where there is no open."""
    return np.where(np.isnan(moves["gap"]), moves["move"], moves["gap"])


def is_heavy(moves: Array, times: float) -> Array:
    """Whether both the value and the shares traded were so many times the usual."""
    heavy: Array = moves["traded"] >= times * np.maximum(moves["move"] / moves["step"], 1)
    return heavy
