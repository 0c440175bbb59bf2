"""The page of a replay."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.reports.pages.parts import dates_of, outcome, study_page
from flytrader.reports.pages.sections.returns import growth_axis
from flytrader.reports.pages.sections.skill import histogram
from flytrader.reports.render import units
from flytrader.reports.render.blocks import (
    Axis,
    Cell,
    Chart,
    Marker,
    Page,
    Section,
    Series,
    Table,
    Tile,
)
from flytrader.reports.run_folder import Run

if TYPE_CHECKING:
    import pandas as pd

_ROUND_OFF = 1e-9


def _checked(check: Mapping[str, Any], side: str) -> str:
    """A failed check shows every digit if the first few agree."""
    short = {
        name: f"{value:.6g}" if isinstance(value := check[name], float) else value
        for name in ("expected", "found")
    }
    shown = check if check["held"] is False and short["expected"] == short["found"] else short
    return "" if shown[side] is None else str(shown[side])


def checks_table(checks: Sequence[Mapping[str, Any]]) -> Table | None:
    rows = [
        (
            check["name"],
            outcome(check["held"], ("held", "failed", "not run")),
            check["rule"],
            _checked(check, "expected"),
            _checked(check, "found"),
        )
        for check in checks
    ]
    head = ("Check", "Result", "Rule", "On record", "Now")
    caption = "A check that could not run proves nothing either way."
    caption *= any(check["held"] is None for check in checks)
    return (
        Table("The record and this run", caption, head, rows, text_columns=3, wide=True)
        if rows
        else None
    )


def _compared_charts(compared: pd.DataFrame) -> list[Chart]:
    dates, found, expected = dates_of(compared), compared["net"], compared["expected_net"]
    own, other = ((1 + net).cumprod().to_numpy() for net in (found, expected))
    growth = Chart(
        "The replay beside the record",
        "Net returns, compounded. Where the two agree, one line hides the other.",
        dates,
        [Series("Replay", own), Series("Record", other, colour="second")],
        growth_axis(np.concatenate(([1], own, other))),
        wide=True,
    )
    difference = Chart(
        "Difference",
        "The replay's net return less the record's, for each decision.",
        dates,
        [Series("Difference", found - expected, "bars")],
        Axis("Return", units.SMALL_SHARE),
        height="low",
        wide=True,
    )
    return [growth, difference] if (found - expected).abs().max() > _ROUND_OFF else [growth]


def _replications_chart(replications: pd.DataFrame, published: float | None) -> Chart:
    label = f"Published, {units.RETURN(published)}"
    return histogram(
        {"Seeds": replications["annual_return"]},
        title="Other seeds",
        caption="The same method on the same prices, with other wiring and other draws.",
        x_axis=Axis("Annual return after costs", units.RETURN),
        counted="Seeds",
        markers=[] if published is None else [Marker("x", published, label, "main")],
    )


def _sections(run: Run, checks: Table | None) -> Iterator[Section]:
    document, tables = run.document, run.tables
    yield Section("Checks", [checks])
    if len(tables.get("compared", ())):
        yield Section("Week by week", _compared_charts(tables["compared"]))
    if len(tables.get("replications", ())):
        published = document.get("published_annual_return")
        yield Section("Replications", [_replications_chart(tables["replications"], published)])


def replay_page(run: Run) -> Page:
    held = [check["held"] for check in run.document["checks"]]
    tiles = [
        Tile(label, Cell(str(count := held.count(state)), tone=tone if count else ""))
        for state, label, tone in (
            (True, "Checks that held", "good"),
            (False, "Failed", "bad"),
            (None, "Could not run", ""),
        )
    ]
    summary, checks = run.document["summary"], checks_table(run.document["checks"])
    page = study_page("Replay", run.document, tiles, [checks], _sections(run, checks))
    verdicts = (name for name in ("reproduces", "reproduces_published_result") if name in summary)
    result = [f"compared_with: {summary['compared_with']}"]
    result += [f"{name}: {json.dumps(summary[name])}" for name in verdicts]
    return replace(page, notes={"Result": result, **page.notes})
