"""A sweep: many backtests that differ in a few settings, in one table."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from flytrader.core.errors import DataError, FlytraderError, SettingsError
from flytrader.core.keywords import spelled_out
from flytrader.core.progress import task
from flytrader.reports.pages import sweep_verdict
from flytrader.reports.pages.verdict import EAGER_PICKERS, SIGNIFICANT
from flytrader.reports.run_folder import Rows, claim, read_document
from flytrader.studies.run.choices import BacktestChoices
from flytrader.studies.study import Study, provenance
from flytrader.studies.sweep import executors
from flytrader.studies.sweep.cells import CellResult
from flytrader.studies.sweep.curves import curves_of
from flytrader.studies.sweep.identity import identity_of
from flytrader.studies.sweep.journal import STORED_NAME, FinishedCells, record_of
from flytrader.studies.sweep.local import run_locally
from flytrader.studies.sweep.plan import SweepPlan, plan_of
from flytrader.studies.sweep.table import cells_table, equity_table, rows_of

if TYPE_CHECKING:
    import pandas as pd


class Sweep(Study):
    """`cells` has a row for each backtest, and `equity` a column; `summary` is a mapping."""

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
        details = sweep_verdict.details(rows, self.varied, self.curves, rows[plan.centre])
        warning = sweep_verdict.sweep_leak_warning(rows)
        self.summary: dict[str, Any] = {
            "cells": len(rows),
            "failed": sum(outcome.error is not None for outcome in outcomes),
            "resumed": resumed,
            "suspected_leak": warning is not None,
            "leak_warning": warning,
            "headline": sweep_verdict.headline(rows),
            "details": details + plan.notes,
            **{key: value for key, value in self.curves.items() if key != "cost_curves"},
        }

    @cached_property
    def equity(self) -> "pd.DataFrame":
        """Daily equity: dates by the row numbers of `cells`, NaN outside a cell's run."""
        return equity_table(self._outcomes)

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
        if resumed := self.summary["resumed"]:
            limits.append(
                f"{resumed:,} of {count:,} cells come from an earlier run of this sweep. If your "
                "code reads files that have changed since, run it with --fresh."
            )
        limits.append("The corrections count this sweep's cells, and nothing you tried before.")
        return list(dict.fromkeys(limits))

    @property
    def document(self) -> dict[str, Any]:
        return provenance("sweep", self.market, self.settings) | {
            "request": self._strategy.request,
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
            "equity.parquet": self.equity.rename(columns=str).to_parquet(),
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
    if executor is not None and scheduler is not None:
        raise SettingsError("A sweep cannot use an executor and a scheduler together. Give one.")
    executor = executor if executor is None else executors.checked(executor)
    work, identity = plan.work, identity_of(plan.work)
    stored = _stored_cells(out, identity)
    if out is not None:
        claim(out, overwrite or bool(stored))
    journal = FinishedCells(identity)
    if fresh:
        journal.discard()
    else:
        journal.resume(*([] if overwrite else stored))
    waiting = [cell.number for cell in work.cells if cell.number not in journal.outcomes]
    if waiting:
        _run(plan, waiting, executor, scheduler, journal)
    outcomes = [journal.outcomes[cell.number] for cell in work.cells]
    if all(outcome.error for outcome in outcomes):
        raise FlytraderError(f"Every cell failed. The first: {outcomes[0].error}")
    swept = Sweep(plan, outcomes, identity, len(outcomes) - len(waiting))
    if out is not None:
        swept.keep(out, report, overwrite or bool(stored))
    if not swept.summary["failed"]:  # until then, finished cells stay on disk
        journal.discard()
    return swept


def _stored_cells(out: str | Path | None, identity: str) -> list[Path]:
    """The cells in `out`, if it holds this same sweep."""
    with suppress(DataError):
        if out is not None and read_document(out).get("sweep_hash") == identity:
            return [Path(out, STORED_NAME)]
    return []


def _run(
    plan: SweepPlan,
    numbers: list[int],
    executor: Any,
    scheduler: str | None,
    journal: FinishedCells,
) -> None:
    place = nullcontext(executor) if scheduler is None else executors.connected(scheduler)
    with task("Sweep", len(numbers)) as advance, place as workers:

        def finish(outcome: CellResult) -> None:
            journal.add(outcome)
            advance(1)

        if workers is None:
            run_locally(plan.work, numbers, finish)
        else:
            executors.run_on(workers, plan.work, numbers, finish)
