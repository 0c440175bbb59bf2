"""The page of a backtest. That of a training run adds to it."""

from collections.abc import Iterator, Mapping
from typing import Any

from flytrader.core.settings.general import NEVER
from flytrader.reports.pages import verdict
from flytrader.reports.pages.earnings import ANNUAL, earnings_over
from flytrader.reports.pages.parts import (
    LIMITS,
    MEASURES,
    facts_of,
    measure,
    measures_table,
    title_of,
)
from flytrader.reports.pages.sections import listings, returns, skill, sources, trading
from flytrader.reports.pages.sections.learner import learner_section
from flytrader.reports.pages.sections.returns import judged
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Axis, Cell, Figures, Page, Section, Table, Tile
from flytrader.reports.run_folder import Run


def _tiles(document: Mapping[str, Any]) -> list[Tile]:
    summary = Figures(document).within("summary")
    money = units.money_unit(summary.values["currency"])

    def shown(key: str) -> Any:
        return measure(summary, key)

    def tile(key: str, *note: Any) -> Tile:
        return Tile(MEASURES[key][0], shown(key), note)

    earned = earnings_over([summary.values["years"]]).key
    costs = tile("annual_cost", "turnover ", shown("turnover"), " times")
    if earned != ANNUAL.key:
        paid = sum(returns.costs_of(summary.values).values())
        costs = Tile("Costs", Cell(money(paid)), ["in all"])
    return [
        tile(earned, "benchmark ", shown(f"benchmark_{earned}")),
        tile("final_equity", "from ", summary.cell("capital", money)),
        tile("sharpe", "volatility ", shown("volatility")),
        tile("max_drawdown", "from peak to trough"),
        costs,
    ]


def _sections(run: Run, figures: Table, costs: Table, orders: list[Table]) -> Iterator[Section]:
    document, tables = run.document, run.tables
    period = returns.period_of(document["summary"])
    money = units.money_unit(document["summary"]["currency"])
    yield Section("Returns", [*returns.equity_charts(run), returns.calendar_table(run)])
    yield Section("Coming week", orders)
    yield Section("Gains and falls", [sources.contributions_table(run), sources.falls_table(run)])
    turnover = skill.smoothed(
        judged(run, "weeks"),
        "turnover",
        period,
        title="Turnover",
        caption="Half the value of the stocks bought and sold: 100% replaces the whole book.",
        y_axis=Axis("Share of equity", units.SHARE),
    )
    yield Section("Costs", [costs, turnover])
    luck = skill.luck_charts(document, tables["luck"]) if "luck" in tables else []
    ranking = skill.ranking_chart(judged(run, "brain"), period) if "brain" in tables else None
    lead = skill.lead_chart(document["summary"], tables["lead"]) if "lead" in tables else None
    yield Section("Skill or luck", [lead, *luck, ranking])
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
                names[names.index("annual_cost") :],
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
    span = f"{summary['start']} to {summary['end']}, {units.counted(summary['weeks'], 'decision')}"
    return Page(
        kind="Update" if coming else "Backtest",
        title=title_of(document),
        facts=[span, *facts_of(document)],
        answer=ruling.answer,
        notes={"Skill or luck": ruling.reasons, LIMITS: document["limits"]},
        tiles=_tiles(document),
        alarms=[warning] if warning else [],
        tables=[figures, costs, *orders],
        sections=_sections(run, figures, costs, orders),
    )
