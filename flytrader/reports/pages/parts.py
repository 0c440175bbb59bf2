"""Pieces that several kinds of report share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Array
from flytrader.core.text import counted
from flytrader.reports.pages.earnings import ANNUAL, earnings_over, has_yearly_risk
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Cell, Figures, Page, Row, Section, Table, Tile
from flytrader.reports.render.units import Unit, as_text, is_known

if TYPE_CHECKING:
    import pandas as pd

FINDINGS, LIMITS = "What was found", "What limits this result"
SCHOOL = "School is practice on simulated prices with planted signals, before any real ones."
MEASURES: dict[str, tuple[str, Unit | None]] = {  # None is money, in the summary's currency
    "annual_return": ("Annual return", units.RETURN),
    "benchmark_annual_return": ("Benchmark, a year", units.RETURN),
    "total_return": ("Total return", units.RETURN),
    "benchmark_total_return": ("Benchmark, in all", units.RETURN),
    "capital": ("Equity at the start", None),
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
    "costs": ("Costs, in all", None),
    "annual_cost": ("Costs, of equity a year", units.SHARE),
    "turnover": ("Turnover, times a year", units.RATIO),
    "mean_half_spread": ("Mean half spread", units.SMALL_SHARE),
    "weeks": ("Decisions", units.COUNT),
    "p_selection": ("p, picks", units.PROBABILITY),
    "p_selection_matched": ("p, picks against matched", units.PROBABILITY),
    "p_timing": ("p, timing", units.PROBABILITY),
    "p_excess": ("p, beats benchmark", units.PROBABILITY),
}
_YEARLY = ("annual_return", "benchmark_annual_return", "alpha", "annual_cost", "turnover")
_YEARLY_RISK = ("volatility", "sharpe", "sortino", "alpha_t", "tracking_error", "information_ratio")
_OUTCOMES = {True: "good", False: "bad", None: "muted"}


def costs_of(summary: Mapping[str, Any]) -> dict[str, float]:
    return {key: paid for key, paid in summary.items() if key.startswith("cost_")}


def measure(summary: Figures, key: str) -> Cell:
    unit = MEASURES[key][1] or units.money_unit(summary.values["currency"])
    if key == "costs":
        return Cell(unit(sum(costs_of(summary.values).values())))
    return summary.cell(key, unit)


def suits(key: str, years: float, longest: float = 0.0) -> bool:
    """Whether a run is long enough for a measure, perhaps beside a longer one."""
    if key in _YEARLY:
        return earnings_over([years, max(years, longest)]) == ANNUAL
    return key not in _YEARLY_RISK or has_yearly_risk(years)


def starting_capital(document: Mapping[str, Any]) -> float:
    """That of the first stage. A training run's summary has its last stage's."""
    return float(next(iter(document.get("stages", {}).values()), document["summary"])["capital"])


def measures_table(
    title: str,
    caption: str,
    keys: Iterable[str],
    summaries: Mapping[str, Figures],
    dated: bool = False,
) -> Table:
    """A row for each measure, and a column for each summary. No short run is annualised."""
    longest = max(summary.values["years"] for summary in summaries.values())

    def cell(summary: Figures, key: str) -> Cell:
        return measure(summary, key) if suits(key, summary.values["years"], longest) else Cell()

    rows: list[Row] = [
        [MEASURES[key][0], *cells]
        for key in keys
        if any(map(any, cells := [cell(summary, key) for summary in summaries.values()]))
    ]
    rows[:0] = [
        [word, *(summary.values[key] for summary in summaries.values())]
        for word, key in (("From", "start"), ("To", "end"))
    ] * dated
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


def bars(values: Sequence[float]) -> list[Cell]:
    """A bar for each figure, from a zero that they share."""
    low, high = min(0, *values), max(0, *values)

    def bar(value: float) -> Cell:
        start, end = sorted((each - low) / (high - low or 1) for each in (0, value))
        return Cell(bar=(start, end), tone="bad" if value < 0 else "main")

    return [bar(value) for value in values]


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
    if brain in ("weights", "scores"):
        brain = f"given {brain}"
    if "mix" in request:
        brain = f"the mix {request['mix']}"
    if portfolio not in ("book", "weights"):
        brain = f"{brain} with the portfolio {portfolio}"
    return " on ".join(filter(None, (brain, market))) or units.in_words(document["kind"])


def facts_of(document: Mapping[str, Any]) -> list[str]:
    facts = [f"{document['rules']} rules"]
    if market := document.get("market"):
        facts.append(counted(market["stocks"], "simulated " * market["simulated"] + "stock"))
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
        notes={FINDINGS: summary["details"], LIMITS: document.get("limits", ())},
        tiles=tiles,
        tables=tables,
        sections=sections,
    )
