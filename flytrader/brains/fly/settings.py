"""The constants of the mushroom body and of its school. The defaults are the published ones."""

from typing import Self

from pydantic import Field

from flytrader.core.settings.section import Section


class FlySettings(Section):
    cells: int = Field(default=2000, ge=2, le=65_000, description="Kenyon cells in the stock brain")
    active: int = Field(default=100, ge=1, le=65_000, description="active cells in the stock brain")
    market_cells: int = Field(
        default=500, ge=2, le=65_000, description="Kenyon cells in the market brain"
    )
    market_active: int = Field(
        default=25, ge=1, le=65_000, description="active cells in the market brain"
    )
    fan_in: int = Field(default=7, ge=1, le=50, description="projection neurons per Kenyon cell")
    weight_spread: float = Field(
        default=0.2, ge=0, le=2, description="log-normal sd of the fixed weights"
    )
    wiring_seed: int | None = Field(
        default=None, ge=0, description="seed of the fixed wiring; the run's seed if unset"
    )
    curves: int = Field(default=5, ge=2, le=16, description="tuning curves per input")
    curve_span: float = Field(default=2.4, gt=0, le=10, description="the outermost curve's centre")
    direct: float = Field(default=1.0, ge=0, le=10, description="gain of the direct pathway")
    learning_rate: float = Field(
        default=0.01, ge=0, le=1, description="learning rate outside school"
    )
    loss_aversion: float = Field(
        default=2.0, ge=0, le=100, description="weight of a loss against a gain"
    )
    fictive: float = Field(default=0.3, ge=0, le=10, description="weight of the side not taken")
    homeostasis: float = Field(
        default=2e-4, ge=0, le=1, description="weekly pull to the resting weight"
    )
    resting_weight: float = Field(
        default=1.0, gt=0, le=100, description="where plastic weights start"
    )
    max_weight: float = Field(
        default=3.0, gt=0, le=1000, description="the ceiling on a plastic weight"
    )
    baseline_rate: float = Field(
        default=0.01, ge=0, le=1, description="rate of the reward baselines"
    )
    gain_rate: float = Field(default=0.01, ge=0, le=1, description="rate of gain control")
    initial_gain: float = Field(default=1e-4, gt=0, le=1, description="where gain control starts")
    mood_rate: float = Field(
        default=0.02, ge=0, lt=1, description="rate of the market brain's mood"
    )
    short_threshold: float = Field(
        default=1.5, ge=0, le=1e6, description="go short when this many sd more bearish than usual"
    )
    exploration: float = Field(
        default=0.5, ge=0, le=100, description="sd of score noise while training"
    )
    love: float = Field(default=1.0, ge=0, le=100, description="strength of love; 0 turns it off")
    love_lead: float = Field(default=0.1, gt=0, le=10, description="the lead that gives full love")
    love_weeks: int = Field(
        default=52, ge=1, le=5200, description="weeks over which the lead is measured"
    )
    love_wait: int = Field(default=26, ge=1, le=5200, description="weeks on record before any love")
    fast_pain_rate: float = Field(default=0.1, ge=0, le=1, description="rate of fast tonic pain")
    slow_pain_rate: float = Field(default=0.005, ge=0, le=1, description="rate of slow tonic pain")
    caution: float = Field(
        default=0.0, ge=0, le=100, description="how far pain widens the keep buffer"
    )

    def in_school(self, school: "SchoolSettings") -> Self:
        """School has its own rate and threshold, and knows neither love nor caution."""
        own = {"learning_rate": school.learning_rate, "short_threshold": school.short_threshold}
        return self.model_copy(update=own | {"love": 0.0, "caution": 0.0})

    def require_possible(self) -> None:
        for active, cells in (("active", "cells"), ("market_active", "market_cells")):
            if getattr(self, active) > getattr(self, cells):
                raise ValueError(
                    f"A brain cannot have more active cells than cells: lower brain.{active}, "
                    f"or raise brain.{cells}."
                )
        if self.resting_weight > self.max_weight:
            raise ValueError("brain.resting_weight is above brain.max_weight: lower it.")


class SchoolSettings(Section):
    rounds: int = Field(default=6, ge=1, le=90, description="the most rounds of five lessons")
    learning_rate: float = Field(
        default=0.03, ge=0, le=1, description="the fly's learning rate in school"
    )
    short_threshold: float = Field(
        default=1.0, ge=0, le=1e6, description="the shorting threshold there"
    )
