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
from flytrader.core.user_code import is_installed

_begun: set[str] = set()  # spares later backtests the look at the disk


def _can_start_python() -> bool:
    """Not from a worker, whose fellows fill the cores, nor where Python is embedded or frozen."""
    has_spare_core = usable_threads() > 1 and multiprocessing.parent_process() is None
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return has_spare_core and is_python and not getattr(sys, "frozen", False)


def _marker(kind: str) -> Path:
    """Is there once a backtest of this kind has begun with these kernels."""
    made_by = (kind, sys.version, version("numba"), version("numpy"))
    name = hashlib.sha256(repr(made_by).encode()).hexdigest()[:16]
    return cache_folder() / "kernels" / module_hash("engine.ledger.follow") / f"begun-{name}"


def _import_path() -> str:
    """Without the user's folders, where a `signal.py` or a `sitecustomize.py` would be run."""
    libraries = [str(folder) for folder in sys.path if is_installed(Path(str(folder)))]
    return os.pathsep.join([*libraries, str(Path(__file__).parents[3])])


def _start(kind: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "flytrader.studies.run.rehearsal", kind],
        env=os.environ | {"PYTHONPATH": _import_path(), "FLYTRADER_THREADS": "2"},
        stdin=subprocess.PIPE,  # which closes if this process is killed
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _forget(kind: str) -> None:
    _begun.discard(kind)
    with suppress(OSError):
        _marker(kind).unlink()


@contextmanager
def compiling_ahead(given_weights: bool) -> Iterator[None]:
    """The other process ends with the block. Without a writable cache there is none."""
    kind = "weights" if given_weights else "brain"
    with ExitStack() as running, ExitStack() as on_failure:
        if kind not in _begun and _can_start_python():
            _begun.add(kind)
            with suppress(OSError, ImportError):
                (marker := _marker(kind)).parent.mkdir(parents=True, exist_ok=True)
                marker.touch(exist_ok=False)
                on_failure.callback(_forget, kind)  # a mistyped option does not use up the help
                running.callback(running.enter_context(_start(kind)).kill)
        yield
        on_failure.pop_all()
