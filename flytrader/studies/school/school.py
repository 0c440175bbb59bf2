"""The school: lessons in five synthetic worlds, each followed by an exam."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from flytrader.brains.checkpoint import Checkpoint
from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.inputs.ranks import rank_correlations
from flytrader.brains.own_params import require_taken
from flytrader.brains.protocol import Brain, Week
from flytrader.brains.registry import (
    BrainChoice,
    code_of,
    is_built_in,
    label_of,
    make_picker,
    make_timer,
)
from flytrader.brains.settings import BRAIN_SECTIONS, Settings
from flytrader.brains.timeline import Timeline, timeline_of
from flytrader.core.arrays import Floats
from flytrader.core.progress import task
from flytrader.core.settings.rules import PUBLISHED
from flytrader.core.turns import taking_turns
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.worlds import WORLDS, make_world
from flytrader.engine.feedback.outcomes import aftermath_of
from flytrader.engine.loop import trade
from flytrader.engine.trader import Trader
from flytrader.reports.run_folder import Rows
from flytrader.studies.configure import Overrides, configure
from flytrader.studies.study import Study, provenance

if TYPE_CHECKING:
    import pandas as pd

WEEK = 5
LESSON_ROWS = np.arange(260, 1295, WEEK)
EXAM_ROWS = np.arange(300, 1295, WEEK)
FEWEST_EXAM_STOCKS = 20
NO_SIGNAL = 0.02


class Exam(NamedTuple):
    """Mean rank correlations with next week's returns. Final exams are lesson 0 of round 0."""

    seed: int
    lesson: int
    round: int
    world: str
    fly_ic: float
    oracle_ic: float
    passed: bool


@dataclass(frozen=True, repr=False)
class School(Study):
    """Both brains as they left school, and their exams."""

    brain: str
    picker: Brain
    timer: Brain
    records: tuple[Exam, ...]
    settings: Settings
    market: None = None

    @cached_property
    def exams(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.records)

    @property
    def document(self) -> dict[str, Any]:
        finals = {exam.world: exam.fly_ic for exam in self.records if not exam.lesson}
        request = {"request": {"brain": self.brain}, "summary": finals}
        return provenance("school", None, self.settings) | request

    def _rows(self) -> dict[str, Rows]:
        return {"exams": [exam._asdict() for exam in self.records]}

    def _contents(self) -> tuple[dict[str, "pd.DataFrame"], dict[str, bytes]]:
        left = Checkpoint.of(self.picker, self.timer, (self.brain, "fly"), self.settings, None)
        return {"exams": self.exams}, left.files("checkpoints/1_after_school")


class _Classroom(NamedTuple):
    timeline: Timeline
    oracle: Floats
    market: Market  # all that was worked out ahead lasts as long as this does


def school_settings(settings: Settings) -> Settings:
    """The method's own rules, costs, book and schedule, with these learners."""
    learners = {name: getattr(settings, name) for name in ("seed", *BRAIN_SECTIONS)}
    learners["brain"] = settings.brain.in_school(settings.school)
    return Settings(rules=PUBLISHED, **learners)


def _unknown_in_school(market: Market) -> Floats:
    return np.zeros(market.close.shape)


