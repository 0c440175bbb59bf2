from functools import partial
from typing import Annotated, Unpack

from typer import Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.keywords import spelled_out


class _Options(options.StageOptions, options.StudyOptions): ...


@spelled_out
def command(
    market: options.MarketPath = None,
    ablations: Annotated[
        bool, Option("--ablations", help="Also run without news, school, love and shorting.")
    ] = False,
    **chosen: Unpack[_Options],
) -> None:
    """Run the whole study: school, pre-training, validation and a blind test.

    School is practice on simulated prices with planted signals.

    Default stage dates are clipped to the data. The shorting threshold is chosen on validation,
    unless you set brain.short_threshold.

    Example: flytrader train tokyo --rules published --ablations
    """
    from flytrader.studies.train.train import train

    perform(partial(train, market, ablations=ablations), chosen)
