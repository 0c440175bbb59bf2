"""An account's running state as named arrays, from which it can go on in a newer market.

Days are places in the stored `calendar` and stocks are places in the stored `tickers`, so
nothing depends on the rows and columns of the market that the run had.
"""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from flytrader.brains.protocol import UNSURE
from flytrader.core.arrays import Array, Dates, Floats, Ints, State, frozen, prefixed, under
from flytrader.engine.ledger.arrays import ACCOUNT, BASKET, ENTRY, SLOT, WRITE_OFF
from flytrader.engine.ledger.ledger import Ledger
from flytrader.engine.loop import Pending, Trader
from flytrader.engine.portfolio.books import LONG
from flytrader.engine.record import Record
from flytrader.engine.spells import fills_among, unit_prices

FORMAT_VERSION = 2
RECENT_DAYS = 60  # of the holdings' prices are kept, to see whether a vendor has rescaled them
_CLOSED = 0.2  # of the last sale, left over from dividends or from prices that were revised


def as_array(value: Any) -> Array:
    """Any JSON value, as bytes that safetensors can hold."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_array(array: Array) -> Any:
    return json.loads(array.tobytes())


def _fields(records: Array) -> State:
    return {name: records[name] for name in records.dtype.names or ()}


def _records(fields: State, dtype: np.dtype[np.void]) -> Array:
    records = np.zeros(len(next(iter(fields.values()))), dtype)
    for name in dtype.names or ():
        records[name] = fields[name]
    return records


def first_week(trader: Trader) -> int:
    """The place on the timeline at which the trader's account was opened."""
    return len(trader.timeline) - len(trader.record.ledger.plan.rows)


@dataclass
class _Continued(Record):
    """A record of given weights that began from a saved state, and not from cash."""

    origin: "AccountState | None" = None


def _before_last_valuation(record: Record) -> Ledger:
    """The ledger of weights as it stood once its last decision was placed.

    It values a period in one step. The data's end may have cut the last one short, so an update
    must value all of it again.
    """
    live, plan = record.ledger, record.ledger.plan
    row, last = plan.rows[-1], len(plan.rows) - 1
    ledger = Ledger(live.tape, plan._replace(untils=np.append(plan.untils[:-1], row)), live.capital)
    if isinstance(record, _Continued) and record.origin is not None:
        record.origin.restore_ledger(replace(record, ledger=ledger))
    ledger.follow(last)
    unpaid = ledger.journal.equity[row], ledger.journal.cash[row]
    ledger.follow()
    ledger.journal.equity[row], ledger.journal.cash[row] = unpaid
    ledger.account["rolling"] = True
    return ledger


def state_of(record: Record, trader: Trader | None) -> State:
    """All that the engine needs to go on. The brains' own states are in their checkpoint."""
    panel, ledger, plan = record.panel, record.ledger, record.plan
    first, last = int(ledger.plan.rows[0]), int(ledger.plan.untils[-1])
    if trader is not None:
        first, last = int(trader.timeline.rows[first_week(trader)]), int(trader.untils[-1])
    elif not (ledger.tape.terms.keeps_positions or ledger.account["ruined"]):
        ledger = _before_last_valuation(record)
    days = slice(first, last + 1)
    recent = slice(max(last + 1 - RECENT_DAYS, first), last + 1)

    account, entries = ledger.accounts.totals[:1].copy(), _fields(ledger.entries)
    account["day"] -= first
    account["stalest"] = np.maximum(account["stalest"] - first, 0)
    entries["row"] = entries["row"] - first
    live, slots = ledger.slots, np.zeros(len(ledger.slots), SLOT)  # the rest of a slot is scratch
    kept = ["stock", "weight"]
    if ledger.tape.terms.keeps_positions:
        kept += ["status", "obstacle", "units", "price", "order"]
        slots["traded_day"] = np.where(live["units"] != 0, live["traded_day"], last) - first
    for name in kept:
        slots[name] = live[name]

    closes = panel.close[recent].take(slots["stock"], axis=1)
    raw_closes = panel.market.close[np.ix_(panel.market_rows[recent], slots["stock"])]
    labels = {"tickers": panel.market.tickers, "currencies": panel.market.currencies}
    plan = plan._replace(rows=plan.rows - first, untils=plan.untils - first)
    return {
        "format_version": np.array([FORMAT_VERSION]),
        "labels": as_array(labels | {"stages": record.stages}),
        "calendar": panel.dates[days].astype(np.int64),
        "marks": ledger.accounts.marks[0, : record.decisions + 1],
        "equity": ledger.journal.equity[days],
        "cash": ledger.journal.cash[days],
        "recent_close": closes,
        "recent_raw_close": np.where(np.isnan(closes), np.nan, raw_closes),
        **prefixed("account", _fields(account)),
        **prefixed("slots", _fields(slots)),
        **prefixed("entries", entries),
        **prefixed("plan", plan._asdict()),
        **(prefixed("trader", _trader_state(trader, first)) if trader else {}),
    }


