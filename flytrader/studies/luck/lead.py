"""The book's lead over the average picker, block by block.

The average picker has the same positions, each spread evenly over the stocks that could have been
chosen, or over those like the stock. The lead is the characteristic selectivity of Daniel,
Grinblatt, Titman and Wermers (1997): Σ position · (its return − that mean) / equity, before costs.
"""

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from flytrader.core.arrays import Array, Bools, Dates, Floats, Ints, by_radix
from flytrader.core.memo import Memo
from flytrader.core.pool import in_chunks
from flytrader.costs.universe import members_of
from flytrader.data.panel.rolling import rows_per_chunk
from flytrader.engine.ledger.ledger import plan_between
from flytrader.engine.ledger.price_marks import add_up_growth
from flytrader.engine.record import Record
from flytrader.engine.spells import spells_of
from flytrader.reports.measures.performance import curve_of
from flytrader.studies.luck.lead_kernel import Blocks, Held, add_up_leads
from flytrader.studies.luck.peers import MOST_GROUPS, grouping_key, peer_groups

BLOCK_DAYS = 5
_ROUND_OFF = 1e-13
_NO_STRAYS = np.empty((0, 0))


class _Picker:
    """An average picker: blocks by stocks, each one's group or -1, and the groups' mean growth.

    No weight changes either, so runs share them. Growth is worked out for the days asked for.
    """

    def __init__(self, groups: Array, count: int, days: int) -> None:
        self.groups, self._count = groups, count
        self._growth, self._known = np.full((days, count + 1), np.nan), np.zeros(days, np.bool_)

    def growth(self, record: Record, spans: Ints) -> Floats:
        """Days by groups, and then the whole pool's; NaN for an empty one."""
        tape, last = record.ledger.tape, int(record.ledger.account["day"])
        spans = spans[~self._known[spans[:, 0]]]

        def some(first: int, stop: int) -> None:
            part, sums = spans[first:stop], np.zeros((2, stop - first, self._count))
            add_up_growth(tape, last, part, self.groups, *sums)
            totals, counts = (np.column_stack((each, each.sum(axis=1))) for each in sums)
            self._growth[part[:, 0]] = totals / np.where(counts > 0, counts, np.nan)

        in_chunks(some, len(spans), rows_per_chunk(4 * self.groups.shape[1]))
        self._known[spans[:, 0]] = True
        return self._growth


