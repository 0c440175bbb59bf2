"""Named tuples that kernels hand on as one pointer.

Numba passes every word of a tuple singly, which for the ledger's is some 250 at each call.
"""

import hashlib
from functools import cached_property
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

T = TypeVar("T", bound=type[tuple[Any, ...]])


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")

    @cached_property
    def sizes(self) -> list[int]:
        """Each field's, in bytes, rounded up to words. A tuple inside another lies in place."""
        context = cpu_target.target_context
        return [
            sum(field.sizes)
            if isinstance(field, _Reference)
            else -(-context.get_abi_sizeof(context.get_value_type(field)) // 8) * 8
            for field in self.fields.values()
        ]

    def place(self, builder: Any, start: Any, name: str) -> Any:
        offset = sum(self.sizes[: list(self.fields).index(name)])
        return builder.gep(start, [cgutils.intp_t(offset)], inbounds=True)


@register_model(_Reference)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)

    def from_argument(self, builder: Any, argument: Any) -> Any:
        """No store can change the fields, so LLVM may read them once, ahead of any loop."""
        if "alwaysinline" not in builder.function.attributes:
            argument.add_attribute("noalias")
            argument.attributes.dereferenceable = sum(self.fe_type.sizes)
            argument.attributes.align = 8
        return argument


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return kind.fields.get(name)


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, kind: _Reference, start: Any, name: str) -> Any:
    field, place = kind.fields[name], kind.place(builder, start, name)
    if isinstance(field, _Reference):
        return place
    return builder.load(builder.bitcast(place, context.get_value_type(field).as_pointer()))


def _write(unboxing: Any, kind: _Reference, given: Any, start: Any) -> None:
    builder, python = unboxing.builder, unboxing.pyapi
    for index, (name, field) in enumerate(kind.fields.items()):
        item, place = python.tuple_getitem(given, index), kind.place(builder, start, name)
        if isinstance(field, _Reference):
            _write(unboxing, field, item, place)
        elif isinstance(field, types.Array):  # borrowed: the caller's tuple keeps it alive
            python.numba_array_adaptor(item, place)
        else:
            value = unboxing.unbox(field, item).value
            builder.store(value, builder.bitcast(place, value.type.as_pointer()))


@unbox(_Reference)  # type: ignore[untyped-decorator]
def _unbox(kind: _Reference, given: Any, unboxing: Any) -> Any:
    builder = unboxing.builder
    words = cgutils.alloca_once(builder, ir.IntType(64), sum(kind.sizes) // 8)
    words.align = 8
    start = builder.bitcast(words, cgutils.voidptr_t)
    _write(unboxing, kind, given, start)
    return NativeValue(start, is_error=unboxing.pyapi.c_api_error())


def by_reference(named_tuple: T) -> T:
    """For a large named tuple of arrays, numbers and such tuples.

    Kernels may read its fields and hand it on. They cannot make, unpack or return one.
    """

    def type_of(value: Any, purpose: Any) -> _Reference:
        fields = {name: typeof_impl(each, purpose) for name, each in value._asdict().items()}
        return _Reference(named_tuple.__name__, fields)

    typeof_impl.register(named_tuple, type_of)
    return named_tuple
