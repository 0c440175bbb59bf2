"""The report of a training run: that of its last stage, and how it got there."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from flytrader.reports.pages.backtest import backtest_page
from flytrader.reports.pages.earnings import ANNUAL, earnings_over
from flytrader.reports.pages.parts import dates_of, measures_table
from flytrader.reports.pages.replay import checks_table
from flytrader.reports.pages.sections.returns import growth_axis
from flytrader.reports.render.blocks import (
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
from flytrader.reports.terminal.train import CLAIMS

_BY_STAGE = (
    "annual_return",
    "benchmark_annual_return",
    "total_return",
    "sharpe",
    "max_drawdown",
    "share_short",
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
        "Only the test is blind: the stages before it shaped the brain.",
        dates,
        [Series("Strategy", own), Series(run.document["benchmark"], other, colour="plain")],
        growth_axis(np.append(own, other)),
        markers=[Marker("x", np.datetime64(s["start"]), in_words(n)) for n, s in stages.items()],
        wide=True,
    )


def _rows_table(
    title: str,
    caption: str,
    first: str,
    rows: Figures,
    columns: dict[str, tuple[str, Unit]],
    label: Callable[[str], str] = in_words,
) -> Table | None:
    """A table of a mapping from row names to figures; None if it holds no figure."""
    if all(row[key] is None for row in rows.values.values() for key in columns):
        return None
    cells: list[Row] = [
        [label(name), *(rows.within(name).cell(key, unit) for key, (_, unit) in columns.items())]
        for name in rows.values
    ]
    return Table(title, caption, (first, *(head for head, _ in columns.values())), cells)


def _threshold_table(threshold: Figures) -> Table | None:
    tried, chosen = threshold.within("validation_t"), threshold.values["chosen"]
    rows = [
        (theta + " (chosen)" * (float(theta) == chosen), tried.cell(theta, RATIO))
        for theta in tried.values
    ]
    caption = "The one with the higher t against the benchmark won, before any test day was read."
    head = ("Threshold", "t on validation")
    return Table("The shorting threshold", caption, head, rows) if rows else None


def _stages_section(run: Run) -> Section:
    document = Figures(run.document)
    stages = document.within("stages")
    by_stage = {in_words(name): stages.within(name) for name in stages.values}
    annual = earnings_over([run.document["summary"]["years"]]) == ANNUAL
    yearly = {"annual_return": ("A year", RETURN), "full_minus_this": ("Full minus this", RETURN)}
    synapse = Unit("{:.4f}".format)
    return Section(
        "Stages",
        [
            _growth_chart(run),
            measures_table("Stage by stage", "In USD, after costs.", _BY_STAGE, by_stage),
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
                + " A positive last column means it helped." * annual,
                "Ablation",
                document.within("ablations"),
                {"sharpe": ("Sharpe", RATIO), **(yearly if annual else {})},
            ),
            _rows_table(
                "How much each stage taught",
                "The mean change of a readout synapse.",
                "Stage",
                document.within("weight_change"),
                {name: (in_words(name), synapse) for name in ("stock_brain", "market_brain")},
            ),
            _threshold_table(document.within("threshold")),
        ],
    )


def _sections(run: Run, of_last_stage: Iterable[Section]) -> Iterator[Section]:
    sections = iter(of_last_stage)
    yield from islice(sections, 1)
    yield _stages_section(run)
    yield from sections
    checks = checks_table(run.document["published_checks"], run.document["published_note"])
    yield Section("The published study", [checks])


def training_page(run: Run) -> Page:
    page, stage = backtest_page(run), run.document["summary"]["stage"]
    judged_on = "blind test" if stage == "test" else f"{stage} (not blind)"
    return replace(
        page,
        kind="Training",
        facts=[f"{judged_on}: {page.facts[0]}", *page.facts[1:]],
        sections=_sections(run, page.sections),
    )
