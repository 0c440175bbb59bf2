from typing import Annotated

from typer import Argument

from flytrader.cli import options


def command(
    word: Annotated[str, Argument(help="Show only the keys that contain this.")] = "",
    as_json: options.Json = False,
) -> None:
    """List every setting, with its default and its meaning.

    Example: flytrader settings costs
    """
    from flytrader.brains.settings import Settings
    from flytrader.core.errors import SettingsError
    from flytrader.core.text import to_json
    from flytrader.reports.render.text import hanging

    found = {
        key: {"default": field.default, "meaning": field.description}
        for key, field in Settings.described().items()
        if word.lower() in key
    }
    if not found:
        raise SettingsError(Settings.unknown(word))
    if as_json:
        print(to_json(found))
        return
    for key, about in found.items():
        default = "none" if about["default"] in (None, (), {}) else str(about["default"]).lower()
        print(hanging(f"{key} = {default}".ljust(39) + " ", about["meaning"]))
