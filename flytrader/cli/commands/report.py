from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flytrader.cli import options


def command(
    runs: Annotated[
        list[Path], Argument(metavar="RUN [RUN ...]", help="Run folders.", show_default=False)
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE.html|DIR",
            help="Where to write. Left out: one run's own folder, or a new one under runs/.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Rebuild the report of a run, or compare several backtests or training runs on one page.

    Example: flytrader report runs/cheap runs/dear --out comparison.html
    """
    from flytrader.core.text import printable, to_json
    from flytrader.reports.render.html import written_report
    from flytrader.reports.render.text import text_of

    written, page = written_report(runs, out)
    if len(runs) > 1 and not as_json:
        print(text_of(page), end="\n\n")
    print(to_json({"report": written}) if as_json else printable(f"Wrote {written}"))
