from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from flytrader.cli import options
from flytrader.cli.output import keeping_stdout_clean, show, twin_choices
from flytrader.core.keywords import spelled_out


class _Options(options.MarketOptions, options.PresetOptions, options.SettingOptions):
    overwrite: options.Overwrite
    as_json: options.Json


@spelled_out
def command(
    market: options.MarketPath = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the market there as a standard folder.")
    ] = None,
    **chosen: Unpack[_Options],
) -> None:
    """Show what a market covers, and what is wrong or doubtful in its data.

    It lists the usable dates, the eligible stocks over time, all that runs set aside, suspected
    splits, stale and missing prices, and signs of survivorship bias.

    Example: flytrader check prices.csv --currency USD --out market
    """
    from flytrader.studies.check import check

    with keeping_stdout_clean(chosen["as_json"]):
        found = check(market, out=out, overwrite=chosen["overwrite"], **twin_choices(chosen))
    show(found, found.as_dict(), chosen)