class Curriculum:
    """Teaches and examines one pair of brains. Each world is built ahead of its turn."""

    def __init__(self, brain: BrainChoice, settings: Settings, own_inputs: tuple[str, ...]) -> None:
        self.settings = school_settings(settings)
        self._own = dict.fromkeys(own_inputs, _unknown_in_school)
        with_params = self.settings.model_copy(update={"params": settings.params})
        self.picker = make_picker(brain, with_params, (*FEATURES, *own_inputs))
        self.timer = make_timer("fly", self.settings)
        self._scouts = copy.copy(self.picker), copy.copy(self.timer)

    def _classroom(self, world: str, number: int, lesson: bool) -> _Classroom:
        market, oracle = make_world(world, 1000 * self.settings.seed + number)
        universe = universe_of(panel_of(market, PUBLISHED), self.settings.costs)
        rows = LESSON_ROWS if lesson else EXAM_ROWS
        timeline = timeline_of(universe, rows, scaling_row=len(market.dates) - 1, own=self._own)
        picker, timer = (copy.copy(scout) for scout in self._scouts)
        if lesson:
            trader = Trader(timeline, rows + WEEK, picker, timer, self.settings)
            trader.prepare()
            trader.price_basket()
        else:
            picker.prepare(timeline)
            aftermath_of(timeline, rows + WEEK)
        return _Classroom(timeline, oracle, market)

    def _classrooms(self, plans: list[tuple[str, int, bool]]) -> Iterator[_Classroom]:
        return taking_turns(lambda plan: self._classroom(*plan), plans, depth=4)

    def _teach(self, room: _Classroom, lesson: int) -> None:
        trader = Trader(room.timeline, LESSON_ROWS + WEEK, self.picker, self.timer, self.settings)
        trader.open_account(recorded=False)
        trade(trader, len(LESSON_ROWS), "school", np.random.default_rng(lesson))

    def _examine(self, room: _Classroom, world: str, lesson: int) -> Exam:
        timeline, candidate = room.timeline, copy.deepcopy(self.picker)
        candidate.prepare(timeline)
        counts = np.diff(timeline.starts)
        sat = counts >= FEWEST_EXAM_STOCKS
        scores = np.full(len(timeline.columns), np.nan)
        for week in np.flatnonzero(sat).tolist():
            scores[timeline.span(week)] = candidate(Week(timeline, week))
        oracle = room.oracle[np.repeat(timeline.rows, counts), timeline.columns]
        following = aftermath_of(timeline, EXAM_ROWS + WEEK)[0].returns
        learner, best = (
            float(np.nan_to_num(rank_correlations(signal, following, timeline.starts))[sat].mean())
            for signal in (scores, oracle)
        )
        passed = abs(learner) < NO_SIGNAL if world == "random" else learner >= best / 2
        round_number = (lesson - 1) // len(WORLDS) + 1
        return Exam(self.settings.seed, lesson, round_number, world, learner, best, passed)

    def exams(self) -> Iterator[Exam]:
        """Go through school, yielding each exam as it is sat."""
        generator = np.random.default_rng(self.settings.seed)
        rounds = range(self.settings.school.rounds)
        order = [WORLDS[index] for _ in rounds for index in generator.permutation(len(WORLDS))]
        lessons = [
            (world, lesson + (0 if teaching else 500), teaching)
            for lesson, world in enumerate(order, 1)
            for teaching in (True, False)
        ]
        finals = [(world, 900 + number, False) for number, world in enumerate(WORLDS)]
        rooms = self._classrooms(lessons + finals)
        passed = set()
        for lesson, world in enumerate(order, 1):
            self._teach(next(rooms), lesson)
            yield (exam := self._examine(next(rooms), world, lesson))
            if exam.passed:
                passed.add(world)
            if lesson % len(WORLDS) == 0 and len(passed) == len(WORLDS) and lesson < len(order):
                rooms = self._classrooms(finals)
                break
        for world, room in zip(WORLDS, rooms, strict=True):
            yield self._examine(room, world, 0)


def attend(brain: BrainChoice, settings: Settings, own_inputs: tuple[str, ...] = ()) -> School:
    """Train from nothing. The user's own inputs are zero in every world."""
    curriculum = Curriculum(brain, settings, own_inputs)
    exams = []
    with task("School", (settings.school.rounds + 1) * len(WORLDS)) as advance:
        for exam in curriculum.exams():
            exams.append(exam)
            advance(1)
    return School(label_of(brain), curriculum.picker, curriculum.timer, tuple(exams), settings)


def school(
    seed: int | None = None,
    brain: Any = "fly",
    *,
    settings: Overrides = None,
    config: str | Path | None = None,
) -> School:
    """Send a brain through the synthetic curriculum. It always retrains."""
    chosen = configure(settings, config=config, seed=seed)
    if chosen.params:
        require_taken(chosen.params, [] if is_built_in(brain) else [(code_of(brain), 1)])
    return attend(brain, chosen, chosen.inputs.features)
