"""A table of a week's past, which copies only what is asked for."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Floats

Shortfalls = dict[int, int]  # by the days that a history had: the most that a slice asked for


def more_history(days: int) -> str:
    return (
        f"To start once there are {days}, set `history = {days}` on your class or function, or "
        "give a later start."
    )


def _operator(apply: Callable[..., Any], swapped: bool = False) -> Callable[..., Any]:
    def method(self: "History", *other: Any) -> Any:
        terms = (*other, self) if swapped else (self, *other)
        if all(np.isscalar(t) or (isinstance(t, History) and t.shape == self.shape) for t in terms):
            return _Formula(self, apply, terms)
        return apply(*(np.asarray(term) if isinstance(term, History) else term for term in terms))

    return method


class History:
    """Days by eligible stocks, up to a decision's close. It acts as a NumPy array."""

    __slots__ = ("_columns", "_past", "_shortfalls")

    def __init__(self, past: Floats, columns: Array, shortfalls: Shortfalls) -> None:
        self._past, self._columns, self._shortfalls = past, columns, shortfalls

    def __len__(self) -> int:
        return len(self._past)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._past), len(self._columns)

    def __getitem__(self, index: Any) -> Floats:
        if type(index) is int and -len(self._past) <= index < 0:  # by far the commonest
            return self._rows(index)
        days, *stocks = index if isinstance(index, tuple) else (index,)
        if type(days) is not int:
            if type(days) is slice:
                if (wanted := -(days.start or 0)) > (there := len(self._past)):
                    self._shortfalls[there] = max(wanted, self._shortfalls.get(there, 0))
            elif days is None or days is ... or np.ndim(days) > 1:
                whole: Floats = self[:][index]
                return whole
            elif isinstance(days, tuple):
                days = list(days)
        try:
            values = self._rows(days)
        except IndexError:
            if np.asarray(days).dtype.kind != "i" or (wanted := -np.min(days)) <= len(self):
                raise
            raise IndexError(
                f"This looks {wanted} days back, and there are only {len(self)}. "
                f"{more_history(wanted)}"
            ) from None
        if not stocks:
            return values
        if values.ndim > 1:  # listed days pair up with listed stocks
            stocks.insert(0, slice(None) if type(days) is slice else np.arange(len(values)))
        chosen: Floats = values[tuple(stocks)]
        return chosen

    def _rows(self, days: Any) -> Floats:
        values: Floats = self._past[days]
        if type(days) is int:
            return values.copy() if len(values) == len(self._columns) else values[self._columns]
        return values.take(self._columns, axis=-1)

    def _table(self) -> Floats:
        return self[:]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._table(), dtype=dtype, copy=copy or None)

    def __iter__(self) -> Iterator[Floats]:
        return iter(self[:])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"A week's table is like a NumPy array, and has no {name}.")
        return getattr(self._table(), name)

    __add__, __radd__ = _operator(operator.add), _operator(operator.add, True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, True)
    __pow__, __rpow__ = _operator(operator.pow), _operator(operator.pow, True)
    __neg__, __abs__ = _operator(operator.neg), _operator(abs)
    __lt__, __le__, __eq__ = map(_operator, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(_operator, (operator.gt, operator.ge, operator.ne))
    __and__, __or__ = _operator(operator.and_), _operator(operator.or_)
    __invert__ = _operator(operator.invert)
    __hash__ = object.__hash__


class _Formula(History):
    """Arithmetic on whole histories, which is done only for the days that are asked for."""

    __slots__ = ("_apply", "_terms", "_whole")

    def __init__(self, like: History, apply: Callable[..., Any], terms: tuple[Any, ...]) -> None:
        super().__init__(like._past, like._columns, like._shortfalls)
        self._apply = apply
        self._terms = [term._frozen() if isinstance(term, _Formula) else term for term in terms]
        self._whole: Floats | None = None

    def _rows(self, days: Any) -> Floats:
        if self._whole is not None:
            rows: Floats = self._whole[days]
            return rows
        terms = (term._rows(days) if isinstance(term, History) else term for term in self._terms)
        values: Floats = self._apply(*terms)
        return values

    def __setitem__(self, index: Any, values: Any) -> None:
        index = np.asarray(index) if isinstance(index, History) else index
        self._table()[index] = values

    def _table(self) -> Floats:
        """Once it is whole it stays so, since it may be changed in place."""
        if self._whole is None:
            self._whole = self[:]
        return self._whole

    def _frozen(self) -> "_Formula":
        other = _Formula(self, self._apply, tuple(self._terms))
        other._whole = None if self._whole is None else self._whole.copy()
        return other
