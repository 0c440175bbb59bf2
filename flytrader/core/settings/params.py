"""`params.NAME`: settings that are the user's own, and go to the user's code."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from flytrader.core.errors import SettingsError
from flytrader.core.text import spelled_number

PARAMS = "params"
_WORDS = {"true": True, "false": False, "none": None}
_NUMBER = re.compile(r"[+-]?(?!0\d)(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?(inf|nan)", re.IGNORECASE)
_WHOLE = re.compile(r"[+-]?\d{1,100}")
_THOUSANDS = re.compile(r"-?\d{1,3}(,\d{3})+")
_QUOTED_OR_CHARACTER = re.compile(
    r"""(?<![^\s,;\[])(?:'[^']*'|"[^"]*")(?=\s*(?:[,;\]]|$))|(?s:.)"""
)


def param_name(key: str) -> str | None:
    """The NAME of a key `params.NAME`, in its own letter case."""
    section, dot, name = key.strip().partition(".")
    return name if dot and section.lower() == PARAMS else None


def spelled_key(key: object) -> str:
    """A dotted key as the settings spell it: in lower case, but for the name of a param."""
    name = param_name(str(key))
    return str(key).strip().lower() if name is None else f"{PARAMS}.{name}"


def split_values(text: str, separator: str = ",") -> list[str]:
    """What stands between separators. One inside a list or quotes belongs to its value."""
    values: list[list[str]] = [[]]
    depth = 0
    for piece in _QUOTED_OR_CHARACTER.findall(text):
        if piece == separator and depth <= 0:
            values.append([])
        else:
            depth += (piece == "[") - (piece == "]")
            values[-1].append(piece)
    if depth > 0:
        raise SettingsError(f"{text!r:.60} leaves a bracket open. Close it, or put text in quotes.")
    return ["".join(pieces) for pieces in values]


def typed_param(text: str) -> Any:
    """What a person means by this text. Quotes keep it text, and so does a leading zero."""
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        return [typed_param(item) for item in split_values(text[1:-1])]
    if _NUMBER.fullmatch(number := spelled_number(text)):
        return int(number) if _WHOLE.fullmatch(number) else float(number)
    if _THOUSANDS.fullmatch(text):
        raise SettingsError(f"{text} is ambiguous. Leave out the commas, or use a decimal point.")
    return text


def checked_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Values that `run.json` gives back as they were, and that no run can change for the next."""
    for name in params:
        if not str(name).isidentifier():
            raise SettingsError(f"params.{name} names no Python keyword. Give params.NAME.")
    return {name: _storable(name, params[name]) for name in sorted(params)}


def _storable(name: str, value: Any) -> Any:
    if hasattr(value, "tolist") and not hasattr(value, "index"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(_storable(name, item) for item in value)
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    raise SettingsError(
        f"params.{name} cannot be {value!r:.60}, which a run could not store. Give a finite "
        "number, true or false, text, none, or a list of those."
    )
