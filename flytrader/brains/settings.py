"""The whole settings tree: the same in Python, in TOML and after `--set`."""

from typing import Self

from pydantic import model_validator

from flytrader.brains.companions.flyhash.settings import FlyhashSettings
from flytrader.brains.companions.forager.settings import ForagerSettings
from flytrader.brains.companions.network.settings import NetworkSettings
from flytrader.brains.companions.patterns.settings import PatternSettings
from flytrader.brains.fly.settings import FlySettings, SchoolSettings
from flytrader.brains.gated.settings import GatedSettings
from flytrader.core.settings.general import GeneralSettings


class Settings(GeneralSettings):
    brain: FlySettings = FlySettings()
    school: SchoolSettings = SchoolSettings()
    gated: GatedSettings = GatedSettings()
    flyhash: FlyhashSettings = FlyhashSettings()
    forager: ForagerSettings = ForagerSettings()
    network: NetworkSettings = NetworkSettings()
    patterns: PatternSettings = PatternSettings()

    @model_validator(mode="after")
    def _possible_fly(self) -> Self:
        self.brain.require_possible()
        return self


BRAIN_SECTIONS = tuple(  # the pattern detector is no brain, so no checkpoint holds its settings
    name
    for name in Settings.model_fields
    if name not in (*GeneralSettings.model_fields, "patterns")
)
