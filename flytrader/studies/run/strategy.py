"""What a run trades on: brains and their inputs, or given weights or scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from flytrader.brains.checkpoint import Checkpoint
from flytrader.brains.given_scores import GivenScores
from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.own import fresh_copy, name_of
from flytrader.brains.own_params import Takers, require_taken, with_params
from flytrader.brains.own_weights import OwnPortfolio, OwnWeights
from flytrader.brains.protocol import Brain
from flytrader.brains.registry import (
    MARKET_BRAINS,
    STOCK_BRAINS,
    BrainChoice,
    code_of,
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
from flytrader.core.user_code import names_code
from flytrader.data.loading.mix import EXAMPLE, is_mix, lacks_weights, read_mix
from flytrader.data.loading.targets import Targets, read_targets
from flytrader.data.market import Market
from flytrader.engine.portfolio.registry import BOOK, PORTFOLIOS, checked_portfolio
from flytrader.studies.run.choices import InputChoices, listed_inputs
from flytrader.studies.school.graduates import graduate
from flytrader.studies.school.school import Exam

ROLES = ("brain", "market_brain", "portfolio")
AS_WEIGHTS = "weights"  # in place of a portfolio: the stock brain's answers are target weights


class Brains(NamedTuple):
    picker: Brain
    timer: Brain
    exams: tuple[Exam, ...] = ()
    allocator: OwnPortfolio | None = None

    @property
    def by_role(self) -> dict[str, Brain]:
        """Under the names of the strategy's fields."""
        brains = zip(ROLES, (self.picker, self.timer, self.allocator), strict=True)
        return {role: brain for role, brain in brains if brain is not None}

    @property
    def history(self) -> int:
        """The trading days that must pass before all can decide."""
        return max(brain.history for brain in self.by_role.values())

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
    portfolio: BrainChoice = BOOK

    @staticmethod
    def of(
        market: Market,
        brain: BrainChoice = None,
        market_brain: BrainChoice = None,
        inputs: InputChoices = None,
        weights: Any = None,
        scores: Any = None,
        checkpoint: Checkpoint | str | Path | None = None,
        portfolio: BrainChoice = None,
        **reading: Any,
    ) -> "Strategy":
        """Check the choices against each other. `reading` goes to the reader of given targets."""
        given = {"brain": brain, "weights": weights, "scores": scores}
        chosen = [name for name, choice in given.items() if choice is not None]
        others = {"market brain": market_brain, "portfolio": portfolio}
        if not (weighs := is_code(weights)):
            others |= {"inputs": inputs or None, "checkpoint": checkpoint}
        if weights is not None:
            chosen += [name for name, choice in others.items() if choice is not None]
        if scores is not None and checkpoint is not None:
            chosen.append("checkpoint")
        if len(chosen) > 1:
            raise SettingsError(f"A run cannot use {' and '.join(chosen)} together. Give one.")
        if weighs:
            brain, market_brain, portfolio = weights, "long", AS_WEIGHTS
        elif weights is None:
            portfolio = checked_portfolio(portfolio)
        else:
            targets = given_targets(weights, "weight", market, reading)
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
            market_brain = "fly" if label_of(brain) == "fly" and is_built_in(portfolio) else "long"
        targets_or_none = (
            None if scores is None else given_targets(scores, "score", market, reading)
        )
        return Strategy(
            brain, market_brain, named_inputs(inputs), None, targets_or_none, checkpoint, portfolio
        )

    @property
    def labels(self) -> tuple[str, str]:
        return label_of(self.brain), label_of(self.market_brain)

    @property
    def weighs(self) -> bool:
        """Whether `brain` is a weights function."""
        return label_of(self.portfolio) == AS_WEIGHTS

    @property
    def own_code(self) -> dict[str, BrainChoice]:
        """The user's own choices, by role."""
        return {role: code for role in ROLES if not is_built_in(code := getattr(self, role))}

    @property
    def request(self) -> dict[str, Any]:
        """What `run.json` says of it."""
        return {
            "brain": self.labels[0],
            "market_brain": self.labels[1],
            "portfolio": label_of(self.portfolio),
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
        objects = {role: code for role, code in self.own_code.items() if not isinstance(code, str)}
        return replace(self, **fresh_copy(objects)) if objects else self

    def own_inputs(self, settings: Settings) -> OwnInputs:
        names = [*FEATURES, *settings.inputs.features, *self.inputs]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise SettingsError(f"There is already an input called {some(repeated)}. Rename yours.")
        own = {name: with_params(code, settings.params) for name, code in self.inputs.items()}
        return dict.fromkeys(settings.inputs.features) | own

    def takers(self) -> Takers:
        """All the user's code, loaded."""
        return [
            (code_of(code), OwnPortfolio.arguments if role == "portfolio" else 1)
            for role, code in self.own_code.items()
        ] + [(code, 1) for code in self.inputs.values()]

    def require_takes(self, settings: Settings) -> None:
        """Only a user's own request is checked: a twin or an ablation may leave a param unused."""
        if settings.params:
            require_taken(settings.params, self.takers())

    def untrained(self, settings: Settings) -> Brains:
        """Fresh brains. An object that the user made is used as it is."""
        timer = make_timer(self.market_brain, settings)
        picker: Brain
        if self.scores is not None:
            picker = GivenScores(self.scores)
        elif self.weighs:
            picker = OwnWeights(code_of(self.brain), settings.params)
        else:
            picker = make_picker(self.brain, settings, (*FEATURES, *self.own_inputs(settings)))
        if is_built_in(self.portfolio):
            return Brains(picker, timer)
        if settings.book.short == "names" and self.labels[1] != "long":
            raise SettingsError(
                "Your portfolio chooses its own shorts, so a market brain's short call cannot "
                "mean book.short=names. Choose basket or cash."
            )
        return Brains(
            picker, timer, allocator=OwnPortfolio(code_of(self.portfolio), settings.params)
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


def ranks_stocks(request: Mapping[str, Any]) -> bool:
    """Whether a `Strategy.request`, perhaps a stored one, is not for weights or their function."""
    return AS_WEIGHTS not in (request.get("brain"), request.get("portfolio"))


def stored_brain(label: str, given: BrainChoice, option: str) -> BrainChoice:
    """The brain that a stored run or checkpoint used. A user's own must be given again."""
    built_in, role = label in (*STOCK_BRAINS, "long", *PORTFOLIOS), option[2:].split("-")[-1]
    if given is None and not built_in:
        raise SettingsError(
            f"This was made by your own {role}, {label}. A stored file never loads code, so give "
            f"it again with {option} FILE.py:NAME."
        )
    if given is not None and (built_in or is_built_in(given)) and label_of(given) != label:
        raise SettingsError(f"This was made by the {role} {label}, not {label_of(given)}.")
    return label if given is None else given


def is_code(weights: Any) -> bool:
    """Whether they are a function, a class or FILE.py:NAME, and not a table."""
    return callable(weights) or names_code(weights)


def given_targets(source: Any, kind: Any, market: Market, reading: dict[str, Any]) -> Targets:
    if kind == "weight" and is_mix(source):
        return read_mix(source, market)
    if kind == "weight" and lacks_weights(source):
        raise SettingsError(f"There is no file {source}. For a mix, write {EXAMPLE}.")
    return source if isinstance(source, Targets) else read_targets(source, kind, market, **reading)


def named_inputs(inputs: InputChoices) -> dict[str, Callable[..., Any]]:
    functions = [code_of(choice) for choice in listed_inputs(inputs)]
    if isinstance(inputs, Mapping):
        return dict(zip(map(str, inputs), functions, strict=True))
    named = {name_of(function): function for function in functions}
    if len(named) < len(functions):
        raise SettingsError("Two inputs have the same name. Give a dict of names and functions.")
    return named
