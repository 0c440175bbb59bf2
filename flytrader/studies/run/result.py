"""The result of a job."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.brains.checkpoint import Checkpoint
from flytrader.brains.state_files import state_bytes
from flytrader.core.arrays import Floats
from flytrader.core.pool import alongside
from flytrader.core.seals import hashes_of
from flytrader.data.market import Market
from flytrader.data.panel.benchmark import benchmark_levels, benchmark_name
from flytrader.data.parts import Finding
from flytrader.engine.state import state_of
from flytrader.reports.measures.doubts import repairs_of
from flytrader.reports.measures.limits import given_limits, limits_of, membership_limits
from flytrader.reports.measures.portfolio_limits import portfolio_limits
from flytrader.reports.run_folder import BOOK
from flytrader.studies.luck.luck import SELECTION_TESTS, Luck, luck_of
from flytrader.studies.run.driver import Course
from flytrader.studies.run.fingerprints import code_hashes
from flytrader.studies.run.given_files import given_bytes
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import BACKTEST, SCHOOL, UNTRAINED, DateRange
from flytrader.studies.run.strategy import Brains
from flytrader.studies.run.summary import summary_of
from flytrader.studies.study import STATE_FILE, Study, provenance

if TYPE_CHECKING:
    import pandas as pd


def _table(name: str) -> "cached_property[pd.DataFrame]":
    """A table that is built when first read, so that a run which needs none never loads pandas."""
    return cached_property(lambda result: result._table(name))


class Preferences(dict[str, Callable[[], Floats]]):
    """By stage, how the stock brain's score moved with each input, if it can tell."""

    def note(self, stage: str, brains: Brains) -> None:
        worth_showing = stage != UNTRAINED and (stage != SCHOOL or brains.exams)
        if worth_showing and (slopes := brains.picker.preferences()):
            self[stage] = slopes


