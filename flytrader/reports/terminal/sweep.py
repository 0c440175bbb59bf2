"""A sweep as text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from flytrader.reports.pages.sweep_verdict import Row, changes, described, earnings_of, value_text
from flytrader.reports.pages.verdict import number, percent
from flytrader.reports.render.text import bullets, hanging, page, table

_MOST_ROWS = 40
_MOST_ERRORS = 3
_COLUMNS: dict[str, tuple[str, Any]] = {
    "sharpe": ("Sharpe", number),
    "max_drawdown": ("Drawdown", partial(percent, signed=False)),
    "p_selection_holm": ("p picks", partial(number, digits=3)),
    "p_selection_matched_holm": ("p matched", partial(number, digits=3)),
    "deflated_sharpe": ("Deflated", number),
}


def _cells(rows: Sequence[Row], varied: Sequence[str]) -> list[str]:
    earnings = earnings_of(rows)
    columns = {
        name: column
        for name, column in ({earnings.key: ("Return", percent)} | _COLUMNS).items()
        if any(row[name] is not None for row in rows)
    }
    shown = [rows[at] for at in sorted(_evenly(len(rows)))]
    titles, labels = varied, [[value_text(key, row[key]) for key in varied] for row in shown]
    if len(varied) > 1 and all(sum(row[k] != rows[0][k] for k in varied) < 2 for row in rows):
        titles, labels = ["Change"], [[changes(row, rows[0], varied) or "none"] for row in shown]
    lines = table(
        [
            (*titles, *(title for title, _ in columns.values())),
            *(
                (
                    *label,
                    *("failed" if row["error"] else f(row[key]) for key, (_, f) in columns.items()),
                )
                for label, row in zip(labels, shown, strict=True)
            ),
        ],
        len(titles),
    )
    notes = [f"Returns are {earnings.period}, in USD, after costs."]
    if "p_selection_holm" in columns:
        notes.append("p is Holm-corrected.")
    if len(shown) < len(rows):
        notes.append(f"These are {len(shown)} of the {len(rows):,} cells.")
    return [*lines, hanging("  ", " ".join(notes))]


def _evenly(count: int) -> set[int]:
    return {round(step * (count - 1) / (_MOST_ROWS - 1)) for step in range(_MOST_ROWS)}


def _failures(rows: Sequence[Row], varied: Sequence[str]) -> list[str]:
    failed = [row for row in rows if row["error"]]
    lines = [f"{len(failed):,} of {len(rows):,} cells failed"] if failed else []
    for error, times in Counter(row["error"] for row in failed).most_common(_MOST_ERRORS):
        first = next(row for row in failed if row["error"] == error)
        others = f", and {times - 1:,} more" if times > 1 else ""
        lines.append(f"  - {described(first, varied)}{others}:")
        lines += [hanging("    ", line) for line in error.splitlines()]
    return lines


def sweep_text(
    title: str,
    summary: Mapping[str, Any],
    rows: Sequence[Row],
    varied: Sequence[str],
    limits: Sequence[str],
) -> str:
    return page(
        [hanging("!! ", warning)] if (warning := summary["leak_warning"]) else [],
        [title, hanging("", summary["headline"])],
        _failures(rows, varied),
        _cells(rows, varied),
        bullets("What the cells show", summary["details"]),
        bullets("What limits this result", limits),
    )
