"""A state as a safetensors file, and a checkpoint's `config.json`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from flytrader.core.arrays import Array, State
from flytrader.core.errors import DataError
from flytrader.core.folders import recover
from flytrader.core.seals import read_stored, require_sealed

FORMAT_VERSION = 1
CONFIG = "config.json"
STOCK_BRAIN, MARKET_BRAIN = "stock_brain", "market_brain"


def state_from(content: bytes, path: Path) -> State:
    """The tensors in the content of a safetensors file."""
    try:
        return load(content)
    except (SafetensorError, KeyError) as error:  # KeyError: a type that NumPy lacks
        raise DataError(f"{path} is damaged or unsupported ({error}). Copy it again.") from None


def read_brain(folder: Path, name: str) -> State:
    """The tensors of one of a checkpoint's brains."""
    file = f"{name}.safetensors"
    return state_from(read_stored(folder / CONFIG, read_config(folder), file), folder / file)


def read_config(folder: Path) -> dict[str, Any]:
    recover(folder)
    path = folder / CONFIG
    try:
        config = json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {path} ({error}). Copy it again.") from None
    if not isinstance(config, dict):
        raise DataError(f"{path} must hold a JSON object. Copy it again.")
    if (version := config.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise DataError(
            f"{path} has format version {version!r:.20}, and this flytrader reads version "
            f"{FORMAT_VERSION}. Upgrade flytrader."
        )
    require_sealed(config, path)
    return config


def state_bytes(state: State) -> bytes:
    return save({name: np.asarray(values, order="C") for name, values in state.items()})


def as_array(value: Any) -> Array:
    """Any JSON value, as bytes that safetensors can hold."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_array(array: Array) -> Any:
    return json.loads(array.tobytes())
