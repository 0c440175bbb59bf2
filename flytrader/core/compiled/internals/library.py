"""Optimises a kernel, and makes its machine code, once.

Numba does both for every function that a kernel calls, and again at each level of nesting. Here
a function that Python cannot call stays as plain LLVM IR until a kernel links it in.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary

_OURS, _INLINE = "_ZN9flytrader", "alwaysinline"

# Numba's routines, such as `round`, as kernels call them. Its own store ignores fast-math.
_routines: dict[Any, Any] = {}


class _NoMachineCode:
    """Stands for the code generator where there is no address to give an environment."""

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _Library(JITCodeLibrary):  # type: ignore[misc]
    entry = ""  # the function that Python calls, if there is one

    @property
    def codegen(self) -> Any:
        return self._codegen if self.entry else _NoMachineCode()

    def add_ir_module(self, module: Any) -> None:
        function = next(each for each in module.functions if each.blocks)  # any others serve it
        apart = function.name.startswith(_OURS) and _INLINE not in function.attributes
        if apart:
            function.attributes.add("noinline")
        elif module.name == "wrapper":  # it only unpacks the arguments
            function.attributes.add("noinline")
            function.attributes.add("optnone")
            self.entry = function.name
        parsed = llvm.parse_assembly(str(module))
        if apart:  # some loops need this round as well as the last one to be vectorised
            passes, builder = self._codegen._function_pass_manager()
            passes.run(parsed.get_function(function.name), builder)
        self._final_module.link_in(parsed)

    def finalize(self) -> None:
        if self.entry:
            self._link_callees(self._final_module)
            self._optimise()
            self._finalize_final_module()
        self._finalized = True

    def _callees(self, found: dict[Any, None]) -> dict[Any, None]:
        """The libraries that it needs, each after those that it needs itself."""
        for library in self._linking_libraries:
            if library not in found:
                if isinstance(library, _Library):
                    library._callees(found)
                found[library] = None
        return found

    def _link_callees(self, module: Any) -> None:
        """They become private to the module, so that what is inlined or unused can be dropped."""
        own = {each.name for each in _definitions(module)}
        for library in reversed(self._callees({})):
            module.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
        for each in _definitions(module):
            # Numba prunes reference counts by the names of its runtime's functions.
            if each.name not in own and not each.name.startswith("NRT_"):
                each.linkage = "internal"

    def _optimise(self) -> None:
        self._final_module.verify()
        if any(function.name == "NRT_decref" for function in self._final_module.functions):
            self._optimize_final_module()  # with a round beforehand that prunes them
        else:
            passes, builder = self._codegen._module_pass_manager()
            passes.run(self._final_module, builder)

    def _get_module_for_linking(self) -> Any:
        """For a user's own Numba function, which may share one of Numba's with a kernel."""
        module = super()._get_module_for_linking().clone()
        self._link_callees(module)
        return module

    def get_pointer_to_function(self, name: str) -> Any:
        self._ensure_finalized()
        return super().get_pointer_to_function(name) if self.entry else 0

    def serialize_using_object_code(self) -> Any:
        """Nothing links to a stored kernel, so its entry's name can stand for its IR."""
        names = llvm.parse_assembly(f'@"{self.entry}" = global i8 0')
        return self.name, "object", (self._get_compiled_object(), names.as_bitcode())


def _definitions(module: Any) -> list[Any]:
    return [
        each for each in (*module.functions, *module.global_variables) if not each.is_declaration
    ]


@contextmanager
def optimising_once(context: Any) -> Iterator[None]:
    """Applies to all that is compiled meanwhile, so the caller must hold the compiler's lock."""
    context.refresh()  # first: Numba's runtime and its extensions need machine code of their own
    codegen = context.codegen()
    before = codegen._library_class, context.cached_internal_func
    codegen._library_class, context.cached_internal_func = _Library, _routines
    try:
        yield
    finally:
        codegen._library_class, context.cached_internal_func = before
