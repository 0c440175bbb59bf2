"""A replay: retrain from nothing, and compare with a record."""

from pathlib import Path
from typing import Any, Unpack

from flytrader.core.errors import DataError, SettingsError
from flytrader.core.keywords import spelled_out
from flytrader.reports.run_folder import DOCUMENT
from flytrader.studies.replay.own_run import replay_run
from flytrader.studies.replay.published import replay_published
from flytrader.studies.replay.result import Replay, ReplayRequest
from flytrader.studies.replay.weeks_file import replay_weeks
from flytrader.studies.run.choices import (
    BrainChoices,
    RangeChoices,
    ReadingChoices,
    SettingChoices,
    StageChoices,
)

PUBLISHED = "published"
MOST_SEEDS = 10_000


class ReplayChoices(
    StageChoices, RangeChoices, BrainChoices, SettingChoices, ReadingChoices, total=False
):
    weights: Any


@spelled_out
def replay(
    record: Any, market: Any = None, *, seeds: int = 0, **choices: Unpack[ReplayChoices]
) -> Replay:
    """Retrain from nothing, school included, and compare with `record`, which is one of:

    - A run folder, compared bit for bit. `market` and the settings default to the run's own. Your
      own brains, inputs and cost models must be given again.
    - Another program's weekly record (a file or a DataFrame of date, direction, net and perhaps
      stage), compared within the bounds of round-off. Give its market and its settings.
    - "published": the school's exams, the table of results and, if `market` covers its dates,
      the blind test. `seeds` also places the published return among that many replications.

    The other arguments are those of `train` and `backtest`. The result is true if `reproduces` is.
    """
    if not isinstance(seeds, int) or not 0 <= seeds <= MOST_SEEDS:
        raise SettingsError(f"--seeds is {seeds!r}; give a whole number up to {MOST_SEEDS:,}.")
    request = ReplayRequest(market, seeds, choices)
    if isinstance(record, str) and record.lower() == PUBLISHED:
        return replay_published(request)
    if isinstance(record, str | Path):
        if not (record := Path(record)).exists():
            raise DataError(
                f"There is no {record}. Give a run folder, a weeks.csv, or the word {PUBLISHED}."
            )
        if record.is_dir() or record.name == DOCUMENT:
            return replay_run(record if record.is_dir() else record.parent, request)
    return replay_weeks(record, request)
