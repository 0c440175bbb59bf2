"""The table of cells, with each test corrected for the number of trials."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.reports.measures.metrics import sharpe
from flytrader.reports.measures.statistics import FEWEST_BLOCKS, deflated_sharpe, holm
from flytrader.studies.sweep.cells import CellResult
from flytrader.studies.sweep.plan import SweepPlan

if TYPE_CHECKING:
    import pandas as pd

_TESTS = ("p_selection", "p_selection_matched", "p_timing", "p_excess")


def rows_of(plan: SweepPlan, outcomes: Sequence[CellResult]) -> list[dict[str, Any]]:
    """A varied `start` or `end` is the date asked for; the day traded is then `first_day` or
    `last_day`. A failed cell counts as a trial."""
    renamed = {"start": "first_day", "end": "last_day"}
    names = next(outcome.summary for outcome in outcomes if not outcome.error)
    columns = {name: renamed.get(name, name) if name in plan.labels else name for name in names}
    corrected = {f"{test}_holm": _holm(outcomes, test) for test in _TESTS}
    corrected["deflated_sharpe"] = _deflated(outcomes)
    return [
        {key: labels[at] for (key, labels), at in zip(plan.labels.items(), point, strict=True)}
        | {column: outcome.summary.get(name) for name, column in columns.items()}
        | {name: values[outcome.number] for name, values in corrected.items()}
        | {"error": outcome.error}
        for point, outcome in zip(plan.points, outcomes, strict=True)
    ]


def _known(values: Floats) -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]


def _holm(outcomes: Sequence[CellResult], test: str) -> list[float | None]:
    raw = np.array([outcome.summary.get(test) for outcome in outcomes], np.float64)
    return _known(np.where(np.isnan(raw), np.nan, holm(raw)))


def _deflated(outcomes: Sequence[CellResult]) -> list[float | None]:
    """On the lead over the average picker. Trials are annualised, as schedules may differ."""
    rates = {
        outcome.number: len(outcome.lead) / outcome.summary["years"]
        for outcome in outcomes
        if np.count_nonzero(outcome.lead) >= FEWEST_BLOCKS
    }
    trials, deflated = np.full((2, len(outcomes)), np.nan)
    for number, rate in rates.items():
        trials[number] = sharpe(outcomes[number].lead, rate)
    for number, rate in rates.items():
        deflated[number] = deflated_sharpe(outcomes[number].lead, trials, rate)
    return _known(deflated)


def cells_table(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    from flytrader.reports.text_columns import text_column

    def column(name: str) -> Any:
        values = [row[name] for row in rows]
        kinds = set(map(type, values))
        if name == "error":
            return text_column(values)
        if kinds == {bool, type(None)}:
            return pd.array(values, "boolean")
        return np.array(values, np.float64) if kinds <= {float, type(None)} else values

    return pd.DataFrame({name: column(name) for name in rows[0]})


def cell_labels(rows: list[dict[str, Any]], varied: list[str]) -> "pd.Index[Any]":
    """Each cell's varied values, with a level for each key."""
    import pandas as pd

    labels = pd.MultiIndex.from_arrays([[row[key] for row in rows] for key in varied], names=varied)
    return labels if len(varied) > 1 else labels.get_level_values(0)


def equity_table(outcomes: Sequence[CellResult]) -> "pd.DataFrame":
    import pandas as pd

    calendars = {outcome.dates.tobytes(): outcome.dates for outcome in outcomes}
    dates = np.unique(np.concatenate(list(calendars.values())))
    places = {key: np.searchsorted(dates, own) for key, own in calendars.items()}
    equity = np.full((len(outcomes), len(dates)), np.nan)
    for row, outcome in zip(equity, outcomes, strict=True):
        row[places[outcome.dates.tobytes()]] = outcome.equity
    return pd.DataFrame(equity.T, pd.DatetimeIndex(dates, name="date"), copy=False)
