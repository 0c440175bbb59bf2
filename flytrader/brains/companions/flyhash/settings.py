"""FlyHash's settings."""

from typing import Literal, Self

from pydantic import model_validator

from flytrader.core.settings.section import PathText, Section, setting


class FlyhashSettings(Section):
    connectome: PathText | None = setting(
        None,
        "an edge list from projection neurons to Kenyon cells, or the MaleCNS folder",
        min_length=1,
    )
    side: Literal["right", "left"] = setting("right", "the hemisphere of MaleCNS to use")
    min_synapses: int = setting(1, "the fewest synapses of a kept edge", ge=1, le=10_000)
    synapse_counts: bool = setting(False, "weigh each edge by its synapses, not by 1")
    neurons: int = setting(155, "projection neurons of random wiring", ge=2, le=2000)
    cells: int = setting(1912, "Kenyon cells of random wiring", ge=2, le=65_000)
    fan_in: int = setting(6, "inputs per Kenyon cell of random wiring", ge=1, le=50)
    order_seed: int | None = setting(
        None, "seed of the projection neurons' order; by their ids if unset", ge=0
    )
    days: int = setting(128, "closes in a chart", ge=8, le=2520)
    min_coverage: float = setting(
        0.75, "the share of a chart's days that must have a close", gt=0, le=1
    )
    sparsity: float = setting(0.05, "the share of cells that stay active", gt=0, le=0.5)
    rejected_weight: float = setting(
        0.5, "weight of the rejected charts' mean in the readout", ge=0, le=10
    )
    forgetting: float = setting(
        0.0, "weekly decay of the brain's running means; 0 keeps all", ge=0, lt=1
    )
    shuffles: int = setting(10, "shuffled wirings on the scoreboard", ge=1, le=1000)
    label_shuffles: int = setting(
        100, "shuffles of the labels behind the chance figure", ge=1, le=10_000
    )
    rank_by: Literal["hash", "encoder", "floor"] = setting(
        "hash", "hash, encoder or floor: the arm that orders unlabelled charts"
    )
    encoder_charts: int = setting(
        8192, "unlabelled charts drawn to train the encoder", ge=16, le=200_000
    )
    encoder_points: int = setting(32, "points that the encoder sees", ge=4, le=512)
    encoder_hidden: int = setting(64, "hidden units of the encoder", ge=1, le=1024)
    encoder_outputs: int = setting(16, "length of the encoder's code", ge=2, le=256)
    encoder_steps: int = setting(1000, "batches that train the encoder", ge=0, le=1_000_000)
    encoder_batch: int = setting(64, "charts in one of its batches", ge=2, le=1024)
    encoder_rate: float = setting(0.01, "the encoder's learning rate", gt=0, le=1)
    encoder_temperature: float = setting(0.1, "temperature of the contrastive loss", ge=0.01, le=10)
    crop: float = setting(0.2, "the most that a view cuts from a chart", ge=0, le=0.9)
    warp: float = setting(0.3, "the most that a view changes time's pace", ge=0, lt=1)
    rescale: float = setting(0.2, "the most log change of a view's height", ge=0, le=2)

    @model_validator(mode="after")
    def _enough_neurons(self) -> Self:
        if self.fan_in > self.neurons:
            raise ValueError("flyhash.fan_in is above flyhash.neurons; lower it")
        return self
