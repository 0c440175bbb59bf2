"""The report of a replay."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from flytrader.reports.html import units
from flytrader.reports.html.blocks import (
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
from flytrader.reports.html.parts import dates_of, outcome, study_page
from flytrader.reports.html.returns import value_axis
from flytrader.reports.html.skill import histogram
from flytrader.reports.run_folder import Run


def _checked(check: Mapping[str, Any], side: str) -> str:
    """A failed check keeps every digit, since only the last may differ."""
    if isinstance(value := check[side], float) and check["held"] is not False:
        return f"{value:.6g}"
    return "" if value is None else str(value)


def checks_table(checks: Sequence[Mapping[str, Any]], caption: str) -> Table | None:
    rows = [
        (
            check["name"],
            outcome(check["held"], ("held", "failed", "not run")),
            _checked(check, "expected"),
            _checked(check, "found"),
            check["rule"],
        )
        for check in checks
    ]
    head = ("Check", "Result", "On record", "Now", "Rule")
    return Table("Checks", caption, head, rows, text_columns=5, wide=True) if rows else None


def _compared_charts(compared: pd.DataFrame) -> list[Chart]:
    dates, found, expected = dates_of(compared), compared["net"], compared["expected_net"]
    own, other = ((1 + net).cumprod().to_numpy() for net in (found, expected))
    return [
        Chart(
            "The replay beside the record",
            "Net returns compounded to the end of each decision's week. If the two agree, one "
            "line hides the other.",
            dates,
            [Series("Replay", own), Series("Record", other, colour="second")],
            value_axis("Growth", units.GROWTH, np.concatenate(([1], own, other))),
            wide=True,
        ),
        Chart(
            "Difference, week by week",
            "The replay's net return less the record's. An exact replay leaves this empty.",
            dates,
            [Series("Difference", (found - expected).round(9), "bars")],
            Axis("Return", units.SMALL_SHARE),
            height="low",
            wide=True,
        ),
    ]


def _replications_chart(replications: pd.DataFrame, published: float | None) -> Chart:
    label = f"Published, {units.RETURN(published)}"
    return histogram(
        {"Seeds": replications["annual_return"]},
        title="Other seeds",
        caption="The same method on the same prices, with other wiring and other draws.",
        x_axis=Axis("Annual return after costs", units.RETURN),
        y_axis=Axis("Seeds", units.COUNT),
        markers=[] if published is None else [Marker("x", published, label, "main")],
    )


def _sections(run: Run) -> Iterator[Section]:
    document, tables = run.document, run.tables
    caption = "A check that could not run proves nothing either way."
    yield Section("Checks", [checks_table(document["checks"], caption)])
    if len(tables.get("compared", ())):
        yield Section("Week by week", _compared_charts(tables["compared"]))
    if len(tables.get("replications", ())):
        published = document.get("published_annual_return")
        yield Section("Replications", [_replications_chart(tables["replications"], published)])


def replay_page(run: Run) -> Page:
    held = [check["held"] for check in run.document["checks"]]
    tiles = [
        Tile(
            "Reproduces", outcome(run.document["summary"]["reproduces"], ("Yes", "No", "Unknown"))
        ),
        Tile("Checks that held", Cell(str(held.count(True)))),
        Tile("Failed", Cell(str(held.count(False)))),
        Tile("Could not run", Cell(str(held.count(None)))),
    ]
    page = study_page("Replay", run.document, _sections(run), tiles)
    return replace(page, title=f"Compared with {run.document['summary']['compared_with']}")
