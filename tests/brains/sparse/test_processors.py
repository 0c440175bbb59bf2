"""Kernels compiled for other processors give the same bits."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from numba.core.registry import cpu_target

from flytrader import FlyBrain
from flytrader.brains.sparse.encoder import active_cells
from tests.brains.fly.plain import hard_cases, random_week


def fingerprint():
    """A hash of the codes that `test_encoder` checks, and of some weeks of learning."""
    arrays = [active_cells(*case) for case in hard_cases().values()]
    brain, generator = FlyBrain(), np.random.default_rng(0)
    for _ in range(10):
        week = random_week(generator, 150)
        arrays += brain.decide(week[0])
        brain.feel(*week, love=0.5)
    arrays += brain.state().values()
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


@pytest.mark.parametrize("processor", ["generic", "haswell"])
def test_results_do_not_depend_on_the_processor(processor):
    if processor == "haswell" and not get_host_cpu_features().get("avx2"):
        pytest.skip("this processor cannot run Haswell code")
    done = subprocess.run(
        [sys.executable, "-m", "tests.brains.sparse.test_processors"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": ""},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == [processor, fingerprint()], done.stderr


if __name__ == "__main__":
    print(*cpu_target.target_context.codegen().magic_tuple()[1:], fingerprint())
