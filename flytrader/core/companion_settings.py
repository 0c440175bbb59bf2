"""Settings of the three companion systems."""

from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from flytrader.core.section import Section

PathText = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, PurePath) else v)]


class FlyhashSettings(Section):
    connectome: PathText | None = Field(
        default=None,
        min_length=1,
        description="an edge list from projection neurons to Kenyon cells, or the MaleCNS folder",
    )
    side: Literal["right", "left"] = Field(
        default="right", description="the hemisphere of MaleCNS to use"
    )
    min_synapses: int = Field(
        default=1, ge=1, le=10_000, description="the fewest synapses of a kept edge"
    )
    synapse_counts: bool = Field(
        default=False, description="weigh each edge by its synapses, not by 1"
    )
    neurons: int = Field(
        default=155, ge=2, le=2000, description="projection neurons of random wiring"
    )
    cells: int = Field(default=1912, ge=2, le=65_000, description="Kenyon cells of random wiring")
    fan_in: int = Field(
        default=6, ge=1, le=50, description="inputs per Kenyon cell of random wiring"
    )
    order_seed: int | None = Field(
        default=None,
        ge=0,
        description="seed of the projection neurons' order; by their ids if unset",
    )
    days: int = Field(default=128, ge=8, le=2520, description="closes in a chart")
    min_coverage: float = Field(
        default=0.75, gt=0, le=1, description="the share of a chart's days that must have a close"
    )
    sparsity: float = Field(
        default=0.05, gt=0, le=0.5, description="the share of cells that stay active"
    )
    rejected_weight: float = Field(
        default=0.5, ge=0, le=10, description="weight of the rejected charts' mean in the readout"
    )
    forgetting: float = Field(
        default=0.0,
        ge=0,
        lt=1,
        description="weekly decay of the brain's running means; 0 keeps all",
    )
    shuffles: int = Field(
        default=10, ge=1, le=1000, description="shuffled wirings on the scoreboard"
    )
    label_shuffles: int = Field(
        default=100, ge=1, le=10_000, description="shuffles of the labels behind the chance figure"
    )
    rank_by: Literal["hash", "encoder", "floor"] = Field(
        default="hash", description="hash, encoder or floor: the arm that orders unlabelled charts"
    )
    encoder_charts: int = Field(
        default=8192, ge=16, le=200_000, description="unlabelled charts drawn to train the encoder"
    )
    encoder_points: int = Field(
        default=32, ge=4, le=512, description="points that the encoder sees"
    )
    encoder_hidden: int = Field(
        default=64, ge=1, le=1024, description="hidden units of the encoder"
    )
    encoder_outputs: int = Field(
        default=16, ge=2, le=256, description="length of the encoder's code"
    )
    encoder_steps: int = Field(
        default=1000, ge=0, le=1_000_000, description="batches that train the encoder"
    )
    encoder_batch: int = Field(
        default=64, ge=2, le=1024, description="charts in one of its batches"
    )
    encoder_rate: float = Field(default=0.01, gt=0, le=1, description="the encoder's learning rate")
    encoder_temperature: float = Field(
        default=0.1, ge=0.01, le=10, description="temperature of the contrastive loss"
    )
    crop: float = Field(
        default=0.2, ge=0, le=0.9, description="the most that a view cuts from a chart"
    )
    warp: float = Field(
        default=0.3, ge=0, lt=1, description="the most that a view changes time's pace"
    )
    rescale: float = Field(
        default=0.2, ge=0, le=2, description="the most log change of a view's height"
    )

    @model_validator(mode="after")
    def _enough_neurons(self) -> Self:
        if self.fan_in > self.neurons:
            raise ValueError("flyhash.fan_in is above flyhash.neurons; lower it")
        return self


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


class NetworkSettings(Section):
    first_layer: int = Field(
        default=16, ge=1, le=256, description="units in the first hidden layer"
    )
    second_layer: int = Field(
        default=8, ge=1, le=256, description="units in the second hidden layer"
    )
    temperature: float = Field(default=1.0, ge=0.02, le=100, description="of the microstate units")
    centred: bool = Field(
        default=False, description="subtract temperature × log(inputs + 1) in each microstate unit"
    )
    epochs: int = Field(
        default=20, ge=1, le=10_000, description="the most passes over the training rows"
    )
    patience: int = Field(
        default=20,
        ge=1,
        le=10_000,
        description="epochs without a better validation error before a stop",
    )
    batch: int = Field(default=32, ge=1, le=4096, description="rows in a batch")
    learning_rate: float = Field(default=0.001, gt=0, le=1, description="Adam's learning rate")
    gradient_decay: float = Field(default=0.9, ge=0, lt=1, description="Adam's β₁")
    square_decay: float = Field(default=0.999, ge=0, lt=1, description="Adam's β₂")
    epsilon: float = Field(default=1e-8, gt=0, le=1, description="Adam's ε")
    horizon: int = Field(
        default=5, ge=1, le=252, description="days ahead that lab forecast predicts"
    )
    scale_target: bool = Field(default=False, description="z-score the target of lab forecast")
    train_days: int = Field(
        default=1260, ge=20, le=100_000, description="training days of a window"
    )
    validation_days: int = Field(
        default=126, ge=1, le=100_000, description="validation days of a window"
    )
    test_days: int = Field(default=126, ge=2, le=100_000, description="test days of a window")
    gap_days: int = Field(
        default=5, ge=1, le=1000, description="days left out on each side of validation"
    )
    step_days: int = Field(
        default=252, ge=2, le=100_000, description="days from one window to the next"
    )
    inputs: Literal["bars", "standard"] = Field(
        default="bars",
        description="what the brains see: bars (the eleven) or standard (the fly's inputs)",
    )
    train_weeks: int = Field(
        default=252, ge=1, le=2600, description="outcomes that a brain trains on"
    )
    validation_weeks: int = Field(
        default=25, ge=1, le=520, description="outcomes that it validates on"
    )
    gap_weeks: int = Field(default=1, ge=0, le=52, description="outcomes left out between the two")
    refit_weeks: int = Field(
        default=50, ge=1, le=2600, description="outcomes from one fit to the next"
    )
    stocks_per_week: int = Field(
        default=100,
        ge=1,
        le=5000,
        description="stocks that a brain draws from each outcome to keep",
    )
    target_clip: float = Field(
        default=5.0, gt=0, le=1000, description="the cap on a brain's target, in volatility units"
    )

    @model_validator(mode="after")
    def _no_overlap(self) -> Self:
        if self.gap_days < self.horizon:
            raise ValueError(
                "network.gap_days is below network.horizon, so targets would reach into the "
                "days that judge them; raise it"
            )
        if self.step_days < self.test_days:
            raise ValueError(
                "network.step_days is below network.test_days, so days would be tested twice; "
                "raise it"
            )
        return self
