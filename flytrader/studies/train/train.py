"""The whole study: school, pre-training, validation and the blind test."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from flytrader.brains.checkpoint import Checkpoint
from flytrader.brains.registry import BrainChoice
from flytrader.brains.settings import Settings
from flytrader.core.settings.rules import Rules
from flytrader.data.loading.load import load_market
from flytrader.data.market import Market
from flytrader.engine.loop import Trader
from flytrader.engine.record import Record
from flytrader.studies.configure import CostsChoice, Overrides, changed, chosen_keys, configure
from flytrader.studies.luck.other_seeds import OtherSeeds
from flytrader.studies.run.strategy import Brains, InputChoices, Strategy
from flytrader.studies.train import threshold
from flytrader.studies.train.ablations import ablations_of
from flytrader.studies.train.course import Pupil, require_weeks, take_course
from flytrader.studies.train.stage_dates import PRETRAIN, Span, StageDates, stage_dates
from flytrader.studies.train.threshold import Threshold
from flytrader.studies.train.training import SCHOOL, UNTRAINED, Snapshot, Training


def train(
    market: Any = None,
    *,
    pretrain: Any = None,
    validation: Any = None,
    test: Any = None,
    brain: BrainChoice = None,
    market_brain: BrainChoice = None,
    inputs: InputChoices = None,
    ablations: bool = False,
    costs: CostsChoice = None,
    rules: Rules | str | None = None,
    config: str | Path | None = None,
    settings: Overrides = None,
    seed: int | None = None,
) -> Training:
    """Take a brain from nothing through school, pre-training, validation and a blind test.

    Each stage is "FIRST:LAST" or a pair of days; by default, the published range clipped to the
    data. The shorting threshold is chosen on validation, unless `brain.short_threshold` is set.
    `ablations` also runs the study without news, school, love and shorting. The other arguments
    are those of `backtest`. Nothing is written until `Training.save`.
    """
    keys = chosen_keys(settings, config=config, rules=rules, costs=costs, seed=seed)
    chosen, dates = configure(keys), stage_dates(pretrain, validation, test)
    loaded = load_market(market)
    strategy = Strategy.of(loaded, brain, market_brain, inputs)
    return run_training(loaded, strategy, chosen, dates, threshold.KEY in keys, ablations)


def run_training(
    market: Market,
    strategy: Strategy,
    settings: Settings,
    dates: StageDates,
    fixed_threshold: bool,
    ablations: bool = False,
    retrain: bool = False,
) -> Training:
    """`train`, for choices that are already checked. `retrain` ignores the cached school."""

    def enrol(brains: Strategy, asked: Settings) -> tuple[Pupil, dict[str, Span], Threshold]:
        pupil = Pupil.of(brains, asked, retrain)
        spans = pupil.spans(market, asked, dates)
        return (
            pupil,
            spans,
            threshold.choose_threshold(market, pupil, asked, spans, fixed_threshold),
        )

    def rerun(copied: Strategy, reseeded: Settings) -> tuple[Trader, Record, slice]:
        pupil, spans, choice = enrol(copied, reseeded)
        other = take_course(market, pupil, changed(reseeded, {threshold.KEY: choice.chosen}), spans)
        judged = list(course.stages)[-1]
        stage = other.stages.get(judged) or list(other.stages.values())[-1]  # ruined before it
        return other.trader, stage.record, stage.weeks

    seeds = OtherSeeds(strategy, settings, True)
    pupil, spans, choice = enrol(strategy, settings)
    settings = changed(settings, {threshold.KEY: choice.chosen})
    unspoiled = pupil.twin() if ablations else None
    snapshots = {}

    def remember(stage: str, brains: Brains) -> None:
        day = spans[stage].last if stage in spans else None
        checkpoint = Checkpoint.of(brains.picker, brains.timer, strategy.labels, settings, day)
        if PRETRAIN in snapshots or stage == PRETRAIN:
            checkpoint = replace(checkpoint, scaled_until=str(spans[PRETRAIN].last))
        slopes, synapses = (
            brains.picker.preferences(),
            (brains.picker.synapses(), brains.timer.synapses()),
        )
        snapshots[stage] = Snapshot(checkpoint, slopes() if slopes else None, synapses)

    remember(UNTRAINED, strategy.untrained(settings))
    remember(SCHOOL, pupil.brains(settings))
    course = take_course(market, pupil, settings, spans, remember)
    require_weeks(course)
    course.records[-1].notes += seeds.notes
    ablated = ablations_of(market, unspoiled, spans, course) if unspoiled else {}
    return Training(market, pupil, dates, course, choice, snapshots, ablated, seeds.returns(rerun))
