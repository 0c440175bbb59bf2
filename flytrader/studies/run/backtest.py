"""A backtest: school, paper trading on the history, then the run itself."""

from typing import Any, Unpack

from flytrader.core.keywords import spelled_out
from flytrader.engine.events import Listener
from flytrader.studies.luck.other_seeds import OtherSeeds
from flytrader.studies.run.choices import BacktestChoices
from flytrader.studies.run.driver import drive
from flytrader.studies.run.first_run import compiling_ahead
from flytrader.studies.run.job import Job
from flytrader.studies.run.result import Preferences, Result
from flytrader.studies.run.stages import one_stage


@spelled_out
def backtest(
    market: Any = None, *, listener: Listener | None = None, **choices: Unpack[BacktestChoices]
) -> Result:
    """Trade a strategy from `start` to `end`, both included, and measure it after costs.

    `market` is anything that `load_market` takes, with its options. The strategy is the fly,
    unless one is given: a `brain` (a name, "FILE.py:NAME", a function of a `Week`, or a class that
    learns), target `weights`, or `scores` to rank by (each a file, or a DataFrame of dates by
    tickers). `weights` may also be code, as a brain is. `portfolio` turns scores into weights:
    "book", "optimal", or a function of a `Week` and the scores.
    `settings` holds dotted keys, such as {"book.size": 10}, and is applied last.
    `listener` is called with each event of `flytrader.engine.events`. Nothing is written until
    `Result.save`.
    """
    with compiling_ahead(given_weights=choices.get("weights") is not None):
        return run_backtest(Job.of(market, one_stage(choices), choices), listener, reseed=True)


def run_backtest(job: Job, listener: Listener | None = None, reseed: bool = False) -> Result:
    """`reseed` also runs the other seeds."""
    seeds, preferences = OtherSeeds(job, reseed), Preferences()
    course = drive(job, listener=listener, watch=preferences.note).with_weeks()
    return Result(job, course, preferences, seeds.returns(drive, course))
