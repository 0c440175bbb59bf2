"""How a local worker starts and ends: signals, output and clean-up are left to its parent."""

import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_GLANCE = 0.2  # seconds between looks at the parent
_STOPS = signal.SIGINT, signal.SIGTERM
# A user's own signal.py must not stand in for Python's, and a killed sweep has no leak to report.
_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore:resource_tracker"}


@contextmanager
def sheltered_start() -> Iterator[None]:
    """For a thread that starts a worker. loky's helper processes inherit only `os.environ`."""
    added = {name: value for name, value in _ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        if sys.platform != "win32":
            from multiprocessing import resource_tracker

            resource_tracker.ensure_running()  # its start would unblock them
            signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        yield
    finally:
        for name in added:
            del os.environ[name]


def settle(parent: int, folder: str) -> None:
    """A worker's first steps. `folder` is the parent's temporary one, which holds the work."""
    for stop in _STOPS:
        signal.signal(stop, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    threading.Thread(target=_end_with, args=(parent, folder), daemon=True).start()


def _end_with(parent: int, folder: str) -> None:
    """loky's workers would wait for ever for a parent that was killed."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_GLANCE)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
