"""Did the brain choose, or did the seed? A brain beside twins that each lack one thing."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from flytrader.brains.inputs.ranks import rank_correlations
from flytrader.brains.registry import is_built_in
from flytrader.core.arrays import Floats
from flytrader.core.errors import BrainError
from flytrader.core.progress import task
from flytrader.core.settings.general import BookSettings
from flytrader.engine.feedback.outcomes import aftermath_of
from flytrader.engine.portfolio.registry import BOOK
from flytrader.reports.pages.twin_verdict import ITSELF, Twin
from flytrader.studies.run.result import Result


class Recipe(NamedTuple):
    """How a twin differs: its settings, and its fields of the `Strategy`."""

    settings: dict[str, Any]
    strategy: dict[str, Any]


def recipes_for(result: Result) -> dict[str, Recipe]:
    """The twins that apply: a brain that does not learn has no untrained or frozen one."""
    strategy, settings, recipes = result.strategy, result.settings, {}
    if result.trader is None:
        return {}
    if hasattr(result.trader.picker, "learn"):
        off = {f"learning.{stage}": False for stage in ("school", "warm_up", "online")}
        recipes["untrained"] = Recipe(off, {"checkpoint": None})
        if settings.learning.online:
            recipes["frozen"] = Recipe({"learning.online": False}, {})
        if is_built_in(strategy.brain) and strategy.checkpoint is None:  # that holds its wiring
            wired = settings.brain.wiring_seed
            other = (settings.seed if wired is None else wired) + 1
            recipes["rewired"] = Recipe({"brain.wiring_seed": other}, {})
    if strategy.labels[0] != "random":
        twin = {"brain": "random", "scores": None, "checkpoint": None}
        if strategy.weighs:  # its book settings were idle, and the twin's must not need groups
            recipes["random"] = Recipe({"book": BookSettings()}, twin | {"portfolio": BOOK})
        else:
            recipes["random"] = Recipe({}, twin)
    return recipes


def mean_and_error(values: Floats) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return np.nan, np.nan
    return float(known.mean()), float(known.std(ddof=1) / np.sqrt(len(known)))


class _Yardstick:
    """The audited run's stock-weeks, against which each twin's scores are measured."""

    def __init__(self, result: Result) -> None:
        record, trader = result.record, result.trader
        assert trader is not None
        timeline, weeks = trader.timeline, record.weeks[: len(record.net)]
        returns = aftermath_of(timeline, trader.untils)[0].returns
        self._starts = np.cumsum([0, *map(timeline.count, weeks)])
        self._returns = np.concatenate([returns[timeline.span(week)] for week in weeks])
        self._lengths = np.concatenate(
            [np.linalg.norm(timeline.inputs(week, week + 1), axis=1) for week in weeks]
        )
        self._scores = self._scores_of(result)
        self._skill = rank_correlations(self._scores, self._returns, self._starts)

    def _scores_of(self, result: Result) -> Floats:
        """A run that was ruined has none for its later weeks."""
        scores = np.full(self._starts[-1], np.nan)
        own = np.concatenate(result.record.scores)[: len(scores)]
        scores[: len(own)] = own
        return scores

    def measure(self, name: str, result: Result) -> Twin:
        scores = self._scores_of(result)
        skill, length, likeness = (
            rank_correlations(scores, other, self._starts)
            for other in (self._returns, self._lengths, self._scores)
        )
        return Twin(
            name,
            _figure(result, "annual_return"),
            *mean_and_error(skill),
            mean_and_error(length)[0],
            mean_and_error(likeness)[0],
            *mean_and_error(self._skill - np.nan_to_num(skill)),  # equal scores have no skill
            _figure(result, "total_return"),
        )


def _figure(result: Result, key: str) -> float:
    figure = result.summary[key]
    return np.nan if figure is None else float(figure)


def twins_of(result: Result, run: Callable[[Recipe], Result]) -> tuple[list[Twin], list[str]]:
    """The brain itself, then each twin; and a note on any that could not run."""
    if result.trader is None:
        return [], []
    yardstick, recipes, notes = _Yardstick(result), recipes_for(result), []
    twins = [yardstick.measure(ITSELF, result)]
    with task("Twins", len(recipes)) as advance:
        for name, recipe in recipes.items():
            try:
                twins.append(yardstick.measure(name, run(recipe)))
            except BrainError as error:
                notes.append(f"The {name} twin could not run. {error}")
            advance(1)
    return twins, notes
