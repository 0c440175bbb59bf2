"""Kernels' machine code on disk.

Numba's own cache goes stale when a callee in another file changes, and its index can be torn
by two processes. Here each compiled kernel is one file, named by a hash of all that made it.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite.binding import add_symbol
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import _nrt_python
from numba.core.serialize import dumps

from flytrader.core.compiled.claims import claimed
from flytrader.core.compiled.sources import module_hash
from flytrader.core.files import cache_folder, read_cached, write_cached


@cache
def _name_runtime() -> None:
    """All that machine code needs. Numba's own cache loads the whole compiler, SciPy included."""
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = module_hash(function.__module__)

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = (sys.version, numba.__version__, np.__version__, self._sources)
        # The repr of a named tuple's type lacks its fields' names, but the sources hold them.
        made_by = (str(signature), codegen.magic_tuple(), numba.config.BOUNDSCHECK, versions)
        variant = hashlib.sha256(repr(made_by).encode()).hexdigest()[:16]
        return cache_folder() / "kernels" / self._sources / f"{self._name}-{variant}"

    def claimed(self, signature: Any, context: Any) -> AbstractContextManager[None]:
        return claimed(self._path(signature, context.codegen()), global_compiler_lock)

    def load_overload(self, signature: Any, context: Any) -> Any:
        _name_runtime()
        stored = read_cached(self._path(signature, context.codegen()))
        return None if stored is None else CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:
            write_cached(self._path(signature, compiled.codegen), dumps(compiled._reduce()))
