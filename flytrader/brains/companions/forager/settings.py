"""Forager's settings."""

from typing import Self

from pydantic import model_validator

from flytrader.core.settings.section import PathText, Section, setting


class ForagerSettings(Section):
    connectome: PathText | None = setting(
        None, "an edge list, or the folder of the MaleCNS files", min_length=1
    )
    min_synapses: int | None = setting(
        None,
        "the fewest synapses of a kept edge; if unset, 5 in MaleCNS and 1 in a list",
        ge=1,
        le=10_000,
    )
    best_connected: int | None = setting(
        None, "keep only this many neurons; all if unset", ge=2, le=10_000_000
    )
    units: int = setting(512, "units of random wiring", ge=2, le=1_000_000)
    fan_in: int = setting(37, "edges into each unit of random wiring", ge=1, le=200)
    mean_synapses: float = setting(3.2, "mean synapses of an edge of random wiring", ge=1, le=1000)
    swaps: int = setting(5, "swaps tried per edge in a rewired twin", ge=1, le=100)
    steps: int = setting(3, "steps for which the units settle", ge=2, le=50)
    input_gain: float = setting(1.0, "a multiple of the input matrix", gt=0, le=100)
    threshold: float = setting(0.18, "the goodness that divides the phases", ge=0, le=1)
    max_incoming: float = setting(
        0.85, "the cap on a unit's absolute incoming weight", gt=0, le=100
    )
    learning_rate: float = setting(0.01, "rate of the local rule", ge=0, le=10)
    learn_biases: bool = setting(True, "let biases learn; without them x and -x score the same")
    signed_advantage: bool = setting(False, "reverse both phases after a reward below the baseline")
    baseline_rate: float = setting(0.1, "rate of the reward baseline", ge=0, le=1)
    sample: bool = setting(False, "draw the ranking from the choice probabilities")
    temperature: float = setting(0.06, "temperature of the choice probabilities", ge=1e-6, le=100)
    exploration: float = setting(0.15, "the uniform share of the choice probabilities", gt=0, le=1)

    @model_validator(mode="after")
    def _enough_units(self) -> Self:
        if self.fan_in > self.units:
            raise ValueError("forager.fan_in is above forager.units; lower it")
        return self
