"""The decorators that compile every kernel. With `internals`, they hold Numba's private parts."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.np.random import _constants

from flytrader.core.compiled.internals.cache import KernelCache
from flytrader.core.compiled.internals.library import optimising_once
from flytrader.core.compiled.internals.passes import LeanCompiler, remembering_arithmetic
from flytrader.core.compiled.internals.references import by_reference as by_reference
from flytrader.core.forks import held_over_forks
from flytrader.core.progress import task

F = TypeVar("F", bound=Callable[..., Any])

RANDOM_TABLES: Any = _constants  # those of NumPy's ziggurat, which NumPy does not export

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": False,  # if left out, it is taken from the first caller, which may be a user's
    "no_cfunc_wrapper": True,
}

held_over_forks(global_compiler_lock.acquire, global_compiler_lock.release)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Compiling makes millions of objects, which the collector would go through many times."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            if not gc.get_freeze_count():  # the pair ages all objects without a look at them
                gc.freeze()
                gc.unfreeze()
            gc.enable()


class _Compiled(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        pipeline = Compiler if options["_nrt"] else LeanCompiler
        super().__init__(function, targetoptions=_OPTIONS | options, pipeline_class=pipeline)
        self._compile_plainly, self._compiler.compile = self._compiler.compile, self._compile_anew

    def __reduce__(self) -> str:
        return str(self.__qualname__)

    def _compile_anew(self, *signature: Any) -> Any:
        with (
            task("Compiling, once for this machine"),
            _uncollected(),
            optimising_once(self.targetctx),
            remembering_arithmetic(),
        ):
            return self._compile_plainly(*signature)


class _Callee(_Compiled):
    """A function as kernels call it. It has no machine code of its own."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        super().__init__(function, no_cpython_wrapper=True, **options)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """One version serves all constant arguments, which LLVM folds anyway."""
        return super().get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)


class _Kernel(_Compiled):
    """A function as Python calls it."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        super().__init__(function, **options)
        self._cache = KernelCache(function)

    def compile(self, signature: Any) -> Any:
        with self._cache.claimed(signature, self.targetctx):
            return super().compile(signature)

    @cached_property
    def _callee(self) -> _Callee:
        return _Callee(self.py_func, _nrt=self.targetoptions["_nrt"])

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_


def _compiled(kind: type[_Compiled], function: F, **options: bool) -> F:
    return function if numba.config.DISABLE_JIT else cast(F, kind(function, **options))


def kernel(function: F) -> F:
    """Compile a function that releases the GIL, divides as NumPy does and uses no fast-math.

    It fills arrays that it is given and makes none, so it needs no reference counting. Where
    another kernel calls it, it stays a function apart, unless its first caller is `inlined`:
    Numba hands that option on.
    """
    return _compiled(_Kernel, function, _nrt=False)


def inlined(function: F) -> F:
    """A small `kernel` that only other kernels call, and that is compiled into them."""
    return _compiled(_Callee, function, _nrt=False, forceinline=True)


def allocating_kernel(function: F) -> F:
    """A `kernel` that may make arrays, or draw from a NumPy Generator."""
    return _compiled(_Kernel, function, _nrt=True)


def compiles_for(context: Any, feature: str) -> bool:
    """Whether the processor that an intrinsic is compiled for has a feature, by LLVM's name."""
    return f"+{feature}" in context.codegen().magic_tuple()[2]


def only_version(compiled: F) -> F:
    """A kernel's machine code, which checks no types; or the kernel, if it has several versions."""
    with global_compiler_lock:  # a version that another thread adds can run before it is listed
        # An ordered dictionary's own view would hash each signature, which is slow.
        versions: list[Any] = list(dict.values(getattr(compiled, "overloads", {})))
    return cast(F, versions[0].entry_point) if len(versions) == 1 else compiled
