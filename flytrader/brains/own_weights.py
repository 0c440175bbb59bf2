"""Users' own code that answers in target weights: from a week, or from a brain's scores too."""

import hashlib
from collections.abc import Collection
from numbers import Real
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from flytrader.brains.own import OwnPicker
from flytrader.brains.own_params import Params
from flytrader.brains.protocol import GRADED, Week, timeline_behind
from flytrader.core.arrays import Floats
from flytrader.core.errors import BrainError
from flytrader.data.market import Market


def _memory(code: Any) -> list[Any]:
    """Where it can keep things: its closure, its attributes and those of its classes."""
    function = getattr(code, "__func__", code)
    if isinstance(function, FunctionType):
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        owner = _memory(code.__self__) if function is not code else []
        return [cells, function.__defaults__, vars(function), *owner]
    shared = (item for kind in type(code).__mro__ for item in vars(kind).items())
    containers = [v for name, v in shared if name[:2] != "__" and isinstance(v, Collection | Real)]
    return [object.__getstate__(code), containers]


def _digest(code: Any) -> object:
    """Equal while its memory is. Nothing is ever read back from the pickle."""
    import cloudpickle

    class ByContent(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, Market):  # it is read-only, and large
                return id, (id(value),)
            if hasattr(type(value), "to_numpy"):  # pandas caches things as it is read
                return id, (value.to_numpy(),)
            return super().reducer_override(value)

    hashed = hashlib.sha256()
    try:
        ByContent(SimpleNamespace(write=hashed.update), 5).dump(_memory(code))
    except Exception:
        return object()  # what cannot be seen may have changed
    return hashed.digest()


class _Allocator(OwnPicker):
    scale = GRADED
    answers = "weights"

    def __init__(self, code: Any, params: Params) -> None:
        super().__init__(code, params)
        self._as_given, self._changed = _digest(self.code), False

    def finish(self) -> None:
        super().finish()
        self._changed = _digest(self.code) != self._as_given

    @property
    def can_resume(self) -> bool:
        """A stop or a peak that it keeps is as much a part of the account as the cash."""
        return self.keeps_state or (super().can_resume and not self._changed)

    def weights(self, week: Week, *scores: Floats) -> Floats:
        """By the market's column: 0 for a stock that it does not name, and NaN to leave one."""
        answer, eligible = self._ask(week, *scores), timeline_behind(week).eligible(week.number)
        columns = eligible
        if (labelled := self._labelled(week, answer)) is not None:
            if unknown := [label for label in labelled if label not in self._column_of]:
                self._refuse_labels(week, unknown)
            columns = np.array([self._column_of[ticker] for ticker in labelled], np.int64)
            answer = list(labelled.values())
        elif isinstance(answer, Real | np.bool_):
            answer = np.full(len(week), answer)
        given = self._numbers(week, answer, len(columns))
        if np.isinf(given).any():
            ticker = list(self._column_of)[columns[np.isinf(given).argmax()]]
            raise BrainError(f"{self._who(week)} returned an infinite weight for {ticker}.")
        leaves_all = np.isnan(given).all() and np.array_equal(np.sort(columns), eligible)
        weights = np.full(len(self._column_of), np.nan if leaves_all else 0.0)
        weights[columns] = given
        return weights


class OwnWeights(_Allocator):
    """Stands in the stock brain's place, with its weights for scores. `asked` are the latest."""

    role = "weights function"

    def __call__(self, week: Week) -> Floats:
        self.asked = self.weights(week)
        scores: Floats = self.asked[timeline_behind(week).eligible(week.number)]
        return scores


class OwnPortfolio(_Allocator):
    role = "portfolio"
    arguments = 2
    history = 0

    def __init__(self, code: Any, params: Params) -> None:
        super().__init__(code, params)
        if hasattr(self, "learn"):
            raise BrainError(
                f"The portfolio {self.name} has a method learn, but only brains and weights "
                "functions are taught. Move it to the brain, or give the class as weights."
            )
