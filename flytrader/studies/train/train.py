"""The whole study: school, pre-training, validation and the blind test."""

from dataclasses import replace
from typing import Any, Unpack

from flytrader.brains.checkpoint import Checkpoint
from flytrader.core.keywords import spelled_out
from flytrader.studies.luck.other_seeds import OtherSeeds
from flytrader.studies.run.choices import BrainChoices, ReadingChoices, SettingChoices, StageChoices
from flytrader.studies.run.driver import drive
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import PRETRAIN, three_stages
from flytrader.studies.run.strategy import Brains
from flytrader.studies.train.ablations import ablations_of
from flytrader.studies.train.threshold import spans_for, with_threshold
from flytrader.studies.train.training import Snapshot, Training


class TrainChoices(StageChoices, BrainChoices, SettingChoices, ReadingChoices, total=False): ...


@spelled_out
def train(
    market: Any = None, *, ablations: bool = False, **choices: Unpack[TrainChoices]
) -> Training:
    """Take a brain from nothing through school, pre-training, validation and a blind test.

    Each stage is "FIRST:LAST" or a pair of days; by default, the published range, clipped to the
    data and to the stages that are given. The shorting threshold is chosen on validation, unless
    `brain.short_threshold` is set. `ablations` also runs the study without news, school, love and
    shorting. The other arguments are those of `backtest`. Nothing is written until `Training.save`.
    """
    return run_training(Job.of(market, three_stages(choices), choices), ablations)


def run_training(asked: Job, ablations: bool = False) -> Training:
    seeds, spans = OtherSeeds(asked), spans_for(asked)
    job, threshold = with_threshold(asked)
    unspoiled, snapshots = job.unused() if ablations else None, dict[str, Snapshot]()

    def remember(stage: str, brains: Brains) -> None:
        picker, timer, day = (
            brains.picker,
            brains.timer,
            spans[stage].last if stage in spans else None,
        )
        checkpoint = Checkpoint.of(picker, timer, job.strategy.labels, job.settings, day)
        if PRETRAIN in snapshots or stage == PRETRAIN:
            checkpoint = replace(checkpoint, scaled_until=str(spans[PRETRAIN].last))
        synapses = picker.synapses(), timer.synapses()
        snapshots[stage] = Snapshot(checkpoint, picker.preferences(), synapses)

    course = drive(job, watch=remember).with_weeks()
    ablated = ablations_of(unspoiled, course) if unspoiled else {}
    others = seeds.returns(lambda other: drive(with_threshold(other)[0]), course)
    return Training(job, course, threshold, snapshots, ablated, others)
