"""Puts a second core to work on the first backtest, which is mostly compiling.

Numba compiles one function at a time in a process. So another process runs `rehearsal.py`, and
leaves in the cache the kernels that a backtest needs last. Nothing else passes between the two.
"""

import hashlib
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from flytrader.core.compiled.sources import module_hash
from flytrader.core.files import cache_folder
from flytrader.core.pool import usable_threads


def _can_start_python() -> bool:
    """Not from a worker, whose fellows fill the cores, nor from a program that embeds Python."""
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return is_python and usable_threads() > 1 and multiprocessing.parent_process() is None


def _marker(kind: str) -> Path:
    """Is there once a backtest of this kind has begun with these kernels."""
    made_by = (kind, sys.version, version("numba"), version("numpy"))
    name = hashlib.sha256(repr(made_by).encode()).hexdigest()[:16]
    return cache_folder() / "kernels" / module_hash("engine.ledger.follow") / f"begun-{name}"


def _start(kind: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "flytrader.studies.run.rehearsal", kind],
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "FLYTRADER_THREADS": "1"},
        stdin=subprocess.PIPE,  # which closes if this process is killed
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


@contextmanager
def compiling_ahead(given_weights: bool) -> Iterator[None]:
    """The other process ends with the block. Without a writable cache there is none."""
    kind, marker = "weights" if given_weights else "scores", None
    with ExitStack() as running:
        with suppress(OSError, ImportError):
            if _can_start_python():
                (path := _marker(kind)).parent.mkdir(parents=True, exist_ok=True)
                path.touch(exist_ok=False)
                marker = path
                running.callback(running.enter_context(_start(kind)).kill)
        try:
            yield
        except BaseException:
            if marker:  # a mistyped option does not use up the help
                with suppress(OSError):
                    marker.unlink()
            raise
