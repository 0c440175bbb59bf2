"""An audit as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from flytrader.reports.measures.foresight_limits import Foresight, days_text
from flytrader.reports.pages.earnings import Earnings, earnings_over
from flytrader.reports.pages.twin_verdict import Twin, with_error
from flytrader.reports.pages.verdict import number, percent
from flytrader.reports.render.text import bullets, hanging, page, table

_OUTCOMES = {True: "identical", False: "DIFFERS", None: "not judged"}


def _cuts(cuts: Sequence[tuple[Any, str, str, bool | None, str]]) -> list[str]:
    rows = [
        (subject, str(day), method, _OUTCOMES[identical], difference)
        for day, method, subject, identical, difference in sorted(cuts, key=lambda cut: cut[2])
    ]
    return table([("Rerun", "After", "Data", "Until then", ""), *rows], 5) if rows else []


def _foresight(foresight: Sequence[Foresight]) -> list[str]:
    rows = [
        (
            days_text(found.days),
            with_error(found.mean, found.standard_error),
            number(found.limit),
            f"{found.decisions:,}",
            "SUSPECT" if found.suspect else "",
        )
        for found in foresight
    ]
    return table([("Foresight over", "Mean", "Limit", "Decisions", ""), *rows])


def _twins(twins: Sequence[Twin], earnings: Earnings) -> list[str]:
    head = ("Twin", earnings.title, "With next returns", "With input length", "With its scores")
    rows = [
        (
            twin.twin,
            percent(getattr(twin, earnings.key)),
            with_error(twin.rank_ic, twin.rank_ic_error),
            number(twin.length_correlation),
            number(twin.score_correlation),
        )
        for twin in twins
    ]
    return (
        ["  The last three columns are rank correlations.", *table([head, *rows])] if rows else []
    )


def audit_text(
    title: str,
    summary: Mapping[str, Any],
    cuts: Sequence[tuple[Any, str, str, bool | None, str]],
    foresight: Sequence[Foresight],
    twins: Sequence[Twin],
    limits: Sequence[str],
) -> str:
    return page(
        [title, hanging("!! " if summary["looks_ahead"] else "", summary["headline"])],
        bullets("Does it look ahead?", summary["look_ahead"]),
        _cuts(cuts),
        _foresight(foresight),
        bullets("Did the brain choose, or did the seed?", summary["choice"]),
        _twins(twins, earnings_over([summary["years"]])),
        bullets("What limits this audit", limits),
    )
