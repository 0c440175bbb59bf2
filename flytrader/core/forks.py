"""A forked child has only the thread that forked, so what the others held must be made anew."""

import os
import sys
import threading
from collections.abc import Callable
from functools import cached_property
from weakref import WeakSet


def in_forked_children(renew: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=renew)


def held_over_forks(acquire: Callable[[], object], release: Callable[[], object]) -> None:
    """Make a fork wait for a lock that guards what must not be copied half changed."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=acquire, after_in_parent=release, after_in_child=release)


class LockOwner:
    """An object whose locks are all made by `make_locks`: at first, and in each forked child."""

    def __init__(self) -> None:
        self.make_locks()
        _owners.add(self)

    def make_locks(self) -> None:
        raise NotImplementedError


_owners: WeakSet[LockOwner] = WeakSet()


def _renew_locks() -> None:
    for owner in list(_owners):
        owner.make_locks()


def _renew_cached_properties() -> None:
    """Before Python 3.12, each has one lock for all objects."""
    ours = [module for name, module in sys.modules.items() if name.startswith("flytrader.")]
    kinds = {each for module in ours for each in vars(module).values() if isinstance(each, type)}
    for kind in kinds:
        for member in vars(kind).values():
            if isinstance(member, cached_property):
                vars(member)["lock"] = threading.RLock()


in_forked_children(_renew_locks)
if sys.version_info < (3, 12):
    in_forked_children(_renew_cached_properties)
