"""Users' own code that answers in target weights: from a week, or from a brain's scores too."""

from numbers import Real
from typing import Any

import numpy as np

from flytrader.brains.own import OwnPicker
from flytrader.brains.own_params import Params
from flytrader.brains.protocol import GRADED, Week, timeline_behind
from flytrader.core.arrays import Floats
from flytrader.core.errors import BrainError
from flytrader.core.live_copy import memory_of
from flytrader.data.market import Market


class _Allocator(OwnPicker):
    scale = GRADED
    answers = "weights"

    def __init__(self, code: Any, params: Params) -> None:
        super().__init__(code, params)
        self._as_given, self._changed = self._memory(), False

    def finish(self) -> None:
        super().finish()
        self._changed = self._memory() != self._as_given

    def _memory(self) -> object:
        return None if self.keeps_state else memory_of(self.code, Market)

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
