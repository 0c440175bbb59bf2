"""The report of an audit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from flytrader.reports.measures.foresight_limits import STANDARD_ERRORS, days_text
from flytrader.reports.pages.earnings import Earnings, earnings_over
from flytrader.reports.pages.parts import LIMITS, cut_note, dates_of, has_text, outcome, study_page
from flytrader.reports.pages.twin_verdict import STANDARD_ERRORS as TWIN_ERRORS
from flytrader.reports.render import units
from flytrader.reports.render.blocks import (
    Axis,
    Cell,
    Chart,
    Figures,
    Page,
    Section,
    Series,
    Table,
    Tile,
)
from flytrader.reports.render.units import CORRELATION, RATIO, in_words
from flytrader.reports.run_folder import Run

MOST_CUTS = 24


def _estimates(name: str, means: pd.Series, reach: pd.Series) -> list[Series]:
    return [Series(name, means, "dots", interval=(means - reach, means + reach))]


def _foresight_chart(foresight: pd.DataFrame) -> Chart:
    means, errors = (foresight[name].astype(float) for name in ("mean", "standard_error"))
    return Chart(
        "Foresight",
        "How well the weights lined up with the returns that followed. It is suspect if the "
        f"whole bar, {STANDARD_ERRORS} standard errors each way, is above the limit.",
        np.arange(len(foresight)),
        [
            *_estimates("Foresight", means, STANDARD_ERRORS * errors),
            Series("Limit for honest strategies", foresight["limit"], "steps", "bad"),
        ],
        Axis("0 is chance, 1 is perfect", CORRELATION, includes=[0]),
        Axis("Returns over the next", names=[*map(days_text, foresight["days"])]),
    )


def _cuts_table(cuts: pd.DataFrame) -> Table | None:
    shown = cuts.sort_values("identical", kind="stable").head(MOST_CUTS)
    differs = bool(has_text(shown["first_difference"]).any())
    columns = 4 + differs
    rows = [
        (
            cut["subject"],
            str(day),
            cut["method"],
            outcome(cut["identical"], ("identical", "differs", "not judged")),
            "" if pd.isna(cut["first_difference"]) else cut["first_difference"],
        )[:columns]
        for day, cut in zip(dates_of(shown), shown.to_dict("records"), strict=True)
    ]
    caption = "All data after a day is cut off or replaced. Nothing up to that day may change. "
    caption += cut_note(len(rows), cuts, "cuts", "gravest")
    head = ("Rerun", "After", "Data", "Until then", "First difference")[:columns]
    return Table("Reruns", caption, head, rows, columns, wide=differs) if rows else None


def _twin_blocks(twins: pd.DataFrame, earnings: Earnings) -> list[Chart | Table]:
    rows = [
        (
            in_words(twin["twin"]),
            units.RETURN(twin[earnings.key]),
            CORRELATION(twin["rank_ic"]),
            RATIO(twin["length_correlation"]),
            RATIO(twin["score_correlation"]),
        )
        for twin in twins.to_dict("records")
    ]
    return [
        Chart(
            "The brain beside its twins",
            f"Each twin lacks one thing that the brain has. Bars are {TWIN_ERRORS} standard "
            "errors each way.",
            np.arange(len(twins)),
            _estimates("Rank correlation", twins["rank_ic"], TWIN_ERRORS * twins["rank_ic_error"]),
            Axis("Rank correlation with next week's returns", CORRELATION, includes=[0]),
            Axis(names=[row[0] for row in rows]),
        ),
        Table(
            "Twins",
            "The last three columns are rank correlations of each twin's scores: with the next "
            "returns, the length of the inputs, and the audited brain's scores.",
            ("Twin", earnings.title, "With returns", "With input length", "With its scores"),
            rows,
        ),
    ]


def _sections(run: Run) -> Iterator[Section]:
    foresight = _foresight_chart(pd.DataFrame(run.document["foresight"]))
    yield Section("Look-ahead", [foresight, _cuts_table(run.tables["cuts"])])
    if len(twins := run.tables["twins"]):
        earnings = earnings_over([run.document["summary"]["years"]])
        yield Section("Brain or seed", _twin_blocks(twins, earnings))


def audit_page(run: Run) -> Page:
    document, summary = run.document, run.document["summary"]
    tiles = []
    for place, horizon in enumerate(document["foresight"]):
        found = Figures(document).within("foresight").within(place)
        error = ("standard error ", found.cell("standard_error", units.Unit("{:.3f}".format)))
        label = f"Foresight, {days_text(horizon['days'])}"
        if horizon["standard_error"] is not None:
            tiles.append(Tile(label, found.cell("mean", CORRELATION), error))
    if len(identical := run.tables["cuts"]["identical"].dropna()):
        changed = Cell(str(len(identical) - identical.sum()), tone="" if identical.all() else "bad")
        tiles.append(Tile("Reruns whose past changed", changed, [f"of {len(identical)}"]))
    page = study_page("Audit", document, _sections(run), tiles)
    notes = {
        "Does it look ahead?": summary["look_ahead"],
        "Did the brain choose, or did the seed?": summary["choice"],
        LIMITS: document["limits"],
    }
    page = replace(
        page, notes=notes, facts=[f"{summary['start']} to {summary['end']}", *page.facts]
    )
    return replace(page, alarms=page.answer, answer=[]) if summary["looks_ahead"] else page
