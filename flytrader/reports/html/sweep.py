"""The report of a sweep."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from flytrader.reports.html import units
from flytrader.reports.html.blocks import (
    Axis,
    Cell,
    Chart,
    Figures,
    Marker,
    Page,
    Section,
    Series,
    Table,
    Tile,
)
from flytrader.reports.html.parts import cut_note, has_text, shaded, study_page
from flytrader.reports.html.units import COUNT, RETURN, as_text
from flytrader.reports.run_folder import Run

MOST_CELLS = 15
MOST_LEVELS = 12
_CHARGE = units.Unit("{:.3g}".format)
_EARNED = Axis("Annual return after costs", RETURN)
_BREAK_EVEN = {"break_even_benchmark": "the benchmark", "break_even_cash": "cash"}
_SPREADS = {
    "seed": ("Across seeds", "Seed", "Only chance differs: the wiring, the school and the draws."),
    "schedule.offset": ("Across starting days", "Offset", "Only the day of each decision differs."),
}
_COLUMNS = {
    "annual_return": ("A year", RETURN),
    "sharpe": ("Sharpe", units.RATIO),
    "max_drawdown": ("Drawdown", units.SHARE),
    "annual_cost": ("Costs", units.SHARE),
    "p_selection_holm": ("p, picks", units.PROBABILITY),
    "p_excess_holm": ("p, beats benchmark", units.PROBABILITY),
    "deflated_sharpe": ("Deflated Sharpe", units.RATIO),
}


def _curve(values: list[float], returns: list[float | None], **described: Any) -> Chart:
    order = np.argsort(values)
    series = [Series("Annual return", np.array(returns, float)[order], "joined")]
    return Chart(x=np.array(values)[order], series=series, y_axis=_EARNED, **described)


def _cost_chart(curve: Mapping[str, Any]) -> Chart:
    markers = [
        Marker("x", curve[key], f"Equals {rival} at {_CHARGE(curve[key])}", "second")
        for key, rival in _BREAK_EVEN.items()
        if curve[key] is not None
    ]
    if (benchmark := curve["benchmark_annual_return"]) is not None:
        markers.append(Marker("y", benchmark, f"Benchmark, {RETURN(benchmark)}"))
    return _curve(
        curve["values"],
        curve["annual_returns"],
        title="Return against cost",
        caption="It breaks even where the line crosses zero, and stops leading where it crosses "
        "the benchmark.",
        x_axis=Axis(curve["setting"]),
        markers=markers,
    )


def _capital_chart(curve: Mapping[str, Any]) -> Chart:
    return _curve(
        curve["capitals"],
        curve["annual_returns"],
        title="Return against capital",
        caption="Larger orders move prices more, and more of them go unfilled.",
        x_axis=Axis("Starting capital", units.DOLLARS, log=True),
    )


def _dots(names: list[str], returns: Any, along: str, **described: Any) -> Chart:
    series = [Series("Annual return", returns, "dots")]
    return Chart(
        x=np.arange(len(names)),
        series=series,
        x_axis=Axis(along, names=names),
        y_axis=_EARNED._replace(includes=[0]),
        **described,
    )


def _spread_chart(setting: str, spread: Mapping[str, Any]) -> Chart:
    title, along, caption = _SPREADS[setting]
    median = pd.Series(spread["annual_returns"], dtype=float).median()
    return _dots(
        [*map(as_text, spread["values"])],
        spread["annual_returns"],
        along,
        title=title,
        caption=f"{caption} A gap between settings that is smaller than this spread means little.",
        markers=[Marker("y", median, f"Median, {RETURN(median)}")] if median == median else [],
    )


def _ranking_chart(ranked: pd.DataFrame) -> Chart:
    return _dots(
        [str(rank + 1) for rank in range(len(ranked))],
        ranked["annual_return"],
        "Rank",
        title="Every cell, best first",
        caption="The best of many tries flatters. The middle is a fairer guess.",
    )


def _heat_map(cells: pd.DataFrame, varied: list[str]) -> Table | None:
    """Only of a full grid: with holes in it, the means would not be like for like."""
    if len(varied) < 2 or len(cells) < math.prod(cells[varied].nunique()):
        return None
    down, across, *others = sorted(varied, key=lambda setting: setting in _SPREADS)
    rows, columns = (cells[name].unique() for name in (down, across))
    means = cells.groupby([down, across])["annual_return"].mean().unstack()
    grid = means.reindex(index=rows[:MOST_LEVELS], columns=columns[:MOST_LEVELS])
    caption = "Annual return after costs: gains are blue and losses red."
    caption += f" Each is the mean over {', '.join(others)}." * bool(others)
    caption += " Only the first values are shown; cells.csv has all." * (grid.size < means.size)
    tinted = shaded(grid.to_numpy(np.float64), RETURN)
    return Table(
        f"{down} by {across}",
        caption,
        (f"{down} ↓  {across} →", *grid.columns),
        [(label, *row) for label, row in zip(grid.index, tinted, strict=True)],
        wide=grid.shape[1] > 5,
        heat_map=True,
    )


def _cells_table(ranked: pd.DataFrame, varied: list[str]) -> Table:
    columns = {key: column for key, column in _COLUMNS.items() if ranked[key].notna().any()}
    rows = [
        (
            *(cell[setting] for setting in varied),
            *(unit(cell[key]) for key, (_, unit) in columns.items()),
        )
        for cell in ranked.head(MOST_CELLS).to_dict("records")
    ]
    return Table(
        "The best cells",
        "Each p is after Holm's correction for all the cells. The deflated Sharpe is the chance "
        "that the Sharpe ratio is more than the luck of so many tries. "
        + cut_note(len(rows), ranked, "cells", "best"),
        (*varied, *(head for head, _ in columns.values())),
        rows,
        text_columns=len(varied),
        wide=True,
    )


def _failures_table(failed: pd.DataFrame, varied: list[str]) -> Table | None:
    head = [*varied, "error"]
    rows = failed[head].head(MOST_CELLS).to_numpy().tolist()
    caption = (
        f"They have no result, but count as trials. {cut_note(len(rows), failed, 'cells', 'first')}"
    )
    return Table("Failed cells", caption, head, rows, len(head), wide=True) if rows else None


def _sections(run: Run) -> Iterator[Section]:
    document, cells, varied = run.document, run.tables["cells"], run.document["varied"]
    cells = cells.assign(**{key: [as_text(one) for one in cells[key].tolist()] for key in varied})
    failed, capital = has_text(cells["error"]), document["capital_curve"]
    curves = [*map(_cost_chart, document["cost_curves"]), capital and _capital_chart(capital)]
    yield Section("Costs", curves)
    yield Section("Chance", [_spread_chart(*spread) for spread in document["spreads"].items()])
    ranked = cells[~failed].sort_values("annual_return", ascending=False, kind="stable")
    overview = [_heat_map(cells, varied), _ranking_chart(ranked)]
    yield Section("Cells", [*overview, _cells_table(ranked, varied)])
    yield Section("Failures", [_failures_table(cells[failed], varied)])


def _tiles(run: Run) -> Iterator[Tile]:
    document, returns = Figures(run.document), run.tables["cells"]["annual_return"]
    summary, curves = document.within("summary"), document.within("cost_curves")
    yield Tile("Cells", summary.cell("cells", COUNT), (summary.cell("failed", COUNT), " failed"))
    for label, figure in (("Worst", "min"), ("Median", "median"), ("Best", "max")):
        yield Tile(f"{label} cell", Cell(RETURN(returns.agg(figure))), ["a year, after costs"])
    for place, curve in enumerate(curves.values):
        for key, rival in _BREAK_EVEN.items():
            if curve[key] is not None:
                even = curves.within(place).cell(key, _CHARGE)
                yield Tile(f"Breaks even with {rival}", even, [curve["setting"]])


def sweep_page(run: Run) -> Page:
    document, varied = run.document, run.document["varied"]
    page = study_page("Sweep", document, _sections(run), list(_tiles(run)))
    warning = document["summary"]["leak_warning"]
    page = replace(page, alarms=[warning] if warning else [])
    if {"brain", "market", "rules"} & set(varied):  # the document names only the central cell's
        page = replace(page, title=f"{document['summary']['cells']:,} backtests", facts=[])
    return replace(page, facts=[*page.facts, f"varying {', '.join(varied) or 'nothing'}"])
