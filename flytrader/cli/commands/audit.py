from typing import Annotated

from typer import Exit, Option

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
    cuts: Annotated[int, Option(metavar="N", help="Days after which the data is altered.")] = 3,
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
    """Test a strategy for look-ahead, and show whether the brain chose or the seed did.

    The exit status is 1 if it looks ahead, or if its foresight is suspect.

    Example: flytrader audit tokyo --brain mine.py:momentum --input mine.py:value
    """
    from flytrader.cli import choices, output
    from flytrader.data.loading.load import load_market
    from flytrader.reports.run_folder import claim
    from flytrader.studies.audit.audit import run_audit
    from flytrader.studies.configure import chosen_keys, configure
    from flytrader.studies.run.backtest import settings_for
    from flytrader.studies.run.strategy import Strategy

    with output.keeping_stdout_clean(as_json):
        keys = chosen_keys(
            choices.assignments(assignments), config=config, rules=rules, costs=costs, seed=seed
        )
        configure(keys)
        claim(out, "audit", overwrite)
        reading = {"dates": dates, "decimal": decimal}
        loaded = load_market(market, currency=currency, columns=columns, **reading)
        given = (brain, market_brain, inputs, weights, scores, checkpoint)
        strategy = Strategy.of(loaded, *given, **reading)
        found = run_audit(loaded, strategy, inputs, settings_for(strategy, keys), start, end, cuts)
    output.finish(found, found.summary | found.figures, out, no_report, overwrite, as_json)
    raise Exit(int(found.looks_ahead))
