"""Checkpoints: a folder with both brains' states in safetensors, and `config.json`."""

from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from flytrader.brains.fly.checkpoint import read_card
from flytrader.brains.protocol import Brain
from flytrader.brains.settings import (
    ABSORBED_SETTINGS,
    BRAIN_SECTIONS,
    EARLIER_BRAIN_SETTINGS,
    Settings,
)
from flytrader.brains.state_files import (
    CONFIG,
    FORMAT_VERSION,
    MARKET_BRAIN,
    STOCK_BRAIN,
    read_brain,
    read_config,
    state_bytes,
)
from flytrader.core.arrays import State
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.seals import hashes_of, sealed
from flytrader.core.text import to_json

_FILES = (STOCK_BRAIN, MARKET_BRAIN)
CARD_STAGES = {
    "0_untrained": None,
    "1_after_school": None,
    "2_after_pretrain": "2021-12-31",
    "3_after_validation": "2023-12-31",
    "4_after_blind_test": "2026-10-23",
}


@dataclass(frozen=True)
class Checkpoint:
    """Both brains at one moment. `learned_until` is None until they have seen a market."""

    stock_state: State
    market_state: State
    brain: str
    market_brain: str
    learned_until: str | None
    settings: dict[str, Any]  # the dotted keys that shape the brains
    details: dict[str, Any] = field(default_factory=dict)  # each brain's own part of config.json
    missing: tuple[str, ...] = ()
    scaled_until: str | None = None  # the scaling date of market inputs, under published rules

    @classmethod
    def of(
        cls,
        picker: Brain,
        timer: Brain,
        labels: tuple[str, str],
        settings: Settings,
        learned_until: np.datetime64 | None,
    ) -> Self:
        sections = settings.model_dump(
            mode="json", include={*BRAIN_SECTIONS, "inputs", "params"} - {"school"}
        )
        shaping = {"seed": settings.seed} | {
            f"{section}.{key}": value
            for section, values in sections.items()
            for key, value in values.items()
        }
        details = {
            name: described
            for name, brain in zip(_FILES, (picker, timer), strict=True)
            if (described := brain.described())
        }
        day = None if learned_until is None else str(learned_until)
        return cls(picker.state(), timer.state(), *labels, day, shaping, details)

    def require_fit(self, settings: Settings) -> None:
        """Refuse a change that could have no effect."""
        for key in ABSORBED_SETTINGS.get(self.brain, ()):
            if (given := attrgetter(key)(settings)) != self.settings.get(key, given):
                raise SettingsError(
                    f"The checkpoint learned with {key}={self.settings[key]}, which is now part "
                    "of what it knows. Leave that setting out, or train again with it."
                )

    def files(self, folder: str) -> dict[str, bytes]:
        """The checkpoint's files, by their paths under `folder`."""
        config = {
            "format_version": FORMAT_VERSION,
            "brains": {STOCK_BRAIN: self.brain, MARKET_BRAIN: self.market_brain},
            "learned_until": self.learned_until,
            "scaled_until": self.scaled_until,
            **self.details,
            "settings": self.settings,
        }
        states = zip(_FILES, (self.stock_state, self.market_state), strict=True)
        files = {f"{name}.safetensors": state_bytes(state) for name, state in states}
        files[CONFIG] = to_json(sealed(config, hashes_of(files))).encode()
        return {f"{folder}/{name}": content for name, content in files.items()}

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """One of ours, or a fly's that holds only what the published model card documents."""
        folder = Path(folder)
        if not (folder / f"{STOCK_BRAIN}.safetensors").is_file():
            inside = sorted(folder.glob(f"**/{STOCK_BRAIN}.safetensors")) if folder.is_dir() else []
            advice = f" Did you mean {inside[-1].parent}?" if inside else ""
            raise DataError(
                f"{folder} is no checkpoint: it has no {STOCK_BRAIN}.safetensors.{advice}"
            )
        config = read_config(folder)
        if "brains" not in config:
            return cls._from_card(folder)
        try:
            labels = [str(config["brains"][name]) for name in _FILES]
            day, scaled = (
                date and str(np.datetime64(date, "D"))
                for date in (config["learned_until"], config.get("scaled_until"))
            )
            settings = EARLIER_BRAIN_SETTINGS | dict(config["settings"])
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(f"{folder / CONFIG} is damaged ({error!r}).") from None
        stock, market = (read_brain(folder, name) for name in _FILES)
        details = {name: config[name] for name in _FILES if name in config}
        return cls(stock, market, labels[0], labels[1], day, settings, details, (), scaled)

    @classmethod
    def _from_card(cls, folder: Path) -> Self:
        (stock, market), keys, missing = read_card(folder)
        # The card says what each of its five stages learned from.
        day = CARD_STAGES.get(folder.resolve().name)
        if folder.resolve().name not in CARD_STAGES:
            missing.append("the last date that it learned from")
        scaled = day and CARD_STAGES["2_after_pretrain"]
        return cls(stock, market, "fly", "fly", day, keys, {}, tuple(missing), scaled)
