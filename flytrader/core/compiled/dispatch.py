"""A quicker way into a kernel that is called many times for little work."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def repeatedly(compiled: F) -> F:
    """A kernel, for a caller whose arguments have the same types at every call.

    Numba works out the types anew each time, which for large named tuples takes longer than a
    short kernel runs. Here the calls after the first go straight to the machine code.
    """
    entry: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is not None:
            return entry(*arguments)
        result = compiled(*arguments)
        versions = list(getattr(compiled, "overloads", {}).values())
        entry = versions[0].entry_point if len(versions) == 1 else compiled
        return result

    return cast(F, call)
