from flytrader.cli import options


def command(
    market: options.MarketPath = None,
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
    """Trade a strategy over a date range, and measure it against the benchmark after costs.

    Example: flytrader backtest tokyo --start 2024-01-01 --set costs.commission=0.0005
    """
    from flytrader.cli import choices, output
    from flytrader.data.loading.load import load_market
    from flytrader.reports.run_folder import claim
    from flytrader.studies.configure import chosen_keys, configure
    from flytrader.studies.run.backtest import run_backtest, settings_for
    from flytrader.studies.run.strategy import Strategy

    with output.keeping_stdout_clean(as_json):
        keys = chosen_keys(
            choices.assignments(assignments), config=config, rules=rules, costs=costs, seed=seed
        )
        configure(keys)  # refuse a bad setting or folder before any slow work
        claim(out, "backtest", overwrite)
        loaded = load_market(
            market, currency=currency, columns=columns, dates=dates, decimal=decimal
        )
        strategy = Strategy.of(
            loaded,
            brain,
            market_brain,
            inputs,
            weights,
            scores,
            checkpoint,
            dates=dates,
            decimal=decimal,
        )
        settings = settings_for(strategy, keys)
        result = run_backtest(loaded, strategy, settings, start, end, reseed=True)
    output.finish(result, result.summary, out, no_report, overwrite, as_json)
