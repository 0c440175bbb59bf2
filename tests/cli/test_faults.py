"""A full disk, a kill and Ctrl-C, at the worst moments."""

import errno
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.reports.run_folder import Run, read_run, write_run

SETTINGS = {"luck.draws": 0, "learning.school": False}


@pytest.fixture(scope="module")
def result():
    return ft.backtest(exchangeable_market(0, 30, 300), settings=SETTINGS)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("room", [0, 3, 10])
def test_a_full_disk_leaves_the_old_run_whole(result, tmp_path, monkeypatch, room):
    result.save(tmp_path / "run", report=False)
    before, written, opened = contents(tmp_path), [], Path.open

    def until_full(path, mode="r", *others, **options):
        file = opened(path, mode, *others, **options)
        written.extend([path] * ("w" in mode))
        if "w" in mode and len(written) > room:
            with file:
                file.write(b"a part")
            raise OSError(errno.ENOSPC, "No space left on device")
        return file

    monkeypatch.setattr(Path, "open", until_full)
    with pytest.raises(OSError, match="No space"):
        result.save(tmp_path / "run", report=False, overwrite=True)
    assert contents(tmp_path) == before


KILLED = """
import os, sys
from pathlib import Path
from flytrader.reports.run_folder import Run, write_run

steps = 0
def count(event, arguments):
    global steps
    ours = "/run" in repr(arguments).replace(".", "")
    if ours and event in ("open", "os.rename", "os.remove", "os.mkdir"):
        steps += 1
        if steps == int(sys.argv[2]):
            os._exit(9)
sys.addaudithook(count)
write_run(Run({"kind": "test", "age": "new"}, files={"a": b"new"}), sys.argv[1], None, True)
"""


@pytest.mark.parametrize("shared", [False, True])
def test_a_kill_at_any_step_leaves_the_old_run_or_the_new(tmp_path, shared):
    """A folder that is `shared` with a hidden file is replaced file by file."""
    ages = []
    for step in range(1, 60):
        folder = tmp_path / str(step) / "run"
        write_run(Run({"kind": "test", "age": "old"}, files={"a": b"old", "b": b"old"}), folder)
        if shared:
            (folder / ".mine").touch()
        status = subprocess.run([sys.executable, "-c", KILLED, folder, str(step)]).returncode
        ages.append(read_run(folder).document["age"])
        assert (folder / "a").read_text() == ages[-1]
        assert (folder / "b").exists() == (ages[-1] == "old") and (
            folder / ".mine"
        ).exists() == shared
        if status == 0:
            break
    assert ages[0] == "old" and ages[-1] == "new" and status == 0


@pytest.mark.skipif(sys.platform == "win32", reason="signals differ on Windows")
def test_ctrl_c_stops_a_long_run_and_writes_nothing(tmp_path):
    command = [sys.executable, "-m", "flytrader", "backtest", "--brain", "reversal"]
    command += ["--set", "luck.draws=1000000", "--rules", "published", "--out", "run"]
    heeded = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    pipes = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=heeded, **pipes) as process:
        assert any("Random pickers" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130 and not any(tmp_path.iterdir())


def test_a_file_that_a_users_code_leaves_open_is_written_at_the_end(tmp_path):
    (tmp_path / "own.py").write_text(
        "f = open('log.txt', 'w')\nf.write('kept')\ndef rate(week):\n    return week.close[-1]\n"
    )
    command = [sys.executable, "-m", "flytrader", "backtest", "--brain", "own.py:rate", "--json"]
    command += ["--start", "2026-01-01", "--set", "luck.draws=0", "--no-report"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "log.txt").read_text() == "kept"
