"""What a run earned: day by day, month by month, and before and after costs."""

from __future__ import annotations

import calendar
from collections.abc import Mapping
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Array, Floats
from flytrader.reports.measures.metrics import drawdowns
from flytrader.reports.pages.earnings import ANNUAL, TOTAL, earnings_over
from flytrader.reports.pages.parts import MEASURES, costs_of, dates_of, measure, shaded, suits
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Axis, Cell, Chart, Figures, Row, Series, Table
from flytrader.reports.render.units import number
from flytrader.reports.run_folder import Run

if TYPE_CHECKING:
    import pandas as pd

FALL_AXIS = Axis("Fall from the peak", units.SHARE, includes=[-0.01])
_LOG_BEYOND = 8  # from this ratio of high to low, a linear axis hides the early years


def judged(run: Run, name: str) -> pd.DataFrame:
    """The rows of a table that the summary covers: of a training run, its last stage."""
    table, stage = run.tables[name], run.document["summary"].get("stage")
    return table[table["stage"] == stage] if stage else table


def period_of(summary: Mapping[str, Any]) -> str:
    """What to call the time between two decisions."""
    return (
        "week" if 40 * summary["years"] <= summary["weeks"] <= 75 * summary["years"] else "period"
    )


def _value_axis(label: str, unit: units.Unit, curves: Array) -> Axis:
    log = bool(0 < _LOG_BEYOND * np.nanmin(curves) < np.nanmax(curves))
    return Axis(label + ", log scale" * log, unit, log)


def growth_axis(curves: Array) -> Axis:
    return _value_axis("Multiple of the starting capital", units.GROWTH, curves)


def _short_spans(weeks: pd.DataFrame, last_day: np.datetime64) -> list[tuple[Any, Any]]:
    edges = np.append(dates_of(weeks), last_day)
    short = np.concatenate(([False], weeks["direction"] == "short", [False]))
    return [(start, end) for start, end in edges[np.flatnonzero(np.diff(short))].reshape(-1, 2)]


def _curves(run: Run) -> tuple[Array, Floats, Floats]:
    """Dates, equity, and the same capital in the benchmark."""
    days = judged(run, "days")
    benchmark = days["benchmark"].to_numpy()
    capital = run.document["summary"]["capital"]
    return dates_of(days), days["equity"].to_numpy(), benchmark / benchmark[0] * capital


def equity_charts(run: Run) -> list[Chart]:
    summary, name = run.document["summary"], run.document["benchmark"]
    money = units.money_unit(summary["currency"])
    dates, equity, benchmark = _curves(run)
    spans = _short_spans(judged(run, "weeks"), dates[-1])
    shared: dict[str, Any] = {"x": dates, "spans": spans, "wide": True}
    own, other = (drawdowns(np.append(summary["capital"], one))[1:] for one in (equity, benchmark))
    stage = f" in the {summary['stage']} stage" if "stage" in summary else ""
    falls = "How far each stood below its highest value until then."
    if (worst := units.SHARE(summary["max_drawdown"])) != units.SHARE(own.min()):
        falls += f" The published rules leave out the starting capital, and so give {worst}."
    return [
        Chart(
            "Equity",
            f"What {money(summary['capital'])} became{stage} after all costs, beside the same "
            "sum left in the benchmark.",
            series=[Series("Strategy", equity), Series(name, benchmark, colour="plain")],
            y_axis=_value_axis(summary["currency"], money, np.append(equity, benchmark)),
            span_name=f"Short {period_of(summary)}s",
            height="tall",
            **shared,
        ),
        Chart(
            "Drawdown",
            falls,
            series=[Series("Strategy", own, "area"), Series(name, other, colour="plain")],
            y_axis=FALL_AXIS,
            height="low",
            **shared,
        ),
    ]


def _returns_by(unit: str, dates: Array, values: Floats, opening: float) -> tuple[Array, Floats]:
    """Each calendar month ("M") or year ("Y") after the first day, and its return."""
    periods = dates[1:].astype(f"datetime64[{unit}]")
    last = np.append(periods[1:] != periods[:-1], True)[: len(periods)]
    closes = np.append(opening, values[1:][last])
    with np.errstate(divide="ignore", invalid="ignore"):
        return periods[last].astype(np.int64), closes[1:] / closes[:-1] - 1


