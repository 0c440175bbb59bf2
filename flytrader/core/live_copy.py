"""A copy of a user's object that can go on working while the object stays as it is."""

import copy
import copyreg
import gc
import weakref
from collections.abc import Hashable, Iterable
from io import IOBase
from socket import socket
from threading import Lock, RLock
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.lib.array_utils import byte_bounds

T = TypeVar("T")

_CONTAINERS = frozenset({dict, list, tuple, CellType, MethodType})
_ATOMS = frozenset({int, float, str, bytes, bool, type(None), CodeType, property, weakref.ref})
# These lead outside, and hold nothing learned.
_SHARED = (ModuleType, IOBase, socket, type(Lock()), type(RLock()))
_FUNCTION_PARTS = "__qualname__", "__module__", "__defaults__", "__kwdefaults__", "__dict__"


class LiveCopy(NamedTuple, Generic[T]):
    value: T
    blockers: list[Any]  # the parts that have no true copy. If any, `value` is the original


class _Survey:
    """Goes through all that `deepcopy` would, and finds what that does not copy."""

    def __init__(self, value: Any, shared: Iterable[Any]) -> None:
        self.functions: list[FunctionType] = []  # those that may hold a state
        self.methods: list[BuiltinMethodType] = []
        self.arrays: list[Any] = []
        self.blockers: list[Any] = []
        self.shared = list(shared)
        waiting = [value]
        seen = {id(part): part for part in self.shared}  # kept, so that no id is used again
        while waiting:
            part = waiting.pop()
            if not (type(part) in _ATOMS or isinstance(part, type) or id(part) in seen):
                seen[id(part)] = part
                waiting += self._inside(part)
        self.blockers += _overlapping(self.arrays)

    def _inside(self, part: Any) -> list[Any]:
        if type(part) in _CONTAINERS:
            return gc.get_referents(part)
        if isinstance(part, FunctionType):
            defaults = *(part.__defaults__ or ()), *(part.__kwdefaults__ or {}).values()
            held = [*(part.__closure__ or ()), *defaults, *vars(part).values()]
            if not _ATOMS.issuperset(map(type, held)):
                self.functions.append(part)
            return held
        if isinstance(part, BuiltinMethodType):
            if isinstance(part.__self__, ModuleType | type | None):
                return []
            self.methods.append(part)
            return [part.__self__]
        if type(part) is object:  # a mark, known by `is`
            self.shared.append(part)
            return []
        if hasattr(type(part), "__deepcopy__"):
            if isinstance(part, np.ndarray):
                self.arrays.append(part)
            if _copies_shallowly(part):
                self.blockers.append(part)
            return []
        try:
            reduce = copyreg.dispatch_table.get(type(part))
            recipe = reduce(part) if reduce else part.__reduce_ex__(4)
        except Exception:
            (self.shared if isinstance(part, _SHARED) else self.blockers).append(part)
            return []
        if isinstance(recipe, str):
            return []
        return [*recipe[1:3], *(list(items) for items in recipe[3:5] if items is not None)]


def _copies_shallowly(part: Any) -> bool:
    """`lru_cache` copies nothing, and pandas not what its cells hold."""
    if hasattr(part, "cache_info"):
        return isinstance(inner := part.__wrapped__, MethodType) or bool(inner.__closure__)
    if hasattr(part, "iloc"):
        cells = (part.to_frame() if part.ndim == 1 else part).loc[:, lambda t: t.dtypes == "O"]
        return not all(isinstance(cell, Hashable) for cell in cells.to_numpy().ravel())
    return False


def _overlapping(arrays: list[Any]) -> list[Any]:
    """Views of memory that can change, which their copies would no longer share."""
    spans = sorted((*byte_bounds(array), place) for place, array in enumerate(arrays) if array.size)
    found, reach, last = [], 0, None
    for start, stop, place in spans:
        array = arrays[place]
        if last is not None and start < reach and (array.flags.writeable or last.flags.writeable):
            found.append(array)
        if stop > reach:
            reach, last = stop, array
    return found


def live_copy(value: T, shared: Iterable[Any] = ()) -> LiveCopy[T]:
    """A deep copy that takes in closures and default arguments, but not what is `shared`."""
    try:
        found = _Survey(value, shared)
        return LiveCopy(value if found.blockers else _copied(value, found), found.blockers)
    except Exception:  # an object's own way of copying itself has failed
        return LiveCopy(value, [value])


def _copied(value: T, found: _Survey) -> T:
    """Functions are made empty and filled last, since they may refer to what holds them."""
    copies = {id(part): part for part in found.shared}
    cells = {id(c): (c, CellType()) for each in found.functions for c in each.__closure__ or ()}
    for function in found.functions:
        closure = tuple(cells[id(cell)][1] for cell in function.__closure__ or ())
        copies[id(function)] = FunctionType(
            function.__code__, function.__globals__, function.__name__, None, closure
        )
    for method in found.methods:
        copies[id(method)] = getattr(copy.deepcopy(method.__self__, copies), method.__name__)
    for function in found.functions:
        for name in _FUNCTION_PARTS:
            setattr(copies[id(function)], name, copy.deepcopy(getattr(function, name), copies))
    for old, new in cells.values():
        for contents in gc.get_referents(old):  # none, if the variable is not yet set
            new.cell_contents = copy.deepcopy(contents, copies)
    return copy.deepcopy(value, copies)
