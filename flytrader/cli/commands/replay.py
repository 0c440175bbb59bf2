from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from flytrader.cli import options, stage_options

DOES_NOT_HOLD = 1


def command(
    record: Annotated[
        str,
        Argument(
            metavar="RECORD", help="A run folder, another program's weeks.csv, or: published."
        ),
    ],
    market: Annotated[
        Path | None,
        Argument(
            metavar="[MARKET]",
            help="The record's prices. Left out: a run folder's own.",
            show_default=False,
        ),
    ] = None,
    seeds: Annotated[
        int, Option(metavar="N", help="With published: place its return among N replications.")
    ] = 0,
    pretrain: stage_options.Pretrain = None,
    validation: stage_options.Validation = None,
    test: stage_options.Test = None,
    start: options.Start = None,
    end: options.End = None,
    brain: options.BrainName = None,
    market_brain: options.MarketBrainName = None,
    inputs: options.OwnInputs = None,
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
    """Retrain from nothing and compare with a record. Exits with 1 if it does not hold.

    A run folder brings its own settings, and `published` the published rules. A weeks.csv holds
    none, so give the options that made it.

    Example: flytrader replay published tokyo --seeds 20
    """
    from flytrader.cli import choices, output
    from flytrader.core.errors import SettingsError
    from flytrader.reports.run_folder import claim
    from flytrader.studies.replay.replay import replay

    with output.keeping_stdout_clean(as_json):
        stored = Path(record).resolve()
        if out is not None and stored.exists() and stored.is_relative_to(out.resolve()):
            raise SettingsError("--out would replace the record itself. Give another folder.")
        claim(out, "replay", overwrite)
        result = replay(
            record,
            market,
            seeds=seeds,
            pretrain=pretrain,
            validation=validation,
            test=test,
            start=start,
            end=end,
            brain=brain,
            market_brain=market_brain,
            inputs=inputs,
            costs=costs,
            rules=rules,
            config=config,
            settings=choices.assignments(assignments),
            seed=seed,
            currency=currency,
            columns=columns,
            dates=dates,
            decimal=decimal,
        )
    payload = result.summary | {"checks": result.run.document["checks"]}
    output.finish(result, payload, out, no_report, overwrite, as_json)
    if not result.reproduces:
        raise Exit(DOES_NOT_HOLD)
