"""Notices dates that have slipped by a day."""

from collections.abc import Iterator

import numpy as np

from flytrader.core.arrays import Dates
from flytrader.data.parts import Finding


def shifted_dates(dates: Dates) -> Iterator[Finding]:
    """Midnight east of London is the day before in UTC, which turns Mondays into Sundays."""
    fridays, sundays = (np.is_busday(dates, day).sum() for day in ("Fri", "Sun"))
    if sundays and not fridays and len(dates) >= 5 and sundays < len(dates) / 2:
        yield Finding(
            "shifted_dates",
            "The prices have Sundays but no Fridays. Unless the exchange trades so, the dates are "
            "a day early from a conversion to UTC, and meet the wrong benchmark and FX. "
            "Export local dates.",
        )
