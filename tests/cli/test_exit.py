"""A command skips Python's tidying up only where nothing can be lost by it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import flytrader

CALLER = """
import sys
from flytrader.cli.app import main
log = open("log", "w")
log.write("kept")
sys.argv = ["flytrader", "--version"]
try:
    main()
except SystemExit:
    sys.exit(3)
"""


def python(folder, *words):
    path = os.pathsep.join(map(str, (folder, Path(flytrader.__file__).parents[1])))
    command, environment = [sys.executable, *words], os.environ | {"PYTHONPATH": path}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_a_script_that_runs_a_command_keeps_its_status_and_files(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    assert python(tmp_path, "caller.py").returncode == 3
    assert (tmp_path / "log").read_text() == "kept"


def test_an_earlier_exit_handler_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import atexit; atexit.register(print, 'last')")
    assert python(tmp_path, "-m", "flytrader", "--version").stdout.endswith("last\n")


@pytest.mark.parametrize(("word", "status"), [("--version", 0), ("--no-such-option", 2)])
def test_a_command_keeps_its_status_and_its_output(tmp_path, word, status):
    done = python(tmp_path, "-m", "flytrader", word)
    assert done.returncode == status and "flytrader" in done.stdout + done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_a_closed_stderr_leaves_the_output_clean():
    command = ["sh", "-c", '"$0" -m flytrader check absent 2>&-', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
