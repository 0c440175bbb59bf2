"""Owns the arrays that `follow` works on."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Array, Floats, Ints, State, frozen, prefixed, under
from flytrader.core.compiled.dispatch import repeatedly, unchecked
from flytrader.core.pickling import Portable
from flytrader.costs.charges import Charges
from flytrader.costs.interest import cash_rates
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.price_kernels import EVERY_CLOSE
from flytrader.data.panel.suspects import real_jumps
from flytrader.engine.ledger.arrays import (
    ACCOUNT,
    CLAIM,
    ENTRY,
    IDLE,
    SLOT,
    TARGET_TERMS,
    UNSIZED,
    WORKING,
    Accounts,
    Journal,
    Plan,
    Tape,
    Target,
    Terms,
)
from flytrader.engine.ledger.dividends import listed_actions, tick_of
from flytrader.engine.ledger.follow import follower, place

_UNUSED = frozen(np.zeros((1, 1)))
_SLOT_BYTES = SLOT.itemsize
_place = unchecked(place)


def tape_of(panel: Panel, settings: Settings, charges: Charges, hedged: bool = False) -> Tape:
    """The tape for a run. Its basket earns nothing until `Trader` fills it in."""
    positions, fills_at = settings.rules.positions_ledger, settings.fills_at
    cash_rate, volume, volume_share = cash_rates(panel, settings), panel.market.volume, np.inf
    if charges.participation < np.inf:
        volume_share = settings.costs.max_volume_share or np.inf
    whole_shares = settings.ledger.lot > 0 and settings.rules.whole_lots
    return Tape(
        close=panel.close,
        fill_kinds=panel.fill_kinds(fills_at) if positions else EVERY_CLOSE,
        market_rows=panel.market_rows,
        raw_open=panel.market.close if panel.market.open is None else panel.market.open,
        raw_close=panel.market.close,
        raw_volume=_UNUSED if volume is None else volume,
        returns=_UNUSED if positions else panel.returns,
        real_jumps=real_jumps(panel),
        actions=listed_actions(panel) if whole_shares else _UNUSED,
        currency_of=panel.currency_of,
        fx_rate=panel.fx_rate,
        known_fx_rate=panel.known_fx_rate,
        calendar_day=frozen(panel.dates.astype(np.int64)),
        cash_rate=cash_rate,
        basket=np.zeros((len(panel.dates), 3)),
        charges=charges,
        terms=Terms(
            keeps_positions=positions,
            fill_lag=int(fills_at != "close"),
            lagged_rates=not np.array_equal(panel.fx_rate, panel.known_fx_rate),
            pays_interest=bool(cash_rate.any()),
            hedged=hedged and panel.has_foreign_stocks,
            lot=settings.ledger.lot,
            whole_shares=whole_shares,
            tick=tick_of(panel) if whole_shares else 0.0,
            reinvests_at_close=panel.market.adj_close is None or panel.market.vouched,
            volume_share=volume_share,
            write_off_days=math.ceil(settings.ledger.write_off_days / panel.bar_days),
            resume_days=math.ceil(settings.ledger.resume_days / panel.bar_days),
            delisting_return=settings.ledger.delisting_return,
        ),
    )


def empty_plan(decisions: int, entries: int) -> Plan:
    return Plan(
        rows=np.zeros(decisions, np.int64),
        untils=np.zeros(decisions, np.int64),
        starts=np.zeros(decisions + 1, np.int64),
        stocks=np.zeros((1, entries), np.int64),
        weights=np.zeros(entries),
        drifts=np.zeros(entries),
        basket=np.zeros(decisions),
        leaver_weight=np.full(decisions, np.nan),
    )


def empty_target(entries: int) -> Target:
    stocks, entering = np.empty(entries, np.int64), np.empty(entries, np.bool_)
    return Target(stocks, np.empty(entries), np.empty(entries), entering, np.zeros(1, TARGET_TERMS))


def plan_between(plan: Plan, first: int, stop: int) -> Plan:
    """Decisions `first` to `stop - 1`, as a plan of their own."""
    starts: Ints = plan.starts[first : stop + 1]
    entries = slice(starts[0], starts[-1])
    return Plan(
        rows=plan.rows[first:stop],
        untils=plan.untils[first:stop],
        starts=starts - starts[0],
        stocks=np.ascontiguousarray(plan.stocks[:, entries]),
        weights=plan.weights[entries],
        drifts=plan.drifts[entries],
        basket=plan.basket[first:stop],
        leaver_weight=plan.leaver_weight[first:stop],
    )


class Placement(NamedTuple):
    """Where a stored state's days and stocks lie in the market that it goes on in."""

    first: int  # the row of its first day
    columns: Ints  # by stored stock; the last is the basket's, `BASKET`


