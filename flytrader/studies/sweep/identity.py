"""A hash of all that decides a sweep's results, the user's own code included."""

import hashlib
import uuid
from pathlib import Path
from typing import Any

import numba
import numpy as np

from flytrader.core.compiled.sources import package_hash
from flytrader.core.user_code import names_code
from flytrader.studies.content import content_hash
from flytrader.studies.market_code import cost_models
from flytrader.studies.sweep.cells import Work


def code_files(work: Work) -> dict[str, dict[str, bytes]]:
    """For each brain given as FILE.py:NAME, that file and those beside it which it imports."""
    codes = (code for each in work.subjects for code in each.strategy.own_code.values())
    references = sorted(set(filter(names_code, codes)))
    return {reference: _with_imports(reference.rpartition(":")[0]) for reference in references}


def _with_imports(file: str) -> dict[str, bytes]:
    from modulefinder import ModuleFinder

    path = Path(file).resolve()
    finder = ModuleFinder([str(path.parent)])
    finder.run_script(str(path))
    found = (vars(module)["__file__"] for module in finder.modules.values())
    paths = sorted(Path(name) for name in found if name)
    return {each.relative_to(path.parent).as_posix(): each.read_bytes() for each in paths}


def identity_of(work: Work) -> str:
    """Equal for equal work, in any process. Work that cannot be described equals no other."""
    hashed = hashlib.sha256(f"{package_hash()} {np.__version__} {numba.__version__}".encode())
    models: list[Any] = []
    for cell, settings in zip(work.cells, work.settings, strict=True):
        hashed.update(f"{cell}{settings.model_dump_json()}".encode())
        models += cost_models(settings).values()
    try:
        described = content_hash((hashed.digest(), work.subjects, models, code_files(work)))
    except Exception:
        described = None
    return described or uuid.uuid4().hex
