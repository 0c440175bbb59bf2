"""What every study's result can do: be saved, shown and plotted."""

import platform
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flytrader.brains.settings import Settings
from flytrader.core.compiled.sources import package_hash
from flytrader.core.errors import SavedElsewhere, SettingsError
from flytrader.core.pickling import Portable
from flytrader.core.version import VERSION
from flytrader.data import ecb
from flytrader.data.market import Market
from flytrader.data.panel.exchange import Exchange
from flytrader.reports.pages.index import page_of
from flytrader.reports.render.text import text_of
from flytrader.reports.run_folder import Rows, Run, settings_hash, write_run

if TYPE_CHECKING:
    import pandas as pd

STATE_FILE = "state.safetensors"


def state_hash(its_digest: str) -> str:
    """Kernels check no bounds, so a state is used only if it is the one that its run wrote."""
    return its_digest[:32]


class Study(Portable):
    """A study gives its `document`, the small tables that its page opens with, and its files."""

    settings: Settings
    market: Market | None

    @property
    def document(self) -> dict[str, Any]:
        """What `run.json` says, less the hashes and versions, which take long to work out."""
        raise NotImplementedError

    def _rows(self) -> dict[str, Rows]:
        return {}

    def _contents(self) -> tuple[dict[str, "pd.DataFrame"], dict[str, bytes]]:
        """Its tables, and its other files by their paths."""
        raise NotImplementedError

    def _fingerprints(self) -> dict[str, Any]:
        """Entries of `run.json` for the inputs that neither its settings nor its files show."""
        return {}

    @cached_property
    def run(self) -> Run:
        """The study as it is stored and reported."""
        document = self.document | stamps(self.market, self.settings)
        tables, files = self._contents()
        run = Run(document | self._fingerprints(), tables, files)
        if STATE_FILE in files:
            run.document["state_hash"] = state_hash(run.file_hashes[STATE_FILE])
        return run

    def __repr__(self) -> str:
        return text_of(page_of(Run(self.document, listed=self._rows())))

    def save(
        self, folder: str | Path | None = None, *, report: bool = True, overwrite: bool = False
    ) -> Path:
        """Write the run folder, by default a new one under `runs/`, and return its path."""
        from flytrader.reports.render.html import render

        return write_run(self.run, folder, render(self.run) if report else None, overwrite)

    def keep(self, folder: str | Path | None, report: bool, overwrite: bool) -> Path:
        """`save`, in a folder that was free when the work began. Refused now, it goes elsewhere."""
        try:
            return self.save(folder, report=report, overwrite=overwrite)
        except SettingsError as error:
            raise SavedElsewhere.of(folder, error, self.save(report=report).resolve()) from None

    def plot(self) -> Any:
        """The main chart, as a Plotly figure."""
        from flytrader.reports.render.html import figure

        return figure(self.run)

    def _repr_html_(self) -> str:
        from flytrader.reports.render.html import summary_html

        return summary_html(self.run)


def stamps(market: Market | None, settings: Settings) -> dict[str, Any]:
    """The part of `run.json` that says exactly which code, settings and data made a run."""
    versions = {"flytrader": VERSION, "source": package_hash(), "python": platform.python_version()}
    packages = ["numpy", "numba"]
    if market is not None and Exchange(market, settings.money).from_ecb:
        packages.append(ecb.PACKAGE)  # its rates are data that `data_hash` does not cover
    return {
        "versions": versions | {name: version(name) for name in packages},
        "settings_hash": settings_hash(settings.model_dump(mode="json")),
    } | ({} if market is None else {"data_hash": market.fingerprint})


def provenance(kind: str, market: Market | None, settings: Settings) -> dict[str, Any]:
    """The part of a `document` that says what was run, and on what."""
    document: dict[str, Any] = {"kind": kind, "rules": settings.rules.label}
    document["settings"] = settings.model_dump(mode="json")
    if market is not None:
        document["market"] = {
            "name": market.name,
            "source": market.source,
            "load_options": dict(market.load_options),
            "stocks": len(market.tickers),
            "first_day": str(market.dates[0]),
            "last_day": str(market.dates[-1]),
            "simulated": market.simulated,
            "survivors_only": market.survivors_only,
            "lacks_dividends": market.lacks_dividends,
        }
    return document
