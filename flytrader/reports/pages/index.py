"""Finds the page of each kind of run."""

from dataclasses import replace
from importlib import import_module

from flytrader.core.errors import DataError
from flytrader.core.text import plain
from flytrader.reports.render.blocks import Page
from flytrader.reports.run_folder import Run

# Each kind of run has a module NAME.py with a function NAME_page.
_MODULES = {
    "backtest": "backtest",
    "train": "training",
    "replay": "replay",
    "sweep": "sweep",
    "tune": "tuning",
    "audit": "audit",
    "factor": "factor",
    "explain": "explanation",
    "patterns": "patterns",
    "school": "school",
    "orders": "orders",
    "calibrate": "calibration",
}


def page_of(run: Run) -> Page:
    if (name := _MODULES.get(run.document["kind"])) is None:
        raise DataError(f"No report is known for `{run.document['kind']}`. Upgrade flytrader.")
    build = getattr(import_module(f"flytrader.reports.pages.{name}"), f"{name}_page")
    page: Page = build(replace(run, document=plain(run.document)))
    return page
