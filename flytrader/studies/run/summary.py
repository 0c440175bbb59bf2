"""One flat mapping of everything that is measured about a run."""

from collections.abc import Sequence
from typing import Any

from flytrader.core.text import plain
from flytrader.engine.record import Record
from flytrader.reports.measures.doubts import without_doubtful
from flytrader.reports.measures.foresight import foresight_of
from flytrader.reports.measures.foresight_limits import summary_key
from flytrader.reports.measures.performance import performance
from flytrader.studies.luck.lead import Stakes
from flytrader.studies.luck.luck import SELECTION_TESTS, Luck


def summary_of(
    record: Record, luck: Luck, weeks: slice = slice(None), other_seeds: Sequence[Any] = ()
) -> dict[str, Any]:
    """Plain numbers; one that is undefined is None. Foresight covers the whole record."""
    foresight = foresight_of(record)
    may_stray = record.top_books is None and record.panel.market.membership is not None
    summary: dict[str, Any] = plain(
        {
            **(figures := performance(record, weeks)),
            **without_doubtful(record, weeks, figures["years"]),
            "other_seeds": other_seeds,
            "annual_lead": luck.annual_lead("selection"),
            "annual_lead_matched": luck.annual_lead("selection_matched"),
            "pickers": len(luck.draws.get("selection", ())),
            **{f"p_{test}": luck.p(test) for test in (*SELECTION_TESTS, "timing")},
            **{summary_key(found.days): found.mean for found in foresight},
            "suspected_leak": any(found.suspect for found in foresight),
            "outside_membership": Stakes(record, weeks).outside_membership if may_stray else None,
        }
    )
    return summary
