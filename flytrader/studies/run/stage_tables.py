"""A record's tables, for all the stages of a course."""

import numpy as np
import pandas as pd

from flytrader.engine.record import Record
from flytrader.reports.measures import tables
from flytrader.reports.text_columns import text_column
from flytrader.studies.run.driver import Course
from flytrader.studies.run.stages import BACKTEST


def _with_stages(table: pd.DataFrame, record: Record, at_the_close: bool) -> pd.DataFrame:
    """A row belongs to the latest decision; on a decision's own day, only if made at its close."""
    weeks = record.periods
    decided = record.panel.dates[record.boundaries[0]]
    days = table["date"].to_numpy().astype(decided.dtype)
    latest = decided.searchsorted(days, "right" if at_the_close else "left") - 1
    stages = text_column(record.stages[:weeks]).take(np.maximum(latest, 0))
    return table.assign(stage=stages)


def table_of(name: str, course: Course) -> pd.DataFrame:
    """The table `name` of each account, end to end; of `holdings`, the last account's.

    The study's tables say to which stage each row belongs.
    """
    if name == "holdings":
        return tables.holdings_table(course.records[-1])

    def of(record: Record) -> pd.DataFrame:
        if name == "brain":
            assert course.trader is not None
            return tables.brain_table(record, course.trader.untils)
        table: pd.DataFrame = getattr(tables, f"{name}_table")(record)
        if "stage" in table or BACKTEST in course.stages:
            return table
        at_the_close = name in ("days", "targets") or record.settings.fills_at == "close"
        return _with_stages(table, record, at_the_close)

    first, *later = map(of, course.records)
    return pd.concat([first, *later], ignore_index=True) if later else first
