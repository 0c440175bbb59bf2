from pathlib import Path
from typing import Annotated

from typer import Option

from flytrader.cli.options import (
    Assignments,
    Columns,
    Config,
    CostsName,
    Currency,
    DateOrder,
    Decimal,
    Json,
    MarketPath,
    Overwrite,
    RulesName,
)


def command(
    market: MarketPath = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the market there as a standard folder.")
    ] = None,
    overwrite: Overwrite = False,
    currency: Currency = None,
    columns: Columns = None,
    dates: DateOrder = None,
    decimal: Decimal = None,
    rules: RulesName = None,
    costs: CostsName = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Show what a market covers, and what is wrong or doubtful in its data.

    It lists the usable dates, the eligible stocks over time, all that runs set aside, suspected
    splits, stale and missing prices, and signs of survivorship bias.

    Example: flytrader check prices.csv --currency USD --out market
    """
    from flytrader.cli import choices
    from flytrader.cli.output import keeping_stdout_clean
    from flytrader.core.text import to_json
    from flytrader.studies.check import check

    with keeping_stdout_clean(as_json):
        found = check(
            market,
            out=out,
            overwrite=overwrite,
            rules=rules,
            costs=costs,
            config=config,
            settings=choices.assignments(assignments),
            currency=currency,
            columns=columns,
            dates=dates,
            decimal=decimal,
        )
    print(to_json(found.as_dict()) if as_json else found)
