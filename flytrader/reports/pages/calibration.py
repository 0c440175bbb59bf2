"""The page of a calibration."""

from collections.abc import Iterator
from dataclasses import replace

from flytrader.reports.pages.parts import study_page
from flytrader.reports.pages.verdict import SIGNIFICANT
from flytrader.reports.render import units
from flytrader.reports.render.blocks import (
    Axis,
    Chart,
    Figures,
    Marker,
    Page,
    Row,
    Section,
    Series,
    Table,
    Tile,
)
from flytrader.reports.render.units import COUNT, SHARE
from flytrader.reports.run_folder import Run

_TESTS = {"": "picks", "matched_": "matched", "timing_": "timing"}
_COLUMNS = {
    "markets": ("Markets", COUNT),
    "power": ("Seemed skilled", SHARE),
    "low": ("95% from", SHARE),
    "high": ("to", SHARE),
    "matched_power": ("Against matched", SHARE),
    "rank_ic": ("Rank correlation", units.CORRELATION),
}


def _sections(run: Run, table: Table) -> Iterator[Section]:
    power = run.tables["power"]
    chart = Chart(
        "How often it seemed skilled",
        "At strength 0 there is nothing to find, so every finding is a false alarm. Bars are 95% "
        "intervals.",
        power["strength"].to_numpy(),
        [
            Series(
                "Seemed skilled", power["power"], "joined", interval=(power["low"], power["high"])
            )
        ],
        Axis("Share of markets", SHARE, includes=[0, 1]),
        Axis("Strength of the planted signal", includes=[0]),
        markers=[Marker("y", SIGNIFICANT, f"{SIGNIFICANT:.0%} by chance")],
    )
    yield Section("Power", [chart, table])


def _table(figures: Figures) -> Table:
    rows: list[Row] = [
        [
            f"{row['strength']:g}" if row["strength"] else "Placebo",
            *(figures.within(place).cell(key, unit) for key, (_, unit) in _COLUMNS.items()),
        ]
        for place, row in enumerate(figures.values)
    ]
    return Table(
        "By strength",
        "A placebo is a copy of the market with nothing to predict; the others have a planted "
        "signal. Strength is roughly its correlation with next week's returns, and the last column "
        f"is what the brain reached. Skilled means p < {SIGNIFICANT} in the test of the picks, "
        "against the average stock or against stocks matched on volatility and cost.",
        ("Strength", *(head for head, _ in _COLUMNS.values())),
        rows,
    )


def calibration_page(run: Run) -> Page:
    summary = Figures(run.document).within("summary")
    tiles = []
    for prefix, test in _TESTS.items():
        rate, low, high = (
            summary.cell(f"{prefix}false_alarm_{name}", SHARE) for name in ("rate", "low", "high")
        )
        if summary.values[f"{prefix}placebos"]:
            tiles.append(Tile(f"False alarms, {test}", rate, ["95%: ", low, " to ", high]))
    table, figures = _table(summary.within("power")), summary.values
    page = study_page("Calibration", run.document, tiles, [table], _sections(run, table))
    span = f"{figures['start']} to {figures['end']}, {figures['weeks']:,} decisions on each copy"
    return replace(page, facts=[span, *page.facts])
