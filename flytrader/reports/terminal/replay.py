"""A replay as text."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from flytrader.reports.render.text import bullets, hanging, page, table

_RESULTS = {True: "held", False: "FAILED", None: "not run"}


def _value(value: Any, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return "-" if value is None else str(value)


def _row(check: Any) -> tuple[str, ...]:
    expected, found = (_value(value, 6) for value in (check.expected, check.found))
    if check.held is False and expected == found:  # show the digits that differ
        expected, found = (_value(value, 17) for value in (check.expected, check.found))
    return check.name, _RESULTS[check.held], check.rule, expected, found


def replay_text(summary: Mapping[str, Any], checks: Sequence[Any], limits: Sequence[str]) -> str:
    head = ("Check", "Result", "Rule", "On record", "Now")
    verdicts = (name for name in ("reproduces", "reproduces_published_result") if name in summary)
    return page(
        [hanging("", summary["headline"])],
        table([head, *map(_row, checks)], text_columns=3),
        [hanging("", detail) for detail in summary["details"]],
        [
            hanging("compared_with: ", summary["compared_with"]),
            *(f"{name}: {json.dumps(summary[name])}" for name in verdicts),
        ],
        bullets("What limits this result", limits),
    )
