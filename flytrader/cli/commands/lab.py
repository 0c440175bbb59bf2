from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option, Typer

from flytrader.cli import options
from flytrader.cli.output import perform, show, twin_choices
from flytrader.core.keywords import spelled_out

command = Typer(
    help="Run the companion systems on their own tasks, beside their controls.\n\n"
    "Example: flytrader lab forecast AAPL.csv",
    no_args_is_help=True,
    rich_markup_mode=None,
)


class _Options(options.ReadingOptions, options.SettingOptions):
    seed: options.Seed
    as_json: options.Json


class _PatternOptions(options.ReadingOptions, options.SettingOptions, options.SavingOptions): ...


@command.command()
@spelled_out
def charts(
    labels: Annotated[
        Path, Option(metavar="FILE", help="Charts: ticker, date, label and optionally pattern.")
    ],
    market: options.MarketPath = None,
    top: Annotated[
        int, Option(metavar="N", min=0, help="Unlabelled charts to show for each pattern.")
    ] = 5,
    **chosen: Unpack[_Options],
) -> None:
    """Score the FlyHash of charts against your labels, and rank unlabelled charts.

    A chart is the 128 closes up to a date, and its label is accepted or rejected. The hash is
    shown beside plain correlation, ten shuffles of its wiring and a small trained encoder.

    Example: flytrader lab charts market --labels labels.csv --set flyhash.connectome=pn_kc.csv
    """
    from flytrader.studies.lab.charts import lab_charts

    found = lab_charts(market, labels=labels, **twin_choices(chosen))
    show(found.text(top), found.as_dict(), chosen)


@command.command()
@spelled_out
def forecast(
    file: Annotated[
        Path, Argument(metavar="FILE", help="One asset's daily bars, or any market of several.")
    ],
    tickers: Annotated[
        list[str] | None, Option("--ticker", metavar="NAME", help="Only this asset. Repeatable.")
    ] = None,
    **chosen: Unpack[_Options],
) -> None:
    """Compare the microstate network with its classical twin, walking forward.

    Both forecast an asset's 5-day return, and are shown beside the zero forecast and the mean of
    the training days.

    Example: flytrader lab forecast AAPL.csv --set network.scale_target=true
    """
    from flytrader.studies.lab.forecast import lab_forecast

    found = lab_forecast(file, tickers=tickers, **twin_choices(chosen))
    show(found, found.as_dict(), chosen)


@command.command()
@spelled_out
def patterns(market: options.MarketPath = None, **chosen: Unpack[_PatternOptions]) -> None:
    """Find 17 classical chart patterns by their pivots and trend lines.

    It writes the finds, a report that draws the latest, a queue to label for lab charts, and
    scores for factor and backtest.

    Example: flytrader lab patterns market --out found --set patterns.hold_days=10
    """
    from flytrader.studies.lab.patterns import lab_patterns

    perform(partial(lab_patterns, market), chosen)
