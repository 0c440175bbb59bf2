"""What a run trades on: brains and their inputs, or given weights or scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from flytrader.brains.checkpoint import Checkpoint
from flytrader.brains.given_scores import GivenScores
from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.own import fresh_copy, name_of
from flytrader.brains.protocol import Brain
from flytrader.brains.registry import (
    MARKET_BRAINS,
    STOCK_BRAINS,
    BrainChoice,
    is_built_in,
    is_seeded,
    label_of,
    make_picker,
    make_timer,
)
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import OwnInputs
from flytrader.core.errors import SettingsError, some
from flytrader.core.memo import Memo
from flytrader.core.pickling import Portable
from flytrader.core.user_code import load_code
from flytrader.data.loading.targets import Targets, read_targets
from flytrader.data.market import Market
from flytrader.studies.run.choices import InputChoice, InputChoices
from flytrader.studies.school.graduates import graduate
from flytrader.studies.school.school import Exam


class Brains(NamedTuple):
    picker: Brain
    timer: Brain
    exams: tuple[Exam, ...] = ()

    @property
    def history(self) -> int:
        """The trading days that must pass before both can decide."""
        return max(self.picker.history, self.timer.history)

    @property
    def learn(self) -> bool:
        return hasattr(self.picker, "learn") or hasattr(self.timer, "learn")


@dataclass(frozen=True)
class Strategy(Portable):
    """Holds choices, not live brains, so that it can be run many times. Build it with `of`."""

    brain: BrainChoice = "fly"
    market_brain: BrainChoice = "fly"
    inputs: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    weights: Targets | None = None
    scores: Targets | None = None
    checkpoint: Checkpoint | None = None

    @staticmethod
    def of(
        market: Market,
        brain: BrainChoice = None,
        market_brain: BrainChoice = None,
        inputs: InputChoices = None,
        weights: Any = None,
        scores: Any = None,
        checkpoint: Checkpoint | str | Path | None = None,
        **reading: Any,
    ) -> "Strategy":
        """Check the choices against each other. `reading` goes to the reader of given targets."""
        given = {"brain": brain, "weights": weights, "scores": scores}
        chosen = [name for name, choice in given.items() if choice is not None]
        others = {"market brain": market_brain, "inputs": inputs or None, "checkpoint": checkpoint}
        if weights is not None:
            chosen += [name for name, choice in others.items() if choice is not None]
        if scores is not None and checkpoint is not None:
            chosen.append("checkpoint")
        if len(chosen) > 1:
            raise SettingsError(f"A run cannot use {' and '.join(chosen)} together. Give one.")
        if weights is not None:
            targets = _targets(weights, "weight", market, reading)
            return Strategy("weights", "long", weights=targets)
        if isinstance(checkpoint, str | Path):
            checkpoint = Checkpoint.read(checkpoint)
        if checkpoint is not None:
            brain = stored_brain(checkpoint.brain, brain, "--brain")
            if market_brain is None:
                market_brain = stored_brain(checkpoint.market_brain, None, "--market-brain")
        if brain is None:
            brain = "fly" if scores is None else "scores"
        if market_brain is None:
            market_brain = "fly" if label_of(brain) == "fly" else "long"
        targets_or_none = None if scores is None else _targets(scores, "score", market, reading)
        return Strategy(
            brain, market_brain, named_inputs(inputs), None, targets_or_none, checkpoint
        )

    @property
    def labels(self) -> tuple[str, str]:
        return label_of(self.brain), label_of(self.market_brain)

    @property
    def request(self) -> dict[str, Any]:
        """What `run.json` says of it."""
        return {
            "brain": self.labels[0],
            "market_brain": self.labels[1],
            "inputs": list(self.inputs),
        }

    @property
    def is_seeded(self) -> bool:
        """Whether the seed shapes a brain. Those of a checkpoint are already made."""
        if self.weights is not None or self.checkpoint is not None:
            return False
        picker = self.scores is None and is_seeded(self.brain, STOCK_BRAINS)
        return picker or is_seeded(self.market_brain, MARKET_BRAINS)

    def unused(self) -> "Strategy":
        """The strategy with copies of the user's objects, so that no run teaches another."""
        if isinstance(self.brain, str) and isinstance(self.market_brain, str):
            return self
        brain, market_brain = fresh_copy((self.brain, self.market_brain))
        return replace(self, brain=brain, market_brain=market_brain)

    def own_inputs(self, settings: Settings) -> OwnInputs:
        names = [*FEATURES, *settings.inputs.features, *self.inputs]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise SettingsError(f"There is already an input called {some(repeated)}. Rename yours.")
        return dict.fromkeys(settings.inputs.features) | dict(self.inputs)

    def untrained(self, settings: Settings) -> Brains:
        """Fresh brains. An object that the user made is used as it is."""
        timer = make_timer(self.market_brain, settings)
        if self.scores is not None:
            return Brains(GivenScores(self.scores), timer)
        return Brains(
            make_picker(self.brain, settings, (*FEATURES, *self.own_inputs(settings))), timer
        )

    def educate(self, brains: Brains, settings: Settings, schools: Memo | None = None) -> Brains:
        """Give the brains what the checkpoint holds, or else what school teaches."""
        picker, timer = brains.picker, brains.timer
        if (checkpoint := self.checkpoint) is not None:
            picker.restore(checkpoint.stock_state)
            if checkpoint.market_state and checkpoint.market_brain == self.labels[1]:
                timer.restore(checkpoint.market_state)
                return brains
        picker_attends = picker.schooled and checkpoint is None
        if not settings.learning.school or not (picker_attends or timer.schooled):
            return brains
        # A market brain whose stock brain stays away attends with the fly's.
        pupil = (
            (self.labels[0], tuple(self.own_inputs(settings))) if picker_attends else ("fly", ())
        )
        schooled = graduate(pupil[0], settings, pupil[1], schools)
        if picker_attends:
            picker.restore(schooled.stock_state)
        if timer.schooled:
            timer.restore(schooled.market_state)
        return brains._replace(exams=schooled.exams if picker_attends else ())


def stored_brain(label: str, given: BrainChoice, option: str) -> BrainChoice:
    """The brain that a stored run or checkpoint used. A user's own must be given again."""
    built_in = label in (*STOCK_BRAINS, "long")
    if given is None and not built_in:
        raise SettingsError(
            f"This was made by your own brain, {label}. A stored file never loads code, so give "
            f"it again with {option} FILE.py:NAME."
        )
    if given is not None and (built_in or is_built_in(given)) and label_of(given) != label:
        raise SettingsError(f"This was made by the brain {label}, not {label_of(given)}.")
    return label if given is None else given


def _targets(source: Any, kind: Any, market: Market, reading: dict[str, Any]) -> Targets:
    return source if isinstance(source, Targets) else read_targets(source, kind, market, **reading)


def named_inputs(inputs: InputChoices) -> dict[str, Callable[..., Any]]:
    def code(choice: InputChoice) -> Callable[..., Any]:
        loaded: Callable[..., Any] = load_code(choice) if isinstance(choice, str) else choice
        return loaded

    if isinstance(inputs, Mapping):
        return {str(name): code(choice) for name, choice in inputs.items()}
    listed = [inputs] if isinstance(inputs, str) or callable(inputs) else list(inputs or ())
    named = {name_of(function): function for function in map(code, listed)}
    if len(named) < len(listed):
        raise SettingsError("Two inputs have the same name. Give a dict of names and functions.")
    return named
