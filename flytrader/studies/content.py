"""A hash of values that takes the user's functions and classes by what they say."""

import hashlib
import pickle
import sys
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from numba.extending import is_jitted

from flytrader.core.pickling import ByValue
from flytrader.core.settings.section import Section
from flytrader.core.user_code import is_users
from flytrader.data.market import Market

_CACHED_FUNCTION: Any = type(cache(len))
_CLASS_MACHINERY = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__dataclass_fields__")


def content_hash(value: Any) -> str | None:
    """Equal for equal values, in any process. None if it cannot be described."""
    hashed = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=hashed.update), 5).dump(value)
    except Exception:
        return None
    return hashed.hexdigest()[:32]


class _Describer(pickle.Pickler):
    """Writes the user's functions and classes by their content, where pickle gives only names."""

    def __init__(self, file: Any, protocol: int) -> None:
        super().__init__(file, protocol)
        self._seen: dict[int, tuple[int, Any]] = {}

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # or it would matter whether two equal ones are one object
            return value.encode(errors="surrogatepass") + b"\0text"
        if isinstance(value, Market):
            return value.fingerprint, value.name, value.simulated, value.survivors_only
        if isinstance(value, ByValue):
            return "loaded", value.code
        if isinstance(value, set | frozenset):
            return "set", sorted(value, key=repr)
        if isinstance(value, Section):
            return "settings", vars(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if is_jitted(value):
            return "compiled", value.py_func
        if isinstance(value, property):
            return "property", value.fget
        if isinstance(value, cached_property):
            return "property", value.func
        if isinstance(value, staticmethod | classmethod | _CACHED_FUNCTION):
            return "wrapped", value.__wrapped__
        if not isinstance(value, ModuleType | FunctionType | type):
            return None
        if id(value) in self._seen:
            return "again", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return _content(value)


def _content(value: ModuleType | FunctionType | type) -> tuple[Any, ...]:
    if isinstance(value, ModuleType):
        return value.__name__, is_users(value) and Path(str(value.__file__)).read_bytes()
    name, own = f"{value.__module__}.{value.__qualname__}", _is_own(value)
    if isinstance(value, type):
        members = sorted(vars(value).items(), key=lambda member: member[0]) if own else ()
        kept = {key: member for key, member in members if key not in _CLASS_MACHINERY}
        return name, own and value.__bases__, kept
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    if not own:
        return name, enclosed  # a library's decorator holds the user's function
    used = {key: value.__globals__.get(key) for key in _names(value.__code__)}
    return name, value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used


def _is_own(value: FunctionType | type) -> bool:
    return is_users(sys.modules.get(value.__module__))


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]
