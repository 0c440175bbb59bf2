"""Luck tests: would other stocks, or other timing, have done as well?"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from flytrader.core.arrays import Dates, Floats, Ints
from flytrader.core.pool import ahead, chunks
from flytrader.core.progress import task
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.ledger.ledger import Ledger, plan_between
from flytrader.engine.portfolio.portfolio import LONG
from flytrader.engine.record import Record
from flytrader.reports.measures.metrics import calendar_years
from flytrader.reports.measures.statistics import FEWEST_BLOCKS, mean_p, null_p
from flytrader.studies.luck.lead import Stakes
from flytrader.studies.luck.pickers import RandomPickers

if TYPE_CHECKING:
    import pandas as pd

SELECTION_TESTS = {"selection": False, "selection_matched": True}  # whether each is matched
FEWEST_TIMED_WEEKS = 17
PUBLISHED_SHORTEST_SHIFT = 8
PUBLISHED_FEWEST_WEEKS = 100  # on fewer, leaving out the short shifts gives too many false alarms
LARGE_PLAN = 50_000
FEWEST_REDUCED_DRAWS = 200
_ENTRIES_PER_CHUNK = 400_000  # bounds the time and memory of one call to the kernels
_PICKERS_PER_CHUNK = 50
_ROUND_OFF = 1e-13


@dataclass(frozen=True)
class Luck:
    """What the tests that apply have found. They are `selection`, `selection_matched` and `timing`.

    A paired test has `leads`, on the blocks that lie between its `days`. Any other has the
    mean weekly net return of each of its `draws`, to hold against the strategy's, `observed`.
    """

    observed: float = np.nan
    draws: dict[str, Floats] = field(default_factory=dict)
    leads: dict[str, Floats] = field(default_factory=dict)
    days: Dates = field(default_factory=lambda: np.empty(0, "datetime64[D]"))

    def p(self, test: str) -> float | None:
        """None if the test does not apply, or has too little to go on."""
        if test in self.draws:
            return null_p(self.observed - _ROUND_OFF, self.draws[test])
        if np.count_nonzero(self.leads.get(test, ())) < FEWEST_BLOCKS:
            return None
        return mean_p(self.leads[test])

    def annual_lead(self, test: str) -> float | None:
        if test not in self.leads:
            return None
        return float(self.leads[test].sum()) / calendar_years(self.days[0], self.days[-1])

    def tables(self) -> dict[str, "pd.DataFrame"]:
        """`luck` has a row for each draw, and `lead` one for each block."""
        import pandas as pd

        dates = {"date": self.days[:-1].astype("datetime64[s]")}
        tables = {"luck": self.draws, "lead": self.leads and dates | self.leads}
        return {name: pd.DataFrame(columns) for name, columns in tables.items() if columns}


class Trial:
    """Some weeks of a run, to be replayed from cash with other stocks or other timing."""

    def __init__(self, record: Record, weeks: slice) -> None:
        self.record = record
        self.first, self.stop, _ = weeks.indices(len(record.net))
        self.plan = plan_between(record.ledger.plan, self.first, self.stop)
        self.capital = float(record.ledger.accounts.marks[0, self.first])

    def net_returns(self, plan: Plan) -> Floats:
        """Accounts by weeks."""
        ledger = Ledger(self.record.ledger.tape, plan, self.capital, recorded=False)
        weeks_per_call = _ENTRIES_PER_CHUNK * len(plan.rows) // max(plan.stocks.size, 1)
        for _, stop in chunks(len(plan.rows), max(weeks_per_call, 1)):
            ledger.follow(stop)
        return ledger.net_returns()

    def mean_returns(self, plan: Plan) -> Floats:
        means: Floats = self.net_returns(plan).mean(axis=1)
        return means

    def picked_at_random(self, matched: bool, draws: int) -> Floats:
        pickers = RandomPickers(self.record, self.plan, matched)
        seeds = np.random.SeedSequence([self.record.settings.seed, matched]).generate_state(
            draws, np.uint64
        )
        size = int(np.clip(_ENTRIES_PER_CHUNK // len(self.plan.weights), 1, _PICKERS_PER_CHUNK))
        means = []
        with task("Matched random pickers" if matched else "Random pickers", draws) as advance:
            for some in ahead(
                lambda span: self.mean_returns(pickers.plan(seeds[slice(*span)])),
                chunks(draws, size),
            ):
                means.append(some)
                advance(len(some))
        return np.concatenate(means)

    def retimed(self, directions: Ints) -> Plan:
        """The recorded books, held in other directions."""
        assert self.record.top_books is not None
        plan = self.record.top_books.retimed(self.plan, self.first, directions)
        return plan_between(plan, 0, len(directions))

    def shifted(self, directions: Ints, draws: int) -> Floats:
        """Rotations of the directions. Drawing from all, even none, is what makes a test exact."""
        settings, weeks = self.record.settings, len(directions)
        as_published = not settings.rules.all_shifts and weeks >= PUBLISHED_FEWEST_WEEKS
        margin = PUBLISHED_SHORTEST_SHIFT if as_published else 0
        shifts = np.random.default_rng(settings.seed).integers(margin, weeks - margin, draws)
        distinct, which = np.unique(shifts, return_inverse=True)

        def some(span: tuple[int, int]) -> list[Floats]:
            plans = (self.retimed(np.roll(directions, shift)) for shift in distinct[slice(*span)])
            return [self.mean_returns(plan) for plan in plans]

        with task("Shifted timing"):
            means = [mean for part in ahead(some, chunks(len(distinct), 8)) for mean in part]
        shifted: Floats = np.concatenate(means)[which]
        return shifted


def luck_of(
    record: Record, weeks: slice = slice(None), draws: int | None = None, timing: bool = True
) -> Luck:
    """Run the tests that apply to these weeks, with `draws` where they draw, or else `luck.draws`.

    Selection does not apply to equal weights in every stock, nor timing to a single direction.
    A plan of over `LARGE_PLAN` positions gets fewer draws in proportion, down to a tenth.
    """
    draws = record.settings.luck.draws if draws is None else draws
    if not draws or not len(record.net[weeks]):
        return Luck()
    trial, stakes = Trial(record, weeks), Stakes(record, weeks)
    affordable = draws * LARGE_PLAN // max(len(trial.plan.weights), 1)
    draws = min(draws, max(affordable, draws // 10, FEWEST_REDUCED_DRAWS))
    found, leads = {}, {}
    if (selects := stakes.selects) and record.settings.rules.paired_test:
        leads = dict(zip(SELECTION_TESTS, stakes.leads(), strict=True))
    elif selects:
        found = {test: trial.picked_at_random(m, draws) for test, m in SELECTION_TESTS.items()}
    directions = record.directions[trial.first : trial.stop]
    timed = record.top_books is not None and len(np.unique(directions)) > 1
    if timing and timed and len(directions) >= FEWEST_TIMED_WEEKS:
        found["timing"] = trial.shifted(directions, draws)
    observed = float(trial.mean_returns(trial.plan)[0]) if found else np.nan
    return Luck(observed, found, leads, stakes.days)


def never_short(record: Record, weeks: slice = slice(None)) -> Floats:
    """The weekly net returns of holding the recorded long books throughout, starting from cash."""
    trial = Trial(record, weeks)
    plan = trial.retimed(np.full(trial.stop - trial.first, LONG))
    net: Floats = trial.net_returns(plan)[0]
    return net
