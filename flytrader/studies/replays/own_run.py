"""Replays a run folder, bit for bit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flytrader.core.arrays import Array
from flytrader.core.configure import configure, dotted
from flytrader.core.errors import DataError, SettingsError, some
from flytrader.core.settings import Settings
from flytrader.core.text import plain
from flytrader.data.market import Market
from flytrader.reports.run_folder import Run, read_run
from flytrader.studies import threshold
from flytrader.studies.backtest import run_backtest
from flytrader.studies.comparison import Check, Weeks, where_they_part
from flytrader.studies.replays.result import Replay, Request, side_by_side
from flytrader.studies.school import attend
from flytrader.studies.stage_dates import PUBLISHED_DATES, stage_dates
from flytrader.studies.stored_run import StoredRun
from flytrader.studies.strategy import stored_brain
from flytrader.studies.study import provenance
from flytrader.studies.train import run_training

KINDS = ("backtest", "train", "school")
EXACTLY = "bit for bit"
_FIGURES = ("summary", "stages", "threshold", "holm", "ablations")
_UPDATES_ALONE = ("orders",)


def replay_run(folder: Path, request: Request) -> Replay:
    stored = StoredRun(folder)
    if (kind := stored.document["kind"]) not in KINDS:
        raise SettingsError(
            f"{folder} holds a {kind}. Replay takes the folder of a backtest, of an update, of "
            "a training run or of a school."
        )
    request.refuse("a run folder has its own dates", "start", "end", *PUBLISHED_DATES)
    request.refuse("that belongs to `replay published`", "seeds")
    settings = configure(dotted(stored.entry("settings", dict)) | request.keys)
    recorded = read_run(folder)
    market, notes = None, []
    if kind != "school":
        market = stored.market(request.market, **request.reading)
        if str(market.dates[0]) <= (last := stored.entry("market.last_day", str)) < _end(market):
            notes.append(f"The market now reaches {_end(market)}; it was cut at the run's {last}.")
            market = market.until(last)
    fresh = _run_again(stored, market, settings, request)

    tables = {name: table for name, table in recorded.tables.items() if name not in _UPDATES_ALONE}
    checks = [_table_check(name, table, fresh.tables.get(name)) for name, table in tables.items()]
    checks += [_figure_check(recorded, fresh), *_checkpoint_checks(stored, fresh)]
    changes = _changes(stored, provenance(kind, market, settings))
    findings: dict[str, Any] = {"changed": {name: bool(why) for name, why in changes.items()}}
    details, compared = [why for why in changes.values() if why], {}
    if "weeks" in fresh.tables:
        before, after = _weeks_in(tables.get("weeks"), folder), fresh.tables["weeks"]
        findings["first_difference"], sentence = _first_week(before, after)
        details[:0] = [sentence] if sentence else []
        compared["compared"] = side_by_side(*(_as_weeks(table) for table in (before, after)))
    if failed := [check.name for check in checks if not check.held]:
        headline = f"The run does not reproduce. What differs: {some(failed, 4)}."
        details += _unchanged(changes, stored)
    else:
        headline = "The run reproduces, bit for bit, after retraining from nothing."
    subject = f"the run in {folder}"
    return Replay(subject, checks, headline, details + notes, market, settings, compared, findings)


def _end(market: Market) -> str:
    return str(market.dates[-1])


def _run_again(
    stored: StoredRun, market: Market | None, settings: Settings, request: Request
) -> Run:
    if market is None:
        if request.market is not None:
            raise SettingsError("A school makes its own prices. Leave out MARKET.")
        request.refuse("a school has neither", "market_brain", "input")
        brain = stored_brain(stored.entry("request.brain", str), request.brain, "--brain")
        return attend(brain, settings, settings.inputs.features).run
    strategy = stored.strategy(market, request.brain, request.market_brain, request.inputs)
    if stored.document["kind"] == "backtest":
        start, end = (stored.text_or_none(f"request.{name}") for name in ("start", "end"))
        return run_backtest(market, strategy, settings, start, end, retrain=True).run
    dates = stage_dates(*(stored.text_or_none(f"request.{stage}") for stage in PUBLISHED_DATES))
    fixed = stored.entry("threshold.fixed", bool) or threshold.KEY in request.keys
    ablations = stored.entry("request.ablations", bool)
    return run_training(market, strategy, settings, dates, fixed, ablations, retrain=True).run


def _differing_cells(recorded: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """True where they differ, over the rows that both have. A column that one lacks differs."""
    rows = min(len(recorded), len(fresh))

    def differs(name: Any) -> Array:
        if name not in recorded or name not in fresh:
            return np.ones(rows, bool)
        old, new = (table[name].iloc[:rows].reset_index(drop=True) for table in (recorded, fresh))
        return np.asarray((old != new) & ~(old.isna() & new.isna()), bool)

    return pd.DataFrame({name: differs(name) for name in dict.fromkeys((*recorded, *fresh))})


def _table_check(name: str, recorded: pd.DataFrame, fresh: pd.DataFrame | None) -> Check:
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


def _figure_check(recorded: Run, fresh: Run) -> Check:
    """Shows the first figure that differs, or else the number of figures."""
    old, new = (
        _leaves(plain({key: run.document[key] for key in _FIGURES if key in run.document}))
        for run in (recorded, fresh)
    )
    for figures in (old, new):  # this depends on whether the market is a file, not on the run
        figures.pop("summary.reproduces_published_result", None)
    for name in dict.fromkeys(("summary.final_equity", *old, *new)):
        if old.get(name) != new.get(name):
            return Check(name, old.get(name), new.get(name), EXACTLY, False)
    return Check("run.json", len(old), len(new), f"figures, {EXACTLY}", True)


def _checkpoint_checks(stored: StoredRun, fresh: Run) -> list[Check]:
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


def _weeks_in(table: pd.DataFrame | None, folder: Path) -> pd.DataFrame:
    kinds = {} if table is None else {name: column.dtype.kind for name, column in table.items()}
    if table is None or kinds.get("date") != "M" or "direction" not in kinds:
        raise DataError(f"{folder / 'weeks.csv'} lacks its dates or directions. Restore it.")
    if kinds.get("net") not in ("f", "i"):
        raise DataError(f"{folder / 'weeks.csv'} needs a number in each `net` cell. Restore it.")
    return table


def _as_weeks(table: pd.DataFrame) -> Weeks:
    dates = table["date"].to_numpy().astype("datetime64[D]")
    return Weeks(dates, table["direction"].to_numpy(str), table["net"].to_numpy(float))


def _first_week(recorded: pd.DataFrame, fresh: pd.DataFrame) -> tuple[str | None, str | None]:
    """The date of the first week that differs in any way, and a sentence about it."""
    cells, old, new = _differing_cells(recorded, fresh), _as_weeks(recorded), _as_weeks(fresh)
    if not len(rows := np.flatnonzero(cells.any(axis=1))):
        if len(recorded) == len(fresh):
            return None, None
        return str(np.append(old.dates[len(cells) :], new.dates[len(cells) :])[0]), (
            where_they_part(old, new)
        )
    row = rows[0]
    day = str(min(old.dates[row], new.dates[row]))
    columns = some(cells.columns[cells.iloc[row].to_numpy()], 9)
    nets = f" Its net return was {float(old.net[row])!r}, and is now {float(new.net[row])!r}."
    sentence = f"The first week that differs is {day}, in: {columns}."
    return day, sentence + (nets if cells["net"].iloc[row] and not cells["date"].iloc[row] else "")


def _changes(stored: StoredRun, now: Mapping[str, Any]) -> dict[str, str | None]:
    """For data, settings and version: a sentence if it changed."""

    def moved(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
        names = (name for name in new if old.get(name) != new[name])
        return some(f"{name} from {old.get(name)} to {new[name]}" for name in names)

    then = stored.document
    changes: dict[str, str | None] = dict.fromkeys(("data", "settings", "version"))
    if then.get("data_hash") != now.get("data_hash"):
        shape = {name: now["market"][name] for name in ("stocks", "first_day", "last_day")}
        how = moved(then["market"], shape) or "the same stocks and days hold other values"
        changes["data"] = f"The data changed: {how}."
    if keys := moved(dotted(then["settings"]), dotted(now["settings"])):
        changes["settings"] = f"The settings changed: {keys}."
    elif then.get("settings_hash", now["settings_hash"]) != now["settings_hash"]:
        changes["settings"] = "The settings changed: run.json was edited after the run."
    if versions := moved(stored.entry("versions", dict), now["versions"]):
        changes["version"] = f"The version changed: {versions}."
    return changes


def _unchanged(changes: Mapping[str, str | None], stored: StoredRun) -> list[str]:
    same = [name for name, why in changes.items() if not why]
    sentences = [f"Unchanged: {', '.join(same)}."] if same else []
    if len(same) == len(changes):
        sentences.append(
            "So the run's files were edited, or your own code changed or draws unseeded random "
            "numbers, or the run was made on another kind of processor."
        )
    if "coming" in stored.document:
        sentences.append(
            "This run was updated, and an update keeps its past. It replays as one run only if "
            "the newer data left the older days as they were. Under the published rules it seldom "
            "does, since they take turnover's exchange rate and the spreads from the data's end."
        )
    return sentences
