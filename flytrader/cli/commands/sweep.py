from contextlib import nullcontext
from typing import Annotated, Any, Unpack

from typer import Option

from flytrader.cli import options
from flytrader.cli.output import keeping_stdout_clean, show, twin_choices
from flytrader.core.errors import SettingsError
from flytrader.core.keywords import spelled_out


def _axes(typed: list[str] | None) -> dict[str, list[Any]]:
    from flytrader.cli.choices import setting_value, split_assignment

    axes = {}
    for assignment in typed or ():
        key, text = split_assignment(assignment, "--grid")
        if key in axes:
            raise SettingsError(f"{key} is varied twice. Give all its values in one --grid.")
        values = text.split(";" if ";" in text else ",")
        if not all(value.strip() for value in values):
            raise SettingsError(f"--grid {assignment} has an empty value. Write KEY=A,B,C.")
        axes[key] = [setting_value(key, value) for value in values]
    return axes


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
    seeds: Annotated[int | None, Option(metavar="N", help="Run each with N seeds.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, not on local cores.")
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Run again the cells that an earlier try finished.")
    ] = False,
    **chosen: Unpack[options.BacktestOptions],
) -> None:
    """Run many backtests into one table, corrected for the number of trials.

    Without --grid or --seeds it varies the commission, the capital, the seed and the starting
    day, one at a time. A sweep that was stopped goes on when you give the same command.

    Example: flytrader sweep tokyo --grid costs.commission=0,0.001,0.002 --seeds 5
    """
    from flytrader.reports.run_folder import claim, new_run_folder
    from flytrader.studies.sweep.sweep import sweep

    # The twin saves it, since finished cells stay on disk until they are safe in the run folder.
    if chosen["out"] is None:
        claim(None)
    place = new_run_folder("sweep") if chosen["out"] is None else nullcontext(chosen["out"])
    with place as out, keeping_stdout_clean(chosen["as_json"]):
        swept = sweep(
            market,
            _axes(grid),
            seeds=seeds,
            scheduler=scheduler,
            fresh=fresh,
            out=out,
            overwrite=chosen["overwrite"],
            report=not chosen["no_report"],
            **twin_choices(chosen),
        )
    show(swept, swept.summary, chosen, out)
