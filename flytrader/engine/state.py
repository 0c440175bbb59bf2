"""An account's running state as named arrays, from which it can go on in a newer market.

Days are places in the stored `calendar` and stocks are places in the stored `tickers`, so
nothing depends on the rows and columns of the market that the run had.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.brains.state_files import as_array, from_array
from flytrader.core.arrays import Array, Dates, Floats, Ints, State, frozen, prefixed, under
from flytrader.core.pickling import Portable
from flytrader.costs.model import charges_of
from flytrader.data.panel.panel import Panel
from flytrader.engine.corrections import corrections_of, fills_of, missing_units, prices_of
from flytrader.engine.ledger.arrays import BASKET
from flytrader.engine.ledger.basket import daily_gains, weekly_gains
from flytrader.engine.ledger.ledger import Ledger, Placement, empty_plan, tape_of
from flytrader.engine.older_state import (
    find_entries,
    positions_from_trades,
    units_beyond_trades,
    with_drifts,
)
from flytrader.engine.record import Record
from flytrader.engine.trader import Trader

FORMAT_VERSION = 3
RECENT_DAYS = 60  # of the holdings' prices are kept, to see whether a vendor has rescaled them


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
    decided: State = {}
    if trader is not None:
        first, last = int(trader.timeline.rows[trader.first_week]), int(trader.untils[-1])
        decided = trader.state(first)
    elif record.timeline is not None:  # it followed others' decisions, and never goes on
        rows = record.timeline.rows
        eligible = np.packbits(record.choices(rows), axis=1)
        decided = {"rows": rows - first, "untils": ledger.plan.untils - first, "eligible": eligible}
    elif not (ledger.tape.terms.keeps_positions or ledger.account["ruined"]):
        ledger = _before_last_valuation(record)
    recent, held = slice(max(last + 1 - RECENT_DAYS, first), last + 1), ledger.slots["stock"]
    closes = panel.close[recent].take(held, axis=1)
    raw_closes = panel.market.close[np.ix_(panel.market_rows[recent], held)]
    fills = fills_of(record) if ledger.tape.terms.keeps_positions else ledger.entries[:0]
    labels = {"tickers": panel.market.tickers, "currencies": panel.market.currencies}
    plan = plan._replace(rows=plan.rows - first, untils=plan.untils - first)
    return {
        "format_version": np.array([FORMAT_VERSION]),
        "labels": as_array(labels | {"stages": record.stages}),
        "calendar": panel.dates[first : last + 1].astype(np.int64),
        "recent_close": closes,
        "recent_raw_close": np.where(np.isnan(closes), np.nan, raw_closes),
        "fill_prices": prices_of(record, fills).astype(np.float32),
        **ledger.state(first, last),
        **prefixed("plan", plan._asdict()),
        **prefixed("trader", decided),
    }


class AccountState(Portable):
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
        self.has_new_days = True  # in the run that takes it up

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

    def _placed(self, record: Record) -> Placement:
        first = int(np.searchsorted(record.panel.dates, self.calendar[0]))
        return Placement(first, self.columns_in(record.panel.market.column_of))

    def rescalings(self, record: Record) -> Floats:
        """By slot: the new close over the stored one, on the first and the last day with both."""
        first, columns = self._placed(record)
        old, stop = self.state["recent_close"], first + len(self.calendar)
        new = record.panel.close[stop - len(old) : stop, columns[self.state["slots.stock"]]]
        known = np.isfinite(ratios := new / old)
        days = known.argmax(axis=0), len(old) - 1 - known[::-1].argmax(axis=0)
        factors: Floats = ratios[np.array(days), np.arange(old.shape[1])]
        return factors

    def continued(self, record: Record) -> Record:
        """A new record of given weights, taken up where the stored one stopped."""
        self.restore_ledger(record)
        record.ledger.reopen_decision()
        return _Continued(**vars(record), origin=self)

    def _fill(self, record: Record) -> tuple[State, Floats]:
        """Each holding keeps its value. Returns the state in today's format, and `rescalings`."""
        state, where = with_drifts(self.state, record), self._placed(record)
        if "entries.held" not in state:
            state = state | {"entries.held": positions_from_trades(state, record, where)}
        ledger, rescalings = record.ledger, self.rescalings(record)
        ledger.restore(state, where, rescalings[1])
        if "slots.entry_day" not in state:
            find_entries(record)
        return state, rescalings

    def reopened(self, panel: Panel, settings: Settings, hedged: bool) -> Record:
        """The account as its run ended, to be measured and not continued. It needs no brain."""
        tape = tape_of(panel, settings, charges_of(panel, settings)[0], hedged)
        plan = empty_plan(len(self.state["plan.rows"]), len(self.state["plan.weights"]))
        record = Record(
            panel, settings, Ledger(tape, plan, settings.ledger.capital), (), self.stages
        )
        where = self._placed(record)
        record.ledger.restore_plan(under("plan", self._fill(record)[0]), where)
        if plan.basket.any():
            days, eligible = self.decision_days()
            rows, members = panel.dates.searchsorted(days), where.columns[eligible.nonzero()[1]]
            ends = np.append(self._trader["rows"][1:], len(self.calendar) - 1)
            untils = where.first + self._trader.get("untils", ends)
            starts = np.append(0, eligible.sum(axis=1).cumsum())
            price = daily_gains if tape.terms.keeps_positions else weekly_gains
            price(tape, frozen(rows), frozen(untils), frozen(starts), frozen(members), tape.basket)
        if not (tape.terms.keeps_positions or self._trader):
            record.ledger.follow()  # see `_before_last_valuation`
        return record

    def restore_ledger(self, record: Record) -> None:
        """Fill a new account. Each holding keeps its value, unless its past was corrected."""
        ledger, (state, rescalings) = record.ledger, self._fill(record)
        if ledger.tape.terms.keeps_positions and len(fills_of(record)):
            stored = state.get("fill_prices")
            missing = (
                units_beyond_trades(record)
                if stored is None
                else missing_units(record, stored, rescalings)
            )
            if missing.any():
                row = int(ledger.account["day"]) + self.has_new_days
                ledger.correct(
                    *corrections_of(record, missing, row), self.last_decision == self.last_day
                )

    def restore_trader(self, trader: Trader) -> None:
        """Fill the account that a trader has just opened on the stored decision days and more."""
        where = self._placed(trader.record)
        self.restore_ledger(trader.record)
        trader.record.ledger.restore_plan(
            under("plan", with_drifts(self.state, trader.record)), where
        )
        trader.restore(self._trader, self.stages, where)
