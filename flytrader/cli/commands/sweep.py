from contextlib import ExitStack
from typing import Annotated, Any

from typer import Option

from flytrader.cli import options


def _axes(typed: list[str] | None) -> dict[str, list[Any]]:
    from flytrader.cli.choices import setting_value, split_assignment
    from flytrader.core.errors import SettingsError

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


def command(
    market: options.MarketPath = None,
    grid: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=A,B,C",
            help="Values of a setting, or of market, brain, start, end, rules or costs. "
            "Repeatable: every combination runs.",
        ),
    ] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Run each with N seeds.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, not on local cores.")
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Run again the cells that an earlier try finished.")
    ] = False,
    start: options.Start = None,
    end: options.End = None,
    brain: options.BrainName = None,
    market_brain: options.MarketBrainName = None,
    inputs: options.OwnInputs = None,
    weights: options.Weights = None,
    scores: options.Scores = None,
    checkpoint: options.Checkpoint = None,
    costs: options.CostsName = None,
    rules: options.RulesName = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    currency: options.Currency = None,
    columns: options.Columns = None,
    dates: options.DateOrder = None,
    decimal: options.Decimal = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Run many backtests into one table, corrected for the number of trials.

    Without --grid or --seeds it varies the commission, the capital, the seed and the starting
    day, one at a time. A sweep that was stopped goes on when you give the same command.

    Example: flytrader sweep tokyo --grid costs.commission=0,0.001,0.002 --seeds 5
    """
    from flytrader.cli import choices, output
    from flytrader.studies.sweep.plan import SweepRequest, plan_of
    from flytrader.studies.sweep.sweep import running

    chosen = {"market": market, "brain": brain, "market_brain": market_brain}
    with ExitStack() as stack:
        with output.keeping_stdout_clean(as_json):
            request = SweepRequest(
                chosen | {"start": start, "end": end, "rules": rules, "costs": costs},
                {"inputs": inputs, "weights": weights, "scores": scores, "checkpoint": checkpoint},
                choices.assignments(assignments),
                config,
                seed,
                {"currency": currency, "columns": columns, "dates": dates, "decimal": decimal},
            )
            plan = plan_of(request, _axes(grid), seeds)
            finished = running(plan, None, scheduler, out, overwrite, fresh)
            swept, replaces = stack.enter_context(finished)
        output.finish(swept, swept.summary, out, no_report, replaces, as_json)
