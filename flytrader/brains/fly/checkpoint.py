"""A mushroom body's files: `NAME.safetensors`, and its part of `config.json`.

The names are those of the published model card.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from flytrader.brains.fly.settings import FlySettings
from flytrader.brains.state_files import (
    CONFIG,
    FORMAT_VERSION,
    MARKET_BRAIN,
    STOCK_BRAIN,
    read_brain,
    read_config,
)
from flytrader.core.arrays import Array, State
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.folders import atomic_folder
from flytrader.core.seals import hashes_of, sealed

TENSORS = ("pn_to_kc", "w_long", "w_short", "tuning_centers")
RUNNING_SIZES = {"baselines": 2, "gain": 1, "pain_fast": 1, "pain_slow": 1, "mood": 2}
LAST_FEELINGS = ("happiness", "love")  # only ever displayed, so nothing is lost without them
_CARD_NAMES = {
    "curves": "T",
    "learning_rate": "lr",
    "loss_aversion": "lam",
    "homeostasis": "homeo",
    "resting_weight": "w0",
    "max_weight": "wmax",
}
_SIZES = {STOCK_BRAIN: ("cells", "active"), MARKET_BRAIN: ("market_cells", "market_active")}


def size_settings(name: str) -> tuple[str, str]:
    """The settings that hold this brain's numbers of cells and of active cells."""
    if name not in _SIZES:
        raise SettingsError(f"A fly has a {STOCK_BRAIN!r} and a {MARKET_BRAIN!r}, but no {name!r}.")
    return _SIZES[name]


def _config_names(name: str) -> dict[str, str]:
    """Each setting that describes this brain, with its name in `config.json`."""
    sizes = {size for pair in _SIZES.values() for size in pair}
    shared = (key for key in FlySettings.model_fields if key not in sizes)
    own = dict(zip(size_settings(name), ("n_kc", "k"), strict=True))
    return own | {key: _CARD_NAMES.get(key, key) for key in shared}


def body_config(name: str, settings: FlySettings, sigma: float, state: State) -> dict[str, Any]:
    """One brain's entry in `config.json`. Its running state is repeated there for readers."""
    config = {stored: getattr(settings, key) for key, stored in _config_names(name).items()}
    return config | {"sigma": sigma} | {key: state[key].squeeze().tolist() for key in RUNNING_SIZES}


def write_body(folder: Path, name: str, state: State, config: dict[str, Any]) -> None:
    """Write one brain's tensors and its entry in `config.json`; other entries stay."""
    whole: dict[str, Any] = read_config(folder) | {"format_version": FORMAT_VERSION, name: config}
    files = {f"{name}.safetensors": save(state)}
    whole = sealed(whole, whole.get("hashes", {}) | hashes_of(files))
    files[CONFIG] = (json.dumps(whole, indent=2) + "\n").encode()
    with atomic_folder(folder, old=files) as draft:
        for file, content in files.items():
            (draft / file).write_bytes(content)


def read_body_state(folder: str | Path, name: str) -> tuple[State, tuple[str, ...]]:
    """One brain's state, and the names of the running values that its files do not hold.

    Running values come from the tensors, or else from `config.json`, flat or per brain.
    """
    size_settings(name)
    path = Path(folder) / f"{name}.safetensors"
    config = _body_entry(Path(folder), name)
    state = read_brain(Path(folder), name)
    if absent := [key for key in TENSORS if key not in state]:
        raise DataError(f"{path} lacks {', '.join(absent)}: it is not a fly's checkpoint.")
    for key, size in RUNNING_SIZES.items():
        if key not in state and config.get(key) is not None:
            state[key] = _numbers(config[key], size, f"{key} in {path.with_name('config.json')}")
    needed = (key for key in RUNNING_SIZES if key != "mood" or name == MARKET_BRAIN)
    return state, tuple(key for key in needed if key not in state)


