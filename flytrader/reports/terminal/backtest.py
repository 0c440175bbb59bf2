"""A backtest's summary as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from flytrader.engine.ledger.arrays import COST_NAMES
from flytrader.reports.pages import verdict
from flytrader.reports.pages.earnings import TOTAL, earnings_over
from flytrader.reports.pages.verdict import counted, dollars, number, percent
from flytrader.reports.render.text import bullets, hanging, page, table


def _returns(summary: Mapping[str, Any], benchmark: str) -> list[str]:
    final_benchmark = summary["capital"] * (1 + summary["benchmark_total_return"])
    shown = dict.fromkeys((earnings_over([summary["years"]]), TOTAL))
    return table(
        [
            ("In USD, after costs", "Strategy", benchmark),
            *(
                (title, percent(summary[key]), percent(summary[f"benchmark_{key}"]))
                for key, title, _ in shown
            ),
            (
                f"{dollars(summary['capital'])} became",
                *map(dollars, (summary["final_equity"], final_benchmark)),
            ),
            ("Volatility", percent(summary["volatility"], signed=False), ""),
            ("Sharpe ratio", number(summary["sharpe"]), ""),
            ("Worst drawdown", percent(summary["max_drawdown"], signed=False), ""),
            ("Weeks short", percent(summary["share_short"], False, 0), ""),
        ]
    )


def _costs(summary: Mapping[str, Any]) -> list[str]:
    paid = {name.replace("_", " ").capitalize(): summary[f"cost_{name}"] for name in COST_NAMES}
    title = (
        f"Costs took {percent(summary['annual_cost'], signed=False)} of equity a year, on a "
        f"turnover of {number(summary['turnover'], 1)} times a year"
    )
    half_spread = percent(summary["mean_half_spread"], False, 3)
    rows = [
        (name, dollars(amount), f"mean half spread {half_spread}" if name == "Spread" else "")
        for name, amount in (paid | {"All": sum(paid.values())}).items()
    ]
    return [title, *table(rows)]


def backtest_text(
    title: str, summary: Mapping[str, Any], benchmark: str, draws: int, limits: Sequence[str]
) -> str:
    warning, judged = verdict.leak_warning(summary), verdict.verdict_of(summary, benchmark, draws)
    return page(
        [hanging("!! ", warning)] if warning else [],
        [title, f"{summary['start']} to {summary['end']}, {counted(summary['weeks'], 'decision')}"],
        [hanging("", sentence) for sentence in judged.answer],
        _returns(summary, benchmark),
        _costs(summary),
        bullets("Skill or luck", judged.reasons),
        bullets("What limits this result", limits),
    )
