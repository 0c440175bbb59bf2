"""Brains as they leave school, kept on disk so that each is trained once."""

import json
from typing import NamedTuple

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.brains.state_files import state_bytes, state_from
from flytrader.core.arrays import State, prefixed, under
from flytrader.core.compiled.sources import package_hash
from flytrader.core.files import cache_folder, read_cached, write_cached
from flytrader.core.memo import Memo
from flytrader.core.seals import digest
from flytrader.studies.school.school import Exam, attend, school_settings

_recent = Memo(8)


class Graduate(NamedTuple):
    stock_state: State
    market_state: State
    exams: tuple[Exam, ...]


def _newly_graduated(brain: str, settings: Settings, own_inputs: tuple[str, ...]) -> Graduate:
    school = attend(brain, settings, own_inputs)
    return Graduate(school.picker.state(), school.timer.state(), school.records)


def graduate(
    brain: str, settings: Settings, own_inputs: tuple[str, ...], retrained: Memo | None = None
) -> Graduate:
    """A built-in brain after school. The key is all that shaped it, this code included.

    With `retrained`, it is trained anew unless it is in there, and the cache is left alone.
    """
    made_by = (brain, school_settings(settings).model_dump_json(), own_inputs, np.__version__)
    key = digest(repr((made_by, package_hash())).encode())[:32]
    if retrained is not None:
        return retrained.keep(key, lambda: _newly_graduated(brain, settings, own_inputs))
    path = cache_folder() / "school" / key

    def read_or_train() -> Graduate:
        if (content := read_cached(path)) is not None:
            stored = state_from(content, path)
            exams = tuple(Exam(*exam) for exam in json.loads(stored["exams"].tobytes()))
            return Graduate(under("stock", stored), under("market", stored), exams)
        new = _newly_graduated(brain, settings, own_inputs)
        stored = prefixed("stock", new.stock_state) | prefixed("market", new.market_state)
        stored["exams"] = np.frombuffer(json.dumps(new.exams).encode(), np.uint8)
        write_cached(path, state_bytes(stored))
        return new

    return _recent.keep(path, read_or_train)
