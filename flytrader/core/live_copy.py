"""A copy of a user's object that can go on working while the object stays as it is."""

import copy
import copyreg
import gc
import weakref
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")

_CONTAINERS = frozenset({dict, list, tuple, CellType, MethodType})
_ATOMS = frozenset({int, float, str, bytes, bool, type(None), CodeType, property, weakref.ref})
# The modules of locks, files and connections, which lead outside and hold nothing learned.
_RESOURCES = frozenset({"_thread", "_io", "_queue", "_socket", "socket", "sqlite3"})
_FUNCTION_PARTS = "__qualname__", "__module__", "__defaults__", "__kwdefaults__", "__dict__"


class LiveCopy(NamedTuple, Generic[T]):
    value: T
    shared: tuple[str, ...]  # the types of the parts that may change, but could not be copied


class _Survey:
    """Goes through all that `deepcopy` would, and finds what that does not copy."""

    def __init__(self, value: Any) -> None:
        self.functions: list[FunctionType] = []  # those that may hold a state
        self.methods: list[BuiltinMethodType] = []
        self.uncopiable: list[Any] = []
        waiting, seen = [value], {}  # kept, so that no id is used again
        while waiting:
            part = waiting.pop()
            if not (type(part) in _ATOMS or isinstance(part, type) or id(part) in seen):
                seen[id(part)] = part
                waiting += self._inside(part)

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
        if hasattr(type(part), "__deepcopy__"):
            return []
        try:
            reduce = copyreg.dispatch_table.get(type(part))
            recipe = reduce(part) if reduce else part.__reduce_ex__(4)
        except Exception:
            self.uncopiable.append(part)
            return []
        if isinstance(recipe, str):
            return []
        return [*recipe[1:3], *(list(items) for items in recipe[3:5] if items is not None)]


def live_copy(value: T) -> LiveCopy[T]:
    """A deep copy that takes in closures and default arguments, and shares what has no copy."""
    found = _Survey(value)
    changing = (part for part in found.uncopiable if not isinstance(part, ModuleType))
    shared = {type(part).__name__ for part in changing if type(part).__module__ not in _RESOURCES}
    try:
        return LiveCopy(_copied(value, found), tuple(sorted(shared)))
    except Exception:  # an object's own way of copying itself has failed
        return LiveCopy(value, ("state",))


def _copied(value: T, found: _Survey) -> T:
    """Functions are made empty and filled last, since they may refer to what holds them."""
    copies = {id(part): part for part in found.uncopiable}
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
