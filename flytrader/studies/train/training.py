"""The result of a training run."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from flytrader.brains.checkpoint import CARD_STAGES, Checkpoint
from flytrader.brains.state_files import MARKET_BRAIN, STOCK_BRAIN
from flytrader.core.arrays import Floats
from flytrader.core.text import plain, to_json
from flytrader.reports.measures.statistics import holm
from flytrader.reports.pages.replay import NEEDS_HIS_DATA
from flytrader.studies.published.comparison import Weeks
from flytrader.studies.published.evidence import covers_the_record, evidence_of
from flytrader.studies.run.driver import Course
from flytrader.studies.run.job import Job
from flytrader.studies.run.result import Result
from flytrader.studies.run.stages import PUBLISHED_DATES, SCHOOL, TEST, UNTRAINED
from flytrader.studies.train.threshold import Threshold

if TYPE_CHECKING:
    import pandas as pd

FOLDERS = dict(zip((UNTRAINED, SCHOOL, *PUBLISHED_DATES), CARD_STAGES, strict=True))
_LUCK_TESTS = ("selection", "selection_matched", "timing")
_LOGGED = (
    "reproduces_published_result",
    "published_checks",
    "published_note",
    "summary",
    "stages",
    "threshold",
    "weight_change",
    "holm",
    "ablations",
)


class Snapshot(NamedTuple):
    """The brains after a stage. Only a mushroom body has preferences."""

    checkpoint: Checkpoint
    preferences: Callable[[], Floats] | None
    synapses: tuple[Floats | None, Floats | None]


def _mean_change(before: Floats | None, after: Floats | None) -> float | None:
    return None if before is None or after is None else float(np.abs(after - before).mean())


class Training(Result):
    """`summary` is that of the blind test, `stages` has one for each stage, and `log` has it all.

    Without a test stage, `summary["stage"]` names the last one that ran. The tables hold every
    stage.
    """

    kind = "train"

    def __init__(
        self,
        job: Job,
        course: Course,
        threshold: Threshold,
        snapshots: Mapping[str, Snapshot],
        ablations: Mapping[str, Mapping[str, float]],
        other_seeds: Sequence[float],
    ) -> None:
        slopes = {stage: each.preferences for stage, each in snapshots.items() if each.preferences}
        super().__init__(job, course, slopes, other_seeds)
        self.threshold, self._snapshots = threshold, snapshots
        self.ablations: dict[str, dict[str, float | None]] = plain(ablations)
        self.evidence = evidence_of(self.exams, self._blind_test())
        self.summary = self.summary | {
            "stage": list(self.stages)[-1],
            "short_threshold": threshold.chosen,
            "reproduces_published_result": self.evidence.reproduces,
        }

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
        kept = self._snapshots if self.course.brains and self.course.brains.learn else {}
        return {FOLDERS[stage]: snapshot.checkpoint for stage, snapshot in kept.items()}

    @cached_property
    def preferences(self) -> dict[str, dict[str, float]]:
        """After each stage, the slope of the stock brain's balance against each input."""
        assert self.trader is not None
        names = self.trader.timeline.input_names
        return {
            stage: dict(zip(names, snapshot.preferences().tolist(), strict=True))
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
        return limits + super().limits

    @property
    def request(self) -> dict[str, Any]:
        dates = {stage: given and str(given) for stage, given in self.job.stages.items()}
        return dates | self.strategy.request | {"ablations": bool(self.ablations)}

    @property
    def document(self) -> dict[str, Any]:
        return super().document | {
            "stages": self.stages,
            "threshold": plain(self.threshold._asdict()),
            "weight_change": self.weight_change,
            "holm": self.holm,
            "ablations": self.ablations,
            "reproduces_published_result": self.evidence.reproduces,
            "published_checks": plain([check._asdict() for check in self.evidence.checks]),
            "published_note": NEEDS_HIS_DATA,
        }

    @property
    def log(self) -> dict[str, Any]:
        """The content of `training_log.json`."""
        document = self.document
        return {key: document[key] for key in _LOGGED} | {
            "exams": [exam._asdict() for exam in self.exams],
            "preferences": self.preferences,
        }

    def _contents(self) -> tuple[dict[str, "pd.DataFrame"], dict[str, bytes]]:
        files = {"training_log.json": to_json(self.log).encode()}
        for folder, checkpoint in self.checkpoints.items():
            files |= checkpoint.files(f"checkpoints/{folder}")
        return self._tables(), files | self._book()
