"""Keeps users' text as text: in a terminal, in a spreadsheet and in JSON."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"(-?\d*[.,]?\d+) ?(%?)")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda match: repr(match.group())[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def guarded(text: str) -> str:
    """A CSV cell that no spreadsheet runs as a formula: an apostrophe goes before = + - or @."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def spelled_number(text: str) -> str:
    """`0,002` and `0.2%` as Python spells them. Other text stays, as does the ambiguous `1,000`."""
    match = _NUMBER.fullmatch(text.strip())
    if match is None or _THOUSANDS.fullmatch(match[1]):
        return text
    return match[1].replace(",", ".") + ("e-2" if match[2] else "")


def plain(value: Any) -> Any:
    """The value in JSON's own types. NaN and infinity become null; dates and paths, text."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return value if value is None or isinstance(value, int | str) else str(value)


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2, allow_nan=False)
