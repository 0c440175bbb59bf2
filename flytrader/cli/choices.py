"""From what was typed on the command line to what the Python interface takes."""

from pathlib import Path
from typing import Any

from flytrader.core.errors import SettingsError
from flytrader.core.user_code import load_code, names_code

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def setting_value(key: str, text: str) -> Any:
    """The text itself; for a cost, also a file of rates by ticker, or FILE.py:NAME."""
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    if key.startswith("costs.") and names_code(text):
        return load_code(text)
    if key.startswith("costs.") and text.lower().endswith(_TABLE_SUFFIXES):
        from flytrader.costs.rate_file import read_rates

        return read_rates(Path(text), key.removeprefix("costs."))
    return text


def split_assignment(assignment: str, option: str = "--set") -> tuple[str, str]:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise SettingsError(f"{option} takes KEY=VALUE, such as book.size=10, not {assignment!r}.")
    return key.strip().lower(), text


def assignments(typed: list[str] | None) -> dict[str, Any]:
    """Each `--set KEY=VALUE`, as dotted settings."""
    pairs = map(split_assignment, typed or ())
    return {key: setting_value(key, text) for key, text in pairs}
