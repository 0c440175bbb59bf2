"""Builds `Settings` from presets, TOML files and dotted keys."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError
from flytrader.core.settings.general import COST_PRESETS, Costs
from flytrader.core.settings.params import PARAMS, param_name, spelled_key
from flytrader.core.settings.rules import RULE_SETS, Rules
from flytrader.core.settings.section import Section
from flytrader.core.text import spelled_number

Overrides = Settings | Mapping[str, Any] | None
CostsChoice = Costs | Mapping[str, Any] | str | Path | None


@cache
def _known_keys() -> dict[str, bool]:
    """Each key, and whether its value is one of a few words."""
    return {key: "Literal" in str(field.annotation) for key, field in Settings.described().items()}


def _typed(key: str, value: Any) -> Any:
    """A value that was typed as text, in the spelling that the settings take."""
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    if word == "none":
        return None
    return word.replace("-", "_") if _known_keys()[key] else spelled_number(value)


def _file(path: str | Path) -> dict[str, Any]:
    from flytrader.core.settings.file import read_toml

    return read_toml(Path(path))


@cache
def _preset_keys(name: str) -> dict[str, Any]:
    return _cost_keys(COST_PRESETS[name])


def _cost_keys(choice: CostsChoice) -> dict[str, Any]:
    """Every cost setting, from a preset's name, a TOML file, a mapping or `Costs`."""
    if isinstance(choice, str) and choice.lower() in COST_PRESETS:
        return dict(_preset_keys(choice.lower()))
    if isinstance(choice, str | Path):
        if not os.path.exists(choice):  # noqa: PTH110 (a name may be too long for a path)
            raise SettingsError(
                f"Costs {str(choice)!r} are neither a preset ({', '.join(COST_PRESETS)}) "
                "nor a TOML file."
            )
        table = _file(choice)
        nested = {key: table.pop(key) for key in list(table) if key.lower() == "costs"}
        return _cost_keys(None) | dotted(nested) | dotted(table, "costs.")
    return dotted(dict(Costs()), "costs.") | dotted(dict(choice or {}), "costs.")


def _rule_keys(choice: Rules | str) -> dict[str, Any]:
    if isinstance(choice, str):
        if choice.lower() not in RULE_SETS:
            raise SettingsError(f"There are no {choice!r} rules. Choose {' or '.join(RULE_SETS)}.")
        choice = RULE_SETS[choice.lower()]
    return dotted(dict(choice), "rules.")


def dotted(tree: Overrides, prefix: str = "") -> dict[str, Any]:
    """Settings as {dotted key: value}, from any mixture of nested and dotted keys."""
    flat: dict[str, Any] = {}
    named = set()
    for name, value in dict(tree or {}).items():
        key = spelled_key(prefix + str(name).strip())
        if param_name(key) is not None:
            flat[key] = value
        elif key == PARAMS and isinstance(value, Mapping):
            flat |= dotted(value, f"{key}.")
        elif key == PARAMS:
            raise SettingsError(f"params cannot be {value!r:.60}. Set each as params.NAME=VALUE.")
        elif key in _known_keys():
            if key in named:
                raise SettingsError(f"{key} is given twice, in different letter case. Keep one.")
            named.add(key)
            flat[key] = _typed(key, value)
        elif key == "rules" and isinstance(value, str):
            flat |= _rule_keys(value)
        elif key == "costs" and isinstance(value, str | Path):
            flat |= _cost_keys(value)
        elif isinstance(value, Mapping | Section):
            flat |= dotted(dict(value), f"{key}.")
        else:
            raise SettingsError(Settings.unknown(key))
    return flat


def _built(flat: Mapping[str, Any], base: Settings | None = None) -> Settings:
    """The sections of `base` that no key touches are shared, and not checked again."""
    kept: dict[str, Any] = dict(base or {})
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.partition(".") if "." in key else ("", "", key)
        if section and section not in tree:
            tree[section] = dict(kept.get(section, {}))
        (tree[section] if section else tree)[name] = value
    return Settings(**kept | tree)


def chosen_keys(
    settings: Overrides = None,
    *,
    config: str | Path | None = None,
    rules: Rules | str | None = None,
    costs: CostsChoice = None,
    seed: int | None = None,
) -> dict[str, Any]:
    """The keys that the arguments set. Later wins: `config`, `rules`, `costs`, `seed`, `settings`.

    A whole `Settings` counts as a starting point, as `config` does.
    """
    for name, choice, kinds, wanted in (
        ("settings", settings, Settings | Mapping | None, 'a dict, such as {"book.size": 10}'),
        ("config", config, str | Path | None, "the path of a TOML file"),
        ("rules", rules, Rules | Mapping | str | None, " or ".join(RULE_SETS)),
        (
            "costs",
            costs,
            Costs | Mapping | str | Path | None,
            '"none", a TOML file, or Costs(commission=0.001)',
        ),
    ):
        if not isinstance(choice, kinds):
            raise SettingsError(f"{name} cannot be {choice!r:.60}. Give {wanted}.")
    flat = dotted(_file(config)) if config is not None else {}
    if isinstance(settings, Settings):
        flat, settings = flat | dotted(settings), None
    if rules is not None:
        flat |= _rule_keys(rules)
    if costs is not None:
        flat |= _cost_keys(costs)
    if seed is not None:
        flat["seed"] = seed
    return flat | dotted(settings)


def configure(settings: Overrides = None, **choices: Any) -> Settings:
    """Validated settings, from the arguments of `chosen_keys`."""
    if isinstance(settings, Settings) and all(choice is None for choice in choices.values()):
        return settings
    return _built(chosen_keys(settings, **choices))


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A copy of `settings` with some dotted keys replaced."""
    return _built(dotted(changes), settings)
