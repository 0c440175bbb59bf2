from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Exit, Option

from flytrader.cli import options
from flytrader.cli.output import perform
from flytrader.core.errors import SettingsError
from flytrader.core.keywords import spelled_out


class _Options(options.StageOptions, options.RangeOptions, options.StudyOptions):
    weights: options.OwnWeights


@spelled_out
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
    **chosen: Unpack[_Options],
) -> None:
    """Retrain from nothing and compare with a record. Exits with 1 if it does not hold.

    A run folder brings its own settings, and `published` the published rules. A weeks.csv holds
    none, so give the options that made it.

    Example: flytrader replay published tokyo --seeds 20
    """
    from flytrader.studies.replay.replay import replay

    stored, out = Path(record).resolve(), chosen["out"]
    if out is not None and stored.exists() and stored.is_relative_to(out.resolve()):
        raise SettingsError("--out would replace the record itself. Give another folder.")
    twin = partial(replay, record, market, seeds=seeds)
    found = perform(twin, chosen, lambda it: it.summary | {"checks": it.document["checks"]})
    raise Exit(int(not found.reproduces))
