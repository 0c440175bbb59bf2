"""The report of a sweep."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from flytrader.reports.html import units
from flytrader.reports.html.blocks import (
    Axis,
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
from flytrader.reports.html.units import COUNT, GENERAL, RETURN, as_text
from flytrader.reports.run_folder import Run

MOST_CELLS = 20
MOST_LEVELS = 12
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
        Marker("x", curve[key], f"Equals {rival} at {GENERAL(curve[key])}", "second")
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
    if len(varied) < 2:
        return None
    down, across, *others = sorted(varied, key=lambda setting: setting in _SPREADS)
    labels = cells[[down, across]].map(as_text)
    rows, columns = (labels[name].unique() for name in (down, across))
    means = cells["annual_return"].groupby([labels[down], labels[across]]).mean().unstack()
    grid = means.reindex(index=rows[:MOST_CELLS], columns=columns[:MOST_LEVELS])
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
            *(as_text(cell[setting]) for setting in varied),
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
    rows = failed[head].head(MOST_CELLS).map(as_text).to_numpy().tolist()
    caption = f"They count in no figure. {cut_note(len(rows), failed, 'cells', 'first')}"
    return Table("Failed cells", caption, head, rows, len(head), wide=True) if rows else None


def _sections(run: Run) -> Iterator[Section]:
    document, cells, varied = run.document, run.tables["cells"], run.document["varied"]
    failed = has_text(cells["error"])
    if not failed.all():
        cost, capital = document["cost_curve"], document["capital_curve"]
        yield Section("Costs", [cost and _cost_chart(cost), capital and _capital_chart(capital)])
        yield Section("Chance", [_spread_chart(*spread) for spread in document["spreads"].items()])
        ranked = cells[~failed].sort_values("annual_return", ascending=False, kind="stable")
        overview = [_heat_map(cells, varied), _ranking_chart(ranked)]
        yield Section("Cells", [*overview, _cells_table(ranked, varied)])
    yield Section("Failures", [_failures_table(cells[failed], varied)])


def sweep_page(run: Run) -> Page:
    document = Figures(run.document)
    summary = document.within("summary")
    tiles = [
        Tile("Cells", summary.cell("cells", COUNT), [summary.cell("failed", COUNT), " failed"])
    ]
    if run.document["cost_curve"]:
        curve = document.within("cost_curve")
        tiles += [
            Tile(f"Breaks even with {rival}", curve.cell(key, GENERAL), [curve.values["setting"]])
            for key, rival in _BREAK_EVEN.items()
            if curve.values[key] is not None
        ]
    return study_page("Sweep", run.document, _sections(run), tiles)
