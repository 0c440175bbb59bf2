"""Keeps two processes from making the same file of the cache at once."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

_PATIENCE = 20.0  # seconds: the other process may have been suspended
_GLANCE = 0.005


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _is_left_to_us(path: Path, held: ExitStack) -> bool:
    """Take its lock, which the system frees if this process dies. Windows goes without."""
    if sys.platform == "win32":
        return True
    import fcntl

    claim = path.with_name(f".{path.name}.claim")
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            file = held.enter_context(claim.open("ab"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held.callback(_remove, claim)
    except OSError as error:  # a claim only saves work, so any other failure is passed over
        return not isinstance(error, BlockingIOError)
    return True


@contextmanager
def claimed(path: Path, turn: AbstractContextManager[object]) -> Iterator[None]:
    """Wait while another process makes the file.

    `turn` is the lock that this process's threads work under. A thread claims nothing until it
    has that, and does not keep it while it waits.
    """
    deadline = time.monotonic() + _PATIENCE
    while True:
        with turn, ExitStack() as held:
            if _is_left_to_us(path, held) or time.monotonic() > deadline:
                yield
                return
        time.sleep(_GLANCE)
