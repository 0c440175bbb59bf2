"""The page of a sweep."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.text import counted
from flytrader.reports.measures.break_even import break_even_points
from flytrader.reports.pages import best_cell
from flytrader.reports.pages.earnings import ANNUAL, Earnings, has_yearly_risk
from flytrader.reports.pages.parts import costs_of, cut_note, has_text, shaded, study_page
from flytrader.reports.pages.sweep_verdict import (
    break_evens,
    charge_text,
    currencies_of,
    currency_of,
    earnings_of,
    lines_along,
    whose,
    within_capacity,
)
from flytrader.reports.pages.verdict import SIGNIFICANT
from flytrader.reports.render import units
from flytrader.reports.render.blocks import (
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
from flytrader.reports.render.units import COUNT, RETURN, as_text
from flytrader.reports.run_folder import Rows, Run

if TYPE_CHECKING:
    import pandas as pd

Label = Callable[[str, Mapping[str, Any]], str]  # of the curve along a setting

MOST_CELLS = 40
MOST_ERRORS = 3
MOST_LEVELS = 12
_BREAK_EVEN = {"break_even_benchmark": "the benchmark", "break_even_cash": "cash"}
_SPREADS = {
    "seed": (
        "Across seeds",
        "Seed",
        "Only chance differs: the brain's wiring and all random draws.",
    ),
    "schedule.offset": ("Across starting days", "Offset", "Only the day of each decision differs."),
}
_COLUMNS = {
    "sharpe": ("Sharpe", units.RATIO),
    "max_drawdown": ("Drawdown", units.SHARE),
    "annual_cost": ("Costs a year", units.SHARE),
    "p_selection_holm": ("p, picks", units.PROBABILITY),
    "p_selection_matched_holm": ("p, matched", units.PROBABILITY),
    "p_excess_holm": ("p, excess", units.PROBABILITY),
    "deflated_sharpe": ("Deflated", units.RATIO),
}
_TESTED = {
    "p_selection_holm": "picks, against the average stock",
    "p_selection_matched_holm": "matched, against stocks of like volatility and cost",
    "p_excess_holm": "excess, against the benchmark",
}


def _currency(document: Mapping[str, Any]) -> str:
    """The central cell's, which every curve passes through."""
    return str(document["settings"]["ledger"]["currency"])


def _charge_unit(setting: str, currency: str) -> units.Unit:
    write = partial(charge_text, setting, currency)
    return units.Unit(write, write, "~%" * write(0).endswith("%"))


def _earned_axis(earnings: Earnings, *includes: float) -> Axis:
    return Axis(f"{earnings.title} after costs", RETURN, includes=includes)


def _curve(along: str, curve: Mapping[str, Any], earnings: Earnings, **described: Any) -> Chart:
    series = [Series(earnings.title, np.array(curve[f"{earnings.key}s"], float), "joined")]
    return Chart(
        x=np.array(curve[along]), series=series, y_axis=_earned_axis(earnings), **described
    )


def _cost_chart(curve: Mapping[str, Any], earnings: Earnings, currency: str) -> Chart:
    charge = _charge_unit(curve["setting"], currency)
    markers = [
        Marker("x", curve[key], f"Equals {rival} at {charge(curve[key])}", "second")
        for key, rival in _BREAK_EVEN.items()
        if curve[key] is not None
    ]
    if (benchmark := curve[f"benchmark_{earnings.key}"]) is not None:
        markers.append(Marker("y", benchmark, f"Benchmark, {RETURN(benchmark)}"))
    return _curve(
        "values",
        curve,
        earnings,
        title="Return against cost",
        caption="It breaks even where the line crosses zero, and stops leading where it crosses "
        "the benchmark.",
        x_axis=Axis(curve["setting"], charge),
        markers=markers,
    )


def _capital_chart(curve: Mapping[str, Any], earnings: Earnings, currency: str) -> Chart:
    chart = _curve(
        "capitals",
        curve,
        earnings,
        title="Return against capital",
        caption="Larger orders move prices more, and more of them go unfilled.",
        x_axis=Axis(f"Starting capital, {currency}", units.money_unit(currency), log=True),
    )
    line, filled = chart.series[0], np.arange(len(chart.x)) < within_capacity(curve)
    series = [
        line._replace(values=np.where(filled, line.values, np.nan)),
        Series("Past its capacity", np.where(filled, np.nan, line.values), "dots", "bad"),
    ]
    return replace(chart, series=[each for each in series if not np.isnan(each.values).all()])


def _dots(
    names: list[str], returns: Any, along: str, earnings: Earnings, **described: Any
) -> Chart:
    return Chart(
        x=np.arange(len(names)),
        series=[Series(earnings.title, returns, "dots")],
        x_axis=Axis(along, names=names),
        y_axis=_earned_axis(earnings, 0),
        **described,
    )


