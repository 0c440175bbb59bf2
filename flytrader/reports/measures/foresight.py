"""Foresight: how well a run's weights line up with the returns that came next.

Nobody predicts returns well, so a high figure means that the weights knew the future.
"""

import math

import numpy as np

from flytrader.brains.inputs.ranks import order_of, ranks_of
from flytrader.core.arrays import Floats, Ints, aligned_zeros
from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.core.memo import Memo
from flytrader.core.pool import in_chunks
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.record import Record
from flytrader.reports.measures.foresight_kernels import Looks, foresight_scores, later_returns
from flytrader.reports.measures.foresight_limits import HONEST_LIMITS, Foresight
from flytrader.reports.measures.statistics import whole_windows

_LOOKS_PER_HORIZON = 3  # windows that overlap more than this add time, and little else
_VECTOR = 64  # padded to whole vectors, the counting loop has no slow tail
_COUNTS_PER_SORT = 80  # sorting all stocks costs as much as counting the ranks of so many
_SORTED_CELLS = 1 << 17
_SCORED_CELLS = 1 << 19


class _Outlook:
    """The returns that followed some decision days. No weight changes them, so runs share them.

    Only the held stocks are ranked, until that has cost as much as to sort them all, once.
    """

    def __init__(self, close: Floats, rows: Ints, bar_days: int) -> None:
        self._close, self._counted, self._sorted = close, 0, Memo(1)
        horizons = np.rint(np.array(list(HONEST_LIMITS)) / bar_days).astype(np.int64)  # in bars
        stretches = (rows - rows[0])[:, np.newaxis] // (horizons // _LOOKS_PER_HORIZON).clip(1)
        first_of_stretch = np.diff(stretches, axis=0, prepend=-1) > 0
        inside = (horizons > 0) & (rows[:, np.newaxis] + horizons < len(close))
        decisions, columns = np.divmod(np.flatnonzero(first_of_stretch & inside), len(horizons))
        unsorted = np.empty((0, close.shape[1]), np.uint16), np.empty(0, np.int64)
        self._looks = Looks(
            decisions, rows[decisions], rows[decisions] + horizons[columns], *unsorted
        )
        self._decisions = len(rows)
        self.by_horizon = [np.flatnonzero(columns == column) for column in range(len(horizons))]
        self.covered = np.empty(len(decisions), np.int64)  # the decisions that a look stands for
        for stretch, looks in zip(stretches.T, self.by_horizon, strict=True):
            own = decisions[looks]
            self.covered[looks] = stretch.searchsorted(stretch[own], "right") - own

    def looks_for(self, entries: int) -> Looks:
        self._counted += entries
        if self._counted <= _COUNTS_PER_SORT * self._decisions:
            return self._looks
        return self._sorted.keep("ranks", self._with_ranks)

    def _with_ranks(self) -> Looks:
        looks, stocks = self._looks, self._close.shape[1]
        codes, counts = np.empty((len(looks.rows), stocks), np.uint16), np.empty_like(looks.rows)

        def some(first: int, stop: int) -> None:
            part, table = slice(first, stop), np.empty((stop - first, stocks), np.float32)
            later_returns(self._close, looks.rows[part], looks.later_rows[part], table)
            largest = np.finfo(np.float64).max  # a return that overflowed still has a rank
            codes[part], counts[part] = ranks_of(table.astype(np.float64).clip(-largest, largest))

        in_chunks(some, len(codes), _SORTED_CELLS // stocks)
        return looks._replace(codes=codes, counts=counts)


def foresight_of(record: Record) -> list[Foresight]:
    """One figure for each horizon. Given weights are all known before the ledger has run."""
    plan = record.ledger.plan if record.timeline is None else record.plan
    close, bar_days = record.panel.close[: plan.untils[-1] + 1], record.panel.bar_days

    def measure() -> list[Foresight]:
        outlook = record.panel.memo.keep("outlooks", lambda: Memo(2)).keep(
            (plan.rows.tobytes(), len(close)), lambda: _Outlook(close, plan.rows, bar_days)
        )
        return _measure(plan, close, outlook, bar_days)

    return record.plan_memo.keep(("foresight", len(plan.rows), len(close)), measure)


def _by_weight(plan: Plan) -> tuple[Ints, Ints, Floats]:
    """Its starts, stocks and weights, with each decision's weights ascending."""
    starts, stocks, weights = plan.starts, plan.stocks[0].copy(), plan.weights.copy()
    falls = np.zeros(len(weights) + 1, np.bool_)
    np.less(weights[1:], weights[:-1], out=falls[1:-1])
    falls[starts] = False

    def some(first: int, stop: int) -> None:
        entries, sizes = slice(starts[first], starts[stop]), np.diff(starts[first : stop + 1])
        used = np.arange(sizes.max()) < sizes[:, np.newaxis]
        table = np.full(used.shape, np.nan)
        table[used] = weights[entries]
        order = (order_of(ranks_of(table).codes) + starts[first:stop, np.newaxis])[used]
        stocks[entries], weights[entries] = stocks[order], weights[order]

    if falls.any():
        in_chunks(some, len(plan.rows), _SORTED_CELLS // int(np.diff(starts).max()))
    return starts, stocks, weights


def _measure(plan: Plan, close: Floats, outlook: _Outlook, bar_days: int) -> list[Foresight]:
    looks, targets, stocks = outlook.looks_for(len(plan.weights)), _by_weight(plan), close.shape[1]
    scores = np.empty((len(looks.rows), 2))

    def some(first: int, stop: int) -> None:
        returns = aligned_zeros((-(-stocks // _VECTOR) * _VECTOR,), np.float32)
        returns[stocks:] = np.nan
        scratch = returns, np.empty(stocks, np.uint16)
        foresight_scores(close, looks, first, targets, scratch, scores[first:stop])

    width = len(plan.weights) // len(plan.rows) + 1 if len(looks.codes) else stocks
    in_chunks(some, len(scores), _SCORED_CELLS // width)
    found, scored = [], ~np.isnan(scores[:, 0])
    for days, own in zip(HONEST_LIMITS, outlook.by_horizon, strict=True):
        known = own[scored[own]]
        rows, decisions = looks.rows[known] * bar_days, int(outlook.covered[known].sum())
        found.append(judged(days, scores[known, 0], scores[known, 1], rows, decisions))
    return found


def judged(days: int, scores: Floats, by_chance: Floats, rows: Ints, decisions: int) -> Foresight:
    """`by_chance` is the variance of each score among random books.

    Windows that overlap count as the whole ones that they cover. They are too much alike to show
    their own spread, so it is then at least that of random books. The limit leaves room for an
    honest Sharpe ratio of 1, which among a few assets wins most years.
    """
    if len(scores) < 2:
        mean = float(scores[0]) if len(scores) else np.nan
        return Foresight(days, mean, np.nan, decisions, HONEST_LIMITS[days])
    windows, chance = whole_windows(rows, days), by_chance.mean()
    variance = max(scores.var(ddof=1), chance if windows < len(scores) else 0)
    limit = max(HONEST_LIMITS[days], round(math.sqrt(chance * days / TRADING_DAYS_PER_YEAR), 2))
    return Foresight(days, float(scores.mean()), math.sqrt(variance / windows), decisions, limit)
