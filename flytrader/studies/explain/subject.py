"""The finished account that is to be explained: a result's own, or that of a run folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from flytrader.brains.settings import Settings
from flytrader.core.arrays import State
from flytrader.core.errors import DataError, SettingsError, some
from flytrader.core.settings.charge import MODEL_MARK
from flytrader.data.market import Market
from flytrader.engine.portfolio.volatility import is_hedged
from flytrader.engine.record import Record
from flytrader.engine.state import AccountState
from flytrader.reports.measures.gains import HALF_A_CENT
from flytrader.reports.measures.performance import valuations
from flytrader.reports.render.units import money
from flytrader.reports.run_folder import DOCUMENT
from flytrader.studies.configure import configure, dotted
from flytrader.studies.market_code import market_for
from flytrader.studies.run.choices import BrainChoices, ReadingChoices, keys_of, only
from flytrader.studies.run.driver import drive
from flytrader.studies.run.job import Job
from flytrader.studies.run.result import Result
from flytrader.studies.run.stages import PUBLISHED_DATES, three_stages
from flytrader.studies.run.stored import StoredRun
from flytrader.studies.run.strategy import ranks_stocks
from flytrader.studies.update.continued_market import ContinuedPanel, require_same_market
from flytrader.studies.update.earlier import EarlierRun

_CODE = (*BrainChoices.__annotations__, "settings")
_READING = tuple(name for name in ReadingChoices.__annotations__ if name != "groups")
_EXPLAINABLE = "a backtest, an update, a tuning or a training run"


class Subject(NamedTuple):
    """`document` is the run's own, and `weeks` are those that its summary covers."""

    document: Mapping[str, Any]
    market: Market
    record: Record
    weeks: slice
    has_stored_past: bool


class _Finished(EarlierRun):
    """A ruined or a tuned account cannot go on, but it can be explained."""

    _kinds = ("backtest", "tune")

    def _take_up(self, state: State, name: str) -> None:
        self.saved = AccountState(state)


def _refuse(choices: Mapping[str, Any], names: tuple[str, ...], why: str) -> None:
    empty = (name for name in names if isinstance(choices[name], list | dict) and not choices[name])
    unset = {*empty, *(name for name in names if choices[name] is None)}
    if given := [name for name in names if name not in unset]:
        raise SettingsError(f"{why}. Leave out: {some(given)}.")


def subject_of(run: Any, market: Any, choices: Mapping[str, Any]) -> Subject:
    if isinstance(run, Result):
        given = {**choices, "market": market}
        _refuse(given, ("market", *_READING, *_CODE), "A result holds its own market and trades")
        return Subject(
            run.document, run.market, run.record, run.course.last.weeks, run.has_stored_past
        )
    if not isinstance(run, str | Path):
        raise SettingsError(
            f"A {type(run).__name__} cannot be explained. Give the result or the folder of "
            f"{_EXPLAINABLE}."
        )
    stored = StoredRun(Path(run).parent if Path(run).name == DOCUMENT else run)
    if (kind := stored.document["kind"]) not in ("backtest", "tune", "train"):
        raise SettingsError(f"{run} was made by `{kind}`. Give the folder of {_EXPLAINABLE}.")
    if kind != "train":
        _refuse(choices, _CODE, "This run's folder holds its trades, so no code is run")
    loaded = stored.market(market, only(ReadingChoices, {**choices, "groups": None}))
    if stored.document["format_version"] == 1:  # it read no dividend or split column
        loaded = replace(loaded, actions=None)
    if (
        str(loaded.dates[0])
        <= (last := stored.entry("market.last_day", str))
        < str(loaded.dates[-1])
    ):
        loaded = loaded.until(last)
    return (
        _reopened(stored.folder, loaded) if kind != "train" else _retrained(stored, loaded, choices)
    )


def _without_models(stored: StoredRun) -> Settings:
    """The journal says what they charged."""
    keys = dotted(stored.entry("settings", dict))
    return configure(keys | {key: 0.0 for key in keys if str(keys[key]).startswith(MODEL_MARK)})


def _reopened(folder: Path, market: Market) -> Subject:
    stored = _Finished(folder)
    saved, settings = stored.saved, _without_models(stored)
    require_same_market(saved, market)
    hedged = is_hedged(settings, ranks=ranks_stocks(stored.entry("request", dict)))
    panel = ContinuedPanel(saved, market, settings.rules, settings.money)
    record = saved.reopened(panel, settings, hedged)
    return Subject(stored.document, market, record, slice(None), has_stored_past=True)


def _retrained(stored: StoredRun, market: Market, choices: Mapping[str, Any]) -> Subject:
    """A training run keeps no account. Its settings hold the threshold that it chose."""
    settings = configure(dotted(stored.entry("settings", dict)) | keys_of(choices))
    stages = three_stages(
        {name: stored.text_or_none(f"request.{name}") for name in PUBLISHED_DATES}
    )
    market = market_for(market, choices["inputs"], settings)
    judged = (
        drive(Job(market, stored.strategy(market, choices), settings, stages)).with_weeks().last
    )
    then = stored.entry("summary.final_equity", float, int)
    if abs((now := valuations(judged.record, judged.weeks)[1][-1]) - then) >= HALF_A_CENT:
        ours, stated = (money(each, settings.ledger.currency, digits=2) for each in (now, then))
        raise DataError(
            f"A training run is explained by running it again, and this one now ends with "
            f"{ours}, not {stated}. Give the market and the code that it had; "
            f"`flytrader replay {stored.folder}` says what changed."
        )
    return Subject(stored.document, market, judged.record, judged.weeks, has_stored_past=False)
