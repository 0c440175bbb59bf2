from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.errors import SettingsError
from flytrader.core.keywords import spelled_out


class _Options(options.BrainOptions, options.MarketOptions, options.SavingOptions):
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="For a training run: a cost model of yours."),
    ]


@spelled_out
def command(
    run: Annotated[
        Path, Argument(metavar="RUN", help="The folder of a backtest, an update or a training run.")
    ],
    market: Annotated[
        Path | None,
        Argument(
            metavar="[MARKET]",
            help="The run's prices. Left out: its own, read again.",
            show_default=False,
        ),
    ] = None,
    styles: Annotated[
        list[str] | None,
        Option("--style", metavar="NAME", help="A built-in input, for the usual six. Repeatable."),
    ] = None,
    **chosen: Unpack[_Options],
) -> None:
    """Split a run's return into market, currency, styles, groups, the stocks' own, and costs.

    It writes a new folder, and leaves RUN as it is. Only a training run needs your own code again.

    Example: flytrader explain runs/june tokyo --groups sectors.csv
    """
    from flytrader.studies.explain.explain import explain

    stored = run.parent if run.is_file() else run
    if (out := chosen["out"]) is not None and out.resolve().is_relative_to(stored.resolve()):
        raise SettingsError(f"Explaining leaves {stored} as it is. Give --out a folder outside it.")
    perform(partial(explain, run, market, styles=styles or None), chosen)
