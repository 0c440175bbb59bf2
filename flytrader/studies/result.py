"""The result of a backtest."""

from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.brains.checkpoint import Checkpoint
from flytrader.core.days import parse_day
from flytrader.engine.loop import Trader
from flytrader.engine.record import Record
from flytrader.reports.benchmark import benchmark_name
from flytrader.reports.limits import limits_of
from flytrader.reports.performance import curve_of
from flytrader.reports.run_folder import Run
from flytrader.reports.terminal.backtest import backtest_text
from flytrader.studies.given_files import given_bytes
from flytrader.studies.luck import luck_of
from flytrader.studies.school import Exam
from flytrader.studies.strategy import Strategy
from flytrader.studies.study import Study, provenance
from flytrader.studies.summary import summary_of

if TYPE_CHECKING:
    import pandas as pd


def _table(name: str) -> "cached_property[pd.DataFrame]":
    """A table that is built when first read, so that a run which needs none never loads pandas."""

    def build(result: "Result") -> "pd.DataFrame":
        table: pd.DataFrame = getattr(import_module("flytrader.reports.tables"), name)(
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
    ) -> None:
        self.record, self.strategy, self.trader, self.exams = record, strategy, trader, exams
        self.settings, self.market = record.settings, record.panel.market
        self._asked = {
            name: None if day is None else str(parse_day(day))
            for name, day in (("start", start), ("end", end))
        }
        self._bodies = {stage: body for stage, body in (bodies or {}).items() if body}
        self.luck = luck_of(record)
        self.summary = summary_of(record, self.luck)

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
        limits = limits_of(self.record)
        for given in (strategy.weights, strategy.scores):
            limits += [finding.detail for finding in given.findings[:5]] if given else []
        if strategy.checkpoint is not None and strategy.checkpoint.missing:
            missing = ", ".join(strategy.checkpoint.missing)
            limits.append(f"The checkpoint lacks {missing}; starting values stand in.")
        return limits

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
        if self.trader is None or not self.trader.learners:
            return None
        last_decision = self.record.panel.dates[self.record.plan.rows[-1]]
        picker, timer = self.trader.picker, self.trader.timer
        return Checkpoint.of(picker, timer, self.strategy.labels, self.settings, last_decision)

    @cached_property
    def run(self) -> Run:
        import pandas as pd

        from flytrader.reports.tables import brain_table

        record, strategy, trader = self.record, self.strategy, self.trader
        document = provenance("backtest", self.market, self.settings) | {
            "request": {
                **self._asked,
                "brain": strategy.labels[0],
                "market_brain": strategy.labels[1],
                "inputs": list(strategy.inputs),
            },
            "benchmark": benchmark_name(record.panel),
            "summary": self.summary,
            "limits": self.limits,
            "currency_gain": float(record.ledger.account["currency_gain"]),
            "luck_observed": self.luck.observed,
        }
        names = ("weeks", "days", "trades", "unfilled", "targets", "holdings")
        tables = {name: getattr(self, name) for name in names}
        if self.luck.draws:
            tables["luck"] = pd.DataFrame(self.luck.draws)
        if self.exams:
            tables["exams"] = pd.DataFrame(self.exams)
        if trader is not None:
            tables["brain"] = brain_table(record, trader.untils)
            if self._bodies:
                by_stage = {stage: body.preferences() for stage, body in self._bodies.items()}
                tables["preferences"] = pd.DataFrame(
                    {"input": trader.timeline.input_names, **by_stage}
                )
        return Run(document, tables, self._files())

    def _files(self) -> dict[str, bytes]:
        strategy, files = self.strategy, {}
        for name, given in (("weights", strategy.weights), ("scores", strategy.scores)):
            if given is not None:
                files[f"given_{name}.safetensors"] = given_bytes(given, self.market)
        for name, checkpoint in (("start", strategy.checkpoint), ("end", self.checkpoint)):
            if checkpoint is not None:
                files |= checkpoint.files(f"checkpoints/{name}")
        return files
