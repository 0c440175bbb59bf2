"""A sweep's work as bytes, for a process that has none of the user's code."""

import pickle
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flytrader.core.compiled.sources import package_hash
from flytrader.core.errors import SettingsError
from flytrader.core.pickling import dumps_by_value
from flytrader.studies.sweep.cells import Work
from flytrader.studies.sweep.identity import code_files


def packed(work: Work) -> bytes:
    """The user's functions and classes go by value, so a lambda or a notebook's class works."""
    try:
        content = work.subjects, work.cells, work.settings, code_files(work)
        return package_hash().encode() + dumps_by_value(content)
    except Exception as error:
        raise SettingsError(
            f"The strategy cannot be sent to another process ({error}). Give it as FILE.py:NAME, "
            "or use a ThreadPoolExecutor."
        ) from error


class Unpacked(Work):
    """Work from `packed`. It keeps copies of the code files that this machine lacks."""

    def __init__(self, parcel: bytes) -> None:
        if not parcel.startswith(version := package_hash().encode()):
            raise SettingsError(
                "A worker has another version of flytrader. Install the same one everywhere."
            )
        subjects, cells, settings, files = pickle.loads(memoryview(parcel)[len(version) :])
        self._copies: list[TemporaryDirectory[str]] = []
        here = {reference: self._located(reference, own) for reference, own in files.items()}

        def local(brain: Any) -> Any:
            return here.get(brain, brain) if isinstance(brain, str) else brain

        for place, (_, strategy) in enumerate(subjects):
            brains = {role: local(code) for role, code in strategy.own_code.items()}
            subjects[place] = subjects[place]._replace(strategy=replace(strategy, **brains))
        super().__init__(subjects, cells, settings)

    def _located(self, reference: str, sources: dict[str, bytes]) -> str:
        file, _, name = reference.rpartition(":")
        path = Path(file).resolve()
        beside = {path.parent / relative: source for relative, source in sources.items()}
        if all(each.is_file() and each.read_bytes() == beside[each] for each in beside):
            return reference
        self._copies.append(folder := TemporaryDirectory(prefix="flytrader-"))
        for relative, source in sources.items():
            (copy := Path(folder.name, relative)).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source)
        return f"{Path(folder.name, path.name)}:{name}"
