"""A local worker's first steps. It imports little, so that they come before any Ctrl-C."""

import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress

_GLANCE = 0.2  # seconds between looks at the parent


def settle(parent: int, folder: str) -> None:
    """Leave Ctrl-C and standard output to the parent, whose temporary `folder` holds the work."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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
