"""The book's lead over the average picker, block by block.

The average picker has the same positions, each spread evenly over the stocks that could have been
chosen, or over those like the stock. The lead is the characteristic selectivity of Daniel,
Grinblatt, Titman and Wermers (1997): Σ position · (its return − that mean) / equity, before costs.
"""

from functools import cached_property

import numpy as np

from flytrader.core.arrays import Array, Bools, Dates, Floats, Ints, frozen
from flytrader.core.memo import Memo
from flytrader.core.pool import in_chunks
from flytrader.costs.universe import members_of
from flytrader.data.panel.rolling import rows_per_chunk
from flytrader.engine.ledger.ledger import plan_between
from flytrader.engine.ledger.price_marks import add_up_growth
from flytrader.engine.record import Record
from flytrader.engine.spells import spells_of, unit_prices
from flytrader.reports.measures.performance import curve_of
from flytrader.studies.luck.peers import MOST_GROUPS, peer_groups

BLOCK_DAYS = 5
_ROUND_OFF = 1e-13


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
        self._find_stakes()

    def _find_stakes(self) -> None:
        record, spells = self._record, spells_of(self._record)
        starts, ends = self.rows + self._lag, self._stops + self._lag
        held, blocks = spells.held_on(starts)
        within = np.maximum(starts.searchsorted(spells.firsts, "right") - 1, 0)
        late = np.flatnonzero((starts[within] < spells.firsts) & (spells.firsts < ends[within]))
        before = np.where(np.diff(spells.stocks, prepend=-1), 0, np.roll(spells.units, 1))
        units = np.append(spells.units[held], spells.units[late] - before[late])
        self._stocks, self._openers = spells.stocks[np.append(held, late)], len(held)
        self._blocks = np.append(blocks, within[late])

        # Each day on which a stake begins needs its own mean return to the block's end.
        late_days, firsts, which = np.unique(spells.firsts[late], True, True)
        of_span = np.append(np.arange(len(starts)), within[late[firsts]])
        self._spans = np.column_stack((np.append(starts, late_days), ends[of_span], of_span))
        self._span = np.append(blocks, len(starts) + which)

        curve = curve_of(record)
        equity = curve.equity[curve.rows.searchsorted(self.rows, "right") - 1]
        units /= np.where(equity > 0, equity, np.inf)[self._blocks]
        self._put_in, self._got_out = (
            units * unit_prices(record, self._spans[self._span, side], self._stocks)
            for side in range(2)
        )

    @cached_property
    def _pooled(self) -> Bools:
        panel = self._record.panel
        priced = ~np.isnan((panel.seen_close if self._record.timeline else panel.close)[self.rows])
        return self._record.pool(self.rows) & priced

    @property
    def selects(self) -> bool:
        """Whether any decision did other than to hold its whole pool in equal weights."""
        plan, held = self._plan, np.diff(self._plan.starts)
        choices = self._record.pool(plan.rows)
        if ((held > 0) & (held != choices.sum(axis=1))).any():
            return True
        if not choices[np.repeat(np.arange(len(held)), held), plan.stocks[0]].all():
            return True
        firsts = plan.starts[:-1][held > 0]
        most, least = (end.reduceat(plan.weights, firsts) for end in (np.maximum, np.minimum))
        return bool((most - least > _ROUND_OFF).any())

    def _mean_growth(self, groups: Array, count: int) -> Floats:
        """Spans by groups, and then the whole pool's; NaN for an empty one."""
        tape, last = self._record.ledger.tape, int(self._record.ledger.account["day"])
        totals, counts = np.zeros((2, len(self._spans), count))

        def some(first: int, stop: int) -> None:
            part = slice(first, stop)
            add_up_growth(tape, last, self._spans[part], groups, totals[part], counts[part])

        in_chunks(some, len(self._spans), rows_per_chunk(4 * groups.shape[1]))
        totals, counts = (np.column_stack((each, each.sum(axis=1))) for each in (totals, counts))
        return frozen(totals / np.where(counts > 0, counts, np.nan))

    def _pool_growth(self) -> Floats:
        """No weight and no cost changes it, so the runs of a sweep share it."""
        record = self._record
        memo = record.panel.memo if record.timeline is None else record.timeline.universe.memo
        memo = Memo() if record.passes_over else memo  # that pool is the run's own
        ledger, last = record.settings.ledger, int(record.ledger.account["day"])
        terms = record.settings.fills_at, ledger.write_off_days, ledger.delisting_return, last
        key = (self._spans.tobytes(), record.settings.rules, *terms)
        return memo.keep("pool growth", lambda: Memo(4)).keep(
            key, lambda: self._mean_growth(self._pooled.astype(np.int8) - 1, 1)
        )

    def lead(self, matched: bool = False) -> Floats:
        """By block, as a share of its opening equity. A stock without a group meets the pool."""
        if not len(self._stocks):
            return np.zeros(len(self.rows))
        if matched:
            groups = peer_groups(self._record, self._plan, self.rows, self._pooled)
            group = groups[self._blocks, self._stocks]
            growth = self._mean_growth(groups, MOST_GROUPS)[self._span, group]
        else:
            growth = self._pool_growth()[self._span, -1]
        gains = np.nan_to_num(self._got_out - self._put_in * growth)
        gains[self._idle] = 0
        lead = np.bincount(self._blocks, gains, len(self.rows))
        return np.where(np.abs(lead) > _ROUND_OFF, lead, 0.0)

    @cached_property
    def _idle(self) -> Bools:
        """A holding without a price at either end of a block is as good as cash."""
        close = self._record.panel.close
        idle: Bools = np.isnan(close[self.rows[self._blocks], self._stocks])
        places = np.flatnonzero(idle)
        ends = np.minimum(self._spans[self._span[places], 1], self._record.ledger.account["day"])
        idle[places] = np.isnan(close[ends, self._stocks[places]])
        return idle

    @property
    def outside_membership(self) -> float:
        """The mean share of equity, long or short, in stocks that were no members at the time."""
        blocks, stocks = self._blocks[: self._openers], self._stocks[: self._openers]
        outside = ~members_of(self._record.panel)[self.rows[blocks], stocks]
        days = self._stops - self.rows
        return float(
            (np.abs(self._put_in[: self._openers]) * days[blocks])[outside].sum() / days.sum()
        )