def calendar_table(run: Run) -> Table:
    dates, equity, benchmark = _curves(run)
    capital = run.document["summary"]["capital"]
    years, own = _returns_by("Y", dates, equity, capital)
    _, other = _returns_by("Y", dates, benchmark, capital)
    months, monthly = _returns_by("M", dates, equity, capital)
    grid = np.full((len(years), 12), np.nan)
    grid[years.searchsorted(months // 12), months % 12] = monthly
    traded = np.unique(months % 12)
    rows: list[Row] = [
        [str(1970 + year), Cell(units.RETURN(whole), tone="total"), units.RETURN(index), *cells]
        for year, whole, index, cells in zip(
            years, own, other, shaded(grid[:, traded], units.RETURN), strict=True
        )
    ]
    return Table(
        "Years and months",
        "Returns after costs: gains are blue and losses red. Years at either end may be partial.",
        ("Year", "Strategy", "Benchmark", *(calendar.month_abbr[month + 1] for month in traded)),
        rows,
        wide=len(traded) > 4,
        heat_map=True,
    )


def returns_table(document: Mapping[str, Any]) -> Table:
    summary = Figures(document).within("summary")
    figures, currency = summary.values, summary.values["currency"]
    money = units.money_unit(currency)

    def own(key: str) -> Cell:
        return measure(summary, key)

    earned = dict.fromkeys((earnings_over([figures["years"]]).key, TOTAL.key))
    grown = money(figures["capital"] * (1 + figures["benchmark_total_return"]))
    risks = ["volatility", "sharpe", "sortino", "max_drawdown", "share_short"]
    yearly = ("alpha", "alpha_t", "tracking_error", "information_ratio") * (ANNUAL.key in earned)
    risks += [key for key in ("cash_share", "beta", *yearly) if figures[key] is not None]
    risks = [key for key in risks if suits(key, figures["years"])]
    rows: list[Row] = [
        *((MEASURES[key][0], own(key), own(f"benchmark_{key}")) for key in earned),
        [f"{money(figures['capital'])} became", own("final_equity"), grown],
        *((MEASURES[key][0], own(key), "") for key in risks),
    ]
    head = ("Measure", "Strategy", document["benchmark"])
    rate = figures["cash_rate"]
    riskless = f"a mean risk-free rate of {units.SHARE(rate)}" if rate else "no risk-free rate"
    caption = f"In {currency}, after costs, with {riskless}."
    if "sharpe" not in risks:
        caption = f"In {currency}, after costs. The run is too short for yearly measures of risk."
    elif ANNUAL.key not in earned:
        caption += " Volatility and the ratios are scaled to twelve months."
    return Table("Return and risk", caption, head, rows)


def gross_to_net(document: Mapping[str, Any]) -> Table:
    """A waterfall from what prices gave to what was kept."""
    figures, summary = Figures(document), document["summary"]
    money = units.money_unit(summary["currency"])
    costs = {key: paid for key, paid in costs_of(summary).items() if paid or key != "cost_margin"}
    net = summary["final_equity"] - summary["capital"]
    gross = net + sum(costs.values())
    others = {
        "Currency moves": (document["currency_gain"], figures.cell("currency_gain", money)),
        "Interest": (
            summary["interest"],
            figures.within("summary").cell("interest", money),
        ),
    }
    others = {name: source for name, source in others.items() if source[0]}
    gains = [gain for gain, _ in others.values()]
    earned = list(accumulate(gains, initial=gross - sum(gains)))
    left = list(accumulate((-paid for paid in costs.values()), initial=gross))
    low, high = min(0, *earned, *left), max(0, *earned, *left)

    def row(name: str, start: float, end: float, figure: Cell | None = None) -> list[Cell]:
        ends = sorted((amount - low) / (high - low or 1) for amount in (start, end))
        tone = "" if figure else "total"
        bar = Cell(bar=(ends[0], ends[1]), tone="bad" if end < start else "main")
        shown = figure or Cell(money(end), tone=tone)
        return [Cell(name, tone=tone), shown, bar if start != end else Cell()]

    rows = [row("Prices and dividends", 0, earned[0], Cell(money(earned[0])))] * bool(others)
    for (name, (_, cell)), before, after in zip(others.items(), earned, earned[1:], strict=False):
        rows.append(row(name, before, after, cell))
    rows.append(row("Before costs", 0, gross))
    for key, before, after in zip(costs, left, left[1:], strict=False):
        paid = figures.within("summary").cell(key, money)
        rows.append(row(f"Less {key.removeprefix('cost_').replace('_', ' ')}", before, after, paid))
    total = measure(figures.within("summary"), "costs")._replace(tone="total")
    rows.append([Cell("All costs", tone="total"), total, Cell()])
    caption = f"Costs took {money(sum(costs.values()))} in all"
    if earnings_over([summary["years"]]) == ANNUAL:
        caption += (
            f": {units.SHARE(summary['annual_cost'])} of equity a year, on a turnover of "
            f"{number(summary['turnover'], 1)} times the portfolio a year"
        )
    if summary["mean_half_spread"] is not None:
        caption += f". The mean half spread was {units.SMALL_SHARE(summary['mean_half_spread'])}"
    if "stage" in summary:
        caption += f". All is of the {summary['stage']} stage alone"
    return Table(
        "From gross to net",
        f"{caption}.",
        ("Gain", summary["currency"], ""),
        [*rows, row("After costs", 0, net)],
    )
