from typing import Annotated

from typer import Option

from flytrader.cli import options


def command(
    market: options.MarketPath = None,
    placebos: Annotated[int, Option(metavar="N", help="Copies with nothing to find.")] = 100,
    planted: Annotated[
        int, Option(metavar="N", help="Copies for each strength; 0 skips the power curve.")
    ] = 20,
    strengths: Annotated[
        str, Option(metavar="A,B,...", help="The signal's correlations with next week's returns.")
    ] = "0.01,0.02,0.04,0.08",
    signal: Annotated[
        str, Option(metavar="momentum|reversal", help="The signal to plant.")
    ] = "momentum",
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
    """Measure the luck tests' false alarms and power, by retraining on copies of a market.

    Example: flytrader calibrate tokyo --start 2024-01-01 --placebos 200 --strengths 0.02,0.05
    """
    from flytrader.cli import choices, output
    from flytrader.data.loading.load import load_market
    from flytrader.reports.run_folder import claim
    from flytrader.studies.calibrate import Design, run_calibration, settings_of
    from flytrader.studies.configure import chosen_keys
    from flytrader.studies.run.strategy import Strategy

    with output.keeping_stdout_clean(as_json):
        design = Design.of(placebos, planted, strengths, signal)
        typed = choices.assignments(assignments)
        chosen = settings_of(chosen_keys(typed, config=config, rules=rules, costs=costs, seed=seed))
        claim(out, "calibrate", overwrite)
        loaded = load_market(
            market, currency=currency, columns=columns, dates=dates, decimal=decimal
        )
        strategy = Strategy.of(loaded, brain, market_brain, inputs)
        result = run_calibration(loaded, strategy, chosen, design, start, end)
    output.finish(result, result.summary, out, no_report, overwrite, as_json)
