"""Several runs on one page."""

import re
from collections.abc import Iterator, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from flytrader.core.arrays import Dates
from flytrader.core.errors import DataError, some
from flytrader.core.text import counted
from flytrader.reports.measures.metrics import (
    WEEKS_PER_YEAR,
    annual_return,
    calendar_years,
    drawdowns,
)
from flytrader.reports.measures.rivals import pair_p_values, weekly_growth
from flytrader.reports.measures.statistics import FEWEST_TESTED_PERIODS
from flytrader.reports.pages import verdict
from flytrader.reports.pages.comparison_inputs import differences_table
from flytrader.reports.pages.earnings import ANNUAL, earnings_over
from flytrader.reports.pages.parts import LIMITS, MEASURES, dates_of, measures_table
from flytrader.reports.pages.sections.returns import FALL_AXIS, growth_axis, judged
from flytrader.reports.render.blocks import (
    DISTINCT_COLOURS,
    Chart,
    Figures,
    Page,
    Section,
    Series,
    Table,
)
from flytrader.reports.render.units import PROBABILITY, RETURN, p_value, percent
from flytrader.reports.run_folder import Run

Runs = Mapping[str, Run]
_SAME = 1e-9


def _currencies(runs: Runs) -> list[str]:
    return sorted({str(run.document["summary"]["currency"]) for run in runs.values()})


def _curves(runs: Runs, column: str) -> pd.DataFrame:
    """Days by runs, from 1. The first day is before any cost, as in the summary."""
    curves = {}
    for name, run in runs.items():
        days = judged(run, "days")
        values = days[column].to_numpy()
        opening = run.document["summary"]["capital"] if column == "equity" else values[0]
        curves[name] = pd.Series(np.append(1, values[1:] / opening), dates_of(days))
    return pd.DataFrame(curves).sort_index()


def _days(table: pd.DataFrame) -> Dates:
    return table.index.to_numpy().astype("datetime64[D]")


class _Race:
    """The runs over the days on which all were valued: `returns` has the best first."""

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.equity, self.benchmarks = _curves(runs, "equity"), _curves(runs, "benchmark")
        self.shared = self.equity.dropna()
        self.overlap = len(self.shared) > 1 and bool((self.shared.iloc[0] > 0).all())
        self.p: pd.Series | None = None  # of each run against the best
        if not self.overlap:
            return
        self.dates = _days(self.shared)
        self.years = calendar_years(self.dates[0], self.dates[-1])
        self.earnings = earnings_over([self.years])
        summaries = {name: run.document["summary"] for name, run in runs.items()}
        spans = {(summary["start"], summary["end"]) for summary in summaries.values()}
        self.is_whole = spans == {(str(self.dates[0]), str(self.dates[-1]))}
        if self.is_whole and len(years := {one["years"] for one in summaries.values()}) == 1:
            (self.years,) = years  # the published rules count them in weeks
        self.equity, self.benchmarks = (
            table / table.loc[self.shared.index[0]] for table in (self.equity, self.benchmarks)
        )
        self.returns = self.earned(self.equity).sort_values(ascending=False, kind="stable")
        self.untested = self._test()

    def earned(self, curves: pd.DataFrame) -> pd.Series:
        totals: pd.Series = curves.loc[self.shared.index[-1]] - 1
        if self.earnings != ANNUAL:
            return totals
        return totals.map(lambda total: annual_return([total], self.years))

    def _test(self) -> str | None:
        """Or else say why there is none."""
        if len(_currencies(self.runs)) > 1:
            return verdict.MIXED_CURRENCIES
        if any(run.document["summary"]["suspected_leak"] for run in self.runs.values()):
            return "No run is judged the better while a leak is suspected."
        if len(ruined := self.shared.columns[self.shared.iloc[-1] <= 0]):
            return f"Equity reached zero in {some(ruined)}, so the gaps are not tested for luck."
        growth = weekly_growth(self.dates, self.shared[self.returns.index].to_numpy())
        if len(growth) < FEWEST_TESTED_PERIODS:
            return (
                f"That is too short to tell a gap from luck, which takes {FEWEST_TESTED_PERIODS} "
                "weeks in which all the runs were valued."
            )
        self.p = pd.Series(pair_p_values(growth)[0], self.returns.index)
        return None

    @property
    def alike(self) -> bool:
        return self.overlap and bool(np.ptp(self.shared.to_numpy(), axis=1).max() < _SAME)


