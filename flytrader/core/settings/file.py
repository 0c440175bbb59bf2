"""Settings files: TOML, or lines of keys and values as an editor or a spreadsheet saves them."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from flytrader.core.decoding import JUDGED_BYTES, utf8
from flytrader.core.errors import SettingsError
from flytrader.core.settings.params import param_name, typed_param

_PAIR = re.compile(r"""\s*("[^"]*"|[\w.*-]+)\s*[=:;,\t]\s*(.*?)[\s;,]*(?:\s#.*)?""")
_NOTHING = re.compile(r'[\s;,"]*(#.*)?|```\w*|\W*(setting|key|parameter)\W+value\W*', re.IGNORECASE)
_SECTION = re.compile(r"\s*(\[.*\])[\s;,]*(#.*)?")
_WORD_AND_NUMBER = re.compile(r"\s*\S+\s+\S*\d\S*\s*")


class _NotTomlError(Exception):
    pass


def _parsed(text: str) -> dict[str, Any]:
    """tomllib lets other errors through, for deep brackets and for thousands of digits."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _NotTomlError(error) from None


def _holds_none(value: Any) -> bool:
    return any(map(_holds_none, value)) if isinstance(value, list) else value is None


def _as_toml(key: str, value: str) -> str:
    """Other settings know their types, and read text themselves. A param does not."""
    try:
        _parsed(f"key = {value}")
    except _NotTomlError:
        typed = typed_param(value) if param_name(key) else value
        if _holds_none(typed):
            raise SettingsError(
                f"A settings file cannot hold none. Give {key} with --set, or put text in quotes."
            ) from None
        return json.dumps(typed, ensure_ascii=False)
    return value


def _tidied(path: Path, text: str) -> str:
    """The same lines as TOML. Only what stands above all settings can be a title."""
    lines: list[str] = []
    within = ""
    for number, line in enumerate(text.splitlines(), 1):
        if _NOTHING.fullmatch(line):
            lines.append("")
        elif section := _SECTION.fullmatch(line):
            lines.append(section[1])
            within = section[1].strip("[ ]") + "."
        elif pair := _PAIR.fullmatch(line):
            value = _as_toml(within + pair[1].strip('"'), pair[2])
            lines.append(f"{pair[1]} = {value}" if pair[2] or any(lines) else "")
        elif any(lines) or "=" in line or _WORD_AND_NUMBER.fullmatch(line):
            raise SettingsError(
                f"{path}, line {number}: cannot read {line.strip()!r:.60}. Write `key = value`, "
                "or start a note with #."
            )
        else:
            lines.append("")
    if not any(lines):
        raise SettingsError(f"{path} holds no settings. Write one `key = value` a line.")
    return "\n".join(lines)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > JUDGED_BYTES:
            raise SettingsError(f"{path} is too large for a settings file. Check the path.")
        text = utf8(path.read_bytes(), f"{path} is not text. Give a TOML file.").decode("utf-8-sig")
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    if not text.strip():
        raise SettingsError(f"{path} is empty. Save it again, or leave it out.")
    try:
        return _parsed(text)
    except _NotTomlError:
        text = _tidied(path, text)
    try:
        return _parsed(text)
    except _NotTomlError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}. Correct that line.") from None
