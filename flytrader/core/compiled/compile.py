"""The decorators that compile every kernel, and their cache on disk.

Numba's own cache goes stale when a callee in another file changes, and its index can be torn
by two processes. Here each compiled kernel is one file, named by a hash of all that made it.
No other module touches Numba's private parts.
"""

import gc
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.np.random import _constants

from flytrader.core.compiled.sources import module_hash
from flytrader.core.files import cache_folder, read_cached, write_cached
from flytrader.core.forks import held_over_forks
from flytrader.core.progress import task

F = TypeVar("F", bound=Callable[..., Any])

RANDOM_TABLES: Any = _constants  # those of NumPy's ziggurat, which NumPy does not export

held_over_forks(global_compiler_lock.acquire, global_compiler_lock.release)


class _KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = module_hash(function.__module__)

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = (sys.version, numba.__version__, np.__version__, self._sources)
        # The repr of a named tuple's type lacks its fields' names, but the sources hold them.
        made_by = (str(signature), codegen.magic_tuple(), numba.config.BOUNDSCHECK, versions)
        variant = hashlib.sha256(repr(made_by).encode()).hexdigest()[:16]
        return cache_folder() / "kernels" / self._sources / f"{self._name}-{variant}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own cache loads the whole compiler here, SciPy included. Machine code needs only
        # the runtime, which saves a quarter of a second on every start.
        rtsys.initialize(context)
        stored = read_cached(self._path(signature, context.codegen()))
        return None if stored is None else CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:
            write_cached(self._path(signature, compiled.codegen), dumps(compiled._reduce()))


@contextmanager
def _uncollected() -> Iterator[None]:
    """Compiling makes millions of objects, which the collector would go through many times."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _announced(compile_signature: Callable[..., Any]) -> Callable[..., Any]:
    def compile_with_progress(*signature: Any) -> Any:
        with task("Compiling, once for this machine"), _uncollected():
            return compile_signature(*signature)

    return compile_with_progress


def _compiled(function: F, **options: bool) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _KernelCache(function)
        compiler = dispatcher._compiler
        compiler.compile = _announced(compiler.compile)
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """Compile a function that releases the GIL, divides as NumPy does and uses no fast-math.

    It fills arrays that it is given and makes none, so it needs no reference counting.
    """
    return _compiled(function, _nrt=False)


def inlined(function: F) -> F:
    """A small `kernel` that only other kernels call, and that is compiled into them."""
    return _compiled(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def allocating_kernel(function: F) -> F:
    """A `kernel` that may make arrays, or draw from a NumPy Generator."""
    return _compiled(function, _nrt=True)


def compiles_for(context: Any, feature: str) -> bool:
    """Whether the processor that an intrinsic is compiled for has a feature, by LLVM's name."""
    return f"+{feature}" in context.codegen().magic_tuple()[2]


def only_version(compiled: F) -> F:
    """A kernel's machine code, which checks no types; or the kernel, if it has several versions."""
    with global_compiler_lock:  # a version that another thread adds can run before it is listed
        versions = list(getattr(compiled, "overloads", {}).values())
    return cast(F, versions[0].entry_point) if len(versions) == 1 else compiled