def _trader_state(trader: Trader, first: int) -> State:
    record, timeline, opened = trader.record, trader.timeline, first_week(trader)
    books, decisions = record.books, record.decisions
    assert books is not None
    rows = timeline.rows[opened:]
    state = {
        "rows": rows - first,
        "eligible": np.packbits(timeline.universe.eligible[rows], axis=1),
        "weeks": np.array(record.weeks) - opened,
        "last_scores": record.scores[-1],
        "feelings": as_array(record.feelings),
        "lead": np.array([trader.lead.own, trader.lead.benchmark]),
        "book_starts": books.starts[:, : decisions + 1],
        "long_books": books.stocks[0, : books.starts[0, decisions]],
        "short_books": books.stocks[1, : books.starts[1, decisions]],
        "book_sizes": books.sizes[:decisions],
        "directions": books.directions[:decisions],
        "scales": books.scales[:decisions],
        "member_at": books.member_at,
    }
    if (pending := trader.pending) is not None:
        state["lesson"] = pending.lesson
        state["pending"] = np.array([pending.switch_cost, pending.equity])
    return state


class AccountState:
    """Reads a `state_of`, and puts it back into an account on another panel.

    That panel must have every stored ticker, and the stored calendar as consecutive rows.
    """

    def __init__(self, state: State) -> None:
        self.state, self._trader = state, under("trader", state)
        labels = from_array(state["labels"])
        self.tickers: list[str] = labels["tickers"]
        self.currencies: list[str] = labels["currencies"]
        self.stages: list[str] = labels["stages"]
        self.calendar: Dates = state["calendar"].astype("datetime64[D]")
        self.last_day: np.datetime64 = self.calendar[-1]
        self.last_decision: np.datetime64 = self.calendar[state["plan.rows"][-1]]
        self.ruined = bool(state["account.ruined"][0])

    @cached_property
    def slot_tickers(self) -> list[str]:
        """The stocks that are held or ordered: the columns of the recent closes."""
        return [self.tickers[stock] for stock in self.state["slots.stock"]]

    def columns_in(self, column_of: dict[str, int]) -> Ints:
        """Each stored stock's column in a market. The last item is the basket's, `BASKET`."""
        return np.array([*(column_of[ticker] for ticker in self.tickers), BASKET])

    def decision_days(self) -> tuple[Dates, Array]:
        """A brain's decision days so far, and the stored stocks that were eligible on each."""
        eligible = np.unpackbits(self._trader["eligible"], axis=1, count=len(self.tickers))
        return self.calendar[self._trader["rows"]], eligible.view(np.bool_)

    def _placed(self, record: Record) -> tuple[int, Ints]:
        first = int(np.searchsorted(record.panel.dates, self.calendar[0]))
        return first, self.columns_in(record.panel.market.column_of)

    def rescaling(self, record: Record) -> Floats:
        """By slot: the new close over the stored one, on the last day that has both; else NaN."""
        first, columns = self._placed(record)
        old, stop = self.state["recent_close"], first + len(self.calendar)
        ratios = (
            record.panel.close[stop - len(old) : stop, columns[self.state["slots.stock"]]] / old
        )
        latest = len(old) - 1 - np.isfinite(ratios)[::-1].argmax(axis=0)
        factors: Floats = ratios[latest, np.arange(old.shape[1])]
        return factors

    def continued(self, record: Record) -> Record:
        """A new record of given weights, taken up where the stored one stopped."""
        self.restore_ledger(record)
        return _Continued(**vars(record), origin=self)

    def restore_ledger(self, record: Record) -> None:
        """Fill a new account. Units are converted, so that each holding keeps its value."""
        state, ledger = self.state, record.ledger
        first, columns = self._placed(record)
        account = _records(under("account", state), ACCOUNT)
        account["day"] += first
        account["stalest"] += first
        ledger.accounts.totals[:] = account

        slots, factors = _records(under("slots", state), SLOT), self.rescaling(record)
        factors[np.isnan(factors)] = 1.0
        slots["stock"] = columns[slots["stock"]]
        slots["traded_day"] += first
        slots["price"] *= factors
        slots["units"] /= factors
        slots["order"] /= factors
        ledger.accounts.slots[0, : len(slots)] = slots
        ledger.accounts.marks[0, : len(state["marks"])] = state["marks"]

        fields, journal = under("entries", state), ledger.journal
        entries = _records({"held": np.zeros(len(fields["row"]))} | fields, ENTRY)
        entries["row"] += first
        entries["stock"] = columns[entries["stock"]]
        if "held" not in fields and ledger.tape.terms.keeps_positions:
            self._add_positions(record, entries)
        journal.used[0] = len(entries)
        ledger.journal = journal._replace(entries=np.concatenate((entries, journal.entries)))
        days = slice(first, first + len(self.calendar))
        journal.equity[days], journal.cash[days] = state["equity"], state["cash"]

    def _add_positions(self, record: Record, entries: Array) -> None:
        """Work out `held`, which format 1 lacks, from each stock's trades.

        The prices may have been revised since, so the last sale of a dropped stock closes it.
        """
        fills, stocks = fills_among(entries), self.state["entries.stock"]
        prices = unit_prices(record, entries["row"][fills], entries["stock"][fills])
        starts, planned = self.state["plan.starts"], self.state["plan.stocks"][0]
        priced = ~np.isnan(record.panel.close[entries["row"][fills], entries["stock"][fills]])
        latest: dict[int, tuple[float, float, float]] = {}
        for place, price in zip(fills.tolist(), np.where(priced, prices, np.nan), strict=True):
            entry, stock = entries[place], int(stocks[place])
            quoted = entry["value"] / entry["shares"]  # it serves where the newer data has no price
            before, then, quoted_then = latest.get(stock, (0.0, 1.0, 1.0))
            growth = price / then if price / then > 0 else quoted / quoted_then
            held = np.nan_to_num(before * growth) + entry["value"]
            dropped = stock not in planned[starts[entry["week"]] : starts[entry["week"] + 1]]
            spent = held * np.sign(entry["value"]) > -_CLOSED * abs(entry["value"])
            entry["held"] = 0.0 if entry["kind"] == WRITE_OFF or (dropped and spent) else held
            latest[stock] = entry["held"], price, quoted or np.nan

    def restore_trader(self, trader: Trader) -> None:
        """Fill the account that a trader has just opened on the stored decision days and more."""
        own, record, timeline = self._trader, trader.record, trader.timeline
        books, (first, columns) = record.books, self._placed(record)
        assert books is not None
        self.restore_ledger(record)
        for name, values in under("plan", self.state).items():
            if name in ("rows", "untils"):
                values = values + first
            into = getattr(record.ledger.plan, name)
            into[..., : values.shape[-1]] = columns[values] if name == "stocks" else values

        decisions = len(own["weeks"])
        books.starts[:, : decisions + 1] = own["book_starts"]
        for side, stocks in enumerate((own["long_books"], own["short_books"])):
            books.stocks[side, : len(stocks)] = columns[stocks]
        books.sizes[:decisions], books.directions[:decisions] = own["book_sizes"], own["directions"]
        books.scales[:decisions] = own.get("scales", UNSURE)
        books.member_at[:, columns[:-1]] = own["member_at"]
        if (own["directions"] != LONG).any():
            trader.price_basket()

        record.weeks += own["weeks"].tolist()
        record.stages += self.stages
        record.feelings += from_array(own["feelings"])
        unknown = frozen(np.full(len(columns), np.nan))
        record.scores += [unknown[: timeline.count(week)] for week in record.weeks[:-1]]
        record.scores.append(own["last_scores"])
        trader.lead.own, trader.lead.benchmark = own["lead"].tolist()
        trader.next_week = len(own["rows"])
        if "pending" in own:
            switch_cost, equity = own["pending"].tolist()
            week, direction = record.weeks[-1], int(own["directions"][-1])
            trader.pending = Pending(
                week, direction, own["lesson"].copy(), switch_cost, equity, record.ledger
            )
