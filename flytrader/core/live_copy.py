"""A copy of a user's object that can go on working while the object stays as it is."""

import copy
import copyreg
import dis
import gc
import pickle
import sys
import weakref
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from concurrent.futures import Executor
from functools import cache
from importlib.util import module_from_spec
from io import BytesIO, IOBase, StringIO
from multiprocessing.pool import Pool
from socket import socket
from sqlite3 import Connection
from struct import Struct
from threading import Lock, RLock
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.lib.array_utils import byte_bounds

from flytrader.core.seals import digest
from flytrader.core.user_code import is_users

T = TypeVar("T")

_CONTAINERS = frozenset({dict, list, tuple, CellType, MethodType})
_ATOMS = frozenset({int, float, str, bytes, bool, type(None), CodeType, property, weakref.ref})
# These lead outside. What is written to a database can be noticed, by `content_of`.
_SHARED = (ModuleType, IOBase, socket, Connection, type(Lock()), type(RLock()))
_WORKERS = (Executor, Pool)  # shared too: they keep nothing between tasks
_CACHED: Any = type(cache(len))
_FUNCTION_PARTS = "__qualname__", "__module__", "__defaults__", "__kwdefaults__", "__dict__"


class LiveCopy(NamedTuple, Generic[T]):
    value: T
    blockers: list[Any]  # the parts that have no true copy. If any, `value` is the original


class _Survey:
    """Goes through all that `deepcopy` would, and finds what that does not copy.

    A `wide` one also goes through the globals and class attributes of the user's code.
    """

    def __init__(self, value: Any, shared: Iterable[Any], wide: bool = False) -> None:
        self.changeable: list[Any] = []
        self.outside: list[Any] = []  # the globals and class attributes that it met
        self.functions: list[FunctionType] = []  # those that may hold a state
        self.methods: list[BuiltinMethodType] = []
        self.arrays: list[Any] = []
        self.self_copying: list[Any] = []
        self.blockers: list[Any] = []
        self.shared = list(shared)
        waiting = [value]
        seen = {id(part): part for part in self.shared}  # kept, so that no id is used again
        while waiting:
            part = waiting.pop()
            if not (type(part) in _ATOMS or id(part) in seen):
                seen[id(part)] = part
                waiting += self._inside(part)
                self.outside += (named := _named_by(part))
                waiting += named if wide else ()

    def common(self, other: "_Survey") -> list[Any]:
        theirs = {id(_owner(part)) for part in other.changeable}
        return [part for part in self.changeable if id(_owner(part)) in theirs]

    def _note(self, part: Any) -> None:
        """What is hashed by its value cannot change."""
        frozen = isinstance(part, np.ndarray) and not _owner(part).flags.writeable
        hashing: Any = type(part).__hash__
        if hashing in (None, object.__hash__) and not frozen:
            self.changeable.append(part)

    def _inside(self, part: Any) -> list[Any]:
        if isinstance(part, type):
            return []
        if type(part) in _CONTAINERS:
            self._note(part)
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
        if type(part) is object or isinstance(part, _WORKERS):  # the first is a mark, known by `is`
            self.shared.append(part)
            return []
        if hasattr(type(part), "__deepcopy__"):
            self._note(part)
            if isinstance(part, np.ndarray):
                self.arrays.append(part)
            else:
                self.self_copying.append(part)
            return []
        try:
            reduce = copyreg.dispatch_table.get(type(part))
            recipe = reduce(part) if reduce else part.__reduce_ex__(4)
        except Exception:
            if isinstance(part, _SHARED):
                self.shared.append(part)
            else:
                self.blockers.append(part)
                self._note(part)
            return []
        if isinstance(recipe, str):
            return []
        self._note(part)
        return [*recipe[1:3], *(list(items) for items in recipe[3:5] if items is not None)]


def _owner(part: Any) -> Any:
    """An array counts as the one that it views."""
    while isinstance(part, np.ndarray) and isinstance(part.base, np.ndarray):
        part = part.base
    return part


def _named_by(part: Any) -> list[Any]:
    """The globals that a user's function names, the members of a class, or an object's class."""
    if not isinstance(part, type | FunctionType):
        return [type(part)]
    if not is_users(sys.modules.get(part.__module__)):
        return []
    if isinstance(part, FunctionType):
        return [part.__globals__.get(name) for name in _global_names(part.__code__)]
    members = [member for name, member in vars(part).items() if name != "__init__"]
    unwrapped = (
        getattr(member, "fget" if isinstance(member, property) else "__func__")
        if isinstance(member, property | staticmethod | classmethod)
        else member
        for member in members
    )
    return [*part.__bases__, *unwrapped]


