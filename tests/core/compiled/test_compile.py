"""The kernel cache, tried on a copy of `core` with two small kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import flytrader

CALLEE = """from flytrader.core.compiled.compile import inlined
@inlined
def inner(x):
    return x + {}
"""
CALLER = """from flytrader.core.compiled.compile import kernel
from flytrader.core.callee import inner
@kernel
def outer(x):
    return 2 * inner(x)
"""
ALLOCATING = """import numpy as np
from flytrader.core.compiled.compile import allocating_kernel
@allocating_kernel
def outer(x):
    return np.ones(4 * x).sum()
"""
PROGRAM = "from flytrader.core.caller import outer as f; print(f(1), len(f.stats.cache_hits))"


@pytest.fixture
def start(tmp_path):
    package = tmp_path / "flytrader"
    shutil.copytree(Path(flytrader.__file__).parent / "core", package / "core")
    (package / "__init__.py").touch()
    (package / "core/callee.py").write_text(CALLEE.format(1))
    (package / "core/caller.py").write_text(CALLER)

    def process(cache="cache", program=PROGRAM):
        environment = os.environ | {"FLYTRADER_CACHE": cache}
        command = [sys.executable, "-B", "-c", program]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)

    return process


def answer(process):
    """The kernel's result, and whether it came from the cache."""
    return process.communicate()[0].split()


def test_two_cold_processes_fill_a_cache_that_a_changed_callee_outdates(start, tmp_path):
    before = set((tmp_path / "flytrader").rglob("*"))
    assert [answer(process)[0] for process in [start(), start()]] == [b"4", b"4"]
    assert answer(start()) == [b"4", b"1"]
    assert set((tmp_path / "flytrader").rglob("*")) == before  # so the install may be read-only
    (tmp_path / "flytrader/core/callee.py").write_text(CALLEE.format(10))
    assert answer(start()) == [b"22", b"0"]
    for stored in (tmp_path / "cache").rglob("flytrader.*"):
        stored.write_bytes(stored.read_bytes()[:100])
    assert answer(start()) == [b"22", b"0"]


def test_kernels_run_without_a_writable_cache(start, tmp_path):
    (tmp_path / "file").touch()
    assert answer(start("file/cache")) == [b"4", b"0"]


def test_a_stored_kernel_runs_without_the_compiler(start, tmp_path):
    (tmp_path / "flytrader/core/caller.py").write_text(ALLOCATING)
    program = PROGRAM + "; import sys; print('numba.np.arraymath' in sys.modules)"
    assert answer(start(program=program)) == [b"4.0", b"0", b"True"]
    assert answer(start(program=program)) == [b"4.0", b"1", b"False"]
