"""FlyHash's settings."""

from typing import Literal, Self

from pydantic import Field, model_validator

from flytrader.core.settings.section import PathText, Section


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
