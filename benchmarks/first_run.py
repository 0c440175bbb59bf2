"""Time the first `flytrader backtest` on a machine, beside that of the first release.

Each has an empty cache, so it compiles its kernels and goes to school. The release runs no further
seeds of the fly, so they are turned off here. It is taken from this repository's history.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import best_of

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "17adb74"


def _first_backtest(tree, *options):
    compileall.compile_dir(tree / "flytrader", quiet=1)  # as pip does when it installs
    command = [sys.executable, "-m", "flytrader", "backtest", "--out", "run", *options]

    def run(empty):
        environment = os.environ | {"FLYTRADER_CACHE": f"{empty}/cache", "PYTHONPATH": str(tree)}
        done = subprocess.run(command, cwd=empty, env=environment, capture_output=True)
        if done.returncode:
            raise SystemExit(done.stderr.decode(errors="replace"))

    return best_of(3, run, lambda: (tempfile.mkdtemp(dir=tree),))[0]


def first_runs():
    """Seconds: today's code, and the release's."""
    with tempfile.TemporaryDirectory() as scratch:
        today, release, archive = (Path(scratch, name) for name in ("today", "release", "old.zip"))
        shutil.copytree(ROOT / "flytrader", today / "flytrader")
        subprocess.run(["git", "-C", ROOT, "archive", "-o", archive, RELEASE], check=True)
        shutil.unpack_archive(archive, release)
        return _first_backtest(today, "--set", "luck.seeds=0"), _first_backtest(release)


if __name__ == "__main__":
    ours, released = first_runs()
    print(f"Today {ours:.1f} s, the release {released:.1f} s: {ours / released:.2f} of its time")
