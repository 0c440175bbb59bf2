"""Groups of keyword arguments that several functions take, declared once as a `TypedDict`."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any, TypeVar, cast, get_args

F = TypeVar("F", bound=Callable[..., Any])


def spelled_out(function: F) -> F:
    """List each key of `**group: Unpack[Group]` in the signature, for `help` and for Typer.

    The function gets every key. One that is not given is None, or False if it is a bool.
    """
    *own, rest = signature(function).parameters.values()
    group = get_args(rest.annotation)[0].__annotations__
    defaults = {
        key: False if get_args(kind)[:1] == (bool,) else None for key, kind in group.items()
    }
    keywords = [
        Parameter(key, Parameter.KEYWORD_ONLY, default=defaults[key], annotation=kind)
        for key, kind in group.items()
    ]
    listed = signature(function).replace(parameters=[*own, *keywords])

    @wraps(function)
    def call(*arguments: Any, **given: Any) -> Any:
        if unknown := given.keys() - listed.parameters.keys():
            raise TypeError(
                f"{function.__name__}() got an unexpected keyword argument {min(unknown)!r}"
            )
        return function(*arguments, **defaults | given)

    call.__signature__ = listed  # type: ignore[attr-defined]
    call.__annotations__ = {name: each.annotation for name, each in listed.parameters.items()}
    return cast(F, call)
