"""The page of a backtest. That of a training run adds to it."""

from collections.abc import Iterator
from typing import Any

from flytrader.core.settings.general import NEVER
from flytrader.core.text import counted
from flytrader.reports.pages import verdict
from flytrader.reports.pages.earnings import ANNUAL, earnings_over
from flytrader.reports.pages.parts import (
    LIMITS,
    MEASURES,
    facts_of,
    measure,
    measures_table,
    starting_capital,
    suits,
    title_of,
)
from flytrader.reports.pages.sections import listings, returns, skill, sources, trading
from flytrader.reports.pages.sections.learner import learner_section
from flytrader.reports.pages.sections.returns import judged
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Axis, Figures, Page, Section, Table, Tile
from flytrader.reports.run_folder import Run


def _tiles(run: Run) -> list[Tile]:
    summary = Figures(run.document).within("summary")
    money, years = units.money_unit(summary.values["currency"]), summary.values["years"]

    def shown(key: str) -> Any:
        return measure(summary, key)

    def tile(key: str, *note: Any) -> Tile:
        return Tile(MEASURES[key][0], shown(key), note)

    earned = earnings_over([years]).key
    costs = Tile("Costs", shown("costs"), ["in all"])
    if earned == ANNUAL.key:
        costs = Tile(
            "Costs, a year", shown("annual_cost"), ["of equity; ", shown("costs"), " in all"]
        )
    since = ["from ", shown("capital")]
    if (began := money(starting_capital(run.document))) != shown("capital").text:
        since.append(f" as this stage began; the account began with {began}")
    falls = [f"{fall['peak']} to {fall['trough']}" for fall in sources.worst_falls(run, 1)]
    return [
        tile(earned, "benchmark ", shown(f"benchmark_{earned}")),
        tile("final_equity", *since),
        *[tile("sharpe", "volatility ", shown("volatility"))] * suits("sharpe", years),
        tile("max_drawdown", *falls or ["from peak to trough"]),
        costs,
    ]


def _sections(run: Run, figures: Table, costs: Table, orders: list[Table]) -> Iterator[Section]:
    document, tables = run.document, run.tables
    period = returns.period_of(document["summary"])
    money = units.money_unit(document["summary"]["currency"])
    yield Section("Returns", [*returns.equity_charts(run), returns.calendar_table(run)])
    yield Section("Coming week", orders)
    shown = (sources.split_table, sources.falls_table, sources.stocks_table, sources.groups_table)
    yield Section("Gains and falls", [table(run) for table in shown])
    turnover = skill.smoothed(
        judged(run, "weeks"),
        "turnover",
        period,
        title="Turnover",
        caption="The share of the portfolio that was traded, as half the value bought and sold: "
        "100% replaces every holding.",
        y_axis=Axis("Share of equity", units.SHARE),
    )
    yield Section("Costs", [costs, turnover])
    luck = skill.luck_charts(document, tables["luck"]) if "luck" in tables else []
    ranking = skill.ranking_chart(judged(run, "brain"), period) if "brain" in tables else None
    lead = skill.lead_charts(document["summary"], tables["lead"]) if "lead" in tables else []
    yield Section("Skill or luck", [*lead, *luck, skill.seeds_chart(document), ranking])
    yield learner_section(run)
    yield Section(
        "Trading",
        [
            *listings.book_tables(run),
            listings.trades_listing(run),
            *trading.unfilled_tables(judged(run, "unfilled"), money),
        ],
    )
    summary = {"Value": Figures(document).within("summary")}
    names = list(MEASURES)
    yield Section(
        "All figures",
        [
            figures,
            measures_table(
                "Trading and luck",
                f"In a single try, luck seldom gives a p-value under {verdict.SIGNIFICANT}.",
                names[names.index("costs") :],
                summary,
            ),
        ],
    )


def backtest_page(run: Run) -> Page:
    document, summary = run.document, run.document["summary"]
    ruling, warning = verdict.stored_verdict(document), verdict.leak_warning(summary)
    figures, costs = returns.returns_table(document), returns.gross_to_net(document)
    coming, currency = document.get("coming"), summary["currency"]
    held = document["settings"]["schedule"]["every"] == NEVER and summary["weeks"] == 1
    orders = trading.orders_tables(run.rows("orders"), coming, currency, held) if coming else []
    span = f"{summary['start']} to {summary['end']}, {counted(summary['weeks'], 'decision')}"
    carried = verdict.carried_over(summary, starting_capital(document))
    return Page(
        kind="Update" if coming else "Backtest",
        title=title_of(document),
        facts=[span, *facts_of(document)],
        answer=[ruling.answer[0], *carried, *ruling.answer[1:]],
        notes={"Skill or luck": ruling.reasons, LIMITS: document["limits"]},
        tiles=_tiles(run),
        alarms=[warning] if warning else [],
        tables=[figures, costs, *orders],
        sections=_sections(run, figures, costs, orders),
    )
