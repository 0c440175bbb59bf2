"""A backtest's folder, read in order to continue it."""

from pathlib import Path
from typing import Any

import numpy as np

from flytrader.brains.checkpoint import Checkpoint, read_state
from flytrader.brains.own import OwnBrain
from flytrader.brains.registry import BrainChoice
from flytrader.core.configure import configure, dotted
from flytrader.core.errors import BrainError, DataError, SettingsError, some
from flytrader.core.settings import Settings
from flytrader.data.load import load_market
from flytrader.data.market import Market
from flytrader.data.targets import Targets, read_targets
from flytrader.engine.saved import FORMAT_VERSION, Saved
from flytrader.reports.run_folder import read_document
from flytrader.studies.given_files import read_given, spliced
from flytrader.studies.result import STATE_FILE, state_hash
from flytrader.studies.strategy import Brains, InputChoices, Strategy, stored_brain


class SavedRun:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.document = document = read_document(folder)
        if document["kind"] == "train":
            stages = sorted(path for path in self.folder.glob("checkpoints/*") if path.is_dir())
            raise SettingsError(
                f"{folder} is a training run, which has no account to continue. Trade its brains "
                f"with `flytrader backtest MARKET --checkpoint {stages[-1] if stages else 'DIR'}`, "
                "and update that run."
            )
        if document["kind"] != "backtest" or "state_hash" not in document:
            raise SettingsError(
                f"{folder} holds no running state. Give the folder of a backtest or of an update."
            )
        path = self.folder / STATE_FILE
        state = read_state(path)
        if state_hash(path.read_bytes()) != document["state_hash"]:
            raise DataError(f"{path} is damaged, or belongs to another run. Copy it again.")
        if (version := int(state["format_version"][0])) != FORMAT_VERSION:
            raise DataError(
                f"{path} has format version {version}, and this flytrader reads version "
                f"{FORMAT_VERSION}. Upgrade flytrader, or run the backtest again."
            )
        self.saved = Saved(state)
        if self.saved.ruined:
            raise SettingsError(f"The equity of {folder} reached zero: nothing is left to trade.")
        self.request: dict[str, Any] = document["request"]

    def market(self, source: Any, **options: Any) -> Market:
        """The market given, or else the run's own, read afresh and as the run read it."""
        stored = self.document["market"]
        if source is None and (source := stored["source"]) is None:
            if stored["simulated"] and load_market().fingerprint == self.document["data_hash"]:
                return load_market()
            raise SettingsError("The run's market did not come from a file. Give the market.")
        typed = {name: value for name, value in options.items() if value is not None}
        return load_market(source, **stored["load_options"] | typed)

    def settings(self, keys: dict[str, Any]) -> Settings:
        """The run's settings. `keys` may give its cost models again, or change the luck tests."""
        stored = dotted(self.document["settings"])
        settings = configure(stored | keys)
        now = dotted(settings.model_dump(mode="json"))
        again = {key for key in keys if callable(keys[key]) and isinstance(stored[key], str)}
        if changed := [key for key in keys if now[key] != stored[key] and key not in again]:
            if changed != ["luck.draws"]:
                raise SettingsError(
                    f"An update keeps the run's settings, so {some(changed)} cannot change. "
                    "Start a new backtest to try other ones."
                )
        return settings

    def strategy(
        self,
        market: Market,
        brain: BrainChoice,
        market_brain: BrainChoice,
        inputs: InputChoices,
        newer: dict[str, Any],
        **reading: Any,
    ) -> tuple[Strategy, list[str]]:
        """The run's strategy, with `newer` weights or scores after its own; and notes on that."""
        request, kind = self.request, self.request["brain"]
        for name, given in newer.items():
            if given is not None and name != kind:
                raise SettingsError(f"The run was made by {kind}, so it cannot take {name}.")
        choices: dict[str, Any] = {"brain": brain, "market_brain": market_brain, "inputs": inputs}
        notes: list[str] = []
        if kind in newer:
            choices[kind], notes = self._targets(kind, newer[kind], market, reading)
        else:
            choices["brain"] = stored_brain(kind, brain, "--brain")
        if kind != "weights":
            label = request["market_brain"]
            choices["market_brain"] = stored_brain(label, market_brain, "--market-brain")
        strategy = Strategy.of(market, **choices)
        if sorted(strategy.inputs) != sorted(request["inputs"]):
            raise SettingsError(
                f"The run's own inputs were: {some(request['inputs'], 20) or 'none'}. A stored "
                "file never loads code, so give exactly those again with --input FILE.py:NAME."
            )
        for before, after in zip((kind, request["market_brain"]), strategy.labels, strict=True):
            if _own_name(before) != _own_name(after):
                notes.append(f"Up to {self.saved.last_day} the brain was {before}, not {after}.")
        return Strategy(
            strategy.brain,
            strategy.market_brain,
            {name: strategy.inputs[name] for name in request["inputs"]},
            strategy.weights,
            strategy.scores,
            self._checkpoint("start"),
        ), notes

    def _targets(
        self, name: str, source: Any, market: Market, reading: dict[str, Any]
    ) -> tuple[Targets, list[str]]:
        stored = read_given(self.folder / f"given_{name}.safetensors", market)
        if source is None:
            return stored, []
        newer = read_targets(source, "weight" if name == "weights" else "score", market, **reading)
        return spliced(stored, newer, self.saved.last_decision, self.saved.last_day, name)

    def _checkpoint(self, name: str) -> Checkpoint | None:
        stored = f"checkpoints/{name}/config.json" in self.document["files"]
        return Checkpoint.read(self.folder / "checkpoints" / name) if stored else None

    def brains(self, strategy: Strategy, settings: Settings) -> Brains:
        """The brains as the run left them."""
        brains, left = strategy.untrained(settings), self._checkpoint("end")
        for brain, kept in zip(brains[:2], self.request["resumable"], strict=True):
            if isinstance(brain, OwnBrain) and not (kept and brain.can_resume):
                raise BrainError(
                    f"The brain {brain.name} learns, but {'has' if kept else 'the run had'} no "
                    "state() and restore(state), so what it learned cannot be taken up. Give it "
                    f"both{'' if kept else ', and run the backtest again'}."
                )
        if left is not None:
            for brain, state in zip(brains[:2], (left.stock_state, left.market_state), strict=True):
                brain.restore({name: np.copy(values) for name, values in state.items()})
        return brains


def _own_name(label: str) -> str:
    """A brain's label without its file, which may have moved."""
    return label.rpartition(":")[2].removesuffix("()")
