from typing import Annotated, Unpack

from typer import Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.keywords import spelled_out


@spelled_out
def command(
    market: options.MarketPath = None,
    grid: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=A,B,C",
            help="Values to choose among: of params.NAME, of another setting, or of brain. "
            "Repeatable: every combination is a cell.",
        ),
    ] = None,
    refit: Annotated[
        str, Option(metavar="LENGTH", help="How often to choose: trading days, or 13w, 6m, 1y.")
    ] = "3m",
    first_window: Annotated[
        str | None,
        Option(metavar="LENGTH", help="Results before the first choice; 2y, or --window."),
    ] = None,
    window: Annotated[
        str | None,
        Option(metavar="LENGTH", help="Choose on only the latest results; on all if left out."),
    ] = None,
    measure: Annotated[
        str, Option(metavar="NAME", help="sharpe, return or information_ratio, after costs.")
    ] = "sharpe",
    seeds: options.Seeds = None,
    scheduler: options.Scheduler = None,
    fresh: options.Fresh = False,
    **chosen: Unpack[options.BacktestOptions],
) -> None:
    """Walk forward: choose among a grid's cells on earlier results, and trade each choice.

    One account follows the choices and pays for each switch. The result is that account's, beside
    the best cell in hindsight.

    Example: flytrader tune tokyo --brain mine.py:trend --grid params.lookback=20,60,120
    """
    from flytrader.cli.choices import grid_of
    from flytrader.studies.tune.tune import tune

    walk = {"refit": refit, "first_window": first_window, "window": window, "measure": measure}
    cells = {"grid": grid_of(grid), "seeds": seeds, "scheduler": scheduler, "fresh": fresh}
    perform(tune, {"market": market, **walk, **cells, **chosen})
