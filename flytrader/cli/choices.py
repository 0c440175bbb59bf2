"""From what was typed on the command line to what the Python interface takes."""

import re
from pathlib import Path
from typing import Any

from flytrader.core.errors import SettingsError
from flytrader.core.settings.params import param_name, spelled_key, split_values, typed_param
from flytrader.core.user_code import load_code, names_code

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_PART_OF_A_MIX = re.compile(r"=[-+.\d\s%]+([eE][-+]?\d+\s*)?$")


def setting_value(key: str, text: str) -> Any:
    """The text itself; for a cost, also a file of rates by ticker, or FILE.py:NAME."""
    if param_name(key):
        return typed_param(text)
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
    return spelled_key(key), text


def grid_of(typed: list[str] | None) -> dict[str, list[Any]]:
    """Each `--grid KEY=A,B,C`."""
    axes = {}
    for assignment in typed or ():
        key, text = split_assignment(assignment, "--grid")
        if key in axes:
            raise SettingsError(f"{key} is varied twice. Give all its values in one --grid.")
        values = split_values(text, ";")
        if len(values) == 1:
            values = split_values(text)
            if key == "weights" and sum(bool(_PART_OF_A_MIX.search(v)) for v in values) > 1:
                raise SettingsError(
                    f"--grid {assignment} may be one mix or several. Give one with --weights, or "
                    'put ; between them: --grid "weights=SPY=1;SPY=0.6,GLD=0.4".'
                )
        if not all(value.strip() for value in values):
            raise SettingsError(f"--grid {assignment} has an empty value. Write KEY=A,B,C.")
        axes[key] = [setting_value(key, value) for value in values]
    return axes


def assignments(typed: list[str] | None) -> dict[str, Any]:
    """Each `--set KEY=VALUE`, as dotted settings."""
    pairs = map(split_assignment, typed or ())
    return {key: setting_value(key, text) for key, text in pairs}
