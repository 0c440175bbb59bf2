"""Array types, and read-only arrays."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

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


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    start = -spare.ctypes.data % 64
    return spare[start : start + size].view(dtype).reshape(shape)


def prefixed(prefix: str, state: State) -> State:
    """The state with `prefix.` before each name, so that several can share a file."""
    return {f"{prefix}.{name}": values for name, values in state.items()}


def under(prefix: str, state: State) -> State:
    """The part of a state that `prefixed` put under `prefix`."""
    start = f"{prefix}."
    return {name.removeprefix(start): v for name, v in state.items() if name.startswith(start)}


def by_radix(places: Array) -> Ints:
    """The stable order of rows or columns of a market. Two bytes hold them, and sort quickest."""
    return np.argsort(places.astype(np.uint16), kind="stable")


def sums_between(values: Array, starts: Ints) -> Array:
    """The sum of `values[starts[k]:starts[k + 1]]` for each k; 0 for an empty one."""
    sums = np.zeros(len(starts) - 1, np.result_type(values, np.int64))
    filled = starts[1:] > starts[:-1]
    sums[filled] = np.add.reduceat(values[: starts[-1]], starts[:-1][filled], dtype=sums.dtype)
    return sums
