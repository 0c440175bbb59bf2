"""Several runs on one page."""

from collections.abc import Iterator, Mapping
from itertools import cycle

import pandas as pd

from flytrader.core.errors import DataError
from flytrader.reports.measures.metrics import drawdowns
from flytrader.reports.pages import verdict
from flytrader.reports.pages.earnings import earnings_over
from flytrader.reports.pages.parts import LIMITS, MEASURES, dates_of, flattened, measures_table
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
from flytrader.reports.render.units import percent
from flytrader.reports.run_folder import Run

Runs = Mapping[str, Run]


def _currency(run: Run) -> str:
    return str(run.document["summary"]["currency"])


def _currencies(runs: Runs) -> list[str]:
    return sorted(set(map(_currency, runs.values())))


def _curve_charts(runs: Runs) -> list[Chart]:
    curves = {}
    for name, run in runs.items():
        days = judged(run, "days")
        growth = days["equity"].to_numpy() / run.document["summary"]["capital"]
        curves[name] = pd.Series(growth, dates_of(days))
    growths = pd.DataFrame(curves)
    falls = pd.DataFrame(
        {name: pd.Series(drawdowns([1, *one])[1:], one.index) for name, one in curves.items()}
    )

    def series(table: pd.DataFrame) -> list[Series]:
        colours = zip(table.items(), cycle(DISTINCT_COLOURS))
        return [Series(str(name), values, colour=colour) for (name, values), colour in colours]

    dates = growths.index.to_numpy().astype("datetime64[D]")
    return [
        Chart(
            "Growth",
            "Each run's equity after costs, from its own first day.",
            dates,
            series(growths),
            growth_axis(growths.to_numpy()),
            height="tall",
            wide=True,
        ),
        Chart(
            "Drawdown",
            "How far each stood below its highest value until then.",
            dates,
            series(falls),
            FALL_AXIS,
            height="low",
            wide=True,
        ),
    ]


def _choices(run: Run) -> dict[str, str]:
    document = run.document
    named = {
        "market": document["market"]["name"],
        "data": document["data_hash"][:8],
        **{key: document["summary"][key] for key in ("start", "end")},
        **{
            key: document["request"][key]
            for key in ("brain", "market_brain", "portfolio", "inputs")
        },
        "rules": document["rules"],
    }
    return flattened(named) | flattened(document["settings"])


def _differences(runs: Runs) -> Table:
    choices = [_choices(run) for run in runs.values()]
    keys = [key for key in choices[0] if all(key in chosen for chosen in choices)]
    rows = [(key, *(chosen[key] for chosen in choices)) for key in keys]
    rows = [row for row in rows if len(set(row[1:])) > 1]
    caption = "Every other setting is the same." if rows else "No setting differs."
    return Table("What differs", caption, ("Setting", *runs), rows, wide=len(runs) > 3)


def _sections(runs: Runs) -> Iterator[Section]:
    yield Section("Returns", _curve_charts(runs))
    summaries = {
        name: Figures(run.document, f"{place}/").within("summary")
        for place, (name, run) in enumerate(runs.items())
    }
    currencies = _currencies(runs)
    caption = f"In {currencies[0]}" if len(currencies) == 1 else "Each in its own currency"
    caption += ", after costs. No p here allows for the other runs that you tried."
    yield Section(
        "Side by side",
        [measures_table("Figures", caption, MEASURES, summaries), _differences(runs)],
    )


def _limits(runs: Runs) -> list[str]:
    limits = ["The best of several tries flatters. A sweep corrects for that."]
    summaries = [run.document["summary"] for run in runs.values()]
    if len({(summary["start"], summary["end"]) for summary in summaries}) > 1:
        limits.append("The runs cover different dates, so their returns are not like for like.")
    if len({run.document["data_hash"] for run in runs.values()}) > 1:
        limits.append("The runs were made on different data.")
    owners: dict[str, list[str]] = {}
    for name, run in runs.items():
        for limit in run.document["limits"]:
            owners.setdefault(limit, []).append(name)
    return limits + [
        limit if len(names) == len(runs) else f"{', '.join(names)}: {limit}"
        for limit, names in owners.items()
    ]


def comparison_page(runs: Runs) -> Page:
    for name, run in runs.items():
        if (kind := run.document["kind"]) not in ("backtest", "train", "tune"):
            raise DataError(
                f"{name} is a run of `{kind}`, and only backtests and training runs can be "
                "compared. Give it alone."
            )
    if mixed := len(_currencies(runs)) > 1:
        runs = {
            f"{name} in {run.document['summary']['currency']}": run for name, run in runs.items()
        }
    summaries = {name: run.document["summary"] for name, run in runs.items()}
    key, _, period = earnings_over(summary["years"] for summary in summaries.values())
    earned = pd.Series({name: summary[key] for name, summary in summaries.items()}, dtype=float)
    low, high = percent(earned.min()), percent(earned.max())
    answer = f"They returned from {low} ({earned.idxmin()}) to {high} ({earned.idxmax()})"
    answers = [f"{answer if low != high else f'Each returned {low}'} {period} after costs."]
    if mixed:
        each = ", ".join(f"{percent(value)} ({name})" for name, value in earned.items())
        answers = [f"They returned {each} {period} after costs.", verdict.MIXED_CURRENCIES]
    warnings = {name: verdict.leak_warning(summary) for name, summary in summaries.items()}
    headlines = [
        f"{name}: {verdict.headline(summaries[name], run.document['benchmark'])}"
        for name, run in runs.items()
    ]
    return Page(
        kind="Comparison",
        title=f"{len(runs)} runs compared",
        facts=[*dict.fromkeys(run.document["market"]["name"] for run in runs.values())],
        answer=answers,
        notes={"The runs": headlines, LIMITS: _limits(runs)},
        alarms=[f"{name}: {warning}" for name, warning in warnings.items() if warning],
        sections=_sections(runs),
    )