class Stakes:
    """Some weeks of a run in blocks, and every sum that was at stake in each.

    A block is a period, or five days of a longer one. It begins at the close of its row in `rows`,
    and its returns run from the fills that follow that close to those that follow its last. A stake
    is a position after a block's first fills, or a later fill inside the block.
    """

    def __init__(self, record: Record, weeks: slice = slice(None)) -> None:
        self._record, self._lag = record, record.ledger.tape.terms.fill_lag
        self._plan = plan_between(record.ledger.plan, *weeks.indices(record.periods)[:2])
        firsts, lasts = (rows[weeks] for rows in record.boundaries)
        block = max(BLOCK_DAYS // record.panel.bar_days, 1)
        counts = -((firsts - lasts) // block)
        week = np.repeat(np.arange(len(counts)), counts)
        places = np.arange(len(week)) - (counts.cumsum() - counts)[week]
        self.rows: Ints = firsts[week] + block * places
        self._stops = np.minimum(self.rows + block, lasts[week])
        self.days: Dates = record.panel.dates[np.append(self.rows, lasts[-1])]
        self._day_count = len(record.panel.dates) + self._lag

    @cached_property
    def _stakes(self) -> tuple[tuple[Ints, Ints, Floats], Blocks, Ints]:
        """The spells, the blocks, and from each day that begins a stake a span to its end."""
        stocks, firsts, units, _ = spells_of(self._record)
        starts, ends = self.rows + self._lag, self._stops + self._lag
        days = np.arange(self._day_count)
        block_of = np.maximum(starts.searchsorted(days, "right") - 1, 0)
        inside = (starts[block_of] < days) & (days < ends[block_of])
        late = np.flatnonzero(inside[firsts])
        within = block_of[firsts[late]]
        by_stock = by_radix(stocks[late])
        late = late[by_stock[by_radix(within[by_stock])]]
        begun = np.append(starts, np.flatnonzero(np.bincount(firsts[late])))

        curve = curve_of(self._record)
        equity = curve.equity[curve.rows.searchsorted(self.rows, "right") - 1]
        late_starts = within.searchsorted(np.arange(len(starts) + 1))
        blocks = Blocks(self.rows, ends, np.where(equity > 0, equity, np.inf), late, late_starts)
        spans = np.column_stack((begun, ends[block_of[begun]], block_of[begun]))
        return (stocks, firsts, units), blocks, spans

    def _walk(self, groups: Array, growth: Floats, strays: Floats = _NO_STRAYS) -> Floats:
        (spells, blocks, _), ledger = self._stakes, self._record.ledger
        stocks, leads = groups.shape[1], np.empty((2, len(self.rows)))
        held = Held(
            np.zeros(stocks), np.zeros(stocks // 64 + 1, np.int64), np.empty(stocks, np.int64)
        )
        last = int(ledger.account["day"])
        add_up_leads(ledger.tape, last, spells, blocks, groups, growth, held, leads, strays)
        return np.where(np.abs(leads) > _ROUND_OFF, leads, 0.0)

    @cached_property
    def _pooled(self) -> Bools:
        panel = self._record.panel
        priced = ~np.isnan((panel.seen_close if self._record.timeline else panel.close)[self.rows])
        return self._record.pool(self.rows) & priced

    @property
    def selects(self) -> bool:
        """Whether any decision did other than to hold its whole pool in equal weights."""
        plan, held = self._plan, np.diff(self._plan.starts)
        if not len(holding := np.flatnonzero(held)):
            return False
        for some in (holding[:1], holding):  # the first nearly always tells
            if (held[some] != self._record.pool(plan.rows[some]).sum(axis=1)).any():
                return True
            entries = plan.weights[: plan.starts[some[-1] + 1]]
            most, least = (
                end.reduceat(entries, plan.starts[some]) for end in (np.maximum, np.minimum)
            )
            if (most - least > _ROUND_OFF).any():
                return True
        choices = self._record.pool(plan.rows)
        return not choices[np.repeat(np.arange(len(held)), held), plan.stocks[0]].all()

    def _picker(self, count: int, key: Hashable, groups: Callable[[], Array]) -> _Picker:
        record = self._record
        memo = record.panel.memo if record.timeline is None else record.timeline.universe.memo
        memo = Memo() if record.passes_over else memo  # that pool is the run's own
        ledger, last = record.settings.ledger, int(record.ledger.account["day"])
        terms = record.settings.fills_at, ledger.write_off_days, ledger.delisting_return, last
        blocks = self.rows.tobytes(), self._stops.tobytes()
        return memo.keep("average pickers", lambda: Memo(4)).keep(
            (count, key, *blocks, record.settings.rules, *terms),
            lambda: _Picker(groups(), count, self._day_count),
        )

    def leads(self, matched: bool = True) -> Floats:
        """Two rows by block, as shares of its opening equity: over the pool, and over like stocks.

        A stock without a group meets the pool, and so do all unless `matched`.
        """
        record, plan, spans = self._record, self._plan, self._stakes[2]
        pool = like = self._picker(1, None, lambda: self._pooled.astype(np.int8) - 1)
        if matched and len(plan.weights):
            like = self._picker(
                MOST_GROUPS,
                grouping_key(record, plan),
                lambda: peer_groups(record, plan, self.rows, self._pooled),
            )
        growth = like.growth(record, spans), pool.growth(record, spans)[:, -1]
        return self._walk(like.groups, np.column_stack(growth))

    @property
    def outside_membership(self) -> float:
        """The mean share of equity, long or short, in stocks that were no members at the time."""
        groups = members_of(self._record.panel)[self.rows].astype(np.int8) - 1
        strays, days = np.zeros(groups.shape), self._stops - self.rows
        self._walk(groups, np.zeros((self._day_count, 2)), strays)
        blocks, stocks = np.divmod(np.flatnonzero(strays != 0), groups.shape[1])
        by_stock = by_radix(stocks)
        return float((np.abs(strays[blocks, stocks]) * days[blocks])[by_stock].sum() / days.sum())
