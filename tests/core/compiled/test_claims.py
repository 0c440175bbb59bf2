import subprocess
import sys
import threading

import pytest

from flytrader.core.compiled import claims
from flytrader.core.compiled.claims import claimed

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows goes without claims")

HOLDING = """
import sys, pathlib, threading
from flytrader.core.compiled.claims import claimed
with claimed(pathlib.Path(sys.argv[1]), threading.Lock()):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def holder(tmp_path):
    command = [sys.executable, "-c", HOLDING, tmp_path / "kernel"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


@pytest.mark.parametrize("end", [lambda process: process.stdin.close(), subprocess.Popen.kill])
def test_it_waits_until_the_other_is_done_or_dead_and_leaves_no_file(holder, tmp_path, end):
    turn = threading.Lock()

    def claim():
        with claimed(tmp_path / "kernel", turn):
            pass

    (waiting := threading.Thread(target=claim)).start()
    waiting.join(0.2)
    with turn:  # another thread can work meanwhile
        assert waiting.is_alive()
    end(holder)
    waiting.join()
    assert list(tmp_path.iterdir()) == []


def test_it_gives_up_on_a_process_that_does_not_go_on(holder, tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "_PATIENCE", 0.05)
    with claimed(tmp_path / "kernel", threading.Lock()):
        assert holder.poll() is None
