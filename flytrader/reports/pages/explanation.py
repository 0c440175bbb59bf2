"""The page of an explanation."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from flytrader.reports.pages.earnings import ANNUAL, earnings_over
from flytrader.reports.pages.parts import (
    LIMITS,
    bars,
    cut_note,
    dates_of,
    facts_of,
    shaded,
    title_of,
)
from flytrader.reports.pages.sections.sources import stocks_table
from flytrader.reports.pages.verdict import SIGNIFICANT, headline, leak_warning
from flytrader.reports.render import units
from flytrader.reports.render.blocks import (
    DISTINCT_COLOURS,
    Axis,
    Cell,
    Chart,
    Figures,
    Page,
    Row,
    Section,
    Series,
    Table,
    Tile,
)
from flytrader.reports.render.units import RATIO, RETURN, in_words, p_value, percent
from flytrader.reports.run_folder import Run

MOST_GROUPS = 12
_ROUND_OFF = 1e-9
_ALWAYS_SHOWN = ("market", "own", "costs")
_IN_A_SENTENCE = {
    "market": "the market",
    "own": "the stocks' own moves",
    "ruin": "the floor at zero",
    "restated": "restated prices",
}


def _name(part: str) -> str:
    return "Stocks' own" if part == "own" else in_words(part)


class _Parts:
    """Those that gave anything. Under a year they are totals, and not yearly rates."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self.summary = Figures(document).within("summary")
        self.currency: str = self.summary.values["currency"]
        self.money = units.money_unit(self.currency)
        self.earnings = earnings_over([self.summary.values["years"]])
        self.key = "annual" if self.earnings == ANNUAL else "total"
        self.head = self.earnings.period.capitalize()
        self.rates: dict[str, float] = {
            part: figures[self.key] or 0.0
            for part, figures in self.summary.values["parts"].items()
            if part in _ALWAYS_SHOWN or abs(figures[self.key] or 0.0) > _ROUND_OFF
        }

    def of(self, part: str) -> Figures:
        return self.summary.within("parts").within(part)

    def cells(self, figures: Figures) -> list[Cell]:
        t = Cell() if figures.values["t"] is None else figures.cell("t", RATIO)
        return [figures.cell(self.key, RETURN), t, figures.cell("gain", self.money)]


def _split(parts: _Parts) -> str:
    *others, last = (
        f"{percent(rate)} from {_IN_A_SENTENCE.get(part, part)}"
        for part, rate in parts.rates.items()
    )
    return f"That is {', '.join(others)} and {last}."


def _conclusion(parts: _Parts, leaks: bool) -> str:
    summary = parts.summary.values
    side = -1 if summary["total_return"] < 0 else 1
    largest = max(parts.rates, key=lambda part: side * parts.rates[part])
    if side * parts.rates[largest] <= _ROUND_OFF:
        return "Nothing was gained or lost, so there is nothing to explain."
    source = _IN_A_SENTENCE.get(largest, largest)
    if largest in ("styles", "groups"):
        each = summary[largest]
        source += f", above all {max(each, key=lambda name: side * each[name][parts.key])}"
    said = f"The largest part of its {'loss' if side < 0 else 'gain'} came from {source}"
    own, p = parts.rates["own"], summary["parts"]["own"]["p"]
    if leaks:
        return f"{said}; the stocks' own part earns no credit while a leak is suspected."
    if abs(own) <= _ROUND_OFF:
        return f"{said}, and nothing from the stocks' own moves."
    if p is None:
        return f"{said}; the run is too short to tell the stocks' own part from luck."
    if own < 0:
        if p > 1 - SIGNIFICANT:  # the test is one-sided
            return f"{said}, and its choice of single stocks lost more than luck would explain."
        return f"{said}, and its choice of single stocks lost money, which luck can explain."
    if p >= SIGNIFICANT:
        return f"{said}, and luck can explain the stocks' own part ({p_value(p)})."
    paid = ", but it did not pay the costs" if own + parts.rates["costs"] <= 0 else ""
    return (
        f"{said}; luck is unlikely to explain the stocks' own part ({p_value(p)}) if this was "
        f"your only try{paid}."
    )


