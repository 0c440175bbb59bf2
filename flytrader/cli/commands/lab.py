from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from flytrader.cli.options import (
    Assignments,
    Columns,
    Config,
    Currency,
    DateOrder,
    Decimal,
    Json,
    MarketPath,
    Seed,
)

command = Typer(
    help="Run the companion systems on their own tasks, beside their controls.\n\n"
    "Example: flytrader lab forecast AAPL.csv",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@command.command()
def charts(
    labels: Annotated[
        Path, Option(metavar="FILE", help="Charts: ticker, date, label and optionally pattern.")
    ],
    market: MarketPath = None,
    top: Annotated[
        int, Option(metavar="N", min=0, help="Unlabelled charts to show for each pattern.")
    ] = 5,
    currency: Currency = None,
    columns: Columns = None,
    dates: DateOrder = None,
    decimal: Decimal = None,
    config: Config = None,
    assignments: Assignments = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Score the FlyHash of charts against your labels, and rank unlabelled charts.

    A chart is the 128 closes up to a date, and its label is accepted or rejected. The hash is
    shown beside plain correlation, ten shuffles of its wiring and a small trained encoder.

    Example: flytrader lab charts market --labels labels.csv --set flyhash.connectome=pn_kc.csv
    """
    from flytrader.cli import choices
    from flytrader.core.text import to_json
    from flytrader.studies.lab.charts import lab_charts

    found = lab_charts(
        market,
        labels=labels,
        config=config,
        seed=seed,
        settings=choices.assignments(assignments),
        currency=currency,
        columns=columns,
        dates=dates,
        decimal=decimal,
    )
    print(to_json(found.as_dict()) if as_json else found.text(top))


@command.command()
def forecast(
    file: Annotated[
        Path, Argument(metavar="FILE", help="One asset's daily bars, or any market of several.")
    ],
    tickers: Annotated[
        list[str] | None, Option("--ticker", metavar="NAME", help="Only this asset. Repeatable.")
    ] = None,
    currency: Currency = None,
    columns: Columns = None,
    dates: DateOrder = None,
    decimal: Decimal = None,
    config: Config = None,
    assignments: Assignments = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Compare the microstate network with its classical twin, walking forward.

    Both forecast an asset's 5-day return, and are shown beside the zero forecast and the mean of
    the training days.

    Example: flytrader lab forecast AAPL.csv --set network.scale_target=true
    """
    from flytrader.cli import choices
    from flytrader.core.text import to_json
    from flytrader.studies.lab.forecast import lab_forecast

    found = lab_forecast(
        file,
        tickers=tickers,
        config=config,
        seed=seed,
        settings=choices.assignments(assignments),
        currency=currency,
        columns=columns,
        dates=dates,
        decimal=decimal,
    )
    print(to_json(found.as_dict()) if as_json else found)
