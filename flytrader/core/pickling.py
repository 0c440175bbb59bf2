"""How results travel between a user's processes. No file is ever unpickled here."""

import copy
import pickle
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from flytrader.core.arrays import Array, frozen
from flytrader.core.user_code import is_loaded, is_users

Pickled = tuple[dict[str, Any], list[Array]]  # attributes, and the read-only arrays among them


class Portable:
    """Is pickled without its cached properties, and its read-only arrays stay so.

    NumPy drops that flag, and a kernel would be compiled again for a writable array.
    """

    _left_behind: ClassVar[tuple[str, ...]] = ()  # attributes that stay behind too

    def _carried(self) -> dict[str, Any]:
        """The attributes that travel."""
        members: dict[str, Any] = {}
        for kind in reversed(type(self).__mro__):
            members |= vars(kind)
        return {
            name: value
            for name, value in vars(self).items()
            if name not in self._left_behind and not isinstance(members.get(name), cached_property)
        }

    def _rebuild(self) -> None:
        """Make again what stayed behind and is not built on demand."""

    def __getstate__(self) -> Pickled:
        carried = self._carried()
        sent = {name: _sendable(value) for name, value in carried.items()}
        return sent, list(_read_only(carried.values()))

    def __setstate__(self, state: Pickled) -> None:
        for name, value in state[0].items():  # a shallow copy brings it as it was sent
            vars(self)[name] = value.code if isinstance(value, ByValue) else value
        for array in state[1]:
            frozen(array)
        self._rebuild()


def _read_only(values: Iterable[Any]) -> Iterator[Array]:
    for value in values:
        if isinstance(value, tuple | list | dict):
            yield from _read_only(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, np.ndarray) and not value.flags.writeable:
            yield value


class ByValue:
    """Arrives as `code` itself, though the other process could not import it."""

    def __init__(self, code: Any) -> None:
        self.code = code

    def __deepcopy__(self, copies: dict[int, Any]) -> Any:
        return copy.deepcopy(self.code, copies)

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return pickle.loads, (dumps_by_value(self.code),)


def _sendable(value: Any) -> Any:
    """What we loaded from a FILE.py:NAME is in no module that pickle could find."""
    parts = value.values() if type(value) is dict else (value,)
    return ByValue(value) if any(map(is_loaded, parts)) else value


def dumps_by_value(content: Any) -> bytes:
    """A pickle that holds the user's functions and classes themselves, and not just their names."""
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if getattr(module, "__name__", None) == name and name not in registered and is_users(module)
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(content))
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
