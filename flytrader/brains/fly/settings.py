"""The constants of the mushroom body and of its school. The defaults are the published ones."""

from typing import Self

from flytrader.core.settings.section import Section, setting


class FlySettings(Section):
    cells: int = setting(2000, "Kenyon cells in the stock brain", ge=2, le=65_000)
    active: int = setting(100, "active cells in the stock brain", ge=1, le=65_000)
    market_cells: int = setting(500, "Kenyon cells in the market brain", ge=2, le=65_000)
    market_active: int = setting(25, "active cells in the market brain", ge=1, le=65_000)
    fan_in: int = setting(7, "projection neurons per Kenyon cell", ge=1, le=50)
    weight_spread: float = setting(0.2, "log-normal sd of the fixed weights", ge=0, le=2)
    wiring_seed: int | None = setting(
        None, "seed of the fixed wiring; the run's seed if unset", ge=0
    )
    curves: int = setting(5, "tuning curves per input", ge=2, le=16)
    curve_span: float = setting(2.4, "the outermost curve's centre", gt=0, le=10)
    direct: float = setting(1.0, "gain of the direct pathway", ge=0, le=10)
    learning_rate: float = setting(0.01, "learning rate outside school", ge=0, le=1)
    loss_aversion: float = setting(2.0, "weight of a loss against a gain", ge=0, le=100)
    fictive: float = setting(0.3, "weight of the side not taken", ge=0, le=10)
    homeostasis: float = setting(2e-4, "weekly pull to the resting weight", ge=0, le=1)
    resting_weight: float = setting(1.0, "where plastic weights start", gt=0, le=100)
    max_weight: float = setting(3.0, "the ceiling on a plastic weight", gt=0, le=1000)
    baseline_rate: float = setting(0.01, "rate of the reward baselines", ge=0, le=1)
    gain_rate: float = setting(0.01, "rate of gain control", ge=0, le=1)
    initial_gain: float = setting(1e-4, "where gain control starts", gt=0, le=1)
    mood_rate: float = setting(0.02, "rate of the market brain's mood", ge=0, lt=1)
    short_threshold: float = setting(
        1.5, "go short when this many sd more bearish than usual", ge=0, le=1e6
    )
    exploration: float = setting(0.5, "sd of score noise while training", ge=0, le=100)
    love: float = setting(1.0, "strength of love; 0 turns it off", ge=0, le=100)
    love_lead: float = setting(0.1, "the lead that gives full love", gt=0, le=10)
    love_weeks: int = setting(52, "weeks over which the lead is measured", ge=1, le=5200)
    love_wait: int = setting(26, "weeks on record before any love", ge=1, le=5200)
    fast_pain_rate: float = setting(0.1, "rate of fast tonic pain", ge=0, le=1)
    slow_pain_rate: float = setting(0.005, "rate of slow tonic pain", ge=0, le=1)
    caution: float = setting(0.0, "how far pain widens the keep buffer", ge=0, le=100)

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
    rounds: int = setting(6, "the most rounds of five lessons", ge=1, le=90)
    learning_rate: float = setting(0.03, "the fly's learning rate in school", ge=0, le=1)
    short_threshold: float = setting(1.0, "the shorting threshold there", ge=0, le=1e6)
