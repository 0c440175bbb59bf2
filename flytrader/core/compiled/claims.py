"""Keeps two processes from making the same file of the cache at once."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PATIENCE = 20.0  # seconds: the other process may have been suspended
_GLANCE = 0.005


def _lock(path: Path, held: ExitStack) -> None:
    """The system frees it if this process dies. Windows goes without."""
    if sys.platform == "win32":
        return
    import fcntl

    path.parent.mkdir(parents=True, exist_ok=True)
    file, deadline = held.enter_context(path.open("ab")), time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held.callback(fcntl.flock, file, fcntl.LOCK_UN)  # a forked child may keep it open
            held.callback(_remove, path)
            return
        time.sleep(_GLANCE)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Wait while another makes the file. It only saves work, so whatever fails is passed over."""
    with ExitStack() as held:
        with suppress(OSError):
            if not path.exists():
                _lock(path.with_name(f".{path.name}.claim"), held)
        yield