def _global_names(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _global_names(step.argval)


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


def reaches_into(others: Any, whole: Any) -> bool:
    """Whether they get at a changeable part of `whole` by any way but through `whole` itself."""
    try:
        return bool(_Survey(others, [whole], wide=True).common(_Survey(whole, (), wide=True)))
    except Exception:  # an object's own way of taking itself apart has failed
        return True


class _ContentPickler(pickle.Pickler):
    """Writes all that a value holds, to be compared and never read."""

    apart: Collection[int] = ()

    def persistent_id(self, part: Any) -> int | None:
        is_fixed = isinstance(part, type | CodeType | property | weakref.ref)
        return id(part) if is_fixed or id(part) in self.apart else None

    def reducer_override(self, part: Any) -> Any:
        held: Any
        if isinstance(part, FunctionType):
            held = part.__closure__, [getattr(part, name) for name in _FUNCTION_PARTS]
        elif isinstance(part, CellType | MethodType):
            held = gc.get_referents(part)
        elif isinstance(part, _CACHED):
            held = part.__wrapped__, _changeable_answers(part)
        elif hasattr(type(part), "to_numpy") and type(part).__module__.startswith("pandas"):
            # It caches things as it is read.
            held = [part.to_numpy(), *getattr(part, "axes", ())]
        elif isinstance(part, MappingProxyType | Struct):
            held = part.format if isinstance(part, Struct) else dict(part)
        elif isinstance(part, Connection):
            held = part.total_changes
        elif isinstance(part, _SHARED + _WORKERS) and not isinstance(part, BytesIO | StringIO):
            held = None
        else:
            return NotImplemented
        return list, (), held


def _changeable_answers(cached: Any) -> list[Any]:
    """Those of an `lru_cache`. The others would be worked out again just the same."""
    held = [part for part in gc.get_referents(cached) if part is not vars(cached)]
    table = [part for part in held if type(part) is dict][-1]
    answers = held if cached.cache_info().maxsize else table.values()  # else it holds mere links
    others = (part for part in answers if part is not table and part is not cached.__wrapped__)
    return [part for part in others if _Survey(part, ()).changeable]


def content_of(value: Any, apart: Iterable[Any] = ()) -> object:
    """Stays equal until something that it holds changes, other than those that count `apart`."""
    pickler = _ContentPickler(content := BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.apart = {id(part) for part in apart if part is not value}
    try:
        pickler.dump(value)
        return digest(content.getvalue())
    except Exception:  # then nothing shows that it stays the same
        return object()


def memory_of(code: Any, read_only: type) -> object:
    """As `content_of`, with the globals and class attributes that it names.

    Read-only arrays count apart, as do things of the `read_only` type.
    """
    try:
        found = _Survey(code, (), wide=True)
    except Exception:
        return object()
    fixed = [part for part in found.blockers if not isinstance(part, Iterator)]
    fixed += [part for part in found.changeable if isinstance(part, read_only)]
    fixed += [array for array in found.arrays if not _owner(array).flags.writeable]
    return content_of([code, found.outside], fixed)


def live_copy(value: T, shared: Collection[Any] = ()) -> LiveCopy[T]:
    """A deep copy that takes in closures and default arguments, but no global, nor the `shared`."""
    try:
        held = _Survey(value, ())
        also_global = held.common(_Survey(held.outside, (), wide=True))
        found = _Survey(value, [*shared, *also_global])
        blockers = [
            *found.blockers,
            *filter(_copies_shallowly, found.self_copying),
            *_overlapping(found.arrays),
        ]
        return LiveCopy(value if blockers else _copied(value, found), blockers)
    except Exception:  # an object's own way of copying itself has failed
        return LiveCopy(value, [value])


@cache
def _deepcopy() -> Callable[[Any, dict[int, Any]], Any]:
    """One that looks for a function among the copies made, as Python's does not from 3.14 on."""
    own: Any = copy
    if hasattr(copy, "_atomic_types"):
        own = module_from_spec(spec := own.__spec__)
        spec.loader.exec_module(own)
        kinds = {FunctionType, BuiltinMethodType}
        own._atomic_types = own._atomic_types - kinds
        own._deepcopy_dispatch |= dict.fromkeys(kinds, lambda function, copies: function)
    deepcopy: Callable[[Any, dict[int, Any]], Any] = own.deepcopy
    if deepcopy(_copied, {id(_copied): 0}) != 0:
        raise NotImplementedError  # no copy is better than a false one
    return deepcopy


def _copied(value: T, found: _Survey) -> T:
    """Functions are made empty and filled last, since they may refer to what holds them."""
    deepcopy, copies = _deepcopy(), {id(part): part for part in found.shared}
    own = (c for each in found.functions for c in each.__closure__ or () if id(c) not in copies)
    cells = {id(cell): (cell, CellType()) for cell in own}
    copies |= {key: new for key, (_, new) in cells.items()}
    for function in found.functions:
        closure = tuple(copies[id(cell)] for cell in function.__closure__ or ())
        copies[id(function)] = FunctionType(
            function.__code__, function.__globals__, function.__name__, None, closure
        )
    for method in found.methods:
        copies[id(method)] = getattr(deepcopy(method.__self__, copies), method.__name__)
    for function in found.functions:
        for name in _FUNCTION_PARTS:
            setattr(copies[id(function)], name, deepcopy(getattr(function, name), copies))
    for old, new in cells.values():
        for contents in gc.get_referents(old):  # none, if the variable is not yet set
            new.cell_contents = deepcopy(contents, copies)
    copied: T = deepcopy(value, copies)
    return copied
