"""The result of tuning: the account's, with its choices and the best cell in hindsight."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.text import plain
from flytrader.engine.record import Record
from flytrader.reports.measures.metrics import annual_return
from flytrader.reports.measures.performance import curve_of
from flytrader.reports.pages import sweep_verdict
from flytrader.reports.run_folder import Rows
from flytrader.studies.run.driver import Course, Traded
from flytrader.studies.run.job import Job
from flytrader.studies.run.result import Result
from flytrader.studies.run.stages import BACKTEST
from flytrader.studies.study import STATE_FILE
from flytrader.studies.sweep.best_cell import best_cell_tests
from flytrader.studies.sweep.cells import CellResult
from flytrader.studies.sweep.plan import SweepPlan
from flytrader.studies.sweep.table import cells_table, rows_of
from flytrader.studies.tune.account import Follower
from flytrader.studies.tune.choosing import equity_on, measured
from flytrader.studies.tune.walk import Walk

if TYPE_CHECKING:
    import pandas as pd


class Choices(NamedTuple):
    """By refit: its row, the cell that was chosen, and the figure that it won with."""

    rows: Ints
    cells: Ints
    figures: Floats


class Tuned(Result):
    """The account's `Result`. `choices` has a row for each refit, and `cells` one for each cell.

    `settings` are those of the latest choice. `hindsight` has the daily equity of the best cell.
    """

    kind = "tune"

    def __init__(
        self,
        job: Job,
        record: Record,
        walk: Walk,
        choices: Choices,
        plan: SweepPlan,
        follower: Follower,
        code_hashes: dict[str, str],
    ) -> None:
        outcomes = follower.outcomes
        traded = Traded(record, slice(None), float(record.ledger.account["currency_gain"]))
        super().__init__(job, Course([record], {BACKTEST: traded}), {})
        self.walk, self.varied, self._code = walk, list(plan.labels), code_hashes
        self._cell_rows = rows_of(plan, outcomes)
        reached = choices.rows <= record.ledger.account["day"]  # a ruined account chooses no more
        choices = Choices(*(each[reached] for each in choices))
        self._choice_rows = self._listed(choices, outcomes)
        self.summary |= {
            "cells": len(outcomes),
            "refits": len(choices.rows),
            "switches": int(np.count_nonzero(np.diff(choices.cells))),
            **self._look_back(choices, follower),
            **best_cell_tests(plan, outcomes),
        }

    def _listed(self, choices: Choices, outcomes: list[CellResult]) -> Rows:
        panel, curve = self.record.panel, curve_of(self.record)
        edges = np.append(choices.rows, curve.rows[-1])
        own = curve.equity[curve.rows.searchsorted(edges, "right") - 1]
        own[0] = self.record.ledger.capital

        def growth(equity: Floats) -> float:
            return float(equity[1] / equity[0] - 1) if equity[0] else np.nan

        return [
            {
                "date": panel.dates[edges[at]],
                "cell": cell,
                **{key: self._cell_rows[cell][key] for key in self.varied},
                "measure": float(choices.figures[at]),
                "switched": bool(at and cell != choices.cells[at - 1]),
                "cell_return": growth(equity_on(panel, outcomes[cell], edges[at : at + 2])),
                "account_return": growth(own[at : at + 2]),
            }
            for at, cell in enumerate(choices.cells.tolist())
        ]

    def _look_back(self, choices: Choices, follower: Follower) -> dict[str, Any]:
        """The cells over the account's own days, by the same measure."""
        panel, ledger, rows = self.record.panel, self.record.ledger, curve_of(self.record).rows
        outcomes = follower.outcomes
        figures = measured(panel, ledger.tape, outcomes, self.walk.measure, rows[:1], rows[-1:])[0]
        best = int(figures.argmax())
        same = (choices.cells == best).all()
        curve = curve_of(self.record if same else follower.account(rows[:1], np.array([best])))
        self._hindsight = curve.equity[curve.rows.searchsorted(rows, "right") - 1]
        ends = np.array([equity_on(panel, outcome, rows[[0, -1]]) for outcome in outcomes])
        growth = ends[:, 1] / np.where(ends[:, 0] > 0, ends[:, 0], np.inf)
        chosen = np.nanprod([1 + row["cell_return"] for row in self._choice_rows])
        found: dict[str, Any] = {"hindsight_cell": best}
        hindsight = self._hindsight[-1] / ledger.capital
        rivals = {"hindsight": hindsight, "median": np.median(growth), "chosen": chosen}
        for name, grown in rivals.items():
            found[f"{name}_total_return"] = grown - 1
            found[f"{name}_annual_return"] = annual_return([grown - 1], self.summary["years"])
        return dict(plain(found))

    @cached_property
    def choices(self) -> "pd.DataFrame":
        """Each refit's cell, its measure then, and its and the account's return until the next."""
        return cells_table(self._choice_rows).astype({"date": "datetime64[s]"})

    @cached_property
    def cells(self) -> "pd.DataFrame":
        """As a sweep's without luck tests: each cell's whole run, the first window included."""
        return cells_table(self._cell_rows).drop(columns="other_seeds")

    @cached_property
    def hindsight(self) -> "pd.DataFrame":
        """The account's equity, had it followed the best cell in hindsight from its first day."""
        return self.days[["date"]].assign(equity=self._hindsight)

    def _table(self, name: str) -> "pd.DataFrame":
        if name == "scores":  # the account follows targets, and has no scores of its own
            import pandas as pd

            return pd.DataFrame(columns=["date", "ticker", "score"])
        return super()._table(name)

    @cached_property
    def limits(self) -> list[str]:
        limits = list(super().limits)
        if warning := sweep_verdict.sweep_leak_warning(self._cell_rows):
            limits.insert(0, warning)
        if np.ptp(self.record.directions) and self.settings.luck.draws:
            limits.append("Its timing of short weeks was not tested. A sweep tests each cell's.")
        limits.append(
            "The choices used no later result, but the grid is yours: if you drew it up knowing "
            "these years, or tried other grids, windows or measures, that is not corrected for."
        )
        return limits

    @property
    def document(self) -> dict[str, Any]:
        best = self._cell_rows[self.summary["hindsight_cell"]]
        return super().document | {
            "varied": self.varied,
            "walk": self.walk._asdict(),
            "hindsight": {key: best[key] for key in self.varied},
        }

    def _code_hashes(self) -> dict[str, str]:
        return self._code

    def _rows(self) -> dict[str, Rows]:
        return super()._rows() | {"choices": self._choice_rows}

    def _contents(self) -> tuple[dict[str, "pd.DataFrame"], dict[str, bytes]]:
        """The state is for `explain`: going on would take every cell's."""
        own = {name: getattr(self, name) for name in ("choices", "cells", "hindsight")}
        return self._tables() | own, self._book() | {STATE_FILE: self._state(None)}
