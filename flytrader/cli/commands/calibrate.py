from functools import partial
from typing import Annotated, Unpack

from typer import Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.keywords import spelled_out


class _Options(options.RangeOptions, options.StudyOptions):
    weights: options.OwnWeights


@spelled_out
def command(
    market: options.MarketPath = None,
    placebos: Annotated[int, Option(metavar="N", help="Copies with nothing to find.")] = 100,
    planted: Annotated[
        int, Option(metavar="N", help="Copies for each strength; 0 skips the power curve.")
    ] = 20,
    strengths: Annotated[
        str, Option(metavar="A,B,...", help="The signal's correlations with next week's returns.")
    ] = "0.01,0.02,0.04,0.08",
    signal: Annotated[
        str, Option(metavar="momentum|reversal", help="The signal to plant.")
    ] = "momentum",
    **chosen: Unpack[_Options],
) -> None:
    """Measure the luck tests' false alarms and power, by retraining on copies of a market.

    Example: flytrader calibrate tokyo --start 2024-01-01 --placebos 200 --strengths 0.02,0.05
    """
    from flytrader.studies.calibrate import calibrate

    twin = partial(
        calibrate, market, placebos=placebos, planted=planted, strengths=strengths, signal=signal
    )
    perform(twin, chosen)
