from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import Argument, Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.errors import SettingsError
from flytrader.core.keywords import spelled_out


class _Options(options.GivenOptions, options.MarketOptions, options.SavingOptions):
    end: options.End
    portfolio: options.PortfolioName
    inputs: options.OwnInputs
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Your cost model again, a moved connectome, or luck.draws.",
        ),
    ]


@spelled_out
def command(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a backtest or an update.")],
    market: Annotated[
        Path | None,
        Argument(
            metavar="[MARKET]",
            help="The newer prices, history included. Left out: the run's own, read again.",
            show_default=False,
        ),
    ] = None,
    brain: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="The run's stock brain, if it is yours.")
    ] = None,
    market_brain: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="The run's market brain, if it is yours.")
    ] = None,
    **chosen: Unpack[_Options],
) -> None:
    """Continue a saved backtest on newer data, and give the coming week's direction and orders.

    It writes a new run folder, with orders.csv, and leaves RUN as it is.

    Example: flytrader update runs/june tokyo --out runs/december
    """
    from flytrader.studies.update.update import Update, update

    def payload(result: Update) -> dict[str, Any]:
        orders = result.orders.assign(decided=result.orders["decided"].dt.date).to_dict("records")
        return result.summary | result.coming | {"orders": orders}

    if (out := chosen["out"]) is not None and out.resolve().is_relative_to(run.resolve()):
        raise SettingsError(f"An update leaves {run} as it is. Give --out a folder outside it.")
    perform(
        partial(update, run, market, brain=brain, market_brain=market_brain),
        chosen,
        payload,
    )