def _spread_chart(setting: str, spread: Mapping[str, Any], earnings: Earnings) -> Chart:
    title, along, caption = _SPREADS[setting]
    returns = spread[f"{earnings.key}s"]
    median = float(np.median(returns))
    return _dots(
        [*map(as_text, spread["values"])],
        returns,
        along,
        earnings,
        title=title,
        caption=f"{caption} A gap between settings that is smaller than this spread means little.",
        markers=[Marker("y", median, f"Median, {RETURN(median)}")],
    )


def _ranking_chart(ranked: pd.DataFrame, earnings: Earnings) -> Chart:
    return _dots(
        [str(rank + 1) for rank in range(len(ranked))],
        ranked[earnings.key],
        "Rank",
        earnings,
        title="Every cell, best first",
        caption="The best of many tries flatters. The middle is a fairer guess.",
    )


def _heat_map(cells: pd.DataFrame, varied: list[str], earnings: Earnings) -> Table | None:
    """Only of a full grid: with holes in it, the means would not be like for like."""
    if len(varied) < 2 or len(cells) < math.prod(cells[varied].nunique()):
        return None
    down, across, *others = sorted(varied, key=lambda setting: setting in _SPREADS)
    rows, columns = (cells[name].unique() for name in (down, across))
    means = cells.groupby([down, across])[earnings.key].mean().unstack()
    grid = means.reindex(index=rows[:MOST_LEVELS], columns=columns[:MOST_LEVELS])
    caption = f"{earnings.title} after costs: gains are blue and losses red."
    caption += f" Each is the mean over {', '.join(others)}." * bool(others)
    caption += " Only the first values are shown; cells.csv has all." * (grid.size < means.size)
    tinted = shaded(grid.to_numpy(np.float64), RETURN)
    return Table(
        f"{down} by {across}",
        caption,
        (f"{down} \\ {across}", *grid.columns),
        [(label, *row) for label, row in zip(grid.index, tinted, strict=True)],
        wide=grid.shape[1] > 5,
        heat_map=True,
    )


def _cells_table(cells: Rows, varied: list[str], earnings: Earnings) -> Table:
    offered = {earnings.key: (earnings.period.capitalize(), RETURN)} | _COLUMNS
    if earnings != ANNUAL:
        del offered["annual_cost"]
    if not all(has_yearly_risk(cell["years"]) for cell in cells if not cell["error"]):
        del offered["sharpe"]
    columns = {
        key: column
        for key, column in offered.items()
        if any(cell.get(key) is not None for cell in cells)
    }
    finished = [place for place, cell in enumerate(cells) if not cell["error"]]
    best = sorted(finished, key=lambda place: -(cells[place][earnings.key] or 0))[:MOST_CELLS]
    shown = [cells[place] for place in sorted(best)]
    heads, labels = varied, [[as_text(cell[key]) for key in varied] for cell in shown]
    changed = [[key for key in varied if cell[key] != cells[0][key]] for cell in shown]
    if len(varied) > 1 and max(map(len, changed)) < 2:
        heads = ["Change"]
        labels = [
            [f"{keys[0]}={as_text(cell[keys[0]])}" if keys else "none"]
            for cell, keys in zip(shown, changed, strict=True)
        ]
    rows = [
        (
            *label,
            *(unit(cell[key]) for key, (_, unit) in columns.items()),
            units.money(sum(costs_of(cell).values()), currency_of(cell)),
        )
        for label, cell in zip(labels, shown, strict=True)
    ]
    first, *others = currencies_of(cells)
    currency = "each cell's own currency" if others else first
    caption = [f"{best_cell.CELL} Returns are in {currency}, after costs."]
    if tests := [meaning for key, meaning in _TESTED.items() if key in columns]:
        caption.append(
            f"Luck seldom gives a p under {SIGNIFICANT}: {'; '.join(tests)}. Each is after Holm's "
            "correction for the number of cells."
        )
    if "deflated_sharpe" in columns:
        caption.append(
            "The deflated Sharpe is the chance that a cell's edge is more than the luck of so many "
            "tries."
        )
    return Table(
        "The cells",
        " ".join([*caption, cut_note(len(rows), finished, "cells", "best")]),
        (*heads, *(head for head, _ in columns.values()), "All costs"),
        rows,
        text_columns=len(heads),
        wide=True,
    )


def _break_even_table(cells: Rows, varied: list[str], key: str) -> Table | None:
    """Each strategy has its own, where the curve and the tiles show only the central one's."""
    if len(lines := lines_along(cells, varied, key)) < 2:
        return None
    rows = []
    for others, line in islice(lines.items(), MOST_CELLS):
        curve = {"setting": key, **break_even_points(key, line)}
        curve |= {
            "values": [row[key] for row in line],
            "annual_returns": [line[0]["annual_return"]],
        }
        rows.append((others, *break_evens(curve, currency_of(line[0]))))
    caption = "Between the values that were tried, the return is interpolated."
    caption += f" The first {len(rows)} of {len(lines):,} are shown." * (len(lines) > len(rows))
    head = ("With", "Against cash", "Against the benchmark")
    return Table(f"Break-even {key}, for each", caption, head, rows, 3, wide=True)


