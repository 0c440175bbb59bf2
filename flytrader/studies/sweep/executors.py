"""Runs cells on the user's executor or Dask cluster. A worker reads the markets once."""

import hashlib
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from flytrader.core.errors import SettingsError
from flytrader.core.memo import Memo
from flytrader.core.pool import chunks, working_alone
from flytrader.core.progress import task
from flytrader.studies.sweep.cells import CellResult, Work
from flytrader.studies.sweep.parcel import Unpacked, packed

_FEWEST_TASKS = 16
_MOST_CELLS_PER_TASK = 16
_TRIES = 3
_CONNECT_SECONDS = 10

Finish = Callable[[CellResult], None]

_started_here: dict[str, Work] = {}
_received = Memo(1)


class _OnDisk(NamedTuple):
    path: str
    digest: bytes


class _NotSharedError(Exception):
    """The worker is on a machine that does not have the parcel's file."""


def on_disk(parcel: bytes, stack: ExitStack) -> _OnDisk:
    """The parcel in a temporary folder of its own, so that tasks carry only its name."""
    path = Path(stack.enter_context(TemporaryDirectory(prefix="flytrader-")), "work")
    path.write_bytes(parcel)
    return _OnDisk(str(path), hashlib.sha256(parcel).digest())


def _opened(parcel: bytes | _OnDisk | None) -> Work:
    if parcel is None:
        raise CancelledError
    if isinstance(parcel, _OnDisk):
        path = Path(parcel.path)
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).digest() != parcel.digest:
            raise _NotSharedError
        return Unpacked(content)
    return Unpacked(parcel)


def run_cell(work: Work, number: int, alone: bool) -> CellResult:
    with working_alone() if alone else nullcontext():
        return work.run(number)


def run_task(token: str, parcel: Any, numbers: list[int], alone: bool = True) -> list[CellResult]:
    work = _started_here.get(token) or _received.keep(token, lambda: _opened(parcel))
    return [run_cell(work, number, alone) for number in numbers]


def checked(executor: Any) -> Any:
    """The executor, if a sweep can run on it."""
    if not (isinstance(executor, Executor) or hasattr(executor, "get_executor")):
        raise SettingsError(
            f"The executor cannot be {executor!r:.60}. Give a concurrent.futures executor or a "
            "Dask client; a scheduler's address goes in `scheduler`."
        )
    return executor


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of a Dask scheduler that is already running."""
    if not isinstance(address, str) or ":" not in address:
        raise SettingsError(f"{address!r} is no scheduler's address. Give tcp://HOST:PORT.")
    try:
        from distributed import Client
    except ImportError:
        raise SettingsError("A cluster needs Dask: install flytrader[cluster].") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"No Dask scheduler answers at {address} ({error}). Start one, or correct the address."
        ) from None
    try:
        yield client
    finally:
        client.close()


class _Courier:
    """Gets the work to the workers: by reference, by a file, or by Dask's own copies."""

    def __init__(self, executor: Any, work: Work, stack: ExitStack) -> None:
        self._client = getattr(executor, "_client", None)
        if hasattr(executor, "get_executor"):
            self._client, executor = executor, executor.get_executor(pure=False)
        self.executor: Executor = executor
        self._bytes = None if isinstance(executor, ThreadPoolExecutor) else packed(work)
        self.parcel: Any = None
        if hasattr(self._client, "scatter"):
            self._scatter()
        elif self._bytes is not None:
            self.parcel = on_disk(self._bytes, stack)

    def _scatter(self) -> None:
        client: Any = self._client
        try:
            with task("Waiting for a Dask worker"):
                client.wait_for_workers(1)
            self.parcel = client.scatter(self._bytes, broadcast=True, hash=False, direct=False)
        except Exception as error:
            raise SettingsError(
                f"The Dask cluster does not answer ({error}). Once it does, run the same sweep "
                "again: its finished cells are kept."
            ) from error

    def mend(self, error: BaseException) -> None:
        """Send the work again, if this failure shows that the workers lack it."""
        if isinstance(error, _NotSharedError):
            self.parcel = self._bytes
        elif getattr(self.parcel, "status", "finished") != "finished":
            self._scatter()


def run_on(executor: Any, work: Work, numbers: list[int], finish: Finish) -> None:
    """A task is a few cells of one family. One that fails is tried again, a cell at a time."""
    token = uuid.uuid4().hex
    running: dict[Future[list[CellResult]], tuple[list[int], int]] = {}
    done: SimpleQueue[Future[list[CellResult]]] = SimpleQueue()

    def submit(batch: list[int], tries: int) -> None:
        try:
            future = courier.executor.submit(run_task, token, courier.parcel, batch)
        except Exception as error:  # the executor is broken or shut down
            future = Future()
            future.set_exception(error)
        running[future] = batch, tries
        future.add_done_callback(done.put)

    with ExitStack() as stack:
        courier = _Courier(executor, work, stack)
        _started_here[token] = work
        stack.callback(_started_here.pop, token)
        stack.callback(lambda: [future.cancel() for future in running])
        size = min(-(-len(numbers) // _FEWEST_TASKS), _MOST_CELLS_PER_TASK)
        for family in work.families(numbers):
            for first, stop in chunks(len(family), size):
                submit(family[first:stop], 1)
        while running:
            batch, tries = running.pop(future := done.get())
            error = CancelledError("it was given up") if future.cancelled() else future.exception()
            if error is None:
                for outcome in future.result():
                    finish(outcome)
            elif isinstance(error, _NotSharedError):
                courier.mend(error)
                submit(batch, tries)
            elif tries < _TRIES and not (len(batch) == 1 and _kills_workers(error)):
                courier.mend(error)
                for number in batch:
                    submit([number], tries + 1)
            else:
                for number in batch:
                    finish(CellResult.failed(number, error))


def _kills_workers(error: BaseException) -> bool:
    """Dask has already tried such a task on several workers."""
    return type(error).__name__ == "KilledWorker"
