"""Where a stored run and a fresh one differ, down to the last bit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flytrader.core.arrays import Array, Dates
from flytrader.core.errors import DataError, some
from flytrader.core.text import plain
from flytrader.reports.run_folder import FORMAT_VERSION, Run
from flytrader.studies.published.comparison import Check, Weeks
from flytrader.studies.run.stored import StoredRun

EXACTLY = "bit for bit"
_FIGURES = ("summary", "stages", "threshold", "holm", "ablations")
_FROM_POSITIONS = ("summary.annual_lead", "summary.p_selection", "summary.outside_membership")
_BY_DECISION = ("weeks", "targets", "brain")
_BY_DAY = ("days",)  # a decision day's close ends the week before


def _differing_cells(recorded: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """True where they differ, over the rows that both have. A column that one lacks differs."""
    rows = min(len(recorded), len(fresh))

    def differs(name: Any) -> Array:
        if name not in recorded or name not in fresh:
            return np.ones(rows, bool)
        old, new = (table[name].iloc[:rows].reset_index(drop=True) for table in (recorded, fresh))
        return np.asarray((old != new) & ~(old.isna() & new.isna()), bool)

    return pd.DataFrame({name: differs(name) for name in dict.fromkeys((*recorded, *fresh))})


def table_check(name: str, recorded: pd.DataFrame, fresh: pd.DataFrame | None) -> Check:
    if fresh is None:
        return Check(f"{name}.csv", len(recorded), 0, f"rows, {EXACTLY}", False)
    same = int(np.count_nonzero(~_differing_cells(recorded, fresh).any(axis=1)))
    found = same if len(fresh) == len(recorded) else f"{same} of its {len(fresh)}"
    return Check(f"{name}.csv", len(recorded), found, f"rows, {EXACTLY}", found == len(recorded))


def _leaves(value: Any, path: str = "") -> dict[str, Any]:
    if not isinstance(value, Mapping):
        return {path: value}
    branches = (_leaves(item, f"{path}.{key}" if path else key) for key, item in value.items())
    return {name: leaf for branch in branches for name, leaf in branch.items()}


def has_rebuilt_lead(run: Run) -> bool:
    """An update works out a format 1 run's positions from its trades, to within round-off."""
    return bool(run.document.get("first_format") == 1)


def figure_check(recorded: Run, fresh: Run) -> Check:
    """Shows the first figure that differs, or else the number of figures.

    A run of an older format is held only to the figures that it had.
    """
    old, new = (
        _leaves(plain({key: run.document[key] for key in _FIGURES if key in run.document}))
        for run in (recorded, fresh)
    )
    for figures in (old, new):  # this depends on whether the market is a file, not on the run
        figures.pop("summary.reproduces_published_result", None)
    if recorded.document["format_version"] < FORMAT_VERSION:
        new = {name: figure for name, figure in new.items() if old.get(name) is not None}
        old = {name: figure for name, figure in old.items() if figure is not None}
    for name in dict.fromkeys(("summary.final_equity", *old, *new)):
        then, now = old.get(name), new.get(name)
        rebuilt = has_rebuilt_lead(recorded) and name.startswith(_FROM_POSITIONS) and then and now
        if then != now and not (rebuilt and np.isclose(old[name], new[name], 1e-9, 0)):
            return Check(name, then, now, EXACTLY, False)
    return Check("run.json", len(old), len(new), f"figures, {EXACTLY}", True)


def checkpoint_checks(stored: StoredRun, fresh: Run) -> list[Check]:
    def brains(names: Any) -> set[str]:
        kept = (name for name in map(str, names) if name.endswith("_brain.safetensors"))
        return {name for name in kept if not name.startswith("checkpoints/start/")}

    recorded, made = brains(stored.entry("files", list)), brains(fresh.files)
    try:
        same = sum((stored.folder / n).read_bytes() == fresh.files[n] for n in recorded & made)
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}. Restore it.") from None
    held = same == len(recorded | made)
    return [Check("checkpoints", len(recorded), same, f"brains, {EXACTLY}", held)] if made else []


def _days(table: pd.DataFrame) -> Dates:
    return table["date"].to_numpy().astype("datetime64[D]")


def weeks_in(table: pd.DataFrame | None, folder: Path) -> Weeks:
    kinds = {} if table is None else {name: column.dtype.kind for name, column in table.items()}
    if table is None or kinds.get("date") != "M" or "direction" not in kinds:
        raise DataError(f"{folder / 'weeks.csv'} lacks its dates or directions. Restore it.")
    if kinds.get("net") not in ("f", "i"):
        raise DataError(f"{folder / 'weeks.csv'} needs a number in each `net` cell. Restore it.")
    return Weeks(_days(table), table["direction"].to_numpy(str), table["net"].to_numpy(float))


def _first_row(recorded: pd.DataFrame, fresh: pd.DataFrame) -> tuple[np.datetime64, str] | None:
    """The day of the first row that differs, and how it does."""
    cells = _differing_cells(recorded, fresh)
    row = int(np.append(np.flatnonzero(cells.any(axis=1)), len(cells))[0])
    days = np.concatenate([_days(table)[row : row + 1] for table in (recorded, fresh)])
    if not len(days):
        return None
    if row == len(cells) or days[0] != days[1]:
        return days.min(), "only one of the two has a row there"
    names = cells.columns[cells.iloc[row].to_numpy()]
    name = "net" if "net" in names else names[0]
    old, new = (
        plain(table[name].iloc[row]) if name in table else None for table in (recorded, fresh)
    )
    others = f" (also {some(names.drop(name))})" if len(names) > 1 else ""
    return days[0], f"{name} was {old!s:.60} and is now {new!s:.60}{others}"


def first_week(recorded: Run, fresh: Run) -> tuple[str, str] | None:
    """The date of the first week in which any dated table differs, and a sentence about it."""
    decisions = np.union1d(*(_days(run.tables["weeks"]) for run in (recorded, fresh)))
    found = []
    for name in (*_BY_DECISION, *_BY_DAY):
        old, new = recorded.tables.get(name), fresh.tables.get(name)
        if old is None or new is None or "date" not in old or old["date"].dtype.kind != "M":
            continue
        if difference := _first_row(old, new):
            day, how = difference
            place = int(decisions.searchsorted(day, "right" if name in _BY_DECISION else "left"))
            found.append((str(decisions[max(place - 1, 0)]), f"in {name}.csv on {day}, {how}"))
    if not found:
        return None
    week, where = min(found, key=lambda difference: difference[0])
    return week, f"The first week that differs is {week}: {where}."
