"""An audit: does a strategy look ahead, and did the brain choose or did the seed?"""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from flytrader.brains.own import fresh_copy
from flytrader.brains.own_params import with_params
from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError, some
from flytrader.core.keywords import spelled_out
from flytrader.core.text import plain
from flytrader.data.market import Market
from flytrader.engine.record import Record
from flytrader.reports.measures.foresight import foresight_of
from flytrader.reports.pages.twin_verdict import Twin, twin_sentences
from flytrader.reports.run_folder import Rows
from flytrader.studies.audit import verdict as audit_verdict
from flytrader.studies.audit.look_ahead import (
    Cut,
    Findings,
    InputSubject,
    Rerunnable,
    RunSubject,
    cut_days,
    is_large,
    look_ahead_test,
)
from flytrader.studies.audit.twins import Recipe, twins_of
from flytrader.studies.market_code import cost_models
from flytrader.studies.run.backtest import run_backtest
from flytrader.studies.run.choices import BacktestChoices, InputChoices
from flytrader.studies.run.job import Job
from flytrader.studies.run.result import Result
from flytrader.studies.run.stages import BACKTEST, DateRange, one_stage
from flytrader.studies.run.strategy import named_inputs
from flytrader.studies.study import Study, provenance

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_CUTS = 3


@spelled_out
def audit(
    market: Any = None, *, cuts: int = DEFAULT_CUTS, **choices: Unpack[BacktestChoices]
) -> "Audit":
    """Test a strategy for look-ahead, and show its brain beside its twins.

    The arguments are those of `backtest`. The strategy is rerun with all data after each of
    `cuts` days cut off, and again with it replaced. Nothing is written until `Audit.save`.
    """
    if not isinstance(cuts, int | np.integer) or not 1 <= cuts <= 1000:
        raise SettingsError(f"cuts is {cuts!r}. Give a whole number from 1 to 1000.")
    job = Job.of(market, one_stage(choices), choices)
    runs, market = _Runs(job, choices["inputs"]), job.market
    unpinned, result = copy(runs), runs.run(market, Recipe({}, {}))
    runs.pin_start(result)
    subjects, days = _subjects(runs, market, result), cut_days(result.record, cuts)
    if subjects and not len(days):
        raise SettingsError(
            "An audit needs three decisions or more. Give a longer date range, or a shorter "
            "schedule.every."
        )
    if subjects and is_large(market):
        # Each rerun makes all the tables again, so the first run's go, and it is repeated last.
        del result
        market.memo.clear()
        # A user's code may read any later day, and merely fail where that day is cut off.
        own_code = job.strategy.own_code or job.strategy.inputs or cost_models(job.settings)
        found = look_ahead_test(market, subjects, days, near_only=not own_code)
        result = unpinned.run(market, Recipe({}, {}))
    else:
        found = look_ahead_test(market, subjects, days)
    twins, notes = twins_of(result, partial(runs.run, market))
    return Audit(result, job.settings, found, twins, [*_limits(result, subjects, found), *notes])


class _Runs:
    """Runs a strategy again and again, with its files loaded afresh and its objects copied."""

    def __init__(self, job: Job, inputs: InputChoices) -> None:
        self._job, self._inputs = job.with_settings({"luck.draws": 0}), inputs
        self._dates = job.stages[BACKTEST] or DateRange()

    def inputs(self) -> dict[str, Callable[..., Any]]:
        return {name: fresh_copy(code) for name, code in named_inputs(self._inputs).items()}

    def input(self, name: str) -> Callable[..., Any]:
        return with_params(self.inputs()[name], self._job.settings.params)

    def pin_start(self, result: Result) -> None:
        """A default start can depend on how far the data goes, and on the brain."""
        if (trader := result.trader) is not None:
            start = trader.timeline.panel.dates[trader.timeline.rows[trader.first_week]]
            self._dates = self._dates._replace(start=str(start))
            self._job = self._job.with_settings({"schedule.offset": 0})

    def run(self, market: Market, recipe: Recipe, end: Any = None) -> Result:
        job = self._job.unused().with_settings(recipe.settings)
        strategy = replace(job.strategy, inputs=self.inputs(), **recipe.strategy)
        stages = {BACKTEST: self._dates if end is None else self._dates._replace(end=str(end))}
        return run_backtest(replace(job, market=market, strategy=strategy, stages=stages))

    def subject(self, name: str, changes: Mapping[str, Any], original: Record) -> RunSubject:
        recipe = Recipe(dict(changes), {})
        return RunSubject(name, lambda market, end: self.run(market, recipe, end).record, original)


