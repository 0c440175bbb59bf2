"""Plain-text building blocks for the terminal."""

import textwrap
from collections.abc import Iterable, Sequence

from flytrader.core.text import printable

WIDTH = 100


def hanging(head: str, text: str) -> str:
    """A paragraph whose later lines are indented past `head`."""
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=head,
        subsequent_indent=" " * len(head),
        break_on_hyphens=False,
        break_long_words=False,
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