def read_body_settings(folder: str | Path, name: str, state: State) -> FlySettings:
    """The settings of a stored brain. The published ones stand in for any that are not stored."""
    config = _body_entry(Path(folder), name)
    values = {
        key: config[stored] for key, stored in _config_names(name).items() if stored in config
    }
    wiring, centres = state["pn_to_kc"], state["tuning_centers"]
    if wiring.ndim != 2 or centres.ndim != 1 or not centres.size:
        raise DataError(
            f"In {folder}, pn_to_kc must be neurons by cells and tuning_centers a list, but their "
            f"shapes are {wiring.shape} and {centres.shape}."
        )
    cells, active = size_settings(name)
    is_flat = not isinstance(config.get(name), dict)
    if is_flat and values.get(cells, wiring.shape[1]) != wiring.shape[1]:
        values.pop(active, None)  # those are the other brain's sizes
        del values[cells]
    # By way of text, so that a float32 centre of 2.4 stays 2.4.
    shown = {cells: wiring.shape[1], "curves": len(centres), "curve_span": float(str(centres[-1]))}
    try:
        return FlySettings(**shown | values)
    except SettingsError as error:
        raise DataError(f"The checkpoint in {folder} cannot be used: {error}") from None


def checked_state(state: Mapping[str, Any], name: str, neurons: int, cells: int) -> State:
    """The parts of a state that a body of this size takes up, once they are known to fit."""
    shapes = {"pn_to_kc": (neurons, cells), "w_long": (cells + neurons,)}
    shapes["w_short"] = shapes["w_long"]
    if absent := [key for key in TENSORS if key not in state]:
        raise DataError(f"The {name}'s state lacks {', '.join(absent)}: it is not a fly's.")
    checked = {key: np.asarray(state[key]) for key in TENSORS}
    for key, shape in shapes.items():
        if checked[key].shape != shape:
            raise DataError(
                f"The {name}'s {key} has shape {checked[key].shape}, but this brain needs {shape}. "
                f"Use the inputs, brain.curves and brain.{size_settings(name)[0]} that it had."
            )
    for key, values in checked.items():
        if values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise DataError(f"The {name}'s {key} holds NaN or other non-numbers: it is damaged.")
    for key, size in (RUNNING_SIZES | dict.fromkeys(LAST_FEELINGS, 1)).items():
        if key in state:
            checked[key] = _numbers(state[key], size, f"The {name}'s {key}")
    for key in ("w_long", "w_short", "gain", "pain_fast", "pain_slow", "mood"):
        if key in checked and (checked[key][1:] if key == "mood" else checked[key]).min() < 0:
            raise DataError(f"The {name}'s {key} is negative, which cannot be: it is damaged.")
    return checked


def _numbers(value: Any, size: int, what: str) -> Array:
    try:
        numbers = np.asarray(value, np.float64).reshape(size)
    except (TypeError, ValueError, OverflowError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise DataError(f"{what} must be {size} finite number(s), not {value!r:.60}.")
    return numbers


def _body_entry(folder: Path, name: str) -> dict[str, Any]:
    config = read_config(folder)
    own = config.get(name)
    return config | own if isinstance(own, dict) else config


def read_card(folder: Path) -> tuple[list[State], dict[str, Any], list[str]]:
    """A folder that holds only what the model card documents.

    Gives both brains' states, the dotted settings that they imply, and what they lack.
    """
    states, missing = [], []
    for name in (STOCK_BRAIN, MARKET_BRAIN):
        state, lacking = read_body_state(folder, name)
        states.append(state)
        missing += [f"{name} {part}" for part in lacking]
    settings = dict(read_body_settings(folder, STOCK_BRAIN, states[0]))
    timer = read_body_settings(folder, MARKET_BRAIN, states[1])
    settings |= {"market_cells": timer.market_cells, "market_active": timer.market_active}
    return states, {f"brain.{key}": value for key, value in settings.items()}, missing
