from contextlib import nullcontext
from typing import Annotated, Unpack

from typer import Option

from flytrader.cli import options
from flytrader.cli.output import keeping_stdout_clean, show, twin_choices
from flytrader.core.keywords import spelled_out


@spelled_out
def command(
    market: options.MarketPath = None,
    grid: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=A,B,C",
            help="Values of a setting, or of market, brain, portfolio, weights, start, end, rules "
            "or costs. Repeatable: every combination runs.",
        ),
    ] = None,
    seeds: options.Seeds = None,
    scheduler: options.Scheduler = None,
    fresh: options.Fresh = False,
    **chosen: Unpack[options.BacktestOptions],
) -> None:
    """Run many backtests into one table, corrected for the number of trials.

    Without --grid or --seeds it varies the commission, the capital, the seed and the starting
    day, one at a time. A sweep that was stopped goes on when you give the same command.

    Example: flytrader sweep tokyo --grid costs.commission=0,0.001,0.002 --seeds 5
    """
    from flytrader.cli.choices import grid_of
    from flytrader.reports.run_folder import claim, new_run_folder
    from flytrader.studies.sweep.sweep import sweep

    # The twin saves it, since finished cells stay on disk until they are safe in the run folder.
    if chosen["out"] is None:
        claim(None)
    place = new_run_folder("sweep") if chosen["out"] is None else nullcontext(chosen["out"])
    with place as out, keeping_stdout_clean(chosen["as_json"]):
        swept = sweep(
            market,
            grid_of(grid),
            seeds=seeds,
            scheduler=scheduler,
            fresh=fresh,
            out=out,
            overwrite=chosen["overwrite"],
            report=not chosen["no_report"],
            **twin_choices(chosen),
        )
    show(swept, swept.summary, chosen, out)
