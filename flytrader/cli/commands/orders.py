from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import Argument, Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.errors import SettingsError
from flytrader.core.keywords import spelled_out


class _Options(options.BacktestOptions):
    start: Annotated[
        str | None,
        Option(metavar="DATE", help="The first day of the backtest that leads up to it."),
    ]
    end: Annotated[
        str | None, Option(metavar="DATE", help="Decide on this day, not on the prices' last.")
    ]


@spelled_out
def command(
    market: Annotated[
        Path | None,
        Argument(
            metavar="[MARKET]",
            help="A price file or folder. With --run it may be left out.",
            show_default=False,
        ),
    ] = None,
    holdings: Annotated[
        Path | None,
        Option(metavar="FILE", help="Tickers and shares, or a broker's export. Left out: none."),
    ] = None,
    cash: Annotated[
        str | None, Option(metavar="N", help="The money that is not in stocks. Required.")
    ] = None,
    run: Annotated[
        Path | None,
        Option("--run", metavar="RUN", help="Take the strategy from this backtest's folder."),
    ] = None,
    **chosen: Unpack[_Options],
) -> None:
    """Decide on the last day of the prices, and give the orders for what you really hold.

    It writes a new folder, with orders.csv. It sends nothing to a broker.

    Example: flytrader orders prices.csv --weights SPY=0.6,GLD=0.4 --holdings mine.csv --cash 500
    """
    from flytrader.studies.orders.orders import Orders, orders

    def payload(result: Orders) -> dict[str, Any]:
        return result.summary | {"orders": result.run.rows("orders")}

    if run and (out := chosen["out"]) and out.resolve().is_relative_to(run.resolve()):
        raise SettingsError(f"Orders leave {run} as it is. Give --out a folder outside it.")
    perform(partial(orders, market, holdings, cash, run=run), chosen, payload)
