"""The page of a factor study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from flytrader.reports.measures.foresight_limits import days_text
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
    counted,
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
_DECAY = {"added_ic": ("IC", CORRELATION), "added_t": ("t", RATIO)}
_SPLITS = {
    "year": "By the year of the decision.",
    "group": "Ranked and traded within each group.",
    "liquidity": "Ranked and traded within each third of the stocks by turnover.",
}
_TONES = {"signal": "good", "leak": "bad"}


def _cells(row: Figures, columns: Mapping[str, tuple[str, Unit]]) -> list[Cell]:
    return [row.cell(key, unit) for key, (_, unit) in columns.items()]


def _rows(found: Figures) -> list[Figures]:
    horizons = found.within("horizons")
    return [horizons.within(place) for place in range(len(horizons.values))]


def _horizon_table(name: str, found: Figures, tests: int) -> Table:
    side = "top" if found.values["direction"] > 0 else "bottom"
    return Table(
        f"{name}, by horizon",
        f"p needs both the IC and the spread, and allows for {counted(tests, 'test')}. The spread "
        f"is the {side} quantile's yearly return less the other end's; the lead is its return less "
        "the average stock's. Both count the days between holdings as 0. Net is after costs. "
        "Turnover is the share of it that is new after a horizon, and autocorrelation compares the "
        "ranks over the same time.",
        ("Held for", *(head for head, _ in _COLUMNS.values())),
        [[days_text(row.values["horizon"]), *_cells(row, _COLUMNS)] for row in _rows(found)],
        wide=True,
    )


def _decay_table(found: Figures) -> Table:
    rows, before = list[Row](), 0
    for row in _rows(found):
        days = row.values["horizon"]
        rows.append(
            [f"{before + 1} to {days}" if days > before + 1 else f"{days}", *_cells(row, _DECAY)]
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
        "IC at each horizon, in days. p needs the spread in mean return too; where only the IC is "
        f"beyond luck, the verdict is ranks only. Both allow for all {tests:,} tests.",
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
    columns = {key: column for key, column in _COLUMNS.items() if key not in ("ic", "p_signal")}
    tinted = shaded(ics.loc[at_horizon.index].to_numpy(), CORRELATION)
    rows: list[Row] = [
        [str(label), *cells, *(unit(row[key]) for key, (_, unit) in columns.items())]
        for (label, row), cells in zip(at_horizon.iterrows(), tinted, strict=True)
    ]
    return Table(
        f"By {key}",
        f"{_SPLITS[key]} From t on, the figures are for {days_text(days)}. They allow for no "
        f"search; by_{key}.csv has every horizon, the decay and all {quantiles} quantiles.",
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
                _horizon_table(name, found, run.document["summary"]["tests"]),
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


def _tiles(found: Figures) -> list[Tile]:
    trade, lasts = found.within("best_trade"), found.values["lasts"]
    held = f"a year, held for {days_text(trade.values['horizon'])}"
    held += "" if trade.values["tested"] else "; too few periods to test"
    shows = "Shows within" if found.values["first_days_only"] else "Lasts up to"
    return [
        Tile(
            f"IC at {days_text(found.values['horizon'])}",
            found.cell("ic", CORRELATION),
            ["t ", found.cell("t", RATIO)],
        ),
        Tile("p, signal", found.cell("p_signal", PROBABILITY), ["allowing for all tests"]),
        Tile(shows, Cell(days_text(lasts) if lasts else "n/a")),
        Tile(f"Best {trade.values['kind'].replace('_', ' ')}", trade.cell("net", RETURN), [held]),
    ]


def factor_page(run: Run) -> Page:
    document, summary = run.document, run.document["summary"]
    factors = Figures(document).within("summary").within("factors")
    name, many = summary["strongest"], len(factors.values) > 1
    found, tests = factors.within(name), summary["tests"]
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
        tiles=[] if many else _tiles(found),
        alarms=[
            f"Suspected leak: {other} lines up with the following returns too well. It was "
            "probably made from later prices."
            for other, each in factors.values.items()
            if each["suspected_leak"]
        ],
        tables=[overview] if many else [_horizon_table(name, found, tests), _decay_table(found)],
        sections=_sections(run, factors, overview),
    )
