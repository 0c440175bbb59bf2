"""Each group of options, declared once. Their keys are the arguments of the Python twins."""

from pathlib import Path
from typing import Annotated, TypedDict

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
End = Annotated[str | None, Option(metavar="DATE", help="Last day, included.")]
BrainName = Annotated[
    str | None,
    Option("--brain", metavar="NAME|FILE.py:NAME", help="The stock brain; the fly if left out."),
]
PortfolioName = Annotated[
    str | None,
    Option(
        "--portfolio",
        metavar="optimal|FILE.py:NAME",
        help="What turns scores into weights; if left out, the book: the best-scored stocks.",
    ),
]
OwnWeights = Annotated[
    str | None, Option("--weights", metavar="FILE.py:NAME", help="Your own function of weights.")
]
OwnInputs = Annotated[
    list[str] | None,
    Option("--input", metavar="FILE.py:NAME", help="An input of your own. Repeatable."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in --out.")]
NoReport = Annotated[bool, Option("--no-report", help="Do not write report.html.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Seed = Annotated[
    int | None, Option(metavar="N", help="Seed of the wiring, the lessons and all draws.")
]
Seeds = Annotated[int | None, Option(metavar="N", help="Run each with N seeds.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, not on local cores.")
]
Fresh = Annotated[bool, Option("--fresh", help="Run again the cells that an earlier try finished.")]


class ReadingOptions(TypedDict):
    currency: Annotated[
        str | None, Option(metavar="CODE", help="The prices' currency, if the files do not say.")
    ]
    columns: Annotated[
        str | None,
        Option(
            metavar="OURS=YOURS,...", help="Name columns of prices, weights or scores: close=Last."
        ),
    ]
    dates: Annotated[
        str | None,
        Option("--dates", metavar="day-first|month-first", help="How to read 01/02/2024."),
    ]
    decimal: Annotated[
        str | None,
        Option(metavar="point|comma", help="The decimal mark, where 1,234 is ambiguous."),
    ]
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="Of text files that come out unreadable: gbk, cp949."),
    ]


class MarketOptions(ReadingOptions):
    groups: Annotated[
        Path | None,
        Option(metavar="FILE", help="Sectors or the like: ticker, group, perhaps date."),
    ]
    benchmark: Annotated[
        str | None,
        Option(metavar="FILE|TICKER", help="Compare with these levels, or with this stock."),
    ]
    benchmark_currency: Annotated[
        str | None,
        Option(metavar="CODE", help="The benchmark's currency; USD if nothing says."),
    ]


class RangeOptions(TypedDict):
    start: Annotated[str | None, Option(metavar="DATE", help="First day, such as 2024-01-01.")]
    end: End


class StageOptions(TypedDict):
    pretrain: Annotated[
        str | None,
        Option(metavar="FIRST:LAST", help="Pre-training; 2017-03-01:2021-12-31 if left out."),
    ]
    validation: Annotated[
        str | None,
        Option(metavar="FIRST:LAST", help="Validation; 2022-01-01:2023-12-31 if left out."),
    ]
    test: Annotated[
        str | None,
        Option(metavar="FIRST:LAST", help="The blind test; 2024-01-01:2026-10-23 if left out."),
    ]


class BrainOptions(TypedDict):
    brain: BrainName
    market_brain: Annotated[
        str | None,
        Option("--market-brain", metavar="NAME|FILE.py:NAME", help="fly, long, or your own."),
    ]
    portfolio: PortfolioName
    inputs: OwnInputs


class GivenOptions(TypedDict):
    weights: Annotated[
        str | None,
        Option(
            metavar="MIX|FILE|FILE.py:NAME",
            help="A fixed mix, such as SPY=0.6,GLD=0.4; a file of date, ticker, weight; or your "
            "function of a week.",
        ),
    ]
    scores: Annotated[
        Path | None, Option(metavar="FILE", help="Rank by these predictions: date, ticker, score.")
    ]


class PresetOptions(TypedDict):
    costs: Annotated[
        str | None, Option("--costs", metavar="NAME|FILE.toml", help="standard, none, or a file.")
    ]
    rules: Annotated[
        str | None,
        Option("--rules", metavar="realistic|published", help="realistic if left out."),
    ]


class SettingOptions(TypedDict):
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings from a file.")]
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="One setting, applied last. Repeatable."),
    ]


class SavingOptions(TypedDict):
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to write; a new folder under runs/ if left out."),
    ]
    overwrite: Overwrite
    no_report: NoReport
    as_json: Json


class _Seed(TypedDict):
    seed: Seed


class CheckpointOptions(TypedDict):
    checkpoint: Annotated[
        Path | None,
        Option(metavar="DIR", help="Start from these brains instead of teaching new ones."),
    ]


class StudyOptions(
    BrainOptions, PresetOptions, SettingOptions, _Seed, MarketOptions, SavingOptions
):
    """What every study of a brain on a market takes."""


class BacktestOptions(RangeOptions, GivenOptions, CheckpointOptions, StudyOptions): ...
