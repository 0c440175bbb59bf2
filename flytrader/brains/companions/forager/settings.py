"""Forager's settings."""

from typing import Self

from pydantic import Field, model_validator

from flytrader.core.settings.section import PathText, Section


class ForagerSettings(Section):
    connectome: PathText | None = Field(
        default=None, min_length=1, description="an edge list, or the folder of the MaleCNS files"
    )
    min_synapses: int | None = Field(
        default=None,
        ge=1,
        le=10_000,
        description="the fewest synapses of a kept edge; if unset, 5 in MaleCNS and 1 in a list",
    )
    best_connected: int | None = Field(
        default=None, ge=2, le=10_000_000, description="keep only this many neurons; all if unset"
    )
    units: int = Field(default=512, ge=2, le=1_000_000, description="units of random wiring")
    fan_in: int = Field(
        default=37, ge=1, le=200, description="edges into each unit of random wiring"
    )
    mean_synapses: float = Field(
        default=3.2, ge=1, le=1000, description="mean synapses of an edge of random wiring"
    )
    swaps: int = Field(
        default=5, ge=1, le=100, description="swaps tried per edge in a rewired twin"
    )
    steps: int = Field(default=3, ge=2, le=50, description="steps for which the units settle")
    input_gain: float = Field(
        default=1.0, gt=0, le=100, description="a multiple of the input matrix"
    )
    threshold: float = Field(
        default=0.18, ge=0, le=1, description="the goodness that divides the phases"
    )
    max_incoming: float = Field(
        default=0.85, gt=0, le=100, description="the cap on a unit's absolute incoming weight"
    )
    learning_rate: float = Field(default=0.01, ge=0, le=10, description="rate of the local rule")
    learn_biases: bool = Field(
        default=True, description="let biases learn; without them x and −x score the same"
    )
    signed_advantage: bool = Field(
        default=False, description="reverse both phases after a reward below the baseline"
    )
    baseline_rate: float = Field(default=0.1, ge=0, le=1, description="rate of the reward baseline")
    sample: bool = Field(
        default=False, description="draw the ranking from the choice probabilities"
    )
    temperature: float = Field(
        default=0.06, ge=1e-6, le=100, description="temperature of the choice probabilities"
    )
    exploration: float = Field(
        default=0.15, gt=0, le=1, description="the uniform share of the choice probabilities"
    )

    @model_validator(mode="after")
    def _enough_units(self) -> Self:
        if self.fan_in > self.units:
            raise ValueError("forager.fan_in is above forager.units; lower it")
        return self