class Result(Study):
    """`summary` is a mapping; `weeks`, `days`, `trades` and the other tables are DataFrames.

    `stages` has a summary for each stage. The last is judged, and only that has luck tests.
    """

    kind = "backtest"
    has_stored_past = False  # which its market's prices may since have revised
    market: Market
    weeks = _table("weeks")
    days = _table("days")
    trades = _table("trades")
    unfilled = _table("unfilled")
    targets = _table("targets")
    holdings = _table("holdings")
    scores = _table("scores")
    _brain = _table("brain")

    def __init__(
        self,
        job: Job,
        course: Course,
        preferences: Mapping[str, Callable[[], Floats]],
        other_seeds: Sequence[float] = (),
        luck_weeks: slice | None = None,
    ) -> None:
        self.job, self.course, self._preferences = job, course, preferences
        self.market, self.strategy, self.settings = job.market, job.strategy, job.settings
        self.trader, self.exams = course.trader, course.brains.exams if course.brains else ()
        *earlier, (last, judged) = course.stages.items()
        self.record, self.luck = judged.record, luck_of(judged.record, luck_weeks or judged.weeks)
        self.summary = summary_of(judged.record, self.luck, judged.weeks, other_seeds)
        self.stages = {name: summary_of(each.record, Luck(), each.weeks) for name, each in earlier}
        self.stages[last] = self.summary

    def _table(self, name: str) -> "pd.DataFrame":
        from flytrader.studies.run.stage_tables import table_of

        return table_of(name, self.course)

    @cached_property
    def limits(self) -> list[str]:
        """What a reader must know before believing the result."""
        strategy = self.strategy
        limits = membership_limits(self.summary["outside_membership"])
        limits += [limit for record in self.course.records[::-1] for limit in limits_of(record)]
        for kind, given in (("weights", strategy.weights), ("scores", strategy.scores)):
            limits += given_limits(self.record, given, kind) if given else []
        weights = strategy.weights
        dated = weights is not None and not weights.fixed
        limits += portfolio_limits(self.record, weights is not None or strategy.weighs, dated)
        if strategy.checkpoint is not None and strategy.checkpoint.missing:
            missing = ", ".join(strategy.checkpoint.missing)
            limits.append(f"The checkpoint lacks {missing}; starting values stand in.")
        return list(dict.fromkeys(limits))

    @cached_property
    def lead(self) -> "pd.DataFrame":
        """The lead over the average picker in each block; empty without a paired test."""
        import pandas as pd

        return self.luck.tables().get("lead", pd.DataFrame(columns=["date", *SELECTION_TESTS]))

    @cached_property
    def repairs(self) -> "pd.DataFrame":
        """Each repair of the prices up to the run's last day."""
        import pandas as pd

        from flytrader.reports.text_columns import with_text_columns

        table = pd.DataFrame(repairs_of(self.record), columns=list(Finding._fields))
        table = with_text_columns(table, *Finding._fields)
        return table[["date", "ticker", "kind", "detail"]].astype({"date": "datetime64[s]"})

    @cached_property
    def _returns(self) -> "pd.DataFrame":
        import pandas as pd

        from flytrader.reports.measures.sources import returns_table

        return pd.concat(map(returns_table, self.course.records))

    @cached_property
    def returns(self) -> "pd.Series[float]":
        """Daily returns after costs, indexed by date, as quantstats takes them."""
        return self._returns["strategy"]

    @cached_property
    def benchmark_returns(self) -> "pd.Series[float]":
        """The benchmark's returns over the same days as `returns`."""
        return self._returns["benchmark"]

    @cached_property
    def positions(self) -> "pd.DataFrame":
        """The value of each stock at each close of `days`; negative for a short."""
        from flytrader.reports.measures.sources import positions_table

        return positions_table(self.course.records)

    @cached_property
    def contributions(self) -> "pd.DataFrame":
        """By ticker: `gross`, each cost and `net`, over the weeks that `summary` covers."""
        from flytrader.reports.measures.sources import contributions_table

        return contributions_table(self.record, self.course.last.weeks, self.has_stored_past)

    @cached_property
    def drawdowns(self) -> "pd.DataFrame":
        """Each fall from a peak in the weeks that `summary` covers, deepest first."""
        from flytrader.reports.measures.sources import drawdowns_table

        return drawdowns_table(self.record, self.course.last.weeks)

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The brains as the run left them; None if neither has anything to remember."""
        if (brains := self.course.brains) is None:
            return None
        last_decision = self.record.panel.dates[self.record.plan.rows[-1]]
        left = Checkpoint.of(*brains[:2], self.strategy.labels, self.settings, last_decision)
        return left if brains.learn or left.stock_state or left.market_state else None

    @property
    def request(self) -> dict[str, Any]:
        """What was asked for besides the settings, and whether each brain's learning is saved."""
        brains = self.course.brains.by_role.values() if self.course.brains else ()
        return {
            **(self.job.stages[BACKTEST] or DateRange())._asdict(),
            **self.job.request,
            "resumable": [getattr(brain, "can_resume", True) for brain in brains],
        }

    @property
    def document(self) -> dict[str, Any]:
        return provenance(self.kind, self.market, self.settings) | {
            "request": self.request,
            "benchmark": benchmark_name(self.record.panel),
            "summary": self.summary,
            "limits": self.limits,
            "currency_gain": self.course.last.currency_gain,
            "luck_observed": self.luck.observed,
        }

    def _tables(self) -> dict[str, "pd.DataFrame"]:
        import pandas as pd

        names = ("weeks", "days", "trades", "unfilled", "targets", "holdings", "drawdowns")
        tables = {name: getattr(self, name) for name in names} | self.luck.tables()
        tables["contributions"] = self.contributions.reset_index()
        if self.market.groups is not None:
            from flytrader.reports.measures.sources import groups_table

            tables["stock_groups"] = groups_table(self.record, self.contributions.index)
        if len(self.repairs):
            tables["repairs"] = self.repairs
        if self.exams:
            tables["exams"] = pd.DataFrame(self.exams)
        if self.trader is not None:
            tables["brain"] = self._brain
            if by_stage := {stage: slopes() for stage, slopes in self._preferences.items()}:
                inputs = {"input": self.trader.timeline.input_names}
                tables["preferences"] = pd.DataFrame(inputs | by_stage)
        return tables

    def _contents(self) -> tuple[dict[str, "pd.DataFrame"], dict[str, bytes]]:
        tables: dict[str, pd.DataFrame] = {}
        if self.trader is not None:
            self.trader.timeline.shed()
        files, brain = self._files(), None if self.trader is None else self._brain
        alongside(
            lambda: files.update({STATE_FILE: self._state(brain)} | self._book()),
            lambda: tables.update(self._tables()),
        )
        return tables, files

    def _book(self) -> dict[str, bytes]:
        from flytrader.reports.book_file import account_book
        from flytrader.reports.measures.sources import positions_in_parts

        return {BOOK: account_book(self.days, positions_in_parts(self.course.records))}

    def _state(self, brain: "pd.DataFrame | None") -> bytes:
        """What an update goes on from, with the past figures that newer data could not give."""
        panel, state = self.record.panel, state_of(self.record, self.trader)
        rows = np.searchsorted(panel.dates.astype(np.int64), state["calendar"])
        state["benchmark"] = benchmark_levels(panel)[rows]
        state["cash_rate"] = self.record.ledger.tape.cash_rate[rows]
        if brain is not None:
            state["rank_ic"] = brain["rank_ic"].to_numpy()
        return state_bytes(state)

    def _fingerprints(self) -> dict[str, Any]:
        unstored = {} if self.kind == Result.kind else self._given_files()
        return {"code_hashes": self._code_hashes(), "given_hashes": hashes_of(unstored)}

    def _code_hashes(self) -> dict[str, str]:
        return code_hashes(self.strategy, self.course.brains, self.settings)

    def _given_files(self) -> dict[str, bytes]:
        strategy, files = self.strategy, {}
        for name, given in (("weights", strategy.weights), ("scores", strategy.scores)):
            if given is not None:
                files[f"given_{name}.safetensors"] = given_bytes(given, self.record.panel.market)
        if strategy.checkpoint is not None:
            files |= strategy.checkpoint.files("checkpoints/start")
        return files

    def _files(self) -> dict[str, bytes]:
        left = self.checkpoint
        return self._given_files() | ({} if left is None else left.files("checkpoints/end"))
