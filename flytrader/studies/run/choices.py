"""The groups of keyword arguments that the studies share. `backtest` explains them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from flytrader.brains.registry import BrainChoice
from flytrader.core.errors import SettingsError
from flytrader.core.settings.rules import Rules
from flytrader.studies.configure import CostsChoice, Overrides, chosen_keys

InputChoice = str | Callable[..., Any]
InputChoices = Mapping[str, InputChoice] | Sequence[InputChoice] | None


class ReadingChoices(TypedDict, total=False):
    currency: str | None
    columns: Mapping[str, str] | str | None
    dates: str | None
    decimal: str | None
    encoding: str | None
    groups: Any
    benchmark: Any
    benchmark_currency: str | None


class RangeChoices(TypedDict, total=False):
    start: Any
    end: Any


class StageChoices(TypedDict, total=False):
    pretrain: Any
    validation: Any
    test: Any


class BrainChoices(TypedDict, total=False):
    brain: BrainChoice
    market_brain: BrainChoice
    portfolio: BrainChoice
    inputs: InputChoices


class GivenChoices(TypedDict, total=False):
    weights: Any
    scores: Any


class SettingChoices(TypedDict, total=False):
    costs: CostsChoice
    rules: Rules | str | None
    config: str | Path | None
    settings: Overrides
    seed: int | None


class BacktestChoices(
    RangeChoices, BrainChoices, GivenChoices, SettingChoices, ReadingChoices, total=False
):
    checkpoint: str | Path | None


def only(group: type, choices: Mapping[str, Any]) -> dict[str, Any]:
    """The choices that belong to a group; None for one that is not among them."""
    return {name: choices.get(name) for name in group.__annotations__}


def listed_inputs(inputs: Any) -> list[InputChoice]:
    """From one, a list or a dict of them. Refuses what is neither code nor its name."""
    if inputs is None:
        return []
    if isinstance(inputs, Mapping):
        inputs = inputs.values()
    is_one = isinstance(inputs, str) or callable(inputs) or hasattr(inputs, "shape")
    listed = [inputs] if is_one or not isinstance(inputs, Collection) else list(inputs)
    for each in listed:
        if not (isinstance(each, str) or callable(each)):
            raise SettingsError(
                "inputs takes a list or dict of functions of the market, and was given something "
                f"of type {type(each).__name__}. A DataFrame goes into the market instead: "
                "market.replace(features={'name': table}), with the setting inputs.features=name."
            )
    return listed


def keys_of(choices: Mapping[str, Any]) -> dict[str, Any]:
    """The dotted settings that the choices set. Every study asks first, before it reads a file."""
    listed_inputs(choices.get("inputs"))
    return chosen_keys(**only(SettingChoices, choices))


def table_options(choices: Mapping[str, Any]) -> dict[str, Any]:
    """The reading options that apply to a file of weights, scores or weeks."""
    return {name: choices.get(name) for name in ("columns", "dates", "decimal", "encoding")}
