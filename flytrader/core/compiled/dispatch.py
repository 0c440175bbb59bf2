"""A quicker way into a kernel that is called many times for little work."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from flytrader.core.compiled.compile import only_version

F = TypeVar("F", bound=Callable[..., Any])

_PLAIN = frozenset({bool, int, float, np.bool_, np.int64, np.float64, np.ndarray})


class _Call(NamedTuple):
    """What decided the types of a call, by the places of its arguments."""

    entry: Callable[..., Any]
    types: list[type]
    tuples: list[tuple[int, Any]]
    arrays: list[tuple[int, Any, int, int]]

    @staticmethod
    def of(arguments: tuple[Any, ...], entry: Callable[..., Any]) -> "_Call":
        placed = list(enumerate(arguments))
        arrays = [(at, a.dtype, a.ndim, a.flags.num) for at, a in placed if type(a) is np.ndarray]
        tuples = [(at, each) for at, each in placed if isinstance(each, tuple)]
        return _Call(entry, list(map(type, arguments)), tuples, arrays)


def repeatedly(compiled: F) -> F:
    """A kernel, for a caller that hands it the same tuples at most calls.

    Numba works out the types anew each time, which for large named tuples takes longer than a
    short kernel runs. Here a call goes straight to the machine code if its tuples are the very
    objects of the last call, and its arrays and scalars have the same types. Numba gets any other.
    An array inside a tuple may change its values, but must not be given another dtype or shape.
    """
    last = _Call(compiled, [], [], [])

    def call(*arguments: Any) -> Any:
        nonlocal last
        entry, types, tuples, arrays = last
        if list(map(type, arguments)) == types:
            for place, same in tuples:
                if arguments[place] is not same:
                    break
            else:
                for place, dtype, ndim, flags in arrays:
                    array = arguments[place]
                    if array.dtype is not dtype or array.ndim != ndim or array.flags.num != flags:
                        break
                else:
                    return entry(*arguments)
        result = compiled(*arguments)
        if all(type(each) in _PLAIN or isinstance(each, tuple) for each in arguments):
            last = _Call.of(arguments, only_version(compiled))
        return result

    return cast(F, call)


def unchecked(compiled: F) -> F:
    """A kernel, for a caller that makes sure that each call has the types of its first."""
    entry: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is not None:
            return entry(*arguments)
        result = compiled(*arguments)
        entry = only_version(compiled)
        return result

    return cast(F, call)
