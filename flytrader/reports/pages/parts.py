"""Pieces that several kinds of report share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Array
from flytrader.reports.pages.earnings import ANNUAL, earnings_over
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Cell, Figures, Page, Row, Section, Table, Tile
from flytrader.reports.render.units import Unit, as_text, is_known

if TYPE_CHECKING:
    import pandas as pd

LIMITS = "What limits this result"
MEASURES: dict[str, tuple[str, Unit | None]] = {  # None is money, in the summary's currency
    "annual_return": ("Annual return", units.RETURN),
    "benchmark_annual_return": ("Benchmark, a year", units.RETURN),
    "total_return": ("Total return", units.RETURN),
    "benchmark_total_return": ("Benchmark, in all", units.RETURN),
    "final_equity": ("Final equity", None),
    "volatility": ("Volatility", units.SHARE),
    "sharpe": ("Sharpe ratio", units.RATIO),
    "sortino": ("Sortino ratio", units.RATIO),
    "max_drawdown": ("Worst drawdown", units.SHARE),
    "share_short": ("Time short", units.SHARE),
    "cash_share": ("Mean share in cash", units.SHARE),
    "beta": ("Beta", units.RATIO),
    "alpha": ("Alpha, a year", units.RETURN),
    "alpha_t": ("t of alpha", units.RATIO),
    "tracking_error": ("Tracking error", units.SHARE),
    "information_ratio": ("Information ratio", units.RATIO),
    "annual_cost": ("Costs, a year", units.SHARE),
    "turnover": ("Turnover, times a year", units.RATIO),
    "mean_half_spread": ("Mean half spread", units.SMALL_SHARE),
    "weeks": ("Decisions", units.COUNT),
    "p_selection": ("p, picks", units.PROBABILITY),
    "p_selection_matched": ("p, picks against matched", units.PROBABILITY),
    "p_timing": ("p, timing", units.PROBABILITY),
    "p_excess": ("p, beats benchmark", units.PROBABILITY),
}
_YEARLY = ("annual_return", "benchmark_annual_return", "alpha", "annual_cost", "turnover")
_OUTCOMES = {True: "good", False: "bad", None: "muted"}


def measure(summary: Figures, key: str) -> Cell:
    return summary.cell(key, MEASURES[key][1] or units.money_unit(summary.values["currency"]))


def measures_table(
    title: str, caption: str, keys: Iterable[str], summaries: Mapping[str, Figures]
) -> Table:
    """A row for each measure, and a column for each summary. No short run is annualised."""
    longest = max(summary.values["years"] for summary in summaries.values())

    def cell(summary: Figures, key: str) -> Cell:
        if key in _YEARLY and earnings_over([summary.values["years"], longest]) != ANNUAL:
            return Cell()
        return measure(summary, key)

    rows: list[Row] = [
        [MEASURES[key][0], *cells]
        for key in keys
        if any(map(any, cells := [cell(summary, key) for summary in summaries.values()]))
    ]
    return Table(title, caption, ("Measure", *summaries), rows, wide=len(summaries) > 3)


def dates_of(table: pd.DataFrame) -> Array:
    return table["date"].to_numpy().astype("datetime64[D]")


def has_text(column: pd.Series) -> pd.Series:
    """An empty cell is "" in memory, but may be NaN when it is read back."""
    return column.notna() & (column != "")


def outcome(held: Any, words: tuple[str, str, str]) -> Cell:
    """The first word if it held, the second if it did not, and the third if that is unknown."""
    state = None if held is None else bool(held)
    return Cell(words[list(_OUTCOMES).index(state)], tone=_OUTCOMES[state])


def shaded(values: Array, unit: Unit) -> list[list[Cell]]:
    """A grid of figures, tinted by sign and size. One outlier does not wash out the rest."""
    sizes = np.abs(values[np.isfinite(values)])
    full = float(np.quantile(sizes, 0.95) or sizes.max() or 1) if len(sizes) else 1.0
    return [
        [Cell(unit(v), shade=max(min(v / full, 1), -1)) if is_known(v) else Cell() for v in row]
        for row in values.tolist()
    ]


def cut_note(shown: int, table: Sized, name: str, which: str) -> str:
    """Says what a shortened table leaves out, and where the rest is."""
    return f"The {shown} {which} of {len(table):,}; {name}.csv has all." * (len(table) > shown)


def flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Settings as text, under the keys that `--set` takes."""
    flat: dict[str, str] = {}
    for key, value in settings.items():
        nested = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {prefix + key: as_text(value)}
    return flat


def title_of(document: Mapping[str, Any]) -> str:
    request, market = document.get("request", {}), document.get("market", {}).get("name")
    brain, portfolio = request.get("brain"), request.get("portfolio", "book")
    if "mix" in request:
        brain = f"the mix {request['mix']}"
    if portfolio not in ("book", "weights"):
        brain = f"{brain} with the portfolio {portfolio}"
    return " on ".join(filter(None, (brain, market))) or units.in_words(document["kind"])


def facts_of(document: Mapping[str, Any]) -> list[str]:
    facts = [f"{document['rules']} rules"]
    if market := document.get("market"):
        facts.append(f"{market['stocks']:,} {'simulated ' * market['simulated']}stocks")
    return facts


def study_page(
    kind: str,
    document: Mapping[str, Any],
    tiles: Sequence[Tile],
    tables: Sequence[Table | None],
    sections: Iterable[Section],
) -> Page:
    """The page of a study whose summary has its own `headline` and `details`."""
    summary = document["summary"]
    return Page(
        kind=kind,
        title=title_of(document),
        facts=facts_of(document),
        answer=[summary["headline"]],
        notes={"What was found": summary["details"], LIMITS: document.get("limits", ())},
        tiles=tiles,
        tables=tables,
        sections=sections,
    )
