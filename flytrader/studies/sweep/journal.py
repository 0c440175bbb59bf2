"""Finished cells on disk, so that a sweep which is killed goes on where it stopped.

Records are appended, and each has a checksum: one that is torn, or another sweep's, is run again.
"""

import json
import struct
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from flytrader.core.files import cache_folder, write_atomically
from flytrader.studies.sweep.cells import CellResult

STORED_NAME = "cells.journal"
_KEPT_SECONDS = 30 * 86_400
_HEAD = struct.Struct("<II")  # the checksum and the length of what follows
_DAYS = ("dates", "blocks")
_SERIES = (*_DAYS, "equity", "lead", "matched", "excess")


def _checksum(body: bytes, identity: str) -> int:
    return zlib.crc32(body, zlib.crc32(identity.encode()))


def record_of(outcome: CellResult, identity: str) -> bytes:
    arrays = {name: getattr(outcome, name) for name in _SERIES} | outcome.script
    arrays |= {name: arrays[name].view(np.int64).astype("<i4") for name in _DAYS}
    layout = [(name, part.dtype.str, len(part)) for name, part in arrays.items()]
    labels = json.dumps((outcome.number, outcome.summary, outcome.limits, layout)).encode()
    body = b"".join((labels, b"\n", *(part.tobytes() for part in arrays.values())))
    return _HEAD.pack(_checksum(body, identity), len(body)) + body


def outcomes_in(path: Path, identity: str) -> Iterator[CellResult]:
    """The records before the first damaged one."""
    with suppress(OSError, struct.error, ValueError), path.open("rb") as file:
        size = path.stat().st_size
        while True:
            checksum, length = _HEAD.unpack(file.read(_HEAD.size))
            if length > size or _checksum(body := file.read(length), identity) != checksum:
                return
            labels, _, content = body.partition(b"\n")
            number, summary, limits, layout = json.loads(labels)
            arrays, place = {}, 0
            for name, kind, count in layout:
                arrays[name] = np.frombuffer(content, kind, count, place).copy()
                place += arrays[name].nbytes
            arrays |= {name: arrays[name].astype("datetime64[D]") for name in _DAYS}
            series: dict[str, Any] = {name: arrays.pop(name) for name in _SERIES}
            yield CellResult(number, summary, limits, script=arrays, **series)


class FinishedCells:
    """The outcomes of one sweep. Without a writable cache they are only kept in memory."""

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self._path = cache_folder() / "sweeps" / identity
        self._lock = threading.Lock()
        self._writable = True
        self.outcomes: dict[int, CellResult] = {}

    def resume(self, *others: Path) -> None:
        """Take up what earlier runs finished, and leave the file without a torn end."""
        for path in (*others, self._path):
            self.outcomes |= {
                outcome.number: outcome for outcome in outcomes_in(path, self._identity)
            }
        if self.outcomes:
            with suppress(OSError):
                write_atomically(
                    self._path,
                    b"".join(record_of(each, self._identity) for each in self.outcomes.values()),
                )
        else:
            self.discard()

    def add(self, outcome: CellResult) -> None:
        record = b"" if outcome.error else record_of(outcome, self._identity)
        with self._lock:
            try:
                if not self.outcomes:
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                if record and self._writable:
                    with self._path.open("ab", buffering=0) as file:
                        file.write(record)
            except OSError:
                self._writable = False
            self.outcomes[outcome.number] = outcome

    def discard(self) -> None:
        """Remove the file, and those of sweeps that were abandoned long ago."""
        with suppress(OSError):
            self._path.unlink(missing_ok=True)
            for other in self._path.parent.iterdir():
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    other.unlink()
