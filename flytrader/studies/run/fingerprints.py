"""Hashes of the user's own code, by which a comparison tells two versions of it apart."""

import sys
from typing import Any

from flytrader.brains.registry import code_of
from flytrader.brains.settings import Settings
from flytrader.core.user_code import is_users
from flytrader.studies.content import content_hash
from flytrader.studies.market_code import cost_models
from flytrader.studies.run.strategy import Brains, Strategy


def _as_written(code: Any, given: Any) -> Any:
    """An object that the run made or taught counts as its class, since the run changed it."""
    if not is_users(sys.modules.get(type(code).__module__)):
        return code
    return code if code is given and not hasattr(code, "learn") else type(code)


def code_hashes(strategy: Strategy, brains: Brains | None, settings: Settings) -> dict[str, str]:
    """Of the code that ran, not of its file, which may have been edited; its globals as now.

    Without `brains`, a file is loaded as it now is, so ask before the run.
    """
    codes = {}
    for role, given in strategy.own_code.items():
        code = getattr(brains.by_role[role], "code", given) if brains else code_of(given)
        if not isinstance(code, str):
            codes[role] = _as_written(code, given)
    codes |= {f"input {name}": code for name, code in strategy.inputs.items()}
    codes |= cost_models(settings)
    return {name: hashed for name, code in codes.items() if (hashed := content_hash(code))}
