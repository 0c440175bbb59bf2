"""The page of a tuning: its account's, with the choices and the best cell in hindsight."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Any

import numpy as np

from flytrader.core.text import counted
from flytrader.reports.pages import best_cell
from flytrader.reports.pages.backtest import backtest_page
from flytrader.reports.pages.earnings import earnings_over
from flytrader.reports.pages.parts import cut_note, dates_of
from flytrader.reports.pages.sections.returns import growth_axis
from flytrader.reports.pages.sweep_verdict import described
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Chart, Figures, Page, Section, Series, Table, Tile
from flytrader.reports.render.units import RETURN, as_text, percent
from flytrader.reports.run_folder import Rows, Run

MOST_SPELLS = 20
_MEASURES = {
    "sharpe": ("Sharpe ratio", units.RATIO),
    "return": ("return", RETURN),
    "information_ratio": ("information ratio", units.RATIO),
}


def _choices_table(choices: Rows, document: Mapping[str, Any]) -> Table:
    varied, (measure, unit) = document["varied"], _MEASURES[document["walk"]["measure"]]
    spells = [list(rows) for _, rows in groupby(choices, lambda row: row["cell"])]

    def earned(spell: Rows, key: str) -> str:
        return RETURN(np.prod([1 + (row[key] or 0) for row in spell]) - 1)

    rows = [
        (
            spell[0]["date"],
            *(as_text(spell[0][key]) for key in varied),
            str(len(spell)),
            unit(spell[0]["measure"]),
            earned(spell, "cell_return"),
            earned(spell, "account_return"),
        )
        for spell in spells[-MOST_SPELLS:]
    ]
    return Table(
        "The choices",
        f"A row for each stay with a cell: its {measure} until then, and its own and the account's "
        "return over the stay. A refit is a day of choosing. "
        + cut_note(len(rows), spells, "choices", "latest"),
        ("From", *varied, "Refits", "Until then", "Cell's return", "Account's"),
        rows,
        text_columns=1 + len(varied),
        wide=True,
    )


def _sections(run: Run, table: Table) -> Iterator[Section]:
    days, capital = run.tables["days"], run.document["summary"]["capital"]
    own, best, benchmark = curves = (
        np.array([days["equity"], run.tables["hindsight"]["equity"], days["benchmark"]]) / capital
    )
    chart = Chart(
        "Tuned, and in hindsight",
        f"The best cell has the highest {_MEASURES[run.document['walk']['measure']][0]} over these "
        "days, which nobody could have known at their start.",
        dates_of(days),
        [
            Series("Tuned", own),
            Series("Best in hindsight", best, colour="second"),
            Series(run.document["benchmark"], benchmark, colour="plain"),
        ],
        growth_axis(curves),
        wide=True,
    )
    yield Section("Tuning", [chart, table])


def _method(document: Mapping[str, Any], latest: Mapping[str, Any]) -> list[str]:
    summary, walk = document["summary"], document["walk"]
    key, _, period = earnings_over([summary["years"]])
    over = f"the last {walk['window']:,} days" if walk["window"] else "all earlier days"
    switching = ", and it pays for each switch" if summary["switches"] else ""
    return [
        f"After a first window of {walk['first_window']:,} trading days, and every "
        f"{walk['refit']:,} from then on, it chose the cell with the best "
        f"{_MEASURES[walk['measure']][0]} after costs over {over}.",
        f"It switched at {summary['switches']:,} of {counted(summary['refits'] - 1, 'later refit')}"
        f". The latest choice, of {latest['date']}, is {described(latest, document['varied'])}.",
        f"The chosen cells' own returns compound to {percent(summary[f'chosen_{key}'])} {period}. "
        "Their accounts were already running. This one starts from cash, so its orders, fills "
        f"and costs are its own{switching}.",
    ]


def tuning_page(run: Run) -> Page:
    page, document, choices = backtest_page(run), run.document, run.rows("choices")
    summary, varied = document["summary"], document["varied"]
    key, _, period = earnings_over([summary["years"]])
    table, figures = _choices_table(choices, document), Figures(document).within("summary")
    measure, _ = _MEASURES[document["walk"]["measure"]]
    hindsight = (
        f"{best_cell.CELL} Over the same days the best cell in hindsight "
        f"({described(document['hindsight'], varied)}), by {measure}, returned "
        f"{percent(summary[f'hindsight_{key}'])} {period}, and the median cell "
        f"{percent(summary[f'median_{key}'])}."
    )
    best = Tile(
        "Best in hindsight",
        figures.cell(f"hindsight_{key}", RETURN),
        ["median cell ", figures.cell(f"median_{key}", RETURN)],
    )
    title = page.title
    if {"brain", "portfolio", "weights"} & set(varied):
        title = f"{summary['cells']:,} strategies on {document['market']['name']}"
    notes = {
        "How it chose": _method(document, choices[-1]),
        "The cells, over their whole runs": best_cell.verdict(summary) + best_cell.reasons(summary),
    }
    return replace(
        page,
        kind="Tuning",
        title=title,
        facts=[*page.facts, f"{summary['cells']:,} cells", f"choosing {', '.join(varied)}"],
        answer=[*page.answer, hindsight],
        notes=notes | dict(page.notes),
        tiles=[page.tiles[0], best, *page.tiles[2:], *islice(best_cell.tiles(figures), 1)],
        tables=[table, *page.tables],
        sections=chain(_sections(run, table), page.sections),
    )
