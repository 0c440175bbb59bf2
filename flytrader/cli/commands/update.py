from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flytrader.cli import options


def command(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a backtest or an update.")],
    market: Annotated[
        Path | None,
        Argument(
            metavar="[MARKET]",
            help="The newer prices, history included. Left out: the run's own, read again.",
            show_default=False,
        ),
    ] = None,
    end: options.End = None,
    brain: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="The run's stock brain, if it is yours.")
    ] = None,
    market_brain: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="The run's market brain, if it is yours.")
    ] = None,
    inputs: options.OwnInputs = None,
    weights: options.Weights = None,
    scores: options.Scores = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A cost model of yours again, or luck.draws."),
    ] = None,
    currency: options.Currency = None,
    columns: options.Columns = None,
    dates: options.DateOrder = None,
    decimal: options.Decimal = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Continue a saved backtest on newer data, and give the coming week's direction and orders.

    It writes a new run folder, with orders.csv, and leaves RUN as it is.

    Example: flytrader update runs/june tokyo --out runs/december
    """
    from flytrader.cli import choices, output
    from flytrader.core.errors import SettingsError
    from flytrader.reports.run_folder import claim
    from flytrader.studies.configure import chosen_keys
    from flytrader.studies.update.earlier import EarlierRun
    from flytrader.studies.update.update import run_update

    with output.keeping_stdout_clean(as_json):
        stored = EarlierRun(run)
        settings = stored.settings(chosen_keys(choices.assignments(assignments)))
        if out is not None and out.resolve().is_relative_to(run.resolve()):
            raise SettingsError(f"An update leaves {run} as it is. Give --out a folder outside it.")
        claim(out, "backtest", overwrite)
        loaded = stored.market(
            market, currency=currency, columns=columns, dates=dates, decimal=decimal
        )
        newer = {"weights": weights, "scores": scores}
        result = run_update(
            stored,
            loaded,
            settings,
            end,
            brain,
            market_brain,
            inputs,
            newer,
            dates=dates,
            decimal=decimal,
        )
        orders = result.orders.astype({"decided": "str"}).to_dict("records")
    payload = result.summary | result.coming | {"orders": orders}
    output.finish(result, payload, out, no_report, overwrite, as_json)
