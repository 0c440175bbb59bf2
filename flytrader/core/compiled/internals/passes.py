"""Spares Numba's front end the work that a kernel does not need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import PassManager
from numba.core.types.functions import BaseFunction

_NEEDLESS = {
    # For closures, `with`, inlining by Numba and unrolled tuples, none of which then compiles.
    *("IRProcessing", "WithLifting", "InlineClosureLikes", "MakeFunctionToJitFunction"),
    *("InlineInlinables", "FindLiterallyCalls", "LiteralUnroll"),
    "LiteralPropagationSubPipelinePass",
    # For making and freeing arrays.
    *("NopythonRewrites", "IRLegalization"),
    # For inspection.
    *("AnnotateTypes", "DumpParforDiagnostics"),
}


class _Passes(PassManager):  # type: ignore[misc]
    def _runPass(self, index: int, step: Any, state: Any) -> None:
        """Without the analysis of all variables that Numba repeats after each pass."""
        if type(step).__name__ not in _NEEDLESS:
            step.analysis = self._analysis
            step.run_pass(state)


class LeanCompiler(CompilerBase):  # type: ignore[misc]
    """For plain loops that make no arrays."""

    def define_pipelines(self) -> list[Any]:
        passes = _Passes("kernel")
        passes.passes = DefaultPassBuilder.define_nopython_pipeline(self.state).passes
        passes.finalize()
        return [passes]


_Function: Any = BaseFunction
_work_out_call = _Function.get_call_type
_scalar_calls: dict[tuple[Any, ...], Any] = {}


def _call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    if keywords or not all(isinstance(each, types.Number | types.Boolean) for each in arguments):
        return _work_out_call(function, context, arguments, keywords)
    if (call := (function, *arguments)) not in _scalar_calls:
        signature = _work_out_call(function, context, arguments, keywords)
        _scalar_calls[call] = signature, function.get_impl_key(signature)
    signature, implementation = _scalar_calls[call]
    # Numba uses the last one chosen, which may be that of a user's function with fast-math.
    function._impl_keys[signature.args] = implementation
    return signature


@contextmanager
def remembering_arithmetic() -> Iterator[None]:
    """Numba tries every meaning of `+` at each use. The caller must hold the compiler's lock."""
    before, _Function.get_call_type = _Function.get_call_type, _call_type
    try:
        yield
    finally:
        _Function.get_call_type = before
