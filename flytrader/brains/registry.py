"""Turns a name, a `FILE.py:NAME`, a function or a class into a brain."""

from importlib import import_module
from typing import Any

from flytrader.brains.inputs.names import MARKET_FEATURES
from flytrader.brains.own import OwnBrain, OwnPicker, OwnTimer, name_of
from flytrader.brains.protocol import Brain
from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError, nearest
from flytrader.core.user_code import load_code, names_code

STOCK_BRAINS = {
    "fly": "fly.traders:FlyPicker",
    "gated": "gated.brain:Gated",
    "flyhash": "companions.flyhash.brain:FlyHash",
    "forager": "companions.forager.brain:Forager",
    "microstate": "companions.network.brain:Microstate",
    "classical": "companions.network.brain:Classical",
    "momentum": "baselines:Momentum",
    "reversal": "baselines:Reversal",
    "low-volatility": "baselines:LowVolatility",
    "equal": "baselines:Equal",
    "random": "baselines:Random",
}
MARKET_BRAINS = {"fly": "fly.traders:FlyTimer", "long": "baselines:AlwaysLong"}

BrainChoice = Any  # a built-in name, "FILE.py:NAME", a function, a class or an object


def is_built_in(choice: BrainChoice) -> bool:
    return isinstance(choice, str) and not names_code(choice)


def label_of(choice: BrainChoice) -> str:
    """What a result calls the brain. A user's code never has the label of a built-in one."""
    if is_built_in(choice):
        return str(choice).strip().lower().replace("_", "-")
    return choice if isinstance(choice, str) else f"{name_of(choice)}()"


def _class_of(choice: str, built_in: dict[str, str]) -> Any:
    if (name := label_of(choice)) not in built_in:
        raise SettingsError(
            f"There is no brain {choice!r}. Did you mean {nearest(name, built_in)}? "
            f"Choose from {', '.join(built_in)}, or give FILE.py:NAME."
        )
    module, _, kind = built_in[name].partition(":")
    return getattr(import_module(f"flytrader.brains.{module}"), kind)


def is_seeded(choice: BrainChoice, built_in: dict[str, str]) -> bool:
    """Whether another seed makes it another brain. A user's code never sees the seed."""
    return is_built_in(choice) and _class_of(choice, built_in).seeded


def code_of(choice: BrainChoice) -> Any:
    return load_code(choice) if isinstance(choice, str) else choice


def _make(
    choice: BrainChoice,
    built_in: dict[str, str],
    own: type[OwnBrain],
    settings: Settings,
    input_names: tuple[str, ...],
) -> Brain:
    if not is_built_in(choice):
        return own(code_of(choice), settings.params)
    brain: Brain = _class_of(choice, built_in)(settings, input_names)
    return brain


def make_picker(choice: BrainChoice, settings: Settings, input_names: tuple[str, ...]) -> Brain:
    return _make(choice, STOCK_BRAINS, OwnPicker, settings, input_names)


def make_timer(choice: BrainChoice, settings: Settings) -> Brain:
    return _make(choice, MARKET_BRAINS, OwnTimer, settings, MARKET_FEATURES)
