"""What an account would hold, had its trades been made on prices that were since corrected."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.engine.ledger.arrays import CORRECTION, ENTRY, TRADE
from flytrader.engine.record import Record
from flytrader.engine.spells import fills_among, unit_prices

_NOTABLE = 0.0025  # of a position; a vendor's rounding moves it by less
_OTHER_SCALE = 1.1  # nearer prices than this differ by their source, and the shares stand


class _Positions:
    """Each stock's trades from an entry to the next exit, in units of the newer market.

    `rescaled` is by slot: the run's recent quoted closes over the newer market's.
    """

    def __init__(self, record: Record, rescaled: Floats) -> None:
        ledger, panel = record.ledger, record.panel
        trades = ledger.entries[fills_among(ledger.entries)]
        trades = trades[np.argsort(trades["stock"], kind="stable")]
        rows, stocks = trades["row"], trades["stock"]
        lasts = np.flatnonzero((trades["held"] == 0) | (np.diff(stocks, append=-1) != 0))
        firsts = np.append(0, lasts[:-1] + 1)[: len(lasts)]
        self.stocks: Ints = stocks[lasts]
        self.is_open = trades["held"][lasts] != 0

        shares_per_unit = (
            panel.close[rows, stocks] / panel.market.close[panel.market_rows[rows], stocks]
        )
        prices, rates = (
            unit_prices(record, rows, stocks),
            panel.usd_rate[rows, panel.currency_of[stocks]],
        )
        scales = trades["price"] * shares_per_unit * rates / prices
        by_stock = np.full(panel.close.shape[1], np.nan)
        by_stock[ledger.slots["stock"]] = rescaled
        usual = np.where(self.is_open, by_stock[self.stocks], scales[firsts])
        usual = usual.repeat(lasts + 1 - firsts)
        scales = np.where(np.fmax(scales / usual, usual / scales) < _OTHER_SCALE, usual, scales)
        units = np.where(
            trades["kind"] == TRADE, trades["shares"] * scales / shares_per_unit, np.nan
        )
        self.units: Floats = np.add.reduceat(units, firsts)  # NaN without every price
        self.sizes: Floats = np.maximum.reduceat(np.abs(units), firsts)
        self.exit_prices = prices[lasts]


def corrections_of(record: Record, rescaled: Floats, row: int) -> tuple[Array, Floats]:
    """Journal entries for `row`, and each slot's true units.

    A position that is still open gets its true shares. What a closed one would have had left is
    paid at the price of its exit, less all that was paid for the stock before.
    """
    ledger, panel = record.ledger, record.panel
    slots, count = ledger.slots, panel.close.shape[1]
    if not len(fills_among(ledger.entries)):
        return ledger.entries[:0], slots["units"]
    with np.errstate(divide="ignore", invalid="ignore"):
        found = _Positions(record, rescaled)
    true = np.full(count, np.nan)
    true[found.stocks[found.is_open]] = found.units[found.is_open]
    extra = true[slots["stock"]] - slots["units"]
    wrong = (np.abs(extra) > _NOTABLE * np.abs(slots["units"])) & (slots["units"] != 0)
    held, day = slots[wrong], int(ledger.account["day"])

    left = ~found.is_open & (np.abs(found.units) > _NOTABLE * found.sizes)
    due = np.bincount(found.stocks[left], (found.units * found.exit_prices)[left], count)
    earlier = ledger.entries_of(CORRECTION)
    paid = -np.bincount(earlier["stock"], earlier["value"], count)
    unknown = np.bincount(found.stocks, np.isnan(found.units), count) > 0
    owing = np.flatnonzero(
        (np.abs(due - paid) > _NOTABLE * np.abs(paid)) & ~(unknown & (paid != 0))
    )

    entries = np.zeros(len(held) + len(owing), ENTRY)
    entries["kind"], entries["week"], entries["row"] = CORRECTION, record.decisions - 1, row
    entries["stock"] = stocks = np.append(held["stock"], owing)
    entries["price"] = np.nan_to_num(panel.share_price(day, stocks))
    in_shares, in_cash = entries[: len(held)], entries[len(held) :]
    in_shares["shares"] = extra[wrong] * held["price"] / in_shares["price"]
    in_shares["held"] = (
        extra[wrong] * held["price"] * panel.usd_rate[day, panel.currency_of[held["stock"]]]
    )
    in_cash["value"] = (paid - due)[owing]
    return entries, slots["units"] + np.where(wrong, extra, 0.0)
