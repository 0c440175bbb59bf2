"""The positions that an account really had, from one fill to the next."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints, State
from flytrader.engine.ledger.arrays import BASKET, CORRECTION, DIVIDEND, TRADE, WRITE_OFF
from flytrader.engine.ledger.price_marks import mark_prices
from flytrader.engine.record import Record


class Spells(NamedTuple):
    """A stock's `units`, from the fills of row `firsts` to those of row `stops`.

    They are sorted by stock, then by time. Units are negative for a short, and 0 after an exit.
    `values` are the money held as each begins, which are known even where its price is not.
    """

    stocks: Ints
    firsts: Ints
    stops: Ints
    units: Floats
    values: Floats

    def held_on(self, days: Ints) -> tuple[Ints, Ints]:
        """Each pair of a spell and a place in the ascending `days` on which it holds something."""
        begins = days.searchsorted(self.firsts)
        counts = np.where(self.units == 0, 0, days.searchsorted(self.stops) - begins)
        spells = np.repeat(np.arange(len(counts)), counts)
        return spells, np.arange(len(spells)) + (begins - counts.cumsum() + counts)[spells]


def unit_prices(record: Record, days: Ints, stocks: Ints, last: int | None = None) -> Floats:
    """The price of a unit when each day's orders fill, in a run that ends on `last`."""
    prices, last = np.empty(len(days)), last or int(record.ledger.account["day"])
    days, stocks = (np.array(values, np.int64) for values in (days, stocks))
    mark_prices(record.ledger.tape, last, days, stocks, prices)
    return prices


def fills_among(entries: Array | State) -> Ints:
    """The places of the journal entries that change a stock's position."""
    kinds = entries["kind"]
    return np.flatnonzero(
        ((kinds == TRADE) & (entries["stock"] != BASKET))
        | (kinds == WRITE_OFF)
        | (kinds == DIVIDEND)
    )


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
        entries, filled = ledger.entries, fills_among(ledger.entries)
        values, corrected = entries["held"][filled], np.flatnonzero(entries["kind"] == CORRECTION)
        if len(corrected := corrected[entries["held"][corrected] != 0]):
            places = filled.searchsorted(corrected)
            values = np.insert(values, places, _corrected(record, corrected))
            filled = np.insert(filled, places, corrected)
        return entries["row"][filled], entries["stock"][filled], values
    # A ledger of weights journals only joiners and leavers, and holds exactly what was planned.
    plan = record.plan
    weeks = np.repeat(np.arange(len(plan.rows)), np.diff(plan.starts))
    values = plan.weights * ledger.accounts.marks[0, weeks]
    rows = np.column_stack((plan.rows[weeks], plan.untils[weeks])).ravel()
    return rows, np.repeat(plan.stocks[0], 2), np.column_stack((values, 0 * values)).ravel()


def spells_of(record: Record) -> Spells:
    rows, stocks, values = _changes(record)
    with np.errstate(divide="ignore", invalid="ignore"):
        units = np.nan_to_num(values / unit_prices(record, rows, stocks), posinf=0, neginf=0)
    order = np.argsort(stocks.astype(np.uint16), kind="stable")  # by radix; MOST_STOCKS fits
    rows, stocks = rows[order], stocks[order]
    stops = np.where(np.diff(stocks, append=-1), len(record.panel.dates), np.roll(rows, -1))
    return Spells(stocks, rows, stops, units[order], values[order])
