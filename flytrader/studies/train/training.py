"""The result of a training run."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from flytrader.brains.checkpoint import CARD_STAGES, Checkpoint
from flytrader.brains.state_files import MARKET_BRAIN, STOCK_BRAIN
from flytrader.core.arrays import Floats
from flytrader.core.text import plain, to_json
from flytrader.data.market import Market
from flytrader.reports.measures.benchmark import benchmark_name
from flytrader.reports.measures.limits import limits_of
from flytrader.reports.measures.statistics import holm
from flytrader.reports.run_folder import Run
from flytrader.reports.terminal.train import training_text
from flytrader.studies.luck.luck import Luck, luck_of
from flytrader.studies.published.comparison import Weeks
from flytrader.studies.published.evidence import NEEDS_HIS_DATA, covers_the_record, evidence_of
from flytrader.studies.run.summary import summary_of
from flytrader.studies.study import Study, provenance
from flytrader.studies.train.course import Course, Pupil
from flytrader.studies.train.stage_dates import PUBLISHED_DATES, TEST, StageDates
from flytrader.studies.train.threshold import Threshold

if TYPE_CHECKING:
    import pandas as pd

UNTRAINED, SCHOOL = "untrained", "school"
FOLDERS = dict(zip((UNTRAINED, SCHOOL, *PUBLISHED_DATES), CARD_STAGES, strict=True))
_LUCK_TESTS = ("selection", "selection_matched", "timing")
_LOGGED = ("summary", "stages", "threshold", "weight_change", "holm", "ablations")


class Snapshot(NamedTuple):
    """The brains after a stage. Only a mushroom body has preferences."""

    checkpoint: Checkpoint
    preferences: Floats | None
    synapses: tuple[Floats | None, Floats | None]


def _table(name: str) -> "cached_property[pd.DataFrame]":
    def build(training: "Training") -> "pd.DataFrame":
        from flytrader.studies.train.stage_tables import table_of_stages

        return table_of_stages(name, training.course)

    return cached_property(build)


def _mean_change(before: Floats | None, after: Floats | None) -> float | None:
    return None if before is None or after is None else float(np.abs(after - before).mean())


class Training(Study):
    """`summary` is that of the blind test, `stages` has one for each stage, and `log` has it all.

    Without a test stage, `summary["stage"]` names the last one that ran. The tables hold every
    stage.
    """

    weeks = _table("weeks")
    days = _table("days")
    trades = _table("trades")
    unfilled = _table("unfilled")
    targets = _table("targets")
    holdings = _table("holdings")

    def __init__(
        self,
        market: Market,
        pupil: Pupil,
        dates: StageDates,
        course: Course,
        threshold: Threshold,
        snapshots: Mapping[str, Snapshot],
        ablations: Mapping[str, Mapping[str, float]],
        other_seeds: Sequence[float],
    ) -> None:
        self.strategy, self.exams, self.dates = pupil.strategy, pupil.exams, dates
        self.course, self.threshold, self._snapshots = course, threshold, snapshots
        self.settings, self.market = course.trader.settings, market
        self.ablations: dict[str, dict[str, float | None]] = plain(ablations)
        last, self._final = list(course.stages.items())[-1]
        self.luck = luck_of(self._final.record, self._final.weeks)
        self.stages = {
            name: summary_of(stage.record, Luck(), stage.weeks)
            for name, stage in course.stages.items()
            if name != last
        }
        final = self._final
        self.stages[last] = summary_of(final.record, self.luck, final.weeks, other_seeds)
        self.evidence = evidence_of(self.exams, self._blind_test())
        self.summary: dict[str, Any] = self.stages[last] | {
            "stage": last,
            "short_threshold": threshold.chosen,
            "reproduces_published_result": self.evidence.reproduces,
        }

    def __repr__(self) -> str:
        return training_text(self._document)

    def _blind_test(self) -> Weeks | None:
        """The weeks to hold against the published record, if a market was given that has them."""
        market, test = self.market, self.course.stages.get(TEST)
        built_in = market.simulated and market.source is None
        if test is None or built_in or not covers_the_record(market):
            return None
        return Weeks.of(test.record, test.weeks)

    @property
    def checkpoints(self) -> dict[str, Checkpoint]:
        """By the model card's folder names; none if neither brain learns."""
        kept = self._snapshots if self.course.trader.learners else {}
        return {FOLDERS[stage]: snapshot.checkpoint for stage, snapshot in kept.items()}

    @cached_property
    def preferences(self) -> dict[str, dict[str, float]]:
        """After each stage, the slope of the stock brain's balance against each input."""
        names = self.course.trader.timeline.input_names
        return {
            stage: dict(zip(names, snapshot.preferences.tolist(), strict=True))
            for stage, snapshot in self._snapshots.items()
            if snapshot.preferences is not None
        }

    @cached_property
    def weight_change(self) -> dict[str, dict[str, float | None]]:
        """How far each stage moved the mean readout synapse of each brain."""
        taken = {stage: snapshot.synapses for stage, snapshot in self._snapshots.items()}
        roles = (STOCK_BRAIN, MARKET_BRAIN)
        return {
            stage: dict(zip(roles, map(_mean_change, taken[before], taken[stage]), strict=True))
            for before, stage in pairwise(taken)
        }

    @cached_property
    def holm(self) -> dict[str, dict[str, float]]:
        """Every test of the last stage, as one family. One that is undefined counts as 1."""
        tests = ("excess", *(_LUCK_TESTS if self.settings.luck.draws else ()))
        raw = {test: self.summary[f"p_{test}"] for test in tests}
        raw |= {name: figures["p_full_better"] for name, figures in self.ablations.items()}
        adjusted = holm(np.array(list(raw.values()), np.float64)).tolist()
        return {
            test: {"p": p, "p_holm": p_holm}
            for (test, p), p_holm in zip(raw.items(), adjusted, strict=True)
            if p is not None
        }

    @cached_property
    def limits(self) -> list[str]:
        """What a reader must know before believing the result."""
        limits = []
        if (last := self.summary["stage"]) != TEST:
            limits.append(
                f"There was no blind test. These figures are those of the {last} stage, which "
                "shaped the brain, so they prove nothing."
            )
        if absent := [stage for stage in PUBLISHED_DATES if stage not in self.stages]:
            limits.append(
                f"No week was traded in {' or '.join(absent)}. The prices run from "
                f"{self.market.dates[0]} to {self.market.dates[-1]}; --pretrain, --validation "
                "and --test set the stages' dates."
            )
        for record in reversed(self.course.records):
            limits += limits_of(record)
        return list(dict.fromkeys([*limits, *self.course.trader.picker.notes]))

    @cached_property
    def _document(self) -> dict[str, Any]:
        labels = self.strategy.labels
        document: dict[str, Any] = plain(
            provenance("train", self.market, self.settings)
            | {
                "request": {
                    **self.dates,
                    "brain": labels[0],
                    "market_brain": labels[1],
                    "inputs": list(self.strategy.inputs),
                    "ablations": bool(self.ablations),
                },
                "benchmark": benchmark_name(self._final.record.panel),
                "summary": self.summary,
                "limits": self.limits,
                "currency_gain": self._final.currency_gain,
                "luck_observed": self.luck.observed,
                "stages": self.stages,
                "threshold": self.threshold._asdict(),
                "weight_change": self.weight_change,
                "holm": self.holm,
                "ablations": self.ablations,
                "reproduces_published_result": self.evidence.reproduces,
                "published_checks": [check._asdict() for check in self.evidence.checks],
                "published_note": NEEDS_HIS_DATA,
            }
        )
        return document

    @property
    def log(self) -> dict[str, Any]:
        """The content of `training_log.json`."""
        published = ("reproduces_published_result", "published_checks", "published_note")
        return {key: self._document[key] for key in (*published, *_LOGGED)} | {
            "exams": [exam._asdict() for exam in self.exams],
            "preferences": self.preferences,
        }

    @cached_property
    def run(self) -> Run:
        import pandas as pd

        from flytrader.studies.train.stage_tables import table_of_stages

        names = ("weeks", "days", "trades", "unfilled", "targets", "holdings")
        tables = {name: getattr(self, name) for name in names}
        tables["brain"] = table_of_stages("brain", self.course)
        tables |= self.luck.tables()
        if self.exams:
            tables["exams"] = pd.DataFrame(self.exams)
        if self.preferences:
            tables["preferences"] = pd.DataFrame(self.preferences).reset_index(names="input")
        files = {"training_log.json": to_json(self.log).encode()}
        for folder, checkpoint in self.checkpoints.items():
            files |= checkpoint.files(f"checkpoints/{folder}")
        return Run(self._document, tables, files)
