from typing import Annotated

from typer import Option

from flytrader.cli import options, stage_options


def command(
    market: options.MarketPath = None,
    pretrain: stage_options.Pretrain = None,
    validation: stage_options.Validation = None,
    test: stage_options.Test = None,
    ablations: Annotated[
        bool, Option("--ablations", help="Also run without news, school, love and shorting.")
    ] = False,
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
    """Run the whole study: school, pre-training, validation and a blind test.

    Default stage dates are clipped to the data. The shorting threshold is chosen on validation,
    unless you set brain.short_threshold.

    Example: flytrader train tokyo --rules published --ablations
    """
    from flytrader.cli import choices, output
    from flytrader.data.loading.load import load_market
    from flytrader.reports.run_folder import claim
    from flytrader.studies.configure import chosen_keys, configure
    from flytrader.studies.train.train import train

    with output.keeping_stdout_clean(as_json):
        claim(out, "train", overwrite)
        keys = chosen_keys(
            choices.assignments(assignments), config=config, rules=rules, costs=costs, seed=seed
        )
        configure(keys)  # refuse a bad setting before any slow work
        result = train(
            load_market(market, currency=currency, columns=columns, dates=dates, decimal=decimal),
            pretrain=pretrain,
            validation=validation,
            test=test,
            brain=brain,
            market_brain=market_brain,
            inputs=inputs,
            ablations=ablations,
            settings=keys,
        )
    output.finish(result, result.summary, out, no_report, overwrite, as_json)
