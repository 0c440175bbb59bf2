"""A quicker way into a kernel that is called many times for little work."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from flytrader.core.compiled.compile import only_version

F = TypeVar("F", bound=Callable[..., Any])

_SCALARS = frozenset({bool, int, float, np.bool_, np.int64, np.float64})


def repeatedly(compiled: F) -> F:
    """A kernel, for a caller that hands it the same tuples at most calls.

    Numba works out the types anew each time, which for large named tuples takes longer than a
    short kernel runs. Here a call goes straight to the machine code if its tuples are the very
    objects of the last call, and its arrays and scalars have the same types. Numba gets any other.
    An array inside a tuple may change its values, but must not be given another dtype or shape.
    """
    last: tuple[list[Any] | None, Callable[..., Any], Any] = None, compiled, ()
    array = np.ndarray

    def call(*arguments: Any) -> Any:
        nonlocal last
        kinds: list[Any] = []
        for each in arguments:
            if (kind := type(each)) in _SCALARS:
                kinds.append(kind)
            elif kind is array:
                kinds.append((each.dtype, each.ndim, each.flags.num))
            elif isinstance(each, tuple):
                kinds.append(id(each))
            else:
                return compiled(*arguments)
        known, entry, _ = last
        if kinds == known:
            return entry(*arguments)
        result = compiled(*arguments)
        last = kinds, only_version(compiled), arguments  # kept, so that no id is used again
        return result

    return cast(F, call)
