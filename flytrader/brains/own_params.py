"""Hands each of the `params` settings to the user's code that has a keyword of its name."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from inspect import Parameter, isroutine, signature
from typing import Any, NamedTuple

from flytrader.core.errors import BrainError, SettingsError, nearest, some
from flytrader.core.pickling import Portable

Params = Mapping[str, Any]
Takers = list[tuple[Any, int]]  # code, and how many arguments it is given before any params


class Keywords(NamedTuple):
    """Those that some code names, and whether it takes any other too."""

    names: frozenset[str] = frozenset()
    any_other: bool = False

    def among(self, params: Params) -> dict[str, Any]:
        return {name: params[name] for name in params if self.any_other or name in self.names}


def keywords_of(call: Any, given: int) -> Keywords:
    """Of a call that gets its first `given` arguments from flytrader.

    An object's `**keywords` do not count: they are mostly a library's, as in a PyTorch module.
    """
    try:
        listed = list(signature(call).parameters.values())
    except (TypeError, ValueError):
        return Keywords()
    names = frozenset(
        each.name
        for place, each in enumerate(listed)
        if each.kind is Parameter.KEYWORD_ONLY
        or (each.kind is Parameter.POSITIONAL_OR_KEYWORD and place >= given)
    )
    takes_any = any(each.kind is Parameter.VAR_KEYWORD for each in listed)
    return Keywords(names, takes_any and (isroutine(call) or isinstance(call, type | partial)))


def params_for(call: Any, given: int, params: Params, who: str) -> dict[str, Any]:
    """Those that a call takes. Each of its keywords without a default must be among them."""
    keywords = keywords_of(call, given)
    own: Mapping[str, Parameter] = {}
    if unset := keywords.names - params.keys():
        with suppress(TypeError, ValueError):  # a decorator may itself give what it wraps a keyword
            own = signature(call, follow_wrapped=False).parameters
    for place, (name, each) in enumerate(own.items()):
        is_given = place < given and each.kind is not Parameter.KEYWORD_ONLY
        if name in unset and each.default is Parameter.empty and not is_given:
            raise BrainError(
                f"{who} needs a value for {name}. Give --set params.{name}=VALUE (in Python, "
                f'settings={{"params.{name}": VALUE}}), or give {name} a default.'
            )
    return keywords.among(params)


def all_keywords_of(code: Any, given: int) -> Keywords:
    """As `keywords_of`; for a class, those of its constructor and of its `__call__`."""
    if not isinstance(code, type):
        return keywords_of(code, given)
    made = keywords_of(code, 0)
    return made._replace(names=made.names | keywords_of(code.__call__, given + 1).names)


def is_taken(name: str, takers: Takers) -> bool:
    return any(all_keywords_of(*taker).among({name: None}) for taker in takers)


def require_taken(params: Iterable[str], takers: Takers) -> None:
    """Refuse a param that would change nothing."""
    names = sorted({name for taker in takers for name in all_keywords_of(*taker).names})
    for name in params:
        if is_taken(name, takers):
            continue
        if not takers:
            remedy = "Params go to your own code, and this run has none."
        elif any(name in keywords_of(type(code), 0).names for code, _ in takers):
            remedy = "Your object is already made: give its class, so that its constructor gets it."
        elif names:
            remedy = f"Did you mean params.{nearest(name, names)}? It takes {some(names, 10)}."
        else:
            remedy = f"Add the keyword {name} to your function, or to your class's constructor."
        raise SettingsError(f"No code of yours takes params.{name}. {remedy}")


class InputWithParams(Portable):
    """Equal for an equal function and equal values, so that such runs share their inputs."""

    def __init__(self, function: Callable[..., Any], params: Params) -> None:
        self._function, self._params = function, params

    def __call__(self, market: Any) -> Any:
        return self._function(market, **self._params)

    @property
    def _key(self) -> tuple[Any, str]:
        return self._function, repr(self._params)  # 1, 1.0 and True are equal, and not the same

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputWithParams) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def with_params(function: Callable[..., Any], params: Params) -> Callable[..., Any]:
    """An own input as a function of the market alone."""
    taken = params_for(function, 1, params, "An input of yours")
    return InputWithParams(function, taken) if taken else function
