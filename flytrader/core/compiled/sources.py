"""Hashes of the package's own source, so that nothing cached outlives the code that made it."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from flytrader\.([\w.]+) import", re.MULTILINE)


@cache
def _source(module: str) -> bytes:
    path = _PACKAGE / module.replace(".", "/")
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


@cache
def module_hash(module: str) -> str:
    """A hash of one module and of all that it imports from the package, however indirectly.

    It follows top-level `from flytrader.x.y import name` lines, the one form that kernels use.
    """
    found: set[str] = set()
    waiting = [module.removeprefix("flytrader.")]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += [match.decode() for match in _IMPORT.findall(_source(name))]
    return hashlib.sha256(b"".join(_source(name) for name in sorted(found))).hexdigest()[:16]


@cache
def package_hash() -> str:
    """A hash of every module in the package."""
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]
