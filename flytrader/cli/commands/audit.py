from functools import partial
from typing import Annotated, Unpack

from typer import Exit, Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.keywords import spelled_out


@spelled_out
def command(
    market: options.MarketPath = None,
    cuts: Annotated[int, Option(metavar="N", help="Days after which the data is altered.")] = 3,
    **chosen: Unpack[options.BacktestOptions],
) -> None:
    """Test a strategy for look-ahead, and show whether the brain chose or the seed did.

    The exit status is 1 if it looks ahead, or if its foresight is suspect.

    Example: flytrader audit tokyo --brain mine.py:momentum --input mine.py:value
    """
    from flytrader.studies.audit.audit import audit

    twin = partial(audit, market, cuts=cuts)
    found = perform(twin, chosen, lambda found: found.summary | found.figures)
    raise Exit(int(found.looks_ahead))