def _unmatched(race: _Race) -> str:
    """Why there are no shared days. The published rules value an account only once a week."""
    spans = [_days(curve.dropna().to_frame())[[0, -1]] for _, curve in race.equity.items()]
    if max(first for first, _ in spans) >= min(last for _, last in spans):
        return "They share no period, so none can be judged the better."
    return (
        "Their dates overlap, but they were valued on different days, so none can be judged the "
        "better. Give them the same start and schedule."
    )


def _returned(race: _Race) -> str:
    earned, when = race.returns, f"from {race.dates[0]} to {race.dates[-1]}"
    when = f"Over the days that they share, {when}," if not race.is_whole else f"F{when[1:]}"
    low, high = percent(earned.iloc[-1]), percent(earned.iloc[0])
    said = f"they returned from {low} ({earned.index[-1]}) to {high} ({earned.index[0]})"
    if len(_currencies(race.runs)) > 1:
        said = "they returned " + ", ".join(
            f"{percent(one)} ({name})" for name, one in earned.items()
        )
    elif low == high:
        said = f"each returned {low}"
    said = f"{when} {said} {race.earnings.period} after costs"
    if len(lines := _benchmark_lines(race)) > 1:
        return f"{said}."
    ((name, line),) = lines.items()
    return f"{said}, against {percent(race.earned(line.to_frame()).iloc[0])} ({name})."


def _verdict(race: _Race) -> str:
    if race.alike:
        return "Their results are the same on every shared day."
    if race.p is None:
        return str(race.untested)
    best, others = race.p.index[0], race.p.iloc[1:]
    beaten = others.index[others < verdict.SIGNIFICANT]
    tried = f", allowing for the {len(race.runs)} runs compared" * (len(others) > 1)
    if not len(beaten):
        rivals = others.index[0] if len(others) == 1 else "each of the others"
        least = p_value(others.min()) + " at best" * (len(others) > 1)
        return f"Luck can explain the lead of {best} over {rivals} ({least}{tried})."
    most = p_value(others[beaten].max()) + " at worst" * (len(beaten) > 1)
    said = (
        f"Luck is unlikely to explain the lead of {best} over {some(beaten)} ({most}{tried}), if "
        "these were your only tries."
    )
    close = others.index.difference(beaten, sort=False)
    return said + f" It can explain its lead over {some(close)}." * bool(len(close))


def _counts_weeks(summary: Mapping[str, Any]) -> bool:
    return bool(abs(summary["years"] * WEEKS_PER_YEAR - summary["weeks"]) < _SAME)


def _shared_table(race: _Race) -> Table | None:
    if not race.overlap:
        return None
    benchmarks, columns = race.earned(race.benchmarks), 3 + (race.p is not None)
    rows = [
        (
            str(name),
            RETURN(race.returns[name]),
            RETURN(benchmarks[name]),
            PROBABILITY(race.p[name]) if place and race.p is not None else "",
        )[:columns]
        for place, name in enumerate(race.returns.index)
    ]
    caption = f"From {race.dates[0]} to {race.dates[-1]}, after costs, the best first."
    caption += (
        " p is how often luck alone would open such a gap, judged by their differences week by "
        "week, and allowing for every pair of these runs."
    ) * (race.p is not None)
    if race.earnings == ANNUAL and race.years == calendar_years(*race.dates[[0, -1]]):
        caption += "".join(
            f" A year is the calendar's here, but 52 decisions in the figures of {name} alone."
            for name, run in race.runs.items()
            if _counts_weeks(run.document["summary"])
        )
    head = ("Run", race.earnings.title, "Its benchmark", "p, against the best")[:columns]
    return Table("On the same days", caption, head, rows, wide=True)


def _benchmark_lines(race: _Race) -> dict[str, pd.Series]:
    """One for all the runs whose benchmarks agree wherever both are known."""
    lines: dict[str, pd.Series] = {}
    for name, run in race.runs.items():
        own, label = race.benchmarks[name], run.document["benchmark"]
        same = (key for key, line in lines.items() if (line / own - 1).abs().max() < _SAME)
        if (key := next(same, None)) is not None:
            lines[key] = lines[key].combine_first(own)
        else:
            lines[f"{label} of {name}" if label in lines or label in race.runs else label] = own
    return lines


