"""A result in memory, read in order to continue it with the code that it ran."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from safetensors.numpy import load

from flytrader.brains.own import OwnBrain
from flytrader.brains.settings import Settings
from flytrader.brains.state_files import state_bytes
from flytrader.core.errors import BrainError, SettingsError, some
from flytrader.core.live_copy import content_of, live_copy, reaches_into
from flytrader.core.text import to_json
from flytrader.data.market import Market
from flytrader.reports.run_folder import FORMAT_VERSION
from flytrader.studies.configure import dotted
from flytrader.studies.run.given_files import given_bytes, given_in
from flytrader.studies.run.result import Result
from flytrader.studies.run.strategy import (
    ROLES,
    Brains,
    Strategy,
    is_code,
    named_inputs,
    stored_brain,
)
from flytrader.studies.study import Study
from flytrader.studies.update.earlier import KEPT_TABLES, EarlierRun, own_name, require_resumable

if TYPE_CHECKING:
    import pandas as pd

# What each brain held when it was first to go on; None until then.
_contents: "WeakKeyDictionary[OwnBrain, object]" = WeakKeyDictionary()


class LiveRun(EarlierRun):
    """It has no folder. The user's brains are copied or restored, so it can go on again."""

    def __init__(self, result: Study) -> None:
        if not isinstance(result, Result) or result.kind != "backtest":
            raise SettingsError(
                f"This {type(result).__name__} holds no running state. Give the result of a "
                "backtest or of an update. A training run's brains go on in a backtest with "
                "`checkpoint`."
            )
        self._result, self._tables = result, result._tables()
        self.document = {"format_version": FORMAT_VERSION} | json.loads(to_json(result.document))
        self._take_up(load(result._state(self._tables.get("brain"))), "the run")
        self._left = result.course.brains.by_role if result.course.brains else {}
        self._live = {role: b for role, b in self._left.items() if isinstance(b, OwnBrain)}

    def tables(self) -> dict[str, "pd.DataFrame"]:
        return {name: self._tables[name] for name in KEPT_TABLES if name in self._tables}

    def settings(self, keys: dict[str, Any]) -> Settings:
        own = dotted(self._result.settings)
        return super().settings({key: own[key] for key in own if callable(own[key])} | keys)

    def market(self, source: Any, options: Mapping[str, Any]) -> Market:
        return super().market(self._result.market if source is None else source, options)

    def strategy(self, market: Market, given: Mapping[str, Any]) -> Strategy:
        """The run's strategy, but for the code that is given in place of its own."""
        own, changes = self._result.strategy, dict[str, Any]()
        for name in ("weights", "scores"):
            if (targets := getattr(own, name)) is not None:
                stored = load(given_bytes(targets, self._result.record.panel.market))
                changes[name] = given_in(stored, market)
        for name in (*ROLES, "weights"):
            if (choice := given[name]) is None or (name == "weights" and not is_code(choice)):
                continue
            role, weighs = "brain" if name == "weights" else name, name == "weights"
            if own.weights or weighs != own.weighs or (role == "brain" and own.scores is not None):
                raise SettingsError(f"The run was made by {own.labels[0]}, so it takes no {name}.")
            if not self._names_its_own(role, choice):
                option = f"--{name.replace('_', '-')}"
                changes[role] = stored_brain(own.request[role], choice, option)
                self._live.pop(role, None)
        if inputs := named_inputs(given["inputs"]):
            if inputs.keys() != own.inputs.keys():
                raise SettingsError(
                    f"The run's own inputs were: {some(own.inputs, 20) or 'none'}. Give exactly "
                    "those, or leave them out."
                )
            changes["inputs"] = {name: inputs[name] for name in own.inputs}
        return replace(own, **changes)

    def _names_its_own(self, role: str, choice: Any) -> bool:
        """A file may have been edited, so it is read again if its brain can take up a state."""
        own = getattr(self._result.strategy, role)
        if isinstance(choice, str) and isinstance(own, str) and role in self._live:
            return own_name(choice) == own_name(own) and not self._live[role].can_resume
        return choice is own

    def brains(self, strategy: Strategy, settings: Settings) -> Brains:
        codes, restored = _going_on(self._live)
        brains = replace(strategy, **codes).untrained(settings)
        for role, new in brains.by_role.items():
            left = self._left[role]
            if isinstance(new, OwnBrain):
                _contents[new] = None
            if role in restored or role not in codes:
                require_resumable(new, getattr(left, "can_resume", True))
                new.restore(left.state())
        return brains


def _going_on(live: Mapping[str, OwnBrain]) -> tuple[dict[str, Any], Collection[str]]:
    """By role, the user's objects to go on with; and the roles whose state must be restored.

    They are copied together, since they may work on the same things. Failing that, those that
    can be restored without parting from another go on themselves, and the rest are tried again.
    """
    own = {role: brain.code for role, brain in live.items()}
    moved = {role: why for role, brain in live.items() if (why := _moved_on(brain, own))}
    if not moved and not (copy := live_copy(own)).blockers:
        return copy.value, ()
    restored = {
        role: own[role]
        for role, brain in live.items()
        if brain.left_state is not None
        and not reaches_into([own[other] for other in own if other != role], own[role])
    }
    rest = {role: code for role, code in own.items() if role not in restored}
    for role in rest:
        if role in moved:
            raise BrainError(
                f"{live[role].name} is no longer as this run left it: {moved[role]}. "
                "Update the later result, or run the backtest again with a new object."
            )
    copies, blockers = live_copy(rest, restored.values())
    if names := sorted({type(blocker).__name__ for blocker in blockers}):
        for role in rest:
            live[role].lent = f"an update went on with its {some(names)}, which cannot be copied"
    return copies | restored, restored


def _moved_on(brain: OwnBrain, codes: Mapping[str, Any]) -> str:
    """Why it is not as its run left it, if that is known. A state may lie outside the object."""
    now = content_of(brain.code, codes.values())
    if not brain.lent:  # or else it was noted, though perhaps in another process
        _contents.setdefault(brain, None)
    for other, content in list(_contents.items()):
        if content is None and other.code is brain.code:
            _contents[other] = now
    if _contents.get(brain) != now:
        return brain.lent or "a database Connection or something else that it holds has changed"
    if brain.moved_on or not brain.left_state:
        return brain.moved_on
    with suppress(BrainError):
        if state_bytes(brain.left_state) == state_bytes(brain.state_now()):
            return ""
    return "its state has changed since"
