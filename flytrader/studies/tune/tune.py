"""Tuning: a sweep's cells, chosen on earlier results only, and traded by one account."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from flytrader.core.errors import FlytraderError, SettingsError
from flytrader.core.keywords import spelled_out
from flytrader.core.seals import digest
from flytrader.costs.model import charges_of
from flytrader.data.panel.panel import Panel, panel_of
from flytrader.engine.ledger.ledger import tape_of
from flytrader.engine.portfolio.volatility import is_hedged
from flytrader.reports.pages.sweep_verdict import described, resumed_limits
from flytrader.studies.configure import changed
from flytrader.studies.run.choices import BacktestChoices
from flytrader.studies.run.date_range import first_row, last_row
from flytrader.studies.run.fingerprints import code_hashes
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import one_stage
from flytrader.studies.run.strategy import ranks_stocks
from flytrader.studies.sweep.cells import CellResult, Work, require_any_finished
from flytrader.studies.sweep.grid import known_key, why_not_chosen
from flytrader.studies.sweep.identity import identity_of
from flytrader.studies.sweep.journal import FinishedCells
from flytrader.studies.sweep.plan import SweepPlan, plan_of
from flytrader.studies.sweep.venue import Venue
from flytrader.studies.tune.account import Follower
from flytrader.studies.tune.choosing import chosen_cells, measured
from flytrader.studies.tune.result import Choices, Tuned
from flytrader.studies.tune.walk import MEASURE, REFIT, Walk


@spelled_out
def tune(
    market: Any = None,
    grid: Mapping[str, Any] | None = None,
    *,
    refit: int | str = REFIT,
    first_window: int | str | None = None,
    window: int | str | None = None,
    measure: str = MEASURE,
    seeds: int | None = None,
    executor: Any = None,
    scheduler: str | None = None,
    fresh: bool = False,
    **choices: Unpack[BacktestChoices],
) -> Tuned:
    """Walk forward through the `grid`: choose a cell on earlier results, trade it, and repeat.

    The cells run from `start`. One account opens after `first_window` (two years, or `window`),
    and every `refit` it moves to the cell with the best `measure` after costs: sharpe, return or
    information_ratio. That is taken over all earlier days, or over the last `window`. Lengths are
    trading days, or such as "13w", "6m" and "2y". The other arguments are those of `sweep`.
    Nothing is written until `Tuned.save`.
    """
    walk, venue = Walk.of(refit, first_window, window, measure), Venue.of(executor, scheduler)
    _require_choices(grid, seeds)
    plan = plan_of({"market": market, **choices}, grid, seeds)
    shared = plan.work.settings[0]
    panel = panel_of(plan.work.subjects[0].market, shared.rules, shared.money)
    _require_walkable(plan, panel, walk)
    work = _scripted(plan.work)
    journal, code = FinishedCells(identity_of(work)), _code_hashes(work)
    outcomes, resumed = venue.finish(work, journal, fresh)
    _require_finished(plan, outcomes)
    tuned = _walked(plan, panel, outcomes, walk, resumed, code)
    journal.discard()
    return tuned


def _require_choices(grid: Any, seeds: int | None) -> None:
    if seeds is None and (grid is None or (isinstance(grid, Mapping) and not grid)):
        raise SettingsError(
            "Tuning needs a grid of what to choose among, such as --grid book.size=10,20,40."
        )
    for key in map(known_key, grid if isinstance(grid, Mapping) else ()):
        if reason := why_not_chosen(key):
            raise SettingsError(
                f"Tuning cannot choose {key}: {reason}. Give it one value, or compare its values "
                "in a sweep."
            )


def _require_walkable(plan: SweepPlan, panel: Panel, walk: Walk) -> None:
    """All that can be refused before a cell has run."""
    if len(plan.points) < 2:
        raise SettingsError(
            "The grid has one cell, so there is nothing to choose. Give more values."
        )
    if len(_hedges(plan.work, panel)) > 1:
        raise SettingsError(
            "One account cannot follow these cells: those with book.sides=both hedge their "
            "currency, and the others do not. Tune them apart, or set rules.neutral_currency=false."
        )
    cell = plan.work.cells[0]
    first, last = (
        0 if cell.start is None else first_row(panel, cell.start),
        last_row(panel, cell.end),
    )
    if (last - first) * panel.bar_days <= walk.first_window:
        raise walk.too_short(panel, first, last)


def _hedges(work: Work, panel: Panel) -> set[bool]:
    """Whether the cells hedge a currency."""
    ranks = [ranks_stocks(own.request) for _, own in work.subjects]
    return {
        panel.has_foreign_stocks and is_hedged(settings, ranks=ranks[cell.subject])
        for cell, settings in zip(work.cells, work.settings, strict=True)
    }


def _scripted(work: Work) -> Work:
    """Only the account is explained, and tested for luck."""
    cells = [cell._replace(explained=False, scripted=True) for cell in work.cells]
    return Work(work.subjects, cells, [changed(own, {"luck.draws": 0}) for own in work.settings])


def _code_hashes(work: Work) -> dict[str, str]:
    """Of every cell's code, since one that was never chosen also shaped the choices."""
    found: dict[str, list[str]] = {}
    for _, strategy in work.subjects:
        for name, hashed in code_hashes(strategy, None, work.settings[0]).items():
            found.setdefault(name, []).append(hashed)
    return {
        name: digest("".join(hashes).encode()) if len(set(hashes)) > 1 else hashes[0]
        for name, hashes in found.items()
    }


def _require_finished(plan: SweepPlan, outcomes: list[CellResult]) -> None:
    require_any_finished(outcomes)
    if failed := [outcome for outcome in outcomes if outcome.error]:
        places = zip(plan.labels.items(), plan.points[failed[0].number], strict=True)
        first = {key: labels[at] for (key, labels), at in places}
        raise FlytraderError(
            f"{len(failed):,} of {len(outcomes):,} cells failed, and choosing among the others "
            "would use the knowledge that they will not. Mend or remove them. "
            f"With {described(first, list(first))}: {failed[0].error}"
        )


def _walked(
    plan: SweepPlan,
    panel: Panel,
    outcomes: list[CellResult],
    walk: Walk,
    resumed: int,
    code: dict[str, str],
) -> Tuned:
    work, terms = plan.work, plan.work.settings[0]
    charges, notes = charges_of(panel, terms)
    tape = tape_of(panel, terms, charges, _hedges(work, panel).pop())
    first = max(int(outcome.script["rows"][0]) for outcome in outcomes)
    last = max(int(outcome.script["untils"][-1]) for outcome in outcomes)
    decisions = np.unique(np.concatenate([outcome.script["rows"] for outcome in outcomes]))
    refits = walk.refit_rows(panel, first, last, decisions)
    figures = measured(panel, tape, outcomes, walk.measure, *walk.windows(panel, first, refits))
    cells = chosen_cells(figures)

    used = np.unique(cells).tolist()
    latest = work.cells[cells[-1]]
    market, strategy = work.subjects[latest.subject]
    job = Job(market, strategy, work.settings[latest.number], one_stage(latest._asdict()))
    among_eligible = any(own.weights is None for _, own in work.subjects)
    follower = Follower(panel, job.settings, tape, outcomes, last, among_eligible)
    record = follower.account(refits, cells)
    of_cells = (note for cell in used for note in outcomes[cell].limits)
    record.notes = (*notes, *of_cells, *resumed_limits(resumed, len(outcomes)))
    return Tuned(
        job, record, walk, Choices(refits, cells, figures.max(axis=1)), plan, follower, code
    )
