"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

MarketPath = Annotated[
    Path | None,
    Argument(
        metavar="[MARKET]",
        help="A market folder, a price file, or a folder of one file per ticker. "
        "Left out: a simulated market.",
        show_default=False,
    ),
]
Start = Annotated[str | None, Option(metavar="DATE", help="First day, such as 2024-01-01.")]
End = Annotated[str | None, Option(metavar="DATE", help="Last day, included.")]
BrainName = Annotated[
    str | None,
    Option("--brain", metavar="NAME|FILE.py:NAME", help="The stock brain; the fly if left out."),
]
MarketBrainName = Annotated[
    str | None,
    Option("--market-brain", metavar="NAME|FILE.py:NAME", help="fly, long, or your own."),
]
OwnInputs = Annotated[
    list[str] | None,
    Option("--input", metavar="FILE.py:NAME", help="An input of your own. Repeatable."),
]
Weights = Annotated[
    Path | None, Option(metavar="FILE", help="Trade these targets: date, ticker, weight.")
]
Scores = Annotated[
    Path | None, Option(metavar="FILE", help="Rank by these predictions: date, ticker, score.")
]
Checkpoint = Annotated[
    Path | None, Option(metavar="DIR", help="Start from these brains instead of school.")
]
Currency = Annotated[
    str | None, Option(metavar="CODE", help="The prices' currency, if the files do not say.")
]
Columns = Annotated[
    str | None,
    Option(metavar="OURS=YOURS,...", help="Name columns that are not recognised: close=Last."),
]
DateOrder = Annotated[
    str | None,
    Option("--dates", metavar="day-first|month-first", help="How to read 01/02/2024."),
]
Decimal = Annotated[
    str | None, Option(metavar="point|comma", help="The decimal mark, where 1,234 is ambiguous.")
]
CostsName = Annotated[
    str | None, Option("--costs", metavar="NAME|FILE.toml", help="standard, none, or a file.")
]
RulesName = Annotated[
    str | None,
    Option("--rules", metavar="realistic|published", help="realistic if left out."),
]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings from a file.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One setting, applied last. Repeatable."),
]
Seed = Annotated[int | None, Option(metavar="N", help="Seed of wiring, school and all draws.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Where to write; a new folder under runs/ if left out.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in --out.")]
NoReport = Annotated[bool, Option("--no-report", help="Do not write report.html.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
