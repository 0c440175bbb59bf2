"""Users' own brains: functions or objects, held to the protocol."""

import copy
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import numpy as np

from flytrader.brains.own_params import Params, params_for
from flytrader.brains.protocol import TRUE_FALSE, UNSURE, Brain, Outcome, Week
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, State
from flytrader.core.errors import BrainError, SettingsError, some
from flytrader.core.text import counted
from flytrader.core.user_code import user_failure

_DIRECTIONS = {"long": 1.0, "short": -1.0, "cash": np.nan, True: 1.0, False: -1.0}
_FAILURES = Exception, SystemExit  # an exit would pass for the command's own
_FLOAT = np.dtype(np.float64)
_last_teachers: "WeakValueDictionary[tuple[int, type], OwnBrain]" = WeakValueDictionary()


def name_of(code: Any) -> str:
    return str(getattr(code, "__name__", type(code).__name__))


def fresh_copy(code: Any) -> Any:
    """A user's object as it was given, so that one run teaches no other."""
    try:
        return copy.deepcopy(code)
    except Exception as error:
        raise SettingsError(
            f"Each run needs a fresh copy of your code, which cannot be copied ({error}). "
            "Give its class, or FILE.py:NAME."
        ) from error


class OwnBrain(Brain):
    """Calls a user's brain, and turns its failures into errors that give the date."""

    sees_account = True
    role = "brain"  # in messages
    arguments = 1  # of each call, before any params
    moved_on = ""  # why its code is no longer as its run left it
    lent = ""  # why an update went on with its code itself, and not with a copy
    left_state: State | None = None  # what `restore` takes to make it so again

    def __init__(self, code: Any, params: Params) -> None:
        self.name, self.code = name_of(code), code
        who = f"The {self.role} {self.name}"
        if isinstance(code, type):
            self.code = self._doing("Creating", partial(code, **params_for(code, 0, params, who)))
        if not callable(self.code):
            raise BrainError(
                f"The {self.role} {self.name} cannot be called. Give a function of a week, or a "
                "class with __call__(self, week)."
            )
        self._params = params_for(self.code, self.arguments, params, who)
        history = getattr(self.code, "history", None)
        if isinstance(history, int | np.integer):  # and not a brain's own list of that name
            self.history = int(history)
        if hasattr(self.code, "learn"):
            self.learn = self._learn
        self._rebuild()

    def _rebuild(self) -> None:
        if hasattr(self, "learn"):
            if earlier := _last_teachers.get(key := (id(self.code), type(self))):
                earlier.moved_on = earlier.moved_on or "a later run has taught the same object"
            _last_teachers[key] = self

    def finish(self) -> None:
        """Note its state now, since a later run may teach the same object or its globals."""
        if self.keeps_state:
            with suppress(BrainError):  # only a save needs it
                self.left_state = self.state()

    def _guarded(self, who: Callable[[], str], call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except _FAILURES as error:
            raise user_failure(who(), error) from error

    def _doing(self, doing: str, call: Callable[..., Any]) -> Any:
        return self._guarded(lambda: f"{doing} the {self.role} {self.name}", call)

    def _ask(self, week: Week, *more: Any) -> Any:
        try:
            return self.code(week, *more, **self._params)
        except _FAILURES as error:
            raise user_failure(self._who(week), error) from error

    def _who(self, week: Week) -> str:
        return f"On {week.date:%Y-%m-%d} the {self.role} {self.name}"

    def _learn(self, outcome: Outcome) -> None:
        def who() -> str:
            return f"Learning from the decision of {outcome.week.date:%Y-%m-%d}, {self.name}"

        self._guarded(who, self.code.learn, outcome)

    @property
    def keeps_state(self) -> bool:
        return self._offers("state") and self._offers("restore")

    @property
    def can_resume(self) -> bool:
        """Whether all that it learns can be saved and taken up again."""
        return not hasattr(self, "learn") or self.keeps_state

    def _offers(self, name: str) -> bool:
        """Whether the user wrote this method. An attribute of that name is something else."""
        method = getattr(self.code, name, None)
        return callable(method) and getattr(method, "__func__", None) is not getattr(Brain, name)

    def state(self) -> State:
        if self.left_state is not None or not self._offers("state"):
            return {name: np.copy(values) for name, values in (self.left_state or {}).items()}
        return self.state_now()

    def state_now(self) -> State:
        state = self._doing("Saving", self.code.state)
        if isinstance(state, Mapping):
            arrays = {str(name): np.array(values) for name, values in state.items()}
            if all(values.dtype.kind in "biuf" for values in arrays.values()):
                return arrays
        raise BrainError(f"{self.name}.state() must return a dict of names and numeric arrays.")

    def restore(self, state: State) -> None:
        if state:
            self._doing("Restoring", lambda: self.code.restore(state))


def _real_numbers(answer: Any) -> Floats:
    """A plain conversion would drop a mask, or an imaginary part."""
    if (answer.dtype.kind == "c") if type(answer) is np.ndarray else np.iscomplexobj(answer):
        raise TypeError
    if hasattr(answer, "filled"):
        answer = answer.astype(np.float64).filled(np.nan)
    return np.asarray(answer, np.float64)


def _is_whole(answer: Any) -> bool:
    """Whether it holds bools or integers, perhaps among missing values."""
    kind = getattr(getattr(answer, "dtype", None), "kind", "O")
    if kind == "O":
        return any(isinstance(score, int | np.bool_ | np.integer) for score in answer)
    return kind in "biu"


class OwnPicker(OwnBrain):
    """Accepts scores in the order of `week.tickers`, or labelled by ticker."""

    scale = UNSURE
    answers = "scores"  # in messages

    def prepare(self, timeline: Timeline) -> None:
        self._column_of = timeline.panel.market.column_of

    def __call__(self, week: Week) -> Floats:
        answer = self._ask(week)
        if type(answer) is np.ndarray and answer.dtype is _FLOAT and answer.shape == (len(week),):
            self.scale = UNSURE
            return answer
        if (labelled := self._labelled(week, answer)) is not None:
            answer = self._in_order(week, labelled)
        scores = self._numbers(week, answer, len(week))
        self.scale = TRUE_FALSE if _is_whole(answer) else UNSURE
        return scores

    def _numbers(self, week: Week, answer: Any, count: int) -> Floats:
        try:
            scores = _real_numbers(answer)
        except (TypeError, ValueError):
            scores = np.empty(())
        if scores.shape != (count,):
            what = f"shape {scores.shape}" if scores.ndim else f"{answer!r:.60}"
            raise BrainError(
                f"{self._who(week)} returned {what}. It must return one number for each of the "
                f"{counted(len(week), 'stock')} in week.tickers."
            )
        return scores

    def _labelled(self, week: Week, answer: Any) -> dict[Any, Any] | None:
        """A dict or a Series as a dict."""
        if not hasattr(answer, "keys") or getattr(answer, "ndim", 1) != 1:
            return None
        labels = list(answer.keys())
        if labels == list(range(len(week))):
            return dict(zip(week.tickers, (answer[label] for label in labels), strict=True))
        if len(scores := dict(answer.items())) < len(labels):
            repeated = [label for label, times in Counter(labels).items() if times > 1]
            raise BrainError(
                f"{self._who(week)} returned several {self.answers} for {some(repeated)}. "
                "Give one each."
            )
        return scores

    def _refuse_labels(self, week: Week, labels: list[Any]) -> NoReturn:
        raise BrainError(
            f"{self._who(week)} returned {self.answers} for {some(labels)}, which are not tickers "
            f"of this market, as {some(week.tickers, 3)} are."
        )

    def _in_order(self, week: Week, scores: dict[Any, Any]) -> list[Any]:
        if scores and self._column_of.keys().isdisjoint(scores):
            self._refuse_labels(week, list(scores))
        return [scores.get(ticker, np.nan) for ticker in week.tickers]


class OwnTimer(OwnBrain):
    """Accepts a number (below zero is short), a bool (false is short), or a direction's name."""

    def __call__(self, week: Week) -> float:
        answer = self._ask(week)
        try:
            if isinstance(answer, str | bool | np.bool_):
                return _DIRECTIONS[answer.lower() if isinstance(answer, str) else bool(answer)]
            if not np.isnan(view := float(np.asarray(answer, np.float64).item())):
                return view
        except (KeyError, TypeError, ValueError):
            pass
        raise BrainError(
            f"{self._who(week)} returned {answer!r:.60}. A market brain must return one number "
            '(below zero for short), "long", "short" or "cash".'
        )
