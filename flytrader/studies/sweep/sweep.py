"""A sweep: many backtests that differ in a few settings, in one table."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from flytrader.core.errors import DataError
from flytrader.core.keywords import spelled_out
from flytrader.data.market import Market
from flytrader.reports.pages import best_cell, sweep_verdict
from flytrader.reports.pages.verdict import EAGER_PICKERS, SIGNIFICANT
from flytrader.reports.run_folder import Rows, claim, read_document
from flytrader.studies.run.choices import BacktestChoices
from flytrader.studies.run.job import Job
from flytrader.studies.study import Study, provenance
from flytrader.studies.sweep.best_cell import best_cell_tests
from flytrader.studies.sweep.cells import CellResult, require_any_finished
from flytrader.studies.sweep.curves import curves_of
from flytrader.studies.sweep.identity import identity_of
from flytrader.studies.sweep.journal import STORED_NAME, FinishedCells, record_of
from flytrader.studies.sweep.plan import SweepPlan, plan_of
from flytrader.studies.sweep.table import cell_labels, cells_table, equity_table, rows_of
from flytrader.studies.sweep.venue import Venue

if TYPE_CHECKING:
    import pandas as pd


class Sweep(Study):
    """`cells` has a row for each backtest, and `equity` a column; `summary` is a mapping."""

    market: Market

    def __init__(
        self, plan: SweepPlan, outcomes: list[CellResult], identity: str, resumed: int
    ) -> None:
        self._plan, self._outcomes, self._identity = plan, outcomes, identity
        self._cell_rows = rows = rows_of(plan, outcomes)
        self.varied, self.curves = list(plan.labels), curves_of(plan, rows)
        self.cells = cells_table(rows)
        work, centre = plan.work, plan.centre
        self.market, self._strategy = work.subjects[work.cells[centre].subject]
        self.settings = work.settings[centre]
        self._resumed = resumed

    @cached_property
    def summary(self) -> dict[str, Any]:
        plan, outcomes, rows = self._plan, self._outcomes, self._cell_rows
        tests = best_cell_tests(plan, outcomes)
        details = sweep_verdict.details(rows, self.varied, self.curves, rows[plan.centre])
        warning = sweep_verdict.sweep_leak_warning(rows)
        return {
            "cells": len(rows),
            "failed": sum(outcome.error is not None for outcome in outcomes),
            "resumed": self._resumed,
            "suspected_leak": warning is not None,
            "leak_warning": warning,
            "headline": sweep_verdict.headline(rows),
            "details": details + best_cell.reasons(tests) + plan.notes,
            **tests,
            **{key: value for key, value in self.curves.items() if key != "cost_curves"},
        }

    @cached_property
    def equity(self) -> "pd.DataFrame":
        """Daily equity: dates by the varied values, NaN outside a cell's run."""
        labels = cell_labels(self._cell_rows, self.varied)
        return equity_table(self._outcomes).set_axis(labels, axis="columns")

    @cached_property
    def limits(self) -> list[str]:
        """Those of the central cell, of each market and brain, and of the largest capital."""
        outcomes, count, centre = self._outcomes, len(self._outcomes), self._plan.centre
        limits = list(outcomes[centre].limits)
        for outcome, row in zip(outcomes, self._cell_rows, strict=True):
            for line in outcome.limits:
                if line not in outcomes[centre].limits:
                    where = sweep_verdict.changes(row, self._cell_rows[centre], self.varied)
                    limits.append(f"With {where}: {line}")
        limits = [line.replace("unfilled.csv", "a backtest's unfilled.csv") for line in limits]
        if ruined := sum(bool(outcome.summary.get("ruined")) for outcome in outcomes):
            limits.append(f"Equity reached zero in {ruined:,} of {count:,} cells.")
        drawn = any(row["pickers"] or row["p_timing"] for row in self._cell_rows)
        draws = max(settings.luck.draws for settings in self._plan.work.settings)
        if drawn and count / (draws + 1) >= SIGNIFICANT:
            limits.append(
                f"With {draws:,} draws no test that draws can pass Holm's correction for "
                f"{count:,} cells. That needs luck.draws of {20 * count:,} or more."
            )
        if any(row["pickers"] for row in self._cell_rows):
            limits.append(EAGER_PICKERS)
        limits += sweep_verdict.resumed_limits(self._resumed, count)
        limits.append("The corrections count this sweep's cells, and nothing you tried before.")
        return list(dict.fromkeys(limits))

    @property
    def document(self) -> dict[str, Any]:
        return provenance("sweep", self.market, self.settings) | {
            "request": Job(self.market, self._strategy, self.settings, {}).request,
            "sweep_hash": self._identity,
            "varied": self.varied,
            **self.curves,
            "summary": self.summary,
            "limits": self.limits,
        }

    def _rows(self) -> dict[str, Rows]:
        return {"cells": self._cell_rows}

    def _contents(self) -> tuple[dict[str, "pd.DataFrame"], dict[str, bytes]]:
        finished = (outcome for outcome in self._outcomes if not outcome.error)
        files = {
            "equity.parquet": equity_table(self._outcomes).rename(columns=str).to_parquet(),
            STORED_NAME: b"".join(record_of(outcome, self._identity) for outcome in finished),
        }
        return {"cells": self.cells.drop(columns="other_seeds")}, files


@spelled_out
def sweep(
    market: Any = None,
    grid: Mapping[str, Any] | None = None,
    *,
    seeds: int | None = None,
    executor: Any = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    report: bool = True,
    fresh: bool = False,
    **choices: Unpack[BacktestChoices],
) -> Sweep:
    """Run `backtest` for every combination of the `grid`'s values, and for `seeds` seeds.

    A key is any setting, or market, brain, market_brain, portfolio, weights, start, end, rules
    or costs. Its values are a list, or a dict of labels and values. With neither `grid` nor
    `seeds`, the commission, the capital, the seed and the starting day are varied one at a time.

    Cells run on all local cores, on an `executor` (concurrent.futures, or a Dask client), or on
    the Dask cluster at `scheduler`. A sweep that was stopped goes on where it was, unless `fresh`.
    With `out` it is saved there. The other arguments are those of `backtest`.
    """
    plan = plan_of({"market": market, **choices}, grid, seeds)
    venue, identity = Venue.of(executor, scheduler), identity_of(plan.work)
    stored = _stored_cells(out, identity)
    if out is not None:
        claim(out, overwrite or bool(stored))
    journal = FinishedCells(identity)
    outcomes, resumed = venue.finish(plan.work, journal, fresh, [] if overwrite else stored)
    require_any_finished(outcomes)
    swept = Sweep(plan, outcomes, identity, resumed)
    if out is not None:
        swept.keep(out, report, overwrite or bool(stored))
    if not any(outcome.error for outcome in outcomes):  # until then, finished cells stay on disk
        journal.discard()
    return swept


def _stored_cells(out: str | Path | None, identity: str) -> list[Path]:
    """The cells in `out`, if it holds this same sweep."""
    with suppress(DataError):
        if out is not None and read_document(out).get("sweep_hash") == identity:
            return [Path(out, STORED_NAME)]
    return []
