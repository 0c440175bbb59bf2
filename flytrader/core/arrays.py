"""Array types, and read-only arrays."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Dates = NDArray[np.datetime64]
State = dict[str, Array]

A = TypeVar("A", bound=Array)


def frozen(array: A) -> A:
    """Mark an array read-only and return it."""
    array.flags.writeable = False
    return array


def prefixed(prefix: str, state: State) -> State:
    """The state with `prefix.` before each name, so that several can share a file."""
    return {f"{prefix}.{name}": values for name, values in state.items()}


def under(prefix: str, state: State) -> State:
    """The part of a state that `prefixed` put under `prefix`."""
    start = f"{prefix}."
    return {name.removeprefix(start): v for name, v in state.items() if name.startswith(start)}
