"""A page as plain text, for the terminal."""

import textwrap
from collections.abc import Iterable, Sequence

from flytrader.core.text import printable
from flytrader.reports.render.blocks import Page, Table

WIDTH = 100


def hanging(head: str, text: str) -> str:
    """A paragraph whose later lines are indented past `head`."""
    indent = " " * len(head)
    return "\n".join(
        textwrap.fill(
            line,
            WIDTH,
            initial_indent=indent if number else head,
            subsequent_indent=indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
        for number, line in enumerate(text.splitlines())
    )


def bullets(title: str, notes: Iterable[str]) -> list[str]:
    lines = [hanging("  - ", note) for note in notes]
    return [title, *lines] if lines else []


def table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    """Aligned rows: the first `text_columns` to the left, and the figures to the right."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  "
        + "   ".join(
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]


def page(*sections: Iterable[str]) -> str:
    """Sections of lines, with a blank line between those that have any."""
    return printable("\n\n".join(filter(None, map("\n".join, sections))))


def _table_lines(block: Table) -> list[str]:
    rows = [[cell if isinstance(cell, str) else cell.text for cell in row] for row in block.rows]
    lines = table([block.head, *rows], block.text_columns) if rows else []
    return [block.title, *lines, *hanging("  ", block.caption.strip()).splitlines()]


def text_of(shown: Page) -> str:
    return page(
        [hanging("!! ", alarm) for alarm in shown.alarms],
        [f"{shown.kind}: {shown.title}", hanging("", ", ".join(shown.facts))],
        [hanging("", sentence) for sentence in shown.answer],
        *(_table_lines(block) for block in shown.tables if block),
        *(bullets(title, notes) for title, notes in shown.notes.items()),
    )