def _fields(records: Array) -> State:
    return {name: records[name] for name in records.dtype.names or ()}


def _records(fields: State, dtype: np.dtype[np.void]) -> Array:
    """A field that an older release did not store is zero."""
    records = np.zeros(len(next(iter(fields.values()))), dtype)
    for name in fields:
        records[name] = fields[name]
    return records


class Ledger(Portable):
    """Accounts that start from cash and follow a plan: one for each row of `plan.stocks`."""

    _left_behind = ("account",)
    make_tape: Callable[[], Tape] | None = None  # after a pickle, from the ledger's record

    def __init__(self, tape: Tape, plan: Plan, capital: float, recorded: bool = True) -> None:
        self.tape, self.plan, self.capital = tape, plan, capital
        count, (days, stocks) = len(plan.stocks), tape.close.shape
        totals = np.zeros(count, ACCOUNT)
        totals["cash"] = totals["equity"] = totals["known_equity"] = capital
        self.accounts = Accounts(
            totals=totals,
            slots=np.empty((count, stocks), SLOT),
            claims=np.empty((count, stocks), CLAIM),
            marks=np.full((count, len(plan.rows) + 1), capital),
            slot_of=np.full(stocks, -1),
            queue=np.empty(stocks, np.int64),
        )
        self._rebuild()
        self.journal = Journal(
            entries=np.zeros(
                min(len(plan.weights) * 3 // 2, 2**15) + 512 if recorded else 0, ENTRY
            ),
            used=np.zeros(1, np.int64),
            equity=np.full(days if recorded else 0, np.nan),
            cash=np.full(days if recorded else 0, np.nan),
        )

    def _rebuild(self) -> None:
        self.account: np.void = self.accounts.totals[0]  # a view, of which a pickle makes a copy

    @cached_property
    def tape(self) -> Tape:
        """Most of it is the panel's tables, which no pickle holds."""
        assert self.make_tape is not None
        return self.make_tape()

    @cached_property
    def _follow(self) -> Callable[..., bool]:
        return repeatedly(follower(self.tape.terms))

    def _reserve(self, entries: int) -> None:
        """Make room for so many in the plan of its one account."""
        plan = self.plan
        if entries > len(plan.weights):
            room = np.zeros(2 * entries - len(plan.weights))
            self.plan = plan._replace(
                stocks=np.append(plan.stocks, [room.astype(np.int64)], axis=1),
                weights=np.append(plan.weights, room),
                drifts=np.append(plan.drifts, room),
            )

    def place(self, number: int, row: int, until: int, target: Target) -> None:
        """Add decision `number` to the plan. `follow` turns it into orders."""
        while not _place(self.plan, number, row, until, target):
            self._reserve(self.plan.starts[number] + target.terms[0]["count"])

    def extend(self, number: int, until: int) -> None:
        """Hold the last decision's target, `number`, until a later row, and advance to there."""
        self.plan.untils[number] = until
        self.follow(number + 1)

    def follow(self, stop: int | None = None) -> None:
        """Advance through the decisions before `stop`; by default, through all."""
        stop = len(self.plan.rows) if stop is None else stop
        while not self._follow(self.tape, self.plan, self.accounts, self.journal, stop):
            self._enlarge_journal()

    def _enlarge_journal(self) -> None:
        """Enough for the whole plan at the pace so far, so that a long one is copied only once."""
        used, room = self.entries, len(self.journal.entries)
        size, done = 3 * room // 2, max(self.account["placed"], 1) / len(self.plan.rows)
        if 2 * len(used) > room:  # else a wide book has only just been bought, which sets no pace
            size = max(size, int(1.1 * len(used) / done))
        entries = np.zeros(size, ENTRY)
        entries.view(np.uint8)[: used.nbytes] = used.view(np.uint8)  # not field by field
        self.journal = self.journal._replace(entries=entries)

    @property
    def entries(self) -> Array:
        return self.journal.entries[: self.journal.used[0]]

    def entries_of(self, *kinds: int) -> Array:
        """A copy of the journal's entries of these kinds."""
        return self.entries.compress(np.isin(self.entries["kind"], kinds))

    @property
    def slots(self) -> Array:
        return self.accounts.slots[0, : self.account["count"]]

    def copied(self) -> tuple[bytes, bytes]:
        """The account and its slots as they are now. No copy is quicker."""
        totals, count, slots = self._memory
        return totals.tobytes(), slots[: count[0] * _SLOT_BYTES].tobytes()

    @cached_property
    def _memory(self) -> tuple[memoryview, memoryview, memoryview]:
        totals, slots = self.accounts.totals, self.accounts.slots[0]
        return totals.view(np.uint8).data, totals["count"].data, slots.view(np.uint8).data

    def net_returns(self, decisions: int | None = None) -> Floats:
        """Accounts by weeks, after costs. The weeks after a ruin return 0.

        A decision on the last day has no week, so what it paid counts in the week before.
        """
        decisions = len(self.plan.rows) if decisions is None else decisions
        marks = self.accounts.marks[:, : decisions + 1]
        if decisions and self.plan.rows[decisions - 1] == self.plan.untils[decisions - 1]:
            marks = np.delete(marks, -2, axis=1)
        before = marks[:, :-1]
        return np.divide(marks[:, 1:], before, out=np.ones_like(before), where=before > 0) - 1

    def state(self, first: int, last: int) -> State:
        """The account on rows `first` to `last`, which it counts from 0."""
        account, entries = self.accounts.totals[:1].copy(), _fields(self.entries)
        account["day"] -= first
        account["stalest"] = np.maximum(account["stalest"] - first, 0)
        entries["row"] = entries["row"] - first
        live, slots = self.slots, np.zeros(len(self.slots), SLOT)  # the rest of a slot is scratch
        kept, entered = ["stock", "weight"], live["entry_day"]
        if self.tape.terms.keeps_positions:
            kept += ["status", "obstacle", "units", "price", "order", "drift", "shares"]
            entered = np.where(live["units"] != 0, entered, last)
            slots["entry_price"] = np.where(live["units"] != 0, live["entry_price"], 0)
            slots["traded_day"] = np.where(live["units"] != 0, live["traded_day"], last) - first
            working = live["status"] == WORKING
            slots["filled"] = np.where(working, live["filled"], 0)
            # Counted from the last day, which is then what an older state's zero means.
            slots["order_row"] = np.where(working, live["order_row"] - last, 0)
        slots["entry_day"] = entered - first
        for name in kept:
            slots[name] = live[name]
        claims = self.accounts.claims[0, : self.account["claim_count"]].copy()
        claims["priced_day"] -= first
        claims["written_off_day"] -= first
        return {
            "marks": self.accounts.marks[0, : self.account["placed"] + 1],
            "equity": self.journal.equity[first : last + 1],
            "cash": self.journal.cash[first : last + 1],
            **prefixed("account", _fields(account)),
            **prefixed("slots", _fields(slots)),
            **prefixed("claims", _fields(claims)),
            **prefixed("entries", entries),
        }

    def restore(self, state: State, where: Placement, rescaling: Floats) -> None:
        """Take up a `state`. Prices of its slots are `rescaling` times what they were, if known."""
        first, columns = where
        account = _records(under("account", state), ACCOUNT)
        account["day"] += first
        account["stalest"] += first
        self.accounts.totals[:] = account
        slots, factors = _records(under("slots", state), SLOT), np.nan_to_num(rescaling, nan=1.0)
        slots["stock"] = columns[slots["stock"]]
        slots["traded_day"] += first
        slots["entry_day"] += first
        slots["order_row"] += first + len(state["equity"]) - 1
        slots["price"] *= factors
        slots["entry_price"] *= factors
        slots["units"] /= factors
        slots["order"] /= factors
        slots["filled"] /= factors
        self.accounts.slots[0, : len(slots)] = slots
        if self.account["claim_count"]:
            self._restore_claims(_records(under("claims", state), CLAIM), where)
        self.accounts.marks[0, : len(state["marks"])] = state["marks"]
        entries, journal = _records(under("entries", state), ENTRY), self.journal
        entries["row"] += first
        entries["stock"] = columns[entries["stock"]]
        journal.used[0] = len(entries)
        self.journal = journal._replace(entries=np.concatenate((entries, journal.entries)))
        days = slice(first, first + len(state["equity"]))
        journal.equity[days], journal.cash[days] = state["equity"], state["cash"]

    def _restore_claims(self, claims: Array, where: Placement) -> None:
        """Each keeps its worth at its last price, however the newer market has rescaled that."""
        claims["stock"] = where.columns[claims["stock"]]
        claims["priced_day"] += where.first
        claims["written_off_day"] += where.first
        prices = self.tape.close[claims["priced_day"], claims["stock"]]
        factors = np.nan_to_num(prices / claims["price"], nan=1.0)
        claims["price"] *= factors
        claims["units"] /= factors
        self.accounts.claims[0, : len(claims)] = claims

    def correct(self, entries: Array, units: Floats, decided_that_day: bool) -> None:
        """Book `CORRECTION`s, and give the slots their true `units`.

        Corrections that are dated on the account's last day restate it. Others show at the next.
        """
        account, journal, slots = self.account, self.journal, self.slots
        slots["status"][(units != slots["units"]) & (slots["status"] == WORKING)] = UNSIZED
        changed = (units != 0) & (slots["units"] != 0)
        gained = np.divide(units, slots["units"], np.ones(len(units)), where=changed)
        slots["entry_price"] /= gained
        slots["shares"] = np.rint(slots["shares"] * gained)
        slots["units"] = units
        balance = account["cash"] - account["owed"] - entries["value"].sum()
        account["cash"], account["owed"] = max(balance, 0.0), max(-balance, 0.0)
        used, day = int(journal.used[0]), account["day"]
        self.journal = journal._replace(entries=np.insert(journal.entries, used, entries))
        journal.used[0] += len(entries)
        if entries["row"][0] == day:
            equity = max(account["equity"] + (entries["held"] - entries["value"]).sum(), 0.0)
            if decided_that_day:
                self.accounts.marks[0, account["placed"] - 1] += equity - account["equity"]
            account["equity"] = account["known_equity"] = journal.equity[day] = equity
            account["ruined"], journal.cash[day] = equity == 0, balance if equity else 0.0

    def reopen_decision(self) -> None:
        """Take back a last decision whose orders were not tried, since its target may change."""
        if self.account["rolling"] and self.tape.terms.keeps_positions and self.tape.terms.fill_lag:
            self.account["placed"] -= 1
            self.slots["status"] = IDLE

    def restore_plan(self, plan: State, where: Placement) -> None:
        """Take up the stored decisions, where they were not known in advance."""
        self._reserve(len(plan["weights"]))
        for name, values in plan.items():
            if name in ("rows", "untils"):
                values = values + where.first
            into = getattr(self.plan, name)
            into[..., : values.shape[-1]] = where.columns[values] if name == "stocks" else values
