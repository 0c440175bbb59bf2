"""A backtest's folder, read in order to continue it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.brains.own import OwnBrain
from flytrader.brains.protocol import Brain
from flytrader.brains.settings import Settings
from flytrader.brains.state_files import state_from
from flytrader.core.arrays import State
from flytrader.core.errors import BrainError, DataError, SettingsError, some
from flytrader.core.seals import digest
from flytrader.data.loading.mix import spelled_mix
from flytrader.data.market import Market
from flytrader.engine.state import FORMAT_VERSION, AccountState
from flytrader.reports.older_formats import LATER_SETTINGS
from flytrader.reports.run_folder import DOCUMENT, stored_table
from flytrader.studies.configure import configure, dotted
from flytrader.studies.run.choices import GivenChoices, only, table_options
from flytrader.studies.run.given_files import spliced
from flytrader.studies.run.stored import StoredRun
from flytrader.studies.run.strategy import ROLES, Brains, Strategy, given_targets, is_code
from flytrader.studies.study import STATE_FILE, state_hash

if TYPE_CHECKING:
    import pandas as pd

KEPT_TABLES = ("exams", "preferences")
# An older run keeps its costs, fills, calendar and benchmark, as it keeps all its settings.
_KEPT = {
    *("rules.invariant_spreads", "costs.square_root", "costs.max_volume_share"),
    *("ledger.resume_days", "rules.own_calendars", "rules.monthly_benchmark"),
}
_MOVABLE = ("flyhash.connectome", "forager.connectome")  # a brain's state refuses other wiring


class EarlierRun(StoredRun):
    _kinds: tuple[str, ...] = ("backtest",)

    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder)
        document = self.document
        if document["kind"] == "train":
            stages = sorted(path for path in self.folder.glob("checkpoints/*") if path.is_dir())
            raise SettingsError(
                f"{folder} is a training run, which has no account to continue. Trade its brains "
                f"with `flytrader backtest MARKET --checkpoint {stages[-1] if stages else 'DIR'}`, "
                "and update that run."
            )
        if document["kind"] not in self._kinds or "state_hash" not in document:
            raise SettingsError(
                f"{folder} holds no account to go on from. Give the folder that a backtest or an "
                "update wrote."
            )
        if document.get("settings_edited"):
            raise DataError(f"The settings in {self.folder / DOCUMENT} were edited. Copy it again.")
        path, content = self.folder / STATE_FILE, self.content(STATE_FILE)
        state = state_from(content, path)
        if state_hash(digest(content)) != document["state_hash"]:
            raise DataError(f"{path} is damaged, or belongs to another run. Copy it again.")
        if (version := int(state["format_version"][0])) > FORMAT_VERSION:
            raise DataError(
                f"{path} has format version {version}, and this flytrader reads up to "
                f"{FORMAT_VERSION}. Upgrade flytrader, or run the backtest again."
            )
        self._take_up(state, str(folder))

    def _take_up(self, state: State, name: str) -> None:
        self.saved = AccountState(state)
        if self.saved.ruined:
            raise SettingsError(f"The equity of {name} reached zero: nothing is left to trade.")

    def tables(self) -> dict[str, "pd.DataFrame"]:
        """Those that an update cannot make again."""
        stored = [name for name in KEPT_TABLES if f"{name}.csv" in self.entry("files", list)]
        return {name: stored_table(self.folder, self.document, name) for name in stored}

    def settings(self, keys: dict[str, Any]) -> Settings:
        """The run's settings. `keys` may give its cost models and files again, or luck.draws."""
        stored = dotted(self.entry("settings", dict))
        if self.document["format_version"] == 1 and any(
            self.entry("settings.rules", dict).values()
        ):
            # Only a run that follows the published study in everything keeps all its old ways.
            renewed = LATER_SETTINGS.keys() - _KEPT
            stored = {key: value for key, value in stored.items() if key not in renewed}
        settings = configure(stored | keys)
        now = dotted(settings.model_dump(mode="json"))
        models = {key for key in keys if callable(keys[key]) and isinstance(stored.get(key), str)}
        moved = {key for key in _MOVABLE if now[key] and stored.get(key)}
        fixed = keys.keys() - models - moved - {"luck.draws"}
        if changed := sorted(key for key in fixed if now[key] != stored.get(key, ...)):
            raise SettingsError(
                f"A run keeps its settings, so {some(changed)} cannot change. "
                "Start a new backtest to try other ones."
            )
        return settings

    def continued(self, market: Market, choices: Mapping[str, Any]) -> tuple[Strategy, list[str]]:
        """The run's strategy with any newer weights or scores after its own; and notes."""
        saved, strategy, notes = self.saved, self.strategy(market, choices), []
        labels = [self.entry(f"request.{role}", str) for role in ROLES]
        for role, before in zip(ROLES, labels, strict=True):
            if own_name(before) != own_name(after := strategy.request[role]):
                part = role.removeprefix("market_")
                notes.append(f"Up to {saved.last_day} the {part} was {before}, not {after}.")
        for name, source in only(GivenChoices, choices).items():
            if source is None or (strategy.weighs and name == "weights" and is_code(source)):
                continue
            if (own := getattr(strategy, name)) is None or is_code(source):
                what = f"a function of {name}" if is_code(source) else name
                raise SettingsError(f"The run was made by {labels[0]}, so it cannot take {what}.")
            reading = self.reading(table_options(choices))
            read = given_targets(source, name.removesuffix("s"), market, reading)
            if own.fixed or read.fixed:
                if own.fixed != read.fixed or spelled_mix(own, market) != spelled_mix(read, market):
                    made = f"the mix {spelled_mix(own, market)}" if own.fixed else "dated weights"
                    raise SettingsError(
                        f"The run was made by {made}, and goes on so. Leave out --weights, or "
                        "start a new backtest."
                    )
                continue
            joined, remarks = spliced(own, read, saved.last_decision, saved.last_day, name)
            change: dict[str, Any] = {name: joined}
            strategy, notes = replace(strategy, **change), notes + remarks
        return strategy, notes

    def brains(self, strategy: Strategy, settings: Settings) -> Brains:
        """The brains as the run left them."""
        brains, left = strategy.untrained(settings), self.checkpoint("end")
        resumable = self.entry("request.resumable", list)
        for brain, kept in zip(brains.by_role.values(), resumable, strict=False):
            require_resumable(brain, kept)
        if left is not None:
            if left.learned_until != str(self.saved.last_decision):
                raise DataError(
                    f"{self.folder / 'checkpoints/end'} belongs to another run: by its config.json "
                    f"it learned until {left.learned_until}, and this run until "
                    f"{self.saved.last_decision}. Copy it again."
                )
            for brain, state in zip(brains[:2], (left.stock_state, left.market_state), strict=True):
                brain.restore({name: np.copy(values) for name, values in state.items()})
        return brains


def require_resumable(brain: Brain, kept: bool) -> None:
    """`kept` says whether the run's own brain could give its state."""
    if isinstance(brain, OwnBrain) and not (kept and brain.can_resume):
        does = "learns" if hasattr(brain, "learn") else "may change"
        lacked = "has" if kept else "at the time of the run it had"
        raise BrainError(
            f"The {brain.role} {brain.name} {does}, but {lacked} no state() and restore(state), "
            "so it cannot go on as it was. Give it both"
            f"{'' if kept else ', and run the backtest again'}."
        )


def own_name(label: str) -> str:
    """A brain's label without its file, which may have moved."""
    return label.rpartition(":")[2].removesuffix("()")
