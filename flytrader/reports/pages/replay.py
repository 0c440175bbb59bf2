"""The page of a replay."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.reports.pages.earnings import ANNUAL, earnings_over, shown_growth
from flytrader.reports.pages.parts import FINDINGS, SCHOOL, dates_of, outcome, study_page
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
from flytrader.reports.run_folder import Rows, Run

if TYPE_CHECKING:
    import pandas as pd

RECOMPUTED = "Table: "  # begins the name of a check that uses only the author's own returns
NEEDS_HIS_DATA = (
    "The author published neither his 500 tickers nor his prices. Reproducing his blind test needs "
    "both, and another result on other stocks refutes nothing."
)
_WHAT_IS_CONFIRMED = (
    "The school exams, on simulated prices, were sat again. The table was only recomputed from the "
    "author's own weekly returns, so its figures are not a result of this run."
)
_OLDER_WORDING = "A true needs his data"
_ROUND_OFF = 1e-9


def _checked(check: Mapping[str, Any], side: str) -> str:
    """A failed check shows every digit if the first few agree."""
    short = {
        name: f"{value:z.6g}" if isinstance(value := check[name], float) else value
        for name in ("expected", "found")
    }
    shown = check if check["held"] is False and short["expected"] == short["found"] else short
    return "" if shown[side] is None else str(shown[side])


def _is_recomputed(check: Mapping[str, Any]) -> bool:
    return bool(check["name"].startswith(RECOMPUTED))


def _checks_table(title: str, caption: str, sides: tuple[str, str], checks: Rows) -> Table | None:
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
    head = ("Check", "Result", "Rule", *sides)
    return Table(title, caption, head, rows, text_columns=3, wide=True) if rows else None


def checks_tables(checks: Rows) -> list[Table | None]:
    """What this run found stands apart from what is only the author's figures, added up again."""
    own = [check for check in checks if not _is_recomputed(check)]
    notes = []
    if any(check["name"].startswith("School") for check in own):
        notes.append(f"{SCHOOL} IC is the rank correlation of scores with the next returns.")
    if any(check["held"] is None for check in own):
        notes.append("A check that could not run proves nothing either way.")
    return [
        _checks_table("The record and this run", " ".join(notes), ("On record", "This run"), own),
        _checks_table(
            "The author's table, recomputed from his own weekly returns",
            "Both columns are his result, as fractions: 0.03 is 3%. They show that our formulas "
            "match his. Nothing was traded for them.",
            ("He printed", "Recomputed"),
            [*filter(_is_recomputed, checks)],
        ),
    ]


def published_state(reproduces: bool | None) -> str:
    said = {True: "reproduced", False: "not reproduced", None: "neither reproduced nor refuted"}
    flag = f"reproduces_published_result: {json.dumps(reproduces)}"
    return f"The published result is {said[reproduces]} ({flag})."


def _compounded(net: pd.Series) -> Floats:
    """Up to each of its own decisions; NaN at those that only the other side made."""
    growth = (1 + net.dropna()).cumprod().shift(fill_value=1)
    return growth.reindex(net.index).to_numpy()


def _compared_charts(compared: pd.DataFrame) -> list[Chart]:
    dates, found, expected = dates_of(compared), compared["net"], compared["expected_net"]
    own, other = map(_compounded, (found, expected))
    growth = Chart(
        "The replay beside the record",
        "Net returns, compounded up to each decision. Where they agree, one line hides the other.",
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


def _replications_chart(replications: pd.DataFrame, document: Mapping[str, Any]) -> Chart:
    years = document["summary"].get("replication_years", 1.0)  # older replays did not store it
    earnings, markers = earnings_over([years]), []
    if (rate := document.get("published_annual_return")) is not None:
        his, at = "Published" if earnings == ANNUAL else "At his rate", shown_growth(rate, years)
        markers = [Marker("x", at, f"{his}, {units.RETURN(at)}", "main")]
    return histogram(
        {"Seeds": [shown_growth(one, years) for one in replications["annual_return"]]},
        title="Other seeds",
        caption="The same method on the same prices, with other wiring and other draws.",
        x_axis=Axis(f"{earnings.title} after costs", units.RETURN),
        counted="Seeds",
        markers=markers,
    )


def _sections(run: Run, checks: list[Table | None]) -> Iterator[Section]:
    document, tables = run.document, run.tables
    yield Section("Checks", checks)
    if len(tables.get("compared", ())):
        yield Section("Week by week", _compared_charts(tables["compared"]))
    if len(tables.get("replications", ())):
        yield Section("Replications", [_replications_chart(tables["replications"], document)])


def _tiles(checks: Rows) -> list[Tile]:
    held = [check["held"] for check in checks]
    tiles = [
        Tile(label, Cell(str(count := held.count(state)), tone=tone if count else ""))
        for state, label, tone in (
            (True, "Checks that held", "good"),
            (False, "Failed", "bad"),
            (None, "Could not run", ""),
        )
    ]
    if recomputed := sum(bool(check["held"]) for check in checks if _is_recomputed(check)):
        tiles[0] = tiles[0]._replace(note=[f"{recomputed} only recompute the author's table"])
    return tiles


def replay_page(run: Run) -> Page:
    summary, checks = run.document["summary"], run.document["checks"]
    tables = checks_tables(checks)
    page = study_page("Replay", run.document, _tiles(checks), tables, _sections(run, tables))
    said = "Every check that could run held" if summary["reproduces"] else "A check failed"
    result = [
        f"Compared with {summary['compared_with']}.",
        f"{said} (reproduces: {json.dumps(summary['reproduces'])}).",
    ]
    if "reproduces_published_result" in summary:
        result.append(published_state(summary["reproduces_published_result"]))
        market = run.document.get("market")
        title = "the published study" + (f", on {market['name']}" if market else "")
        page = replace(page, title=title, answer=[*page.answer, _WHAT_IS_CONFIRMED])
    elif "market" not in run.document:
        page = replace(page, title="a school", answer=[*page.answer, SCHOOL])
    details = [NEEDS_HIS_DATA if _OLDER_WORDING in line else line for line in summary["details"]]
    return replace(page, notes={"Result": result, **page.notes, FINDINGS: details})
