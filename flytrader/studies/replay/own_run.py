"""Replays a run folder, bit for bit."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError, some
from flytrader.data.market import Market
from flytrader.reports.run_folder import Run, read_run
from flytrader.studies.configure import configure, dotted
from flytrader.studies.replay.differences import (
    checkpoint_checks,
    figure_check,
    first_week,
    has_rebuilt_lead,
    table_check,
    weeks_in,
)
from flytrader.studies.replay.result import Replay, ReplayRequest, side_by_side
from flytrader.studies.run.backtest import run_backtest
from flytrader.studies.run.stages import PUBLISHED_DATES, one_stage, three_stages
from flytrader.studies.run.stored import StoredRun
from flytrader.studies.run.strategy import stored_brain
from flytrader.studies.school.school import attend
from flytrader.studies.train import threshold
from flytrader.studies.train.train import run_training

KINDS = ("backtest", "train", "school")
_UPDATES_ALONE = ("orders",)


def replay_run(folder: Path, request: ReplayRequest) -> Replay:
    stored = StoredRun(folder)
    if (kind := stored.document["kind"]) not in KINDS:
        what = {"orders": "orders", "audit": "an audit", "explain": "an explanation"}.get(kind)
        raise SettingsError(
            f"{folder} holds {what or f'a {kind}'}. Replay takes the folder of a backtest, of an "
            "update, of a training run or of a school."
        )
    request.refuse("a run folder has its own dates", "start", "end", *PUBLISHED_DATES)
    request.refuse("that belongs to `replay published`", "seeds")
    settings = configure(dotted(stored.entry("settings", dict)) | request.keys)
    recorded = read_run(folder, checked=False)  # a table that was only saved again may still hold
    market, notes = None, []
    if kind != "school":
        market = stored.market(request.market, request.reading)
        if stored.document["format_version"] < 3:
            market = replace(market, groups=None, rates=None)
        if stored.document["format_version"] == 1:  # it read no dividend, split or return column
            market = replace(market, actions=None, vouched=False)
        if str(market.dates[0]) <= (last := stored.entry("market.last_day", str)) < _end(market):
            notes.append(f"The market now reaches {_end(market)}; it was cut at the run's {last}.")
            market = market.until(last)
    fresh = _run_again(stored, market, settings, request)

    if stored.document["format_version"] < 3 and "trades" in fresh.tables:
        recorded.tables["trades"]["margin"] = 0.0
    skipped = (*_UPDATES_ALONE, *(("lead",) if has_rebuilt_lead(recorded) else ()))
    tables = {name: table for name, table in recorded.tables.items() if name not in skipped}
    checks = [table_check(name, table, fresh.tables.get(name)) for name, table in tables.items()]
    checks += [figure_check(recorded, fresh), *checkpoint_checks(stored, fresh)]
    if not all(check.held for check in checks):
        stored.require_whole()
    changes = _changes(stored, fresh.document, market)
    findings: dict[str, Any] = {"changed": {name: bool(why) for name, why in changes.items()}}
    details, compared = [why for why in changes.values() if why], {}
    if "weeks" in fresh.tables:
        sides = (weeks_in(run.tables.get("weeks"), folder) for run in (recorded, fresh))
        compared["compared"] = side_by_side(*sides)
        findings["first_difference"], sentence = first_week(recorded, fresh) or (None, None)
        details[:0] = [sentence] if sentence else []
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
    stored: StoredRun, market: Market | None, settings: Settings, request: ReplayRequest
) -> Run:
    if market is None:
        if request.market is not None:
            raise SettingsError("A school makes its own prices. Leave out MARKET.")
        request.refuse(
            "a school has no use for that", "market_brain", "portfolio", "weights", "input"
        )
        brain = stored_brain(
            stored.entry("request.brain", str), request.choices["brain"], "--brain"
        )
        return attend(brain, settings, settings.inputs.features).run
    strategy = stored.strategy(market, request.choices)

    def asked(*names: str) -> dict[str, str | None]:
        return {name: stored.text_or_none(f"request.{name}") for name in names}

    if stored.document["kind"] == "backtest":
        job = request.job(market, strategy, settings, one_stage(asked("start", "end")))
        return run_backtest(job, reseed="coming" not in stored.document).run
    job = request.job(market, strategy, settings, three_stages(asked(*PUBLISHED_DATES)))
    if stored.entry("threshold.fixed", bool):
        job = replace(job, chosen=job.chosen | {threshold.KEY})
    return run_training(job, stored.entry("request.ablations", bool)).run


def _changes(
    stored: StoredRun, now: Mapping[str, Any], market: Market | None
) -> dict[str, str | None]:
    """For data, settings and version: a sentence if it changed."""

    def moved(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
        names = (name for name in new if old.get(name) != new[name])
        return some(f"{name} from {old.get(name)} to {new[name]}" for name in names)

    then = stored.document
    changes: dict[str, str | None] = dict.fromkeys(("data", "settings", "version"))
    if then.get("data_hash") != now.get("data_hash"):
        shape = {name: now["market"][name] for name in ("stocks", "first_day", "last_day")}
        how = moved(then["market"], shape) or "the same stocks and days hold other values"
        if market and replace(market, vouched=not market.vouched).fingerprint == then.get(
            "data_hash"
        ):
            how = f"vouched is now {str(market.vouched).lower()}"
        changes["data"] = f"The data changed: {how}."
    if keys := moved(dotted(then["settings"]), dotted(now["settings"])):
        changes["settings"] = f"The settings changed: {keys}."
    elif then.get("settings_edited"):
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
            "does, since they take spreads, and the rate for value traded, from the data's end."
        )
    return sentences
