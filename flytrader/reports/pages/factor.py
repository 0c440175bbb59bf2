"""The page of a factor study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from flytrader.core.text import counted
from flytrader.reports.measures.foresight_limits import days_text
from flytrader.reports.measures.metrics import WEEKS_PER_YEAR, calendar_years
from flytrader.reports.pages.earnings import ANNUAL, earnings_over, shown_sum
from flytrader.reports.pages.parts import LIMITS, dates_of, facts_of, outcome, shaded, title_of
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
from flytrader.reports.render.units import (
    CORRELATION,
    PROBABILITY,
    RATIO,
    RETURN,
    SHARE,
    SMALL_RETURN,
    Unit,
)
from flytrader.reports.run_folder import Run

_MOST_DETAILED = 3
_LIKENESS = Unit("{:z.2f}".format)
_COLUMNS = {
    "ic": ("IC", CORRELATION),
    "t": ("t", RATIO),
    "p_signal": ("p", PROBABILITY),
    "spread": ("Spread", RETURN),
    "net_spread": ("Net spread", RETURN),
    "net_lead": ("Net lead", RETURN),
    "turnover": ("Turnover", SHARE),
    "autocorrelation": ("Autocorr.", _LIKENESS),
}
_DECAY = {"added_ic": CORRELATION, "added_t": RATIO}
_SPLITS = {
    "year": "By the year of the decision.",
    "group": "Ranked and traded within each group.",
    "liquidity": "Ranked and traded within each third of the stocks by value traded.",
}
_IC = "IC is the rank correlation of the scores with the returns that followed."
_TONES = {"signal": "good", "leak": "bad"}


def decided_years(start: str, end: str, decisions: int) -> float:
    """From the first decision until the one after the last would fall. A lone one gets a week."""
    if decisions < 2:
        return 1 / WEEKS_PER_YEAR
    return calendar_years(start, end) * decisions / (decisions - 1)


def _years(run: Run) -> float:
    return decided_years(*(run.document["summary"][key] for key in ("start", "end", "decisions")))


def _earned(yearly: float | None, years: float) -> str:
    return RETURN(None if yearly is None else shown_sum(yearly, years))


def _cell(row: Figures, key: str, unit: Unit, years: float) -> Cell:
    """The returns are stored as yearly rates, which a short study does not show."""
    if unit is RETURN and earnings_over([years]) != ANNUAL:
        return Cell(_earned(row.values[key], years))
    return row.cell(key, unit)


def _cells(row: Figures, columns: Mapping[str, tuple[str, Unit]], years: float) -> list[Cell]:
    return [_cell(row, key, unit, years) for key, (_, unit) in columns.items()]


def _rows(found: Figures) -> list[Figures]:
    horizons = found.within("horizons")
    return [horizons.within(place) for place in range(len(horizons.values))]


def _horizon_table(name: str, found: Figures, tests: int, years: float) -> Table:
    side = "top" if found.values["direction"] > 0 else "bottom"
    return Table(
        f"{name}, by horizon",
        f"{_IC} p needs both the IC and the spread, and allows for {counted(tests, 'test')}. A "
        f"quantile is a slice of the stocks by score. The spread is the {side} one's return "
        f"{earnings_over([years]).period} less the other end's; the lead is its return less the "
        "average stock's. Both count the days between holdings as 0. Net is after costs. Turnover "
        "is the share of that quantile that is new after a horizon, and autocorrelation compares "
        "the ranks over the same time.",
        ("Held for", *(head for head, _ in _COLUMNS.values())),
        [[days_text(row.values["horizon"]), *_cells(row, _COLUMNS, years)] for row in _rows(found)],
        wide=True,
    )


def _decay_table(found: Figures) -> Table:
    rows, before = list[Row](), 0
    for row in _rows(found):
        days = row.values["horizon"]
        rows.append(
            [
                f"{before + 1} to {days}" if days > before + 1 else f"{days}",
                *(row.cell(key, unit) for key, unit in _DECAY.items()),
            ]
        )
        before = days
    caption = "The IC with the return of these days after the fill alone."
    return Table("Decay", caption, ("Days", "IC", "t"), rows)


def _overview(factors: Figures, horizons: Sequence[int], tests: int) -> Table:
    def row(name: str, found: Figures) -> Row:
        verdict, lasts = found.values["verdict"], found.values["lasts"]
        return [
            name,
            Cell(verdict, tone=_TONES.get(verdict, "muted")),
            *(horizon.cell("ic", CORRELATION) for horizon in _rows(found)),
            *(found.cell(key, PROBABILITY) for key in ("p_ranks", "p_signal")),
            "within " * found.values["first_days_only"] + str(lasts or ""),
            outcome(found.values["pays"] if verdict == "signal" else None, ("yes", "no", "")),
        ]

    return Table(
        "Factors, the strongest first",
        f"{_IC} Its columns are horizons in days. p needs a gap in mean return too; where only the "
        f"IC is beyond luck, the verdict is ranks only. Both allow for all {tests:,} tests. A "
        "signal also shows how many days it lasts, and whether it pays its costs.",
        ("Factor", "Verdict", *(f"IC {days}" for days in horizons), "p IC", "p", "Lasts", "Pays"),
        [row(name, factors.within(name)) for name in factors.values],
        text_columns=2,
        wide=True,
    )


def _quantile_chart(row: Mapping[str, Any], quantiles: int) -> Chart:
    def returns(kind: str) -> Any:
        return np.array([row[f"{kind}_{number + 1}"] for number in range(quantiles)], np.float64)

    return Chart(
        f"Return by quantile over {days_text(row['horizon'])}",
        "The mean return of each quantile held long, from the lowest scores to the highest.",
        np.arange(quantiles),
        [
            Series("Before costs", returns("gross"), "joined"),
            Series("After costs", returns("net"), "joined", "second"),
        ],
        Axis("Mean return", SMALL_RETURN, includes=[0]),
        Axis("Quantile", names=[str(number + 1) for number in range(quantiles)]),
    )


def _running_chart(run: Run, name: str, horizons: Sequence[int]) -> Chart:
    table = run.tables["ic"]
    own = table[table["factor"] == name]
    series = [
        Series(days_text(days), own[f"ic_{days}"].cumsum(), colour=colour)
        for days, colour in zip(horizons, DISTINCT_COLOURS, strict=False)
    ]
    caption = "A steady signal draws a straight line; a flat stretch is one without any."
    axis = Axis("Sum of the ICs", includes=[0])
    return Chart("IC, added up", caption, dates_of(own), series, axis, wide=True)


def _split_table(run: Run, key: str, name: str, days: int, quantiles: int) -> Table | None:
    if (table := run.tables.get(f"by_{key}")) is None:
        return None
    own = table[table["factor"] == name]
    ics = own.pivot(index=key, columns="horizon", values="ic")
    at_horizon = own[own["horizon"] == days].set_index(key).reindex(own[key].unique())
    columns = {
        figure: column
        for figure, column in _COLUMNS.items()
        if figure not in ("ic", "p_signal") and at_horizon[figure].notna().any()
    }
    years = _years(run)
    rates = "a year, even for part of one" if key == "year" else "a year"
    if earnings_over([years]) != ANNUAL:
        rates = "scaled to the whole study"
    tinted = shaded(ics.loc[at_horizon.index].to_numpy(), CORRELATION)
    rows: list[Row] = [
        [str(label), *cells, *(cell.text for cell in _cells(Figures(row), columns, years))]
        for (label, row), cells in zip(at_horizon.iterrows(), tinted, strict=True)
    ]
    return Table(
        f"By {key}",
        f"{_SPLITS[key]} After the ICs, the figures are for {days_text(days)}, and returns are "
        f"{rates}. They allow for no search; by_{key}.csv has every horizon, the decay and all "
        f"{quantiles} quantiles.",
        (
            key.capitalize(),
            *(f"IC {days}" for days in ics),
            *(head for head, _ in columns.values()),
        ),
        rows,
        wide=True,
    )


def _leak_table(found: Figures) -> Table:
    rows: list[Row] = []
    for place, horizon in enumerate(found.values["foresight"]):
        figures = found.within("foresight").within(place)
        honest = None if horizon["mean"] is None else not horizon["suspect"]
        cells = (figures.cell(key, RATIO) for key in ("mean", "limit"))
        rows.append([days_text(horizon["days"]), *cells, outcome(honest, ("no", "yes", "n/a"))])
    caption = "1 is perfect foresight. A leak is suspected three standard errors beyond the limit."
    return Table("Leak check", caption, ("Ahead", "Foresight", "Limit", "Suspect"), rows)


def _correlation_table(run: Run, names: list[str]) -> Table:
    pairs = run.tables["correlations"].pivot(index="factor", columns="other", values="correlation")
    cells = shaded(pairs.reindex(index=names, columns=names).to_numpy(), _LIKENESS)
    return Table(
        "Correlations",
        "The mean rank correlation of the scores. Factors that are alike are one finding.",
        ("Factor", *(str(number + 1) for number in range(len(names)))),
        [[f"{place + 1}. {name}", *cells[place]] for place, name in enumerate(names)],
        wide=True,
        heat_map=True,
    )


def _sections(run: Run, factors: Figures, overview: Table | None) -> Iterator[Section]:
    request, names = run.document["request"], list(factors.values)
    if overview:
        yield Section("All factors", [overview, _correlation_table(run, names)])
    for name in names[:_MOST_DETAILED]:
        found, quantiles = factors.within(name), request["quantiles"]
        rows = [row for row in found.values["horizons"] if row["decisions"]]
        if rows:
            blocks: list[Chart | Table | None] = [
                _horizon_table(name, found, run.document["summary"]["tests"], _years(run)),
                _running_chart(run, name, [row["horizon"] for row in rows]),
                _decay_table(found),
                _leak_table(found),
                *(_quantile_chart(row, quantiles) for row in rows),
                *(
                    _split_table(run, key, name, found.values["horizon"], quantiles)
                    for key in _SPLITS
                ),
            ]
            yield Section(name, blocks)


def _tiles(found: Figures, years: float) -> list[Tile]:
    trade, lasts = found.within("best_trade"), found.values["lasts"]
    period = earnings_over([years]).period
    held = f"{period} after costs, held for {days_text(trade.values['horizon'])}"
    held += "" if trade.values["tested"] else "; too few periods to test"
    shows = "Shows within" if found.values["first_days_only"] else "Lasts up to"
    return [
        Tile(
            f"IC at {days_text(found.values['horizon'])}",
            found.cell("ic", CORRELATION),
            ["t ", found.cell("t", RATIO), "; p ", found.cell("p_ranks", PROBABILITY)],
        ),
        Tile("p, signal", found.cell("p_signal", PROBABILITY), ["needs a gap in return too"]),
        *([Tile(shows, Cell(days_text(lasts)))] if lasts else []),
        Tile(
            f"Best {trade.values['kind'].replace('_', ' ')}",
            _cell(trade, "net", RETURN, years),
            [held],
        ),
    ]


def factor_page(run: Run) -> Page:
    document, summary = run.document, run.document["summary"]
    factors = Figures(document).within("summary").within("factors")
    name, many = summary["strongest"], len(factors.values) > 1
    found, tests, years = factors.within(name), summary["tests"], _years(run)
    overview = _overview(factors, document["request"]["horizons"], tests) if many else None
    others = [each for other, each in factors.values.items() if other != name]
    span = f"{summary['start']} to {summary['end']}, {counted(summary['decisions'], 'decision')}"
    return Page(
        kind="Factors" if many else "Factor",
        title=title_of(document),
        facts=[span, *facts_of(document)],
        answer=[summary["headline"]],
        notes={
            "Other signals": [each["sentence"] for each in others if each["verdict"] == "signal"],
            LIMITS: document["limits"],
        },
        tiles=[] if many else _tiles(found, years),
        alarms=[
            f"Suspected leak: {other} lines up with the following returns too well. It was "
            "probably made from later prices."
            for other, each in factors.values.items()
            if each["suspected_leak"]
        ],
        tables=[overview]
        if many
        else [_horizon_table(name, found, tests, years), _decay_table(found)],
        sections=_sections(run, factors, overview),
    )
