"""The positions that an account really had, from one fill to the next."""

from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints, State, by_radix
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.pool import in_chunks
from flytrader.engine.ledger.arrays import BASKET, CORRECTION, DIVIDEND, TRADE, WRITE_OFF
from flytrader.engine.ledger.price_marks import mark_prices
from flytrader.engine.record import Record

_SPELLS_PER_CHUNK = 1 << 16


class Spells(NamedTuple):
    """A stock's `units`, from the fills of row `firsts` to those of its next spell.

    They are in order of time. Units are negative for a short, and 0 after an exit. `values` are
    the money held as each begins, which are known even where its price is not.
    """

    stocks: Ints
    firsts: Ints
    units: Floats
    values: Floats

    def stops(self, days: int) -> Ints:
        """The row on which each ends; `days` for a stock's last."""
        order = by_radix(self.stocks)
        stops, is_last = np.empty_like(self.firsts), np.diff(self.stocks[order], append=-1)
        stops[order] = np.where(is_last, days, np.roll(self.firsts[order], -1))
        return stops


def unit_prices(record: Record, days: Ints, stocks: Ints, last: int | None = None) -> Floats:
    """The price of a unit when each day's orders fill, in a run that ends on `last`."""
    prices, last = np.empty(len(days)), last or int(record.ledger.account["day"])
    days, stocks = (np.array(values, np.int64) for values in (days, stocks))
    mark_prices(record.ledger.tape, last, days, stocks, prices)
    return prices


def _is_fill(kind: Any, stock: Any) -> Any:
    """Whether a journal entry changes a stock's position."""
    return ((kind == TRADE) & (stock != BASKET)) | (kind == WRITE_OFF) | (kind == DIVIDEND)


_entry_is_fill = inlined(_is_fill)


def fills_among(entries: Array | State) -> Ints:
    return np.flatnonzero(_is_fill(entries["kind"], entries["stock"]))


@kernel
def _copy_changes(entries: Array, rows: Ints, stocks: Ints, values: Floats) -> tuple[int, int]:
    """Returns the number of fills and corrections, and that of the corrections alone."""
    count = corrections = 0
    for entry in entries:
        corrects = entry.kind == CORRECTION and entry.held != 0
        rows[count], stocks[count], values[count] = entry.row, entry.stock, entry.held
        count += corrects | _entry_is_fill(entry.kind, entry.stock)
        corrections += corrects
    return count, corrections


def _corrected(record: Record, places: Ints) -> Floats:
    """The money held after each of these corrections, worked back from the stock's next fill."""
    entries, slots = record.ledger.entries, record.ledger.slots
    fills, units = fills_among(entries), np.zeros(len(places))
    for number, place in enumerate(places):
        stock = entries["stock"][place]
        later = entries[fills[(fills > place) & (entries["stock"][fills] == stock)][:1]]
        before = (later["held"] - later["value"]) / unit_prices(
            record, later["row"], later["stock"]
        )
        units[number] = (before if len(later) else slots["units"][slots["stock"] == stock]).sum()
    return units * unit_prices(record, entries["row"][places], entries["stock"][places])


def _changes(record: Record) -> tuple[Ints, Ints, Floats]:
    """Rows, stocks and the money then held, each stock's in order of time."""
    ledger = record.ledger
    if ledger.tape.terms.keeps_positions:
        entries = ledger.entries
        (rows, stocks), values = np.empty((2, len(entries)), np.int64), np.empty(len(entries))
        count, corrections = _copy_changes(entries, rows, stocks, values)
        if corrections:
            corrected = np.flatnonzero((entries["kind"] == CORRECTION) & (entries["held"] != 0))
            places = fills_among(entries).searchsorted(corrected) + np.arange(corrections)
            values[places] = _corrected(record, corrected)
        return rows[:count], stocks[:count], values[:count]
    # A ledger of weights journals only joiners and leavers, and holds exactly what was planned.
    plan = record.plan
    weeks = np.repeat(np.arange(len(plan.rows)), np.diff(plan.starts))
    values = plan.weights * ledger.accounts.marks[0, weeks]
    rows = np.column_stack((plan.rows[weeks], plan.untils[weeks])).ravel()
    return rows, np.repeat(plan.stocks[0], 2), np.column_stack((values, 0 * values)).ravel()


def spells_of(record: Record) -> Spells:
    rows, stocks, values = _changes(record)
    if (rows[1:] < rows[:-1]).any():
        order = by_radix(rows)
        rows, stocks, values = rows[order], stocks[order], values[order]
    units = np.empty(len(rows))

    @np.errstate(divide="ignore", invalid="ignore")
    def some(first: int, stop: int) -> None:
        part = slice(first, stop)
        bought = values[part] / unit_prices(record, rows[part], stocks[part])
        units[part] = np.where(np.isfinite(bought), bought, 0.0)

    in_chunks(some, len(rows), _SPELLS_PER_CHUNK)
    return Spells(stocks, rows, units, values)
