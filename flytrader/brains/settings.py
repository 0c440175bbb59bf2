"""The whole settings tree: the same in Python, in TOML and after `--set`."""

from typing import Self

from pydantic import model_validator

from flytrader.brains.companions.flyhash.settings import FlyhashSettings
from flytrader.brains.companions.forager.settings import ForagerSettings
from flytrader.brains.companions.network.settings import NetworkSettings
from flytrader.brains.companions.patterns.settings import PatternSettings
from flytrader.brains.fly.settings import FlySettings, SchoolSettings
from flytrader.brains.gated.settings import EARLIER_SETTINGS, GatedSettings
from flytrader.core.settings.general import GeneralSettings

# What the brains of a run or a checkpoint that was stored without these settings ran with.
EARLIER_BRAIN_SETTINGS = EARLIER_SETTINGS | {"network.first_fit_weeks": 0}
# By brain: those that become part of its state.
ABSORBED_SETTINGS = {"gated": ("gated.own_prior", "gated.shared_prior")}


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
