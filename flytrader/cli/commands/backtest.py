from functools import partial
from typing import Unpack

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.keywords import spelled_out


@spelled_out
def command(
    market: options.MarketPath = None,
    **chosen: Unpack[options.BacktestOptions],
) -> None:
    """Trade a strategy over a date range, and measure it against the benchmark after costs.

    Example: flytrader backtest tokyo --start 2024-01-01 --set costs.commission=0.0005
    """
    from flytrader.studies.run.first_run import compiling_ahead

    with compiling_ahead(given_weights=chosen["weights"] is not None):  # ahead of the slow imports
        from flytrader.studies.run.backtest import backtest

        perform(partial(backtest, market), chosen)
