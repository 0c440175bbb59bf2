"""A compiled, event-driven backtester for weekly stock pickers that learn as they trade."""

from importlib import import_module
from typing import Any

from flytrader.core.version import VERSION

__version__ = VERSION

# Names load on first use, so that `flytrader --help` never waits for Numba or pandas.
_HOMES = {
    "BrainError": "core.errors",
    "Costs": "core.settings.general",
    "DataError": "core.errors",
    "FEATURES": "brains.inputs.names",
    "FlyBrain": "brains.fly.brain",
    "FlytraderError": "core.errors",
    "Market": "data.market",
    "Outcome": "brains.protocol",
    "Result": "studies.run.result",
    "Rules": "core.settings.rules",
    "SavedElsewhere": "core.errors",
    "Settings": "brains.settings",
    "SettingsError": "core.errors",
    "Week": "brains.protocol",
    "audit": "studies.audit.audit",
    "backtest": "studies.run.backtest",
    "calibrate": "studies.calibrate",
    "check": "studies.check",
    "explain": "studies.explain.explain",
    "factor": "studies.factor.factor",
    "fetch": "data.fetch.market",
    "lab_charts": "studies.lab.charts",
    "lab_forecast": "studies.lab.forecast",
    "lab_patterns": "studies.lab.patterns",
    "load_market": "data.loading.load",
    "orders": "studies.orders.orders",
    "replay": "studies.replay.replay",
    "report": "reports.render.html",
    "school": "studies.school.school",
    "simulated_market": "data.synthetic.simulated",
    "sweep": "studies.sweep.sweep",
    "train": "studies.train.train",
    "tune": "studies.tune.tune",
    "update": "studies.update.update",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flytrader' has no attribute {name!r}")
    return getattr(import_module(f"flytrader.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
