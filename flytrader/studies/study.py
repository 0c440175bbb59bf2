"""What every study's result can do: be saved, shown and plotted."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from flytrader.brains.settings import Settings
from flytrader.core.compiled.sources import package_hash
from flytrader.core.text import to_json
from flytrader.core.version import VERSION
from flytrader.data.market import Market
from flytrader.reports.run_folder import Run, write_run


class Study:
    @property
    def run(self) -> Run:
        """The study as it is stored and reported."""
        raise NotImplementedError

    def save(
        self, folder: str | Path | None = None, *, report: bool = True, overwrite: bool = False
    ) -> Path:
        """Write the run folder, by default a new one under `runs/`, and return its path."""
        from flytrader.reports.render.html import render

        return write_run(self.run, folder, render(self.run) if report else None, overwrite)

    def plot(self) -> Any:
        """The main chart, as a Plotly figure."""
        from flytrader.reports.render.html import figure

        return figure(self.run)

    def _repr_html_(self) -> str:
        from flytrader.reports.render.html import summary_html

        return summary_html(self.run)


def provenance(kind: str, market: Market | None, settings: Settings) -> dict[str, Any]:
    """The part of `run.json` that says what was run, on what, and by which code."""
    versions = {"flytrader": VERSION, "source": package_hash(), "python": platform.python_version()}
    document = {
        "kind": kind,
        "versions": versions | {name: version(name) for name in ("numpy", "numba")},
        "rules": settings.rules.label,
        "settings": (stored := settings.model_dump(mode="json")),
        "settings_hash": hashlib.sha256(to_json(stored).encode()).hexdigest(),
    }
    if market is not None:
        document["data_hash"] = market.fingerprint
        document["market"] = {
            "name": market.name,
            "source": market.source,
            "load_options": dict(market.load_options),
            "stocks": len(market.tickers),
            "first_day": str(market.dates[0]),
            "last_day": str(market.dates[-1]),
            "simulated": market.simulated,
            "survivors_only": market.survivors_only,
        }
    return document
