"""A local worker process: it reads the work, then cell numbers, and answers with outcomes."""

import os
import pickle
import sys
import threading
from contextlib import nullcontext
from queue import SimpleQueue
from typing import BinaryIO

from flytrader.core.pool import working_alone
from flytrader.studies.sweep.cells import CellResult, Work
from flytrader.studies.sweep.parcel import Unpacked


def run_cell(work: Work, number: int, alone: bool) -> CellResult:
    with working_alone() if alone else nullcontext():
        return work.run(number)


def serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a brain prints is no answer
    sys.stdout = sys.stderr
    try:
        work = Unpacked(pickle.load(sys.stdin.buffer))
    except Exception:
        return  # the sweep goes on without this worker
    orders: SimpleQueue[tuple[int, bool]] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    _answer(answers, "ready")
    while True:
        _answer(answers, run_cell(work, *orders.get()))


def _listen(orders: SimpleQueue[tuple[int, bool]]) -> None:
    """The pipe closes when the sweep is killed, and no cell is worth finishing then."""
    try:
        while True:
            orders.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(answers: BinaryIO, message: object) -> None:
    try:
        pickle.dump(message, answers)
        answers.flush()
    except OSError:
        os._exit(0)