def _parts_table(parts: _Parts) -> Table:
    summary = parts.summary.values
    rows: list[Row] = []
    for part, bar in zip(parts.rates, bars([*parts.rates.values()]), strict=True):
        cells = parts.cells(parts.of(part))
        cells[-1] = Cell() if part == "compounding" else cells[-1]
        rows.append([_name(part), *cells, bar])
    whole = parts.summary.cell(parts.earnings.key, RETURN)._replace(tone="total")
    gained = Cell(parts.money(summary["final_equity"] - summary["capital"]), tone="total")
    stocks = f"some {summary['pool']:,.0f} stocks in their own currencies"
    if round(summary["pool"]) == 1:
        stocks = "one stock in its own currency"
    caption = (
        f"The market is the mean of {stocks}, "
        f"of which the run held {units.SHARE(summary['net_exposure'])} of equity, net. Luck "
        "often gives a t of -2 to 2."
    )
    if "compounding" in parts.rates:
        caption += (
            " Parts are mean returns; compounding takes them to the rate that equity grew by."
            " Sums of money weigh a day by its equity, so their sign may differ."
        )
    rows.append([Cell("The run", tone="total"), whole, "", gained, ""])
    head = ("Part", parts.head, "t", parts.currency, "")
    return Table("Where the return came from", caption, head, rows)


def _factors_table(parts: _Parts, name: str, unit: units.Unit, caption: str) -> Table | None:
    factors = parts.summary.within(name)
    rows: list[Row] = [
        [each, figures.cell("exposure", unit), *parts.cells(figures)]
        for each in list(factors.values)[: MOST_GROUPS if name == "groups" else None]
        for figures in [factors.within(each)]
    ]
    if not rows:
        return None
    if any("/" in each for each in factors.values):  # it would break the path of a figure
        rows = [[getattr(cell, "text", cell) for cell in row] for row in rows]
    caption += f" {cut_note(len(rows), factors.values, name, 'largest')}"
    head = (in_words(name[:-1]), "Exposure", parts.head, "t", parts.currency)
    return Table(in_words(name), caption, head, rows)


def _sections(run: Run, parts: _Parts, tables: list[Table | None]) -> Iterator[Section]:
    days = run.tables["days"]
    names = [part for part in parts.rates if part in days]
    dates, returns = dates_of(days), days[names].to_numpy(np.float64)
    sums = np.vstack((np.zeros(len(names)), returns.cumsum(axis=0)))
    colours = dict(
        zip(days.columns[1:], (*DISTINCT_COLOURS, "plain", "bad", "faint"), strict=False)
    )
    chart = Chart(
        "Each part over time",
        "Its returns, added up without compounding.",
        np.append(np.datetime64(parts.summary.values["start"]), dates),
        [Series(_name(part), sums[:, at], colour=colours[part]) for at, part in enumerate(names)],
        Axis("Sum of returns", RETURN, includes=[0]),
        height="tall",
        wide=True,
    )
    yield Section("Parts", [chart, *tables])
    years, firsts = np.unique(dates.astype("datetime64[Y]"), return_index=True)
    grid = shaded(np.add.reduceat(returns, firsts), RETURN)
    by_year = Table(
        "Parts by year",
        "Sums of returns: gains are blue and losses red. Years at either end may be partial.",
        ("Year", *map(_name, names)),
        [[str(year), *cells] for year, cells in zip(years, grid, strict=True)],
        heat_map=True,
    )
    yield Section("Years and stocks", [by_year, stocks_table(run)])


def explanation_page(run: Run) -> Page:
    document, parts = run.document, _Parts(run.document)
    told, summary = document["explained"], parts.summary.values
    styles = (
        "A style is a trait that many stocks share. Exposure is how much of it the holdings had, "
        "in standard deviations from the average stock."
    )
    groups = "Exposure is the mean share of equity. A group's return is that beyond the market's."
    tables = [
        _parts_table(parts),
        _factors_table(parts, "styles", RATIO, styles),
        _factors_table(parts, "groups", units.SHARE, groups),
    ]
    period, warning = [parts.earnings.period], leak_warning(told)
    whole = Tile(
        parts.earnings.title, parts.summary.cell(parts.earnings.key, RETURN), ["after costs"]
    )
    shown = [part for part in ("market", "styles", "own", "costs") if part in parts.rates]
    span = f"{summary['start']} to {summary['end']}"
    return Page(
        kind="Explanation",
        title=title_of(document),
        facts=[
            f"the {told['stage']} stage alone: {span}" if "stage" in told else span,
            *facts_of(document),
        ],
        answer=[
            headline(told, document["benchmark"]),
            _split(parts),
            _conclusion(parts, bool(warning)),
        ],
        notes={LIMITS: document["limits"]},
        tiles=[
            whole,
            *(Tile(_name(p), parts.of(p).cell(parts.key, RETURN), period) for p in shown),
        ],
        alarms=[warning] if warning else [],
        tables=tables,
        sections=_sections(run, parts, tables),
    )
