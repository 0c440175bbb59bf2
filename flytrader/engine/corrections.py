"""What an account would hold, had its trades been made on prices that were since corrected.

A state keeps the unit prices of every fill as its run saw them. Newer data may rescale them all
alike, which changes nothing. A fill that is rescaled otherwise than its position's end bought
more or fewer units than the account was given.
"""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints, by_radix
from flytrader.core.pool import in_chunks
from flytrader.engine.ledger.arrays import CORRECTION, ENTRY, RESUMED, WRITE_OFF
from flytrader.engine.record import Record
from flytrader.engine.spells import fills_among, unit_prices

_FILLS_PER_CHUNK = 1 << 15
_NOTABLE = 0.0025  # of a position; a vendor's rounding moves it by less


def fills_of(record: Record) -> Array:
    """By stock and then by time. A holding that was resumed ends there, not at its write-off."""
    entries = record.ledger.entries
    counted = entries["kind"] == RESUMED
    any_resumed, counted[fills_among(entries)] = counted.any(), True
    places = np.flatnonzero(counted)
    fills = entries.take(places[by_radix(entries["stock"][places])])
    if not any_resumed:
        return fills
    resumed = fills["kind"] == RESUMED
    fills["value"][resumed] += np.roll(fills["value"], 1)[resumed]
    return fills.compress(~((fills["kind"] == WRITE_OFF) & np.roll(resumed, -1)))


def prices_of(record: Record, fills: Array) -> Floats:
    """Two rows: a unit's price at each fill, and at that day's close; NaN before any."""
    panel, table = record.panel, np.empty((2, len(fills)))

    def some(first: int, stop: int) -> None:
        part = fills[first:stop]
        rows, stocks = part["row"].copy(), part["stock"].copy()
        prices = unit_prices(record, rows, stocks) / panel.fx_rate[rows, panel.currency_of[stocks]]
        closes = np.where(part["kind"] == WRITE_OFF, prices, panel.close[rows, stocks])
        unknown = np.isnan(panel.share_price(rows, stocks) * closes)
        table[:, first:stop] = np.where(unknown, np.nan, (prices, closes))

    in_chunks(some, len(fills), _FILLS_PER_CHUNK)
    return table


def units_of(record: Record, fills: Array, prices: Floats) -> Floats:
    panel = record.panel
    units: Floats = (
        fills["value"] / prices / panel.fx_rate[fills["row"], panel.currency_of[fills["stock"]]]
    )
    return units


def by_stock(record: Record, of_slots: Floats, otherwise: float) -> Floats:
    values = np.full(record.panel.close.shape[1], otherwise)
    values[record.ledger.slots["stock"]] = of_slots
    return values


@np.errstate(divide="ignore", invalid="ignore")
def missing_units(record: Record, stored: Floats, rescalings: Floats) -> Floats:
    """At each position's last fill, the units that the account lacks; 0 at its other fills.

    `stored` is the earlier run's `prices_of`. `rescalings` has a column for each slot: its new
    close over the stored one on the first and on the last recent day that has both.
    """
    fills = fills_of(record)
    new, stocks = prices_of(record, fills), fills["stock"]
    at_opens = (stored[0] != stored[1]) & (new[0] != new[1])
    factors = np.where(at_opens, new[0] / stored[0], new[1] / stored[1])
    units = units_of(record, fills, stored[0])
    known = np.isfinite(factors * units)
    lasts = np.flatnonzero((fills["held"] == 0) | (np.diff(stocks, append=-1) != 0))
    firsts, is_open = np.append(0, lasts[:-1] + 1), fills["held"][lasts] != 0
    early, late = (by_stock(record, each, np.nan)[stocks[lasts]] for each in rescalings)
    ends = np.where(is_open, late, factors[lasts])

    def total(values: Floats) -> Floats:
        return np.add.reduceat(np.where(known, values, 0.0), firsts)

    # What was bought before the newer prices begin is rescaled as the first thing after it.
    held = np.where(is_open, by_stock(record, record.ledger.slots["units"], 0)[stocks[lasts]], 0)
    unseen = np.where(np.add.reduceat(~known, firsts) > 0, held * ends - total(units), 0.0)
    after = np.minimum.reduceat(np.where(known, np.arange(len(fills)), len(fills)), firsts)
    earliest = np.where(after < len(fills), factors.take(after, mode="clip"), early)
    lacking = total(units / factors) - total(units) / ends
    lacking += np.nan_to_num(unseen * (1 / earliest - 1 / ends))
    sizes = np.maximum(
        np.maximum.reduceat(np.where(known, np.abs(units / factors), 0), firsts), np.abs(held)
    )
    missing = np.zeros(len(fills))
    missing[lasts] = np.where(np.abs(lacking) > _NOTABLE * sizes, lacking, 0.0)
    return missing


def corrections_of(record: Record, missing: Floats, row: int) -> tuple[Array, Floats]:
    """Journal entries for `row`, and each slot's true units.

    A position that is still open gets its true shares. A closed one is paid at its exit's price.
    """
    ledger, panel, fills = record.ledger, record.panel, fills_of(record)
    slots, day = ledger.slots, int(ledger.account["day"])
    latest = np.diff(fills["stock"], append=-1) != 0
    is_open = latest & (by_stock(record, slots["units"], 0)[fills["stock"]] != 0)
    extra = np.bincount(fills["stock"], missing * is_open, panel.close.shape[1])[slots["stock"]]
    held, closed = slots[extra != 0], (missing != 0) & ~is_open

    entries = np.zeros(len(held) + np.count_nonzero(closed), ENTRY)
    entries["kind"], entries["week"], entries["row"] = CORRECTION, record.decisions - 1, row
    stocks: Ints = np.append(held["stock"], fills["stock"][closed])
    entries["stock"], entries["price"] = stocks, np.nan_to_num(panel.share_price(day, stocks))
    in_shares, in_cash = entries[: len(held)], entries[len(held) :]
    worth = extra[extra != 0] * held["price"]
    in_shares["shares"] = worth / in_shares["price"]
    in_shares["held"] = worth * panel.fx_rate[day, panel.currency_of[held["stock"]]]
    in_cash["value"] = -missing[closed] * unit_prices(
        record, fills["row"][closed], in_cash["stock"]
    )
    return entries, slots["units"] + extra
