"""Hashes of the package's own source, so that nothing cached outlives the code that made it."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(rb"\nfrom flytrader\.([\w.]+) import")


@cache
def _summary(module: str) -> tuple[bytes, list[str]]:
    """A digest of its source, and the modules that it imports."""
    path = _PACKAGE / module.replace(".", "/")
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = [name.decode() for name in _IMPORT.findall(b"\n" + source)]
    return hashlib.sha256(source).digest(), imported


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
            waiting += _summary(name)[1]
    return hashlib.sha256(b"".join(_summary(name)[0] for name in sorted(found))).hexdigest()[:16]


@cache
def package_hash() -> str:
    """A hash of every module in the package."""
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]
