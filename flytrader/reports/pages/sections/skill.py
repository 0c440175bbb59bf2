"""Skill or luck: the result among chance's, and how well the scores ranked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.settings.general import LARGEST_SEED
from flytrader.reports.measures.luck_band import luck_band
from flytrader.reports.pages.earnings import earnings_over, shown_growth
from flytrader.reports.pages.parts import dates_of
from flytrader.reports.pages.sections.returns import period_of
from flytrader.reports.pages.verdict import SIGNIFICANT
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Axis, Chart, Marker, Series
from flytrader.reports.render.units import p_value

if TYPE_CHECKING:
    import pandas as pd

SMOOTHING = 26
_BINS = 40
_ROOM_FOR_A_LABEL = 1.08


def histogram(draws: Mapping[str, Any], counted: str, **described: Any) -> Chart:
    """The first set of draws as bars, and any other as an outline."""
    known = {name: np.asarray(values)[np.isfinite(values)] for name, values in draws.items()}
    pooled = np.concatenate(list(known.values()))
    middle, reach = (pooled.mean(), np.ptp(pooled)) if len(pooled) else (0.0, 0.0)
    ends = None if reach > 1e-9 else (middle - 1e-3, middle + 1e-3)
    edges = np.histogram_bin_edges(pooled, min(_BINS, 5 + len(pooled) // 4), ends)
    (first, bars), *others = ((name, np.histogram(one, edges)[0]) for name, one in known.items())
    outlines = [Series(name, counts, "steps", "plain") for name, counts in others]
    series = [*outlines, Series(first, bars, "bars", "faint")]
    tallest = max(np.max(one.values) for one in series)
    y_axis = Axis(counted, units.COUNT, includes=[np.ceil(_ROOM_FOR_A_LABEL * tallest)])
    return Chart(x=(edges[1:] + edges[:-1]) / 2, series=series, y_axis=y_axis, **described)


def luck_charts(document: Mapping[str, Any], luck: pd.DataFrame) -> list[Chart]:
    summary, observed = document["summary"], document["luck_observed"]
    period, charts = period_of(summary), []
    tests = {
        "selection": (
            "Among random pickers",
            "Each traded as often and paid the same costs, but picked by chance. Matched ones "
            "picked stocks of like volatility and cost.",
            {"Random pickers": "selection", "Matched pickers": "selection_matched"},
        ),
        "timing": (
            "Among shifted timings",
            f"The same holdings, with the short {period}s moved to other dates. Skill would stand "
            "well to the right.",
            {"Shifted timings": "timing"},
        ),
    }
    for test, (title, caption, columns) in tests.items():
        if test in luck and observed is not None:
            label = f"Strategy, {p_value(summary[f'p_{test}'])}"
            chart = histogram(
                {name: luck[column] for name, column in columns.items()},
                title=title,
                caption=caption,
                x_axis=Axis(f"Mean return a {period}, after costs", units.SMALL_RETURN),
                counted="Draws",
                markers=[Marker("x", observed, label, "main")],
            )
            charts.append(chart)
    return charts


def lead_charts(summary: Mapping[str, Any], lead: pd.DataFrame) -> list[Chart]:
    rivals = {
        "selection": ("the average picker", "all the stocks that could have been chosen"),
        "selection_matched": ("like stocks", "stocks as volatile and as costly to trade"),
    }
    dates, charts = np.append(dates_of(lead), np.datetime64(summary["end"])), []
    for test, (rival, stocks) in rivals.items():
        leads = lead[test].to_numpy(np.float64)
        series = [Series("Lead", np.append(0, leads.cumsum()))]
        caption = f"Each position's return less the mean of {stocks}, added up before costs."
        if (p := summary[f"p_{test}"]) is not None:
            band = luck_band(leads, SIGNIFICANT)
            series.append(Series("Luck's band", 0 * band, colour="plain", interval=(-band, band)))
            caption += (
                f" Luck alone ends above the band {SIGNIFICANT:.0%} of the time, and crosses it on "
                f"the way far more often. As a single test, {p_value(p)}."
            )
        axis = Axis("Sum of leads, as shares of equity", units.RETURN, includes=[0])
        charts.append(Chart(f"Lead over {rival}", caption, dates, series, axis))
    return charts


def seeds_chart(document: Mapping[str, Any]) -> Chart | None:
    summary = document["summary"]
    if all(rate is None for rate in summary["other_seeds"]):
        return None
    earnings, years = earnings_over([summary["years"]]), summary["years"]
    others = [shown_growth(rate, years) for rate in np.array(summary["other_seeds"], np.float64)]
    seeds = [
        (document["settings"]["seed"] + at) % (LARGEST_SEED + 1) for at in range(len(others) + 1)
    ]
    benchmark = summary[f"benchmark_{earnings.key}"]
    return Chart(
        "Other seeds",
        "The same run with other random numbers, which give the brain other wiring. The gaps "
        "between them are chance, so the middle is a fairer guess than any one.",
        np.arange(len(seeds)),
        [Series(earnings.title, np.array([summary[earnings.key], *others], np.float64), "dots")],
        Axis(f"{earnings.title} after costs", units.RETURN, includes=[0]),
        Axis("Seed", names=[f"{seeds[0]} (this run)", *map(str, seeds[1:])]),
        markers=[Marker("y", benchmark, f"Benchmark, {units.RETURN(benchmark)}")],
    )


def smoothed(table: pd.DataFrame, column: str, period: str, **described: Any) -> Chart | None:
    """A noisy figure as faint bars, under its running mean."""
    if (values := table[column]).count() < 2:
        return None
    series = [Series(f"Each {period}", values, "bars", "main")]
    if len(table) > SMOOTHING:
        mean = values.rolling(SMOOTHING, min_periods=SMOOTHING // 2).mean()
        series = [Series(f"{SMOOTHING}-{period} mean", mean), series[0]._replace(colour="faint")]
    return Chart(x=dates_of(table), series=series, **described)


def ranking_chart(brain: pd.DataFrame, period: str) -> Chart | None:
    return smoothed(
        brain,
        "rank_ic",
        period,
        title="How well the scores ranked",
        caption=f"The rank correlation of scores with the next {period}'s returns, before costs. "
        f"Zero is chance; the mean here is {units.CORRELATION(brain['rank_ic'].mean())}.",
        y_axis=Axis("Rank correlation", units.CORRELATION),
        wide=True,
    )
