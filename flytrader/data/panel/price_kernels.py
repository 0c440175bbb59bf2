"""Kernels that turn raw bars into a panel's tables.

Where a market lacks a field, its close stands in: no volume is then 0, and no gap is added.
"""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Floats, Ints, frozen
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.data.ratios import JUMP, LARGE_STEP, SPIKE_DAYS

NO_FILL, AT_CLOSE, AT_OPEN = range(3)
EVERY_CLOSE = frozen(np.full((1, 1), AT_CLOSE, np.uint8))
# Prices that are closer than this differ by round-off, not by a tick.
_ROUND_OFF = 1e-6


class Bars(NamedTuple):
    """A market's raw tables, and the market row of each row to work on."""

    rows: Ints
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    adj_close: Floats
    volume: Floats


@inlined
def _is_price(value: float) -> bool:
    return (value > 0) & (value < np.inf)


@inlined
def is_jump(total: float, quoted: float, last_total: float, last_quoted: float) -> bool:
    """Whether a total-return close moves by `JUMP`, or by `LARGE_STEP` against the quoted one."""
    new, old = total * last_quoted, last_total * quoted
    stepped = (new > old * LARGE_STEP) | (old > new * LARGE_STEP)
    return stepped | (total > last_total * JUMP) | (last_total > total * JUMP)


@kernel
def count_and_scan(bars: Bars, left: int, counts: Ints, last: Floats, jumps: Floats) -> None:
    """Survey `len(jumps)` columns from `left` on. `last` is two rows of NaN.

    `counts` gets, for each day, the stocks with a price, those of them that traded, and those
    with a value that is no price. `jumps` counts each stock's jumps.
    """
    right, last_total, last_quoted = left + len(jumps), last[0], last[1]
    for t in range(len(bars.rows)):
        row = bars.rows[t]
        raw, adjusted = bars.close[row][left:right], bars.adj_close[row][left:right]
        volume = bars.volume[row][left:right]
        for j in range(left, right, 8):  # the processor does not foresee the jump to a later row
            prefetch(bars.adj_close, (row + 2) * bars.adj_close.shape[1] + j)
        priced = traded = given = 0
        for j in range(len(jumps)):
            close, quoted, before, quoted_before = (
                adjusted[j],
                raw[j],
                last_total[j],
                last_quoted[j],
            )
            usable = _is_price(close) & _is_price(quoted)
            priced += usable
            traded += usable & (volume[j] != 0)
            given += close == close
            jumps[j] += 1.0 if usable & is_jump(close, quoted, before, quoted_before) else 0.0
            last_total[j] = close if usable else before
            last_quoted[j] = quoted if usable else quoted_before
        counts[0, t], counts[1, t], counts[2, t] = priced, traded, given - priced


@kernel
def usable_closes(bars: Bars, out: Floats) -> None:
    for t in range(len(out)):
        raw, adjusted, kept = bars.close[bars.rows[t]], bars.adj_close[bars.rows[t]], out[t]
        for j in range(len(kept)):
            close = adjusted[j]
            kept[j] = close if _is_price(close) & _is_price(raw[j]) else np.nan


@inlined
def _apart(one: float, other: float) -> float:
    return max(one, other) / min(one, other)


@kernel
def mark_spikes(close: Floats, real: Bools, factor: float, back: float, spiked: Bools) -> None:
    """Mark one series from a move by `factor`, unless it is `real`, until it jumps back in time.

    A value is back when it is within `back` times what it was.
    """
    level = np.nan
    for t in range(len(close)):
        if np.isnan(close[t]) or spiked[t]:
            continue
        if level > 0 and not real[t] and _apart(close[t], level) >= factor:
            before = close[t]
            for later in range(t + 1, min(t + SPIKE_DAYS + 1, len(close))):
                if np.isnan(close[later]):
                    continue
                jumped = _apart(close[later], before) >= factor / back
                if jumped and _apart(close[later], level) <= back:
                    for day in range(t, later):
                        spiked[day] = not np.isnan(close[day])
                    break
                before = close[later]
        if not spiked[t]:
            level = close[t]


@kernel
def mark_fills(bars: Bars, close: Floats, at_open: bool, out: Array) -> None:
    """`AT_OPEN` if asked for and the open is inside its bar, else `AT_CLOSE`, or `NO_FILL`."""
    for t in range(len(out)):
        row = bars.rows[t]
        opens, highs, lows = bars.open[row], bars.high[row], bars.low[row]
        volume, closes, kinds = bars.volume[row], close[t], out[t]
        for j in range(len(kinds)):
            first = opens[j]
            outside = (first > highs[j]) | (first < lows[j])
            kind = AT_OPEN if at_open & _is_price(first) & (not outside) else AT_CLOSE
            kinds[j] = kind if (volume[j] != 0) & (closes[j] > 0) else NO_FILL


@kernel
def traded_values(bars: Bars, close: Floats, rates: Floats, out: Floats) -> None:
    """`bars.close` times volume times `rates`, wherever `close` is present.

    `rates` has a column for each stock, or one for all.
    """
    for t in range(len(out)):
        prices, volume, values = bars.close[bars.rows[t]], bars.volume[bars.rows[t]], out[t]
        closes, rate = close[t], rates[t]
        for j in range(len(values)):
            value = prices[j] * volume[j] * (rate[j] if len(rate) > 1 else rate[0])
            values[j] = value if (closes[j] > 0) & (value >= 0) & (value < np.inf) else np.nan


@inlined
def _nearer(gap: float, one: float, other: float, least: float) -> float:
    between = abs(one - other)
    return between if (between > least) & (between < gap) else gap


@kernel
def smallest_gaps(bars: Bars, close: Floats, out: Floats) -> None:
    """The smallest non-zero gap among a bar's prices or to the last close, over the close.

    `bars.rows` starts a day before `close` and `out`. Without a gap the result is not finite.
    """
    for t in range(len(out)):
        row = bars.rows[t + 1]
        opens, highs, lows = bars.open[row], bars.high[row], bars.low[row]
        raw, before, closes, gaps = bars.close[row], bars.close[bars.rows[t]], close[t], out[t]
        for j in range(len(gaps)):
            first, high, low, last = opens[j], highs[j], lows[j], raw[j]
            least = last * _ROUND_OFF
            gap = _nearer(np.inf, last, before[j], least)
            gap = _nearer(_nearer(gap, first, last, least), high, low, least)
            gap = _nearer(_nearer(gap, first, high, least), first, low, least)
            gap = _nearer(_nearer(gap, last, high, least), last, low, least)
            gaps[j] = gap / last if closes[j] > 0 else np.nan


@kernel
def difference_logs(logs: Floats, last: Floats, span_gaps: bool) -> None:
    """Turn log closes into returns in place. `last` holds, and is left with, the logs before."""
    limit = np.inf if span_gaps else 1.0
    for t in range(len(logs)):
        row = logs[t]
        for j in range(len(row)):
            level, before = row[j], last[j]
            change = level - before
            row[j] = change if abs(change) < limit else np.nan
            last[j] = before if span_gaps & np.isnan(level) else level


@kernel
def step_back_to_a_close(close: Floats, rows: Ints, columns: Ints) -> None:
    """Move each row back to its stock's latest close, or to −1 if it has none."""
    for i in range(len(rows)):
        while rows[i] >= 0 and np.isnan(close[rows[i], columns[i]]):
            rows[i] -= 1
