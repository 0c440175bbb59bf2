"""The base of every part of the settings tree."""

import os
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from flytrader.core.errors import SettingsError, nearest


def _absolute(path: Any) -> Any:
    """A stored run may be read from any folder. Links keep their names; a blank is no path."""
    if not isinstance(path, str | PurePath) or not str(path).strip():
        return path
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


PathText = Annotated[str, BeforeValidator(_absolute)]


def setting(default: Any, meaning: str, **bounds: Any) -> Any:
    """A section's field. Its `meaning` is shown in errors and by `flytrader settings`."""
    return Field(default=default, description=meaning, **bounds)


class Section(BaseModel):
    """Frozen, typed settings. An unknown key or an implausible value is a `SettingsError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise SettingsError(self._explain(error)) from None

    # Pydantic would otherwise call this for nested sections too, and their key would be lost.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def described(cls) -> dict[str, Any]:
        """Every dotted key below this section, with its pydantic field."""
        fields: dict[str, Any] = {}
        for name, field in cls.model_fields.items():
            kind = field.annotation
            if isinstance(kind, type) and issubclass(kind, Section):
                fields |= {f"{name}.{key}": inner for key, inner in kind.described().items()}
            else:
                fields[name] = field
        return fields

    @classmethod
    def unknown(cls, key: str) -> str:
        known = list(cls.described())
        same_ending = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
        return f"There is no setting {key}. Did you mean {nearest(key, same_ending or known)}?"

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            return cls.unknown(key)
        if (
            isinstance(worded := fault.get("ctx", {}).get("error"), SettingsError)
            and key == "params"
        ):
            return str(worded)
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not key:
            return reason
        field = cls.described().get(key)
        meaning = f" It is: {field.description}." if field and field.description else ""
        return f"{key} cannot be {fault['input']!r:.60}: {reason}.{meaning}"
