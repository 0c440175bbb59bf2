"""The page of a training run: that of its last stage, and how it got there."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from flytrader.reports.pages.backtest import backtest_page
from flytrader.reports.pages.earnings import ANNUAL, earnings_over, has_yearly_risk, shown_growth
from flytrader.reports.pages.parts import SCHOOL, dates_of, measures_table
from flytrader.reports.pages.replay import NEEDS_HIS_DATA, checks_tables, published_state
from flytrader.reports.pages.sections.returns import growth_axis
from flytrader.reports.render.blocks import (
    Cell,
    Chart,
    Figures,
    Marker,
    Page,
    Row,
    Section,
    Series,
    Table,
)
from flytrader.reports.render.units import PROBABILITY, RATIO, RETURN, Unit, in_words
from flytrader.reports.run_folder import Run

CLAIMS = {
    "excess": "Beats the benchmark",
    "selection": "Picks beat chance",
    "selection_matched": "Picks beat matched stocks",
    "timing": "Timing beats shifted timing",
    "no_news": "News helps",
    "no_school": "School, on simulated prices, helps",
    "no_love": "Love, a reward for leading, helps",
    "never_short": "Shorting helps",
}
_BY_STAGE = (
    "annual_return",
    "benchmark_annual_return",
    "total_return",
    "benchmark_total_return",
    "capital",
    "final_equity",
    "sharpe",
    "max_drawdown",
    "share_short",
    "costs",
    "annual_cost",
    "weeks",
)


def _growth_chart(run: Run) -> Chart:
    """Weekly returns are chained, since the published rules restart the account at each stage."""
    weeks, stages = run.tables["weeks"], run.document["stages"]
    dates = np.append(dates_of(weeks), np.datetime64(run.document["summary"]["end"]))
    own, other = (np.append(1, np.cumprod(1 + weeks[name])) for name in ("net", "benchmark"))
    return Chart(
        "All stages",
        "Only a test stage is blind: the stages before it shaped the brain.",
        dates,
        [Series("Strategy", own), Series(run.document["benchmark"], other, colour="plain")],
        growth_axis(np.append(own, other)),
        markers=[
            Marker("x", np.datetime64(s["start"]), f"{in_words(n)} begins")
            for n, s in stages.items()
        ],
        wide=True,
    )


def _rows_table(
    title: str,
    caption: str,
    first: str,
    rows: Figures,
    columns: dict[str, tuple[str, Unit]],
    label: Callable[[str], str] = in_words,
    derived: str | None = None,
) -> Table | None:
    """A table of a mapping from row names to figures; None if it holds no figure.

    The `derived` column shows another figure than run.json holds, so it names no path there.
    """

    def cell(name: str, key: str, unit: Unit) -> Cell:
        stored = rows.within(name).cell(key, unit)
        return Cell(stored.text) if key == derived else stored

    if all(row[key] is None for row in rows.values.values() for key in columns):
        return None
    cells: list[Row] = [
        [label(name), *(cell(name, key, unit) for key, (_, unit) in columns.items())]
        for name in rows.values
    ]
    return Table(title, caption, (first, *(head for head, _ in columns.values())), cells)


def _threshold_note(threshold: Mapping[str, Any]) -> str:
    if tried := threshold["validation_t"]:
        scores = ", ".join(f"t = {RATIO(t)} at {theta}" for theta, t in tried.items())
        how = "was chosen on validation before any test day was read, by the lead over the "
        how += f"benchmark ({scores})"
    elif threshold["fixed"]:
        how = "was fixed by brain.short_threshold"
    else:
        how = "is the default: validation had nothing to choose"
    return f"The shorting threshold, {threshold['chosen']:g}, {how}."


def _published_note(document: Mapping[str, Any]) -> str:
    def subjects(held: bool | None) -> str:
        checks = (check for check in document["published_checks"] if check["held"] is held)
        return " and ".join(dict.fromkeys(check["name"].split(":")[0].lower() for check in checks))

    why = {
        True: "Every check against the published figures held.",
        False: f"This run's {subjects(False)} did not match. {NEEDS_HIS_DATA}",
        None: f"The {subjects(None)} could not be compared. {NEEDS_HIS_DATA}",
    }[reproduces := document["reproduces_published_result"]]
    return f"{published_state(reproduces)} {why}"


def _tables(document: Figures) -> list[Table | None]:
    stages = document.within("stages")
    by_stage = {in_words(name): stages.within(name) for name in stages.values}
    caption = f"In {document.values['summary']['currency']}, after costs."
    staged = measures_table("Stage by stage", caption, _BY_STAGE, by_stage, dated=True)
    years, ablations = document.values["summary"]["years"], document.within("ablations")
    earned = {"annual_return": ("A year", RETURN), "full_minus_this": ("Full minus this", RETURN)}
    if not (annual := earnings_over([years]) == ANNUAL):
        earned = {"annual_return": ("In all", Unit(lambda rate: RETURN(shown_growth(rate, years))))}
    if has_yearly_risk(years):
        earned = {"sharpe": ("Sharpe", RATIO), **earned}
    synapse = Unit("{:.4f}".format)
    return [
        staged,
        _rows_table(
            "Claims",
            "Holm's correction allows for making several tests. Judge by the last column.",
            "Claim",
            document.within("holm"),
            {"p": ("p", PROBABILITY), "p_holm": ("After Holm", PROBABILITY)},
            lambda test: CLAIMS[test],
        ),
        _rows_table(
            "Ablations",
            "The run again with one part taken out."
            + " Never short has its Sharpe ratio by the week." * ("sharpe" in earned)
            + " A positive last column means it helped." * annual,
            "Ablation",
            ablations,
            earned,
            derived=None if annual else "annual_return",
        ),
        _rows_table(
            "How much each stage taught",
            f"The mean change of a synapse, which is a weight that the brain learns. {SCHOOL}",
            "Stage",
            document.within("weight_change"),
            {name: (in_words(name), synapse) for name in ("stock_brain", "market_brain")},
        ),
    ]


def training_page(run: Run) -> Page:
    document, page = run.document, backtest_page(run)
    stage, tables = document["summary"]["stage"], _tables(Figures(document))

    def sections() -> Iterator[Section]:
        of_last_stage = iter(page.sections)
        yield next(of_last_stage)
        yield Section("Stages", [_growth_chart(run), *tables])
        yield from of_last_stage
        yield Section("The published study", checks_tables(document["published_checks"]))

    judged_on = "blind test" if stage == "test" else f"{stage} (not blind)"
    timed = document["request"]["market_brain"] == "fly"
    study = [*[_threshold_note(document["threshold"])] * timed, _published_note(document)]
    luck, limits = page.notes.items()
    return replace(
        page,
        kind="Training",
        facts=[f"{judged_on}: {page.facts[0]}", *page.facts[1:]],
        notes=dict((luck, ("The study", study), limits)),
        tables=tables,
        sections=sections(),
    )