def _failure_notes(cells: Rows, varied: list[str]) -> dict[str, list[str]]:
    failed, notes = [cell for cell in cells if cell["error"]], []
    for error, times in Counter(cell["error"] for cell in failed).most_common(MOST_ERRORS):
        first = next(cell for cell in failed if cell["error"] == error)
        where = ", ".join(f"{key}={as_text(first[key])}" for key in varied)
        notes.append(f"{where}{f', and {times - 1:,} more' * (times > 1)}:\n{error}")
    return {f"{len(failed):,} of {len(cells):,} cells failed": notes}


def _failures_table(failed: pd.DataFrame, varied: list[str]) -> Table | None:
    head = [*varied, "error"]
    rows = failed[head].head(MOST_CELLS).to_numpy().tolist()
    caption = (
        f"They have no result, but count as trials. {cut_note(len(rows), failed, 'cells', 'first')}"
    )
    return Table("Failed cells", caption, head, rows, len(head), wide=True) if rows else None


def _sections(
    run: Run, table: Table, evens: list[Table | None], earnings: Earnings, label: Label
) -> Iterator[Section]:
    document, cells, varied = run.document, run.tables["cells"], run.document["varied"]
    cells = cells.assign(**{key: [as_text(one) for one in cells[key].tolist()] for key in varied})
    failed, currency = has_text(cells["error"]), _currency(document)

    def labelled(chart: Chart, key: str, curve: Mapping[str, Any]) -> Chart:
        return replace(chart, title=chart.title + label(key, curve))

    curves = [
        labelled(_cost_chart(curve, earnings, currency), curve["setting"], curve)
        for curve in document["cost_curves"]
    ]
    if capital := document["capital_curve"]:
        chart = _capital_chart(capital, earnings, currency)
        curves.append(labelled(chart, "ledger.capital", capital))
    yield Section("Costs", [*curves, *evens])
    spreads = document["spreads"].items()
    yield Section(
        "Chance", [labelled(_spread_chart(key, one, earnings), key, one) for key, one in spreads]
    )
    ranked = cells[~failed].sort_values(earnings.key, ascending=False, kind="stable")
    overview = [_heat_map(cells, varied, earnings), _ranking_chart(ranked, earnings)]
    yield Section("Cells", [*overview, table])
    yield Section("Failures", [_failures_table(cells[failed], varied)])


def _tiles(
    document: Figures, returns: list[float], earnings: Earnings, label: Label
) -> Iterator[Tile]:
    summary, curves = document.within("summary"), document.within("cost_curves")
    yield Tile(
        "Cells",
        summary.cell("cells", COUNT),
        ("backtests; ", summary.cell("failed", COUNT), " failed"),
    )
    for rank, figure in (("Worst", 0), ("Median", 0.5), ("Best", 1)):
        earned = Cell(RETURN(np.quantile(returns, figure) if returns else None))
        yield Tile(f"{rank} cell", earned, [f"{earnings.period}, after costs"])
    yield from best_cell.tiles(summary)
    for place, curve in enumerate(curves.values):
        for key, rival in _BREAK_EVEN.items():
            if curve[key] is not None:
                charge = _charge_unit(curve["setting"], _currency(document.values))
                even = curves.within(place).cell(key, charge)
                yield Tile(
                    f"Equals {rival} at", even, [curve["setting"] + label(curve["setting"], curve)]
                )


def sweep_page(run: Run) -> Page:
    document, cells, varied = run.document, run.rows("cells"), run.document["varied"]
    earnings, finished = earnings_of(cells), [cell for cell in cells if not cell["error"]]
    returns = [cell[earnings.key] for cell in finished if cell[earnings.key] is not None]
    label, table = partial(whose, cells, varied), _cells_table(cells, varied, earnings)
    tiles = [*_tiles(Figures(document), returns, earnings, label)]
    evens = [_break_even_table(cells, varied, one["setting"]) for one in document["cost_curves"]]
    sections = _sections(run, table, evens, earnings, label)
    page = study_page("Sweep", document, tiles, [table, *evens], sections)
    # The document names only the central cell's.
    if {"brain", "portfolio", "weights", "market", "rules"} & set(varied):
        where = "" if "market" in varied else f" on {document['market']['name']}"
        page = replace(page, title=counted(len(cells), "backtest") + where, facts=[])
    facts = [*page.facts, counted(len(cells), "cell"), f"varying {', '.join(varied) or 'nothing'}"]
    if not {"start", "end"} & set(varied):
        first, last = min(cell["start"] for cell in finished), max(cell["end"] for cell in finished)
        facts.insert(0, f"{first} to {last}")
    warning, notes = (
        document["summary"]["leak_warning"],
        _failure_notes(cells, varied) | dict(page.notes),
    )
    answer = [*page.answer, *best_cell.verdict(document["summary"])]
    alarms = [warning] if warning else []
    return replace(page, facts=facts, answer=answer, notes=notes, alarms=alarms)
