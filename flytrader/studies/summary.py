"""One flat mapping of everything that is measured about a run."""

from typing import Any

from flytrader.core.text import plain
from flytrader.engine.record import Record
from flytrader.reports.foresight import foresight_of
from flytrader.reports.performance import performance
from flytrader.studies.luck import Luck


def summary_of(record: Record, luck: Luck, weeks: slice = slice(None)) -> dict[str, Any]:
    """Plain numbers; one that is undefined is None. Foresight covers the whole record."""
    one_day, five_days = foresight_of(record)
    summary: dict[str, Any] = plain(
        {
            **performance(record, weeks),
            "pickers": len(luck.draws.get("selection", ())),
            "p_selection": luck.p("selection"),
            "p_selection_matched": luck.p("selection_matched"),
            "p_timing": luck.p("timing"),
            "foresight_1_day": one_day.mean,
            "foresight_5_days": five_days.mean,
            "suspected_leak": one_day.suspect or five_days.suspect,
        }
    )
    return summary