def _charts(race: _Race) -> list[Chart]:
    benchmarks = pd.DataFrame(_benchmark_lines(race))
    growths = pd.concat([race.equity, benchmarks], axis=1).ffill(limit_area="inside")
    falls = growths.apply(lambda one: pd.Series(drawdowns(known := one.dropna()), known.index))
    colours = [colour for _, colour in zip(race.runs, cycle(DISTINCT_COLOURS))]
    colours += [colour for _, colour in zip(benchmarks, cycle(("plain", "faint")))]

    def series(table: pd.DataFrame) -> list[Series]:
        pairs = zip(table.items(), colours, strict=True)
        return [Series(str(name), values, colour=colour) for (name, values), colour in pairs]

    axis = growth_axis(growths.to_numpy())
    if race.overlap and not race.is_whole:
        axis = axis._replace(label=axis.label.replace("starting capital", "first shared day"))
    since = f"on {race.dates[0]}" if race.overlap else "on its own first day"
    return [
        Chart(
            "Growth",
            f"Each run's equity after costs, and the benchmark in grey. Each is 1 {since}.",
            _days(growths),
            series(growths),
            axis,
            height="tall",
            wide=True,
        ),
        Chart(
            "Drawdown",
            "How far each stood below its highest value until then.",
            _days(falls),
            series(falls),
            FALL_AXIS,
            height="low",
            wide=True,
        ),
    ]


def _figures_table(runs: Runs) -> Table:
    summaries = {
        name: Figures(run.document, f"{place}/").within("summary")
        for place, (name, run) in enumerate(runs.items())
    }
    currencies = _currencies(runs)
    caption = f"In {currencies[0]}" if len(currencies) == 1 else "Each in its own currency"
    caption += ", after costs. Each p here is of one run alone, and allows for no other."
    return measures_table("Each run, over all its days", caption, MEASURES, summaries, dated=True)


def _limits(runs: Runs) -> list[str]:
    limits = [
        "The best of several tries flatters, and runs that are not shown are not allowed for."
    ]
    summaries = [run.document["summary"] for run in runs.values()]
    if len({(summary["start"], summary["end"]) for summary in summaries}) > 1:
        limits.append("The runs cover different dates, so only the shared days are like for like.")
    if len({run.document["data_hash"] for run in runs.values()}) > 1:
        limits.append("The runs were made on different data.")
    limits += [
        f"{name} is a training run, and only its {summary['stage']} stage is compared."
        for name, summary in zip(runs, summaries, strict=True)
        if "stage" in summary
    ]
    owners: dict[str, list[str]] = {}
    for name, run in runs.items():
        for limit in run.document["limits"]:
            owners.setdefault(limit, []).append(name)
    return limits + [
        limit if len(names) == len(runs) else f"{', '.join(names)}: {limit}"
        for limit, names in owners.items()
    ]


def _shortly_named(runs: Runs) -> Runs:
    """Results go by their titles, which may be long and all alike."""
    markets = {f" on {run.document['market']['name']}" for run in runs.values()}
    names = [name.removesuffix(min(markets)) if len(markets) == 1 else name for name in runs]
    names = [re.sub(r"^(\d+)\. (.*)", r"\2 no. \1", name, flags=re.DOTALL) for name in names]
    return dict(zip(names, runs.values(), strict=True)) if len(set(names)) == len(runs) else runs


def comparison_page(runs: Runs) -> Page:
    for name, run in runs.items():
        if (kind := run.document["kind"]) not in ("backtest", "train", "tune"):
            raise DataError(
                f"{name} is a run of `{kind}`, and only backtests and training runs can be "
                "compared. Give it alone."
            )
    runs = _shortly_named(runs)
    if len(_currencies(runs)) > 1:
        runs = {
            f"{name} in {run.document['summary']['currency']}": run for name, run in runs.items()
        }
    race, summaries = _Race(runs), {name: run.document["summary"] for name, run in runs.items()}
    answer, benchmarks = [_unmatched(race)], list[str]()
    if race.overlap:
        answer, benchmarks = (
            [_returned(race), _verdict(race)],
            [RETURN(one) for one in race.earned(race.benchmarks)],
        )
    tables = [
        _shared_table(race),
        differences_table(runs, benchmarks, race.alike),
        _figures_table(runs),
    ]

    def sections() -> Iterator[Section]:
        yield Section("Returns", [*_charts(race), tables[0]])
        yield Section("Side by side", tables[1:])

    warnings = {name: verdict.leak_warning(summary) for name, summary in summaries.items()}
    headlines = [
        f"{name}, {summary['start']} to {summary['end']}: "
        + verdict.headline(summary, runs[name].document["benchmark"])
        for name, summary in summaries.items()
    ]
    first, last = _days(race.equity)[[0, -1]]
    markets = dict.fromkeys(run.document["market"]["name"] for run in runs.values())
    return Page(
        kind="Comparison",
        title=f"{counted(len(runs), 'run')} compared",
        facts=[f"{first} to {last}", *markets],
        answer=answer,
        notes={"The runs": headlines, LIMITS: _limits(runs)},
        alarms=[f"{name}: {warning}" for name, warning in warnings.items() if warning],
        tables=tables,
        sections=sections(),
    )
