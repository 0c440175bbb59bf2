"""The result of a backtest."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.brains.checkpoint import Checkpoint
from flytrader.brains.state_files import state_bytes
from flytrader.core.days import parse_day
from flytrader.engine.loop import Trader
from flytrader.engine.record import Record
from flytrader.engine.state import state_of
from flytrader.reports.measures.benchmark import benchmark_levels, benchmark_name
from flytrader.reports.measures.limits import given_limits, limits_of, membership_limits
from flytrader.reports.measures.performance import curve_of
from flytrader.reports.run_folder import Run
from flytrader.reports.terminal.backtest import backtest_text
from flytrader.studies.luck.luck import SELECTION_TESTS, luck_of
from flytrader.studies.run.given_files import given_bytes
from flytrader.studies.run.strategy import Strategy
from flytrader.studies.run.summary import summary_of
from flytrader.studies.school.school import Exam
from flytrader.studies.study import Study, provenance

if TYPE_CHECKING:
    import pandas as pd

STATE_FILE = "state.safetensors"


def state_hash(content: bytes) -> str:
    """Kernels check no bounds, so a state is used only if it is the one that its run wrote."""
    return hashlib.sha256(content).hexdigest()[:32]


def _table(name: str) -> "cached_property[pd.DataFrame]":
    """A table that is built when first read, so that a run which needs none never loads pandas."""

    def build(result: "Result") -> "pd.DataFrame":
        table: pd.DataFrame = getattr(import_module("flytrader.reports.measures.tables"), name)(
            result.record
        )
        return table

    return cached_property(build)


class Result(Study):
    """`summary` is a mapping; `weeks`, `days`, `trades` and the other tables are DataFrames."""

    weeks = _table("weeks_table")
    days = _table("days_table")
    trades = _table("trades_table")
    unfilled = _table("unfilled_table")
    targets = _table("targets_table")
    holdings = _table("holdings_table")
    scores = _table("scores_table")

    def __init__(
        self,
        record: Record,
        strategy: Strategy,
        start: Any,
        end: Any,
        trader: Trader | None = None,
        exams: tuple[Exam, ...] = (),
        bodies: Mapping[str, Any] | None = None,
        luck_weeks: slice = slice(None),
        other_seeds: Sequence[float] = (),
    ) -> None:
        self.record, self.strategy, self.trader, self.exams = record, strategy, trader, exams
        self.settings, self.market = record.settings, record.panel.market
        self._asked = {
            name: None if day is None else str(parse_day(day))
            for name, day in (("start", start), ("end", end))
        }
        self._bodies = {stage: body for stage, body in (bodies or {}).items() if body}
        self.luck = luck_of(record, luck_weeks)
        self.summary = summary_of(record, self.luck, other_seeds=other_seeds)

    def __repr__(self) -> str:
        title = (
            f"{self.strategy.labels[0]} on {self.market.name}, {self.settings.rules.label} rules"
        )
        benchmark, draws = benchmark_name(self.record.panel), self.settings.luck.draws
        return backtest_text(title, self.summary, benchmark, draws, self.limits)

    @cached_property
    def limits(self) -> list[str]:
        """What a reader must know before believing the result."""
        strategy = self.strategy
        limits = [*membership_limits(self.summary["outside_membership"]), *limits_of(self.record)]
        for kind, given in (("weights", strategy.weights), ("scores", strategy.scores)):
            limits += given_limits(self.record, given, kind) if given else []
        if strategy.checkpoint is not None and strategy.checkpoint.missing:
            missing = ", ".join(strategy.checkpoint.missing)
            limits.append(f"The checkpoint lacks {missing}; starting values stand in.")
        return limits

    @cached_property
    def lead(self) -> "pd.DataFrame":
        """The lead over the average picker in each block; empty without a paired test."""
        import pandas as pd

        return self.luck.tables().get("lead", pd.DataFrame(columns=["date", *SELECTION_TESTS]))

    @cached_property
    def returns(self) -> "pd.Series[float]":
        """Daily returns after costs, indexed by date, as quantstats takes them."""
        import pandas as pd

        curve = curve_of(self.record)
        dates = pd.DatetimeIndex(self.record.panel.dates[curve.rows], name="date").as_unit("ns")
        returns = curve.equity / np.append(self.record.ledger.capital, curve.equity[:-1]) - 1
        return pd.Series(returns, dates, name="strategy").iloc[int(returns[0] == 0) :]

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The brains as the run left them; None if neither has anything to remember."""
        if self.trader is None:
            return None
        last_decision = self.record.panel.dates[self.record.plan.rows[-1]]
        picker, timer = self.trader.picker, self.trader.timer
        left = Checkpoint.of(picker, timer, self.strategy.labels, self.settings, last_decision)
        return left if self.trader.learners or left.stock_state or left.market_state else None

    @property
    def request(self) -> dict[str, Any]:
        """What was asked for besides the settings, and whether each brain's learning is saved."""
        brains = (self.trader.picker, self.trader.timer) if self.trader else ()
        return {
            **self._asked,
            "brain": self.strategy.labels[0],
            "market_brain": self.strategy.labels[1],
            "inputs": list(self.strategy.inputs),
            "resumable": [getattr(brain, "can_resume", True) for brain in brains],
        }

    @cached_property
    def run(self) -> Run:
        import pandas as pd

        record, trader = self.record, self.trader
        document = provenance("backtest", self.market, self.settings) | {
            "request": self.request,
            "benchmark": benchmark_name(record.panel),
            "summary": self.summary,
            "limits": self.limits,
            "currency_gain": float(record.ledger.account["currency_gain"]),
            "luck_observed": self.luck.observed,
        }
        names = ("weeks", "days", "trades", "unfilled", "targets", "holdings")
        tables = {name: getattr(self, name) for name in names} | self.luck.tables()
        if self.exams:
            tables["exams"] = pd.DataFrame(self.exams)
        if trader is not None:
            tables["brain"] = self._brain_table(trader)
            if self._bodies:
                by_stage = {stage: slopes() for stage, slopes in self._bodies.items()}
                tables["preferences"] = pd.DataFrame(
                    {"input": trader.timeline.input_names, **by_stage}
                )
        state = self._state(tables.get("brain"))
        document["state_hash"] = state_hash(state)
        return Run(document, tables, self._files() | {STATE_FILE: state})

    def _brain_table(self, trader: Trader) -> "pd.DataFrame":
        from flytrader.reports.measures.tables import brain_table

        return brain_table(self.record, trader.untils)

    def _state(self, brain: "pd.DataFrame | None") -> bytes:
        """What an update goes on from, with the past figures that newer data could not give."""
        panel, state = self.record.panel, state_of(self.record, self.trader)
        rows = np.searchsorted(panel.dates.astype(np.int64), state["calendar"])
        state["benchmark"] = benchmark_levels(panel)[rows]
        if brain is not None:
            state["rank_ic"] = brain["rank_ic"].to_numpy()
        return state_bytes(state)

    def _files(self) -> dict[str, bytes]:
        strategy, files = self.strategy, {}
        for name, given in (("weights", strategy.weights), ("scores", strategy.scores)):
            if given is not None:
                files[f"given_{name}.safetensors"] = given_bytes(given, self.record.panel.market)
        for name, checkpoint in (("start", strategy.checkpoint), ("end", self.checkpoint)):
            if checkpoint is not None:
                files |= checkpoint.files(f"checkpoints/{name}")
        return files
