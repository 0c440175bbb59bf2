"""A compiled, event-driven backtester for weekly stock pickers that learn as they trade."""

from importlib import import_module
from typing import Any

from flytrader.core.version import VERSION

__version__ = VERSION

# Names load on first use, so that `flytrader --help` never waits for Numba or pandas.
_HOMES = {
    "BrainError": "core.errors",
    "Costs": "core.settings",
    "DataError": "core.errors",
    "FEATURES": "brains.input_names",
    "FlyBrain": "brains.fly.brain",
    "FlytraderError": "core.errors",
    "Market": "data.market",
    "Outcome": "brains.protocol",
    "Result": "studies.result",
    "Rules": "core.rules",
    "Settings": "core.settings",
    "SettingsError": "core.errors",
    "Week": "brains.protocol",
    "audit": "studies.audit",
    "backtest": "studies.backtest",
    "calibrate": "studies.calibrate",
    "check": "studies.check",
    "fetch": "data.fetch.market",
    "lab_charts": "studies.lab_charts",
    "lab_forecast": "studies.lab_forecast",
    "load_market": "data.load",
    "replay": "studies.replay",
    "report": "reports.html.page",
    "school": "studies.school",
    "simulated_market": "data.simulated",
    "sweep": "studies.sweep",
    "train": "studies.train",
    "update": "studies.update",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flytrader' has no attribute {name!r}")
    return getattr(import_module(f"flytrader.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
