"""The page of an audit."""

from dataclasses import replace

import numpy as np

from flytrader.reports.measures.foresight_limits import STANDARD_ERRORS, days_text
from flytrader.reports.pages.earnings import Earnings, earnings_over
from flytrader.reports.pages.parts import LIMITS, cut_note, outcome, study_page
from flytrader.reports.pages.twin_verdict import STANDARD_ERRORS as TWIN_ERRORS
from flytrader.reports.pages.twin_verdict import with_error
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
from flytrader.reports.render.units import CORRELATION, COUNT, RATIO, in_words
from flytrader.reports.run_folder import Rows, Run

MOST_CUTS = 24
_TWINS = {
    "itself": "A twin is the same run with one thing changed.",
    "untrained": "The untrained one never learns.",
    "frozen": "The frozen one stops learning as the run begins.",
    "rewired": "The rewired one has other random wiring.",
    "random": "The random one picks by chance.",
}


def _estimates(name: str, rows: Rows, mean: str, error: str, errors: int) -> Series:
    means, reach = (np.array([row[key] for row in rows], float) for key in (mean, error))
    return Series(name, means, "dots", interval=(means - errors * reach, means + errors * reach))


def _foresight_chart(foresight: Rows) -> Chart:
    return Chart(
        "Foresight",
        "How well the weights lined up with the returns that followed. It is suspect if the "
        f"whole bar, {STANDARD_ERRORS} standard errors each way, is above the limit.",
        np.arange(len(foresight)),
        [
            _estimates("Foresight", foresight, "mean", "standard_error", STANDARD_ERRORS),
            Series(
                "Limit for honest strategies", [row["limit"] for row in foresight], "steps", "bad"
            ),
        ],
        Axis("0 is chance, 1 is perfect", CORRELATION, includes=[0]),
        Axis("Returns over the next", names=[days_text(row["days"]) for row in foresight]),
    )


def _foresight_table(foresight: Rows) -> Table:
    rows = [
        (
            days_text(row["days"]),
            with_error(row["mean"], row["standard_error"]),
            RATIO(row["limit"]),
            COUNT(row["decisions"]),
            Cell("SUSPECT" * row["suspect"], tone="bad"),
        )
        for row in foresight
    ]
    head = ("Over", "Mean", "Limit", "Decisions", "")
    caption = (
        "Foresight is how well the weights lined up with the returns that followed: 0 is chance "
        "and 1 is perfect. Honest strategies stay under the limit. Each mean has its standard "
        "error."
    )
    return Table("Foresight by horizon", caption, head, rows)


def _cuts_table(cuts: Rows) -> Table | None:
    gravest = sorted(cuts, key=lambda cut: (False, None, True).index(cut["identical"]))[:MOST_CUTS]
    differs = any(cut["first_difference"] for cut in gravest)
    columns = 4 + differs
    rows = [
        (
            *(cut[name] for name in ("subject", "date", "method")),
            outcome(cut["identical"], ("identical", "DIFFERS", "not judged")),
            cut["first_difference"] or "",
        )[:columns]
        for cut in gravest
    ]
    caption = "All data after a day is cut off or replaced. Nothing up to that day may change. "
    caption += cut_note(len(rows), cuts, "cuts", "gravest")
    head = ("Rerun", "After", "Data", "Until then", "First difference")[:columns]
    return Table("Reruns", caption, head, rows, columns, wide=differs) if rows else None


def _twins_chart(twins: Rows) -> Chart:
    return Chart(
        "The brain beside its twins",
        f"Each twin lacks one thing that the brain has. Bars are {TWIN_ERRORS} standard errors "
        "each way.",
        np.arange(len(twins)),
        [_estimates("Rank correlation", twins, "rank_ic", "rank_ic_error", TWIN_ERRORS)],
        Axis("Rank correlation with the next period's returns", CORRELATION, includes=[0]),
        Axis(names=[in_words(twin["twin"]) for twin in twins]),
    )


def _twins_table(twins: Rows, earnings: Earnings) -> Table:
    rows = [
        (
            in_words(twin["twin"]),
            units.RETURN(twin[earnings.key]),
            with_error(twin["rank_ic"], twin["rank_ic_error"]),
            RATIO(twin["length_correlation"]),
            RATIO(twin["score_correlation"]),
        )
        for twin in twins
    ]
    return Table(
        "Twins",
        " ".join(_TWINS[twin["twin"]] for twin in twins if twin["twin"] in _TWINS)
        + " The last three columns are rank correlations of each twin's scores: with the next "
        "returns, with how unusual a stock's inputs are (their length), and with the audited "
        "brain's scores.",
        ("Twin", earnings.title, "With returns", "With input length", "With its scores"),
        rows,
    )


def audit_page(run: Run) -> Page:
    document, summary = run.document, run.document["summary"]
    tiles = []
    for place, horizon in enumerate(document["foresight"]):
        found = Figures(document).within("foresight").within(place)
        error = ("standard error ", found.cell("standard_error", units.Unit("{:.3f}".format)))
        label = f"Foresight, {days_text(horizon['days'])}"
        if horizon["standard_error"] is not None:
            tiles.append(Tile(label, found.cell("mean", CORRELATION), error))
    foresight, cuts, twins = document["foresight"], run.rows("cuts"), run.rows("twins")
    if identical := [cut["identical"] for cut in cuts if cut["identical"] is not None]:
        changed = Cell(str(identical.count(False)), tone="" if all(identical) else "bad")
        tiles.append(Tile("Reruns whose past changed", changed, [f"of {len(identical)}"]))
    looks = [_foresight_table(foresight), _cuts_table(cuts)]
    chose = [_twins_table(twins, earnings_over([summary["years"]]))] if twins else []
    sections = [Section("Look-ahead", [_foresight_chart(foresight), *looks])]
    sections += [Section("Brain or seed", [_twins_chart(twins), *chose])] if twins else []
    page = study_page("Audit", document, tiles, [*looks, *chose], sections)
    notes = {
        "Does it look ahead?": summary["look_ahead"],
        "Did the brain choose, or did the seed?": summary["choice"],
        LIMITS: document["limits"],
    }
    page = replace(
        page, notes=notes, facts=[f"{summary['start']} to {summary['end']}", *page.facts]
    )
    return replace(page, alarms=page.answer, answer=[]) if summary["looks_ahead"] else page
