from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.keywords import spelled_out


class _Options(options.RangeOptions, options.CheckpointOptions, options.StudyOptions):
    brain: Annotated[  # type: ignore[misc]
        list[str] | None,
        Option("--brain", metavar="NAME|FILE.py:NAME", help="Study its scores. Repeatable."),
    ]
    scores: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Study these: date, ticker, score. Repeatable."),
    ]


@spelled_out
def command(
    market: options.MarketPath = None,
    horizons: Annotated[
        str, Option(metavar="A,B,...", help="Trading days from the first fill.")
    ] = "1,5,21,63",
    quantiles: Annotated[int, Option(metavar="N", help="How many to sort the stocks into.")] = 5,
    only: Annotated[
        str | None, Option(metavar="NAME,...", help="Study just these of the inputs.")
    ] = None,
    **chosen: Unpack[_Options],
) -> None:
    """Measure whether scores foretell returns, for how long, and whether that pays its costs.

    Without --brain or --scores, it studies every input.

    Example: flytrader factor tokyo --brain momentum --scores mine.csv --horizons 5,21
    """
    from flytrader.studies.factor.factor import factor

    perform(partial(factor, market, horizons=horizons, quantiles=quantiles, only=only), chosen)