def _subjects(runs: _Runs, market: Market, result: Result) -> list[Rerunnable]:
    """All that can be rerun. Given weights and scores would only be read again."""
    strategy = result.strategy
    subjects: list[Rerunnable] = [
        InputSubject(name, partial(runs.input, name), market) for name in strategy.inputs
    ]
    only_ranks = strategy.labels[1] == "long" and result.record.top_books is not None
    if strategy.weights is not None or (strategy.scores and only_ranks):
        return subjects
    if not audit_verdict.hindsight_of(result.settings.rules):
        return [*subjects, runs.subject(audit_verdict.BRAIN, {}, result.record)]
    realistic = {"rules": "realistic"}
    fair = runs.run(market, Recipe(realistic, {})).record
    return [
        *subjects,
        runs.subject(audit_verdict.BRAIN, realistic, fair),
        runs.subject(audit_verdict.RULES, {}, result.record),
    ]


def _limits(result: Result, subjects: list[Rerunnable], found: Findings) -> list[str]:
    strategy, market, limits = result.strategy, result.market, []
    if market.simulated:
        limits.append("The prices are simulated. They say nothing about any real market.")
    if market.survivors_only:
        limits.append("The market holds survivors only: a look-ahead that no rerun can show.")
    unseen = [name for name in ("weights", "scores") if getattr(strategy, name)]
    if market.features:
        unseen.append("the features file")
    unseen += [
        f"the {subject.name}, which stays the same when prices change"
        for subject in subjects
        if isinstance(subject, InputSubject)
        and not (subject.reads_the_market or subject.name in found.erratic)
    ]
    if strategy.own_code:
        unseen.append("whatever your code reads from files or variables of its own")
    if unseen:
        limits.append(
            f"A rerun cannot check the dates of {'; or of '.join(unseen)}. Only foresight can, "
            "and it misses a weak leak."
        )
    spikes = {spike for s in subjects if isinstance(s, RunSubject) for spike in s.excused}
    if spikes:
        limits.append(
            "A spike is set aside only once it has reversed, and a split that is listed a day late "
            f"counts only then. So a comparison stopped the day before: {some(sorted(spikes))}."
        )
    return limits


class Audit(Study):
    """`summary` has the verdict; `cuts` and `twins` are DataFrames; `result` is the backtest."""

    def __init__(
        self,
        result: Result,
        settings: Settings,
        found: Findings,
        twins: list[Twin],
        limits: list[str],
    ) -> None:
        self.result, self.settings, self.limits = result, settings, limits
        self.market, self.foresight = result.market, foresight_of(result.record)
        self._cuts, self._twins = found.cuts, twins
        look_ahead = audit_verdict.look_ahead_sentences(found, self.foresight, settings.rules)
        choice, suspect = twin_sentences(twins), result.summary["suspected_leak"]
        self.looks_ahead = bool(found.leaks or suspect)
        self.summary: dict[str, Any] = {
            "looks_ahead": self.looks_ahead,
            "headline": audit_verdict.headline(found, self.foresight),
            "details": [*look_ahead, *choice],
            "leaks": list(found.leaks),
            "not_judged": sorted({*found.erratic, *found.failures}),
            "suspected_leak": suspect,
            "look_ahead": look_ahead,
            "choice": choice,
            **{key: result.summary[key] for key in ("start", "end", "years")},
        }

    @cached_property
    def cuts(self) -> "pd.DataFrame":
        import pandas as pd

        from flytrader.reports.text_columns import with_text_columns

        table = pd.DataFrame(self._cuts, columns=list(Cut._fields))
        table = with_text_columns(table, "method", "subject", "first_difference")
        return table.astype({"date": "datetime64[s]", "identical": "boolean"})

    @cached_property
    def twins(self) -> "pd.DataFrame":
        import pandas as pd

        from flytrader.reports.text_columns import with_text_columns

        table = with_text_columns(pd.DataFrame(self._twins, columns=list(Twin._fields)), "twin")
        return table.astype({name: "float64" for name in Twin._fields if name != "twin"})

    @property
    def figures(self) -> dict[str, Rows]:
        """The foresight and both tables, in JSON's own types."""
        figures = {
            "foresight": [one._asdict() | {"suspect": one.suspect} for one in self.foresight],
            "cuts": [cut._asdict() for cut in self._cuts],
            "twins": [twin._asdict() for twin in self._twins],
        }
        return {name: plain(rows) for name, rows in figures.items()}

    def _rows(self) -> dict[str, Rows]:
        return self.figures

    @property
    def document(self) -> dict[str, Any]:
        return provenance("audit", self.market, self.settings) | {
            "request": self.result.request,
            "summary": self.summary,
            "limits": self.limits,
            "foresight": self.figures["foresight"],
        }

    def _contents(self) -> tuple[dict[str, "pd.DataFrame"], dict[str, bytes]]:
        return {"cuts": self.cuts, "twins": self.twins}, {}
