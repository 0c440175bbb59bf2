"""A calibration as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from flytrader.reports.pages.verdict import number, percent
from flytrader.reports.render.text import bullets, hanging, page, table


def _power(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return table(
        [
            ("Strength", "Markets", "Seemed skilled", "95% interval", "Matched", "Its rank IC"),
            *(
                (
                    f"{row['strength']:g}" if row["strength"] else "placebo",
                    f"{row['markets']:,}",
                    percent(row["power"], False, 0),
                    f"{percent(row['low'], False, 0)} to {percent(row['high'], False, 0)}",
                    percent(row["matched_power"], False, 0),
                    number(row["rank_ic"], 3),
                )
                for row in rows
            ),
        ]
    )


def calibration_text(title: str, summary: Mapping[str, Any], limits: Sequence[str]) -> str:
    key = (
        "Strength is the planted signal's correlation with next week's returns, roughly. Rank IC "
        "is what the brain's scores reached. Skilled means p < 0.05 in the plain selection test."
    )
    return page(
        [title, f"{summary['start']} to {summary['end']}, {summary['weeks']:,} decisions each"],
        [hanging("", summary["headline"]), *(hanging("  - ", line) for line in summary["details"])],
        _power(summary["power"]),
        [hanging("", key)],
        bullets("What limits this result", limits),
    )
