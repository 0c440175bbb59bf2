"""When a cell is chosen, and on which days' results."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Ints
from flytrader.core.errors import SettingsError, nearest
from flytrader.data.panel.panel import Panel

REFIT, FIRST_WINDOW, MEASURE = "3m", "2y", "sharpe"
MEASURES = ("sharpe", "return", "information_ratio")
SHORTEST_WINDOW = 20
_LONGEST_WAIT = 21
_DAYS = {"": 1, "d": 1, "w": 5, "m": 21, "y": 252}
_LENGTH = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(|d(?:ays?)?|w(?:eeks?)?|m(?:onths?)?|y(?:ears?)?)")


def _trading_days(name: str, given: Any, least: int) -> int:
    match = _LENGTH.fullmatch(str(given).strip().lower())
    if match is None or (days := round(float(match[1]) * _DAYS[match[2][:1]])) < least:
        raise SettingsError(
            f"{name} cannot be {given!r:.60}. Give trading days, from {least}, or a length such as "
            "13w, 6m or 2y."
        )
    return days


class Walk(NamedTuple):
    """Lengths are in trading days. Without `window`, a choice uses all earlier days."""

    refit: int
    first_window: int
    window: int | None
    measure: str

    @staticmethod
    def of(refit: Any, first_window: Any, window: Any, measure: Any) -> "Walk":
        if (name := str(measure).strip().lower().replace("-", "_")) not in MEASURES:
            raise SettingsError(
                f"There is no measure {measure!r:.60}. Did you mean {nearest(name, MEASURES)}? "
                f"Choose from {', '.join(MEASURES)}."
            )
        if window is not None:
            window = _trading_days("window", window, SHORTEST_WINDOW)
        if first_window is None:
            first_window = window or FIRST_WINDOW
        first_window = _trading_days("first_window", first_window, SHORTEST_WINDOW)
        return Walk(_trading_days("refit", refit, 1), first_window, window, name)

    def refit_rows(self, panel: Panel, first: int, last: int, decisions: Ints) -> Ints:
        """From `first`, where all cells run. Each waits up to a month for a cell's decision."""
        step, opening, wait = (
            _bars(panel, days) for days in (self.refit, self.first_window, _LONGEST_WAIT)
        )
        due = np.arange(first + opening, last + 1, step)
        following = np.append(decisions, len(panel.dates) + wait)[decisions.searchsorted(due)]
        rows = np.unique(np.minimum(following, due + wait))
        if not len(rows) or rows[0] >= last:
            raise self.too_short(panel, first, last)
        return rows[rows <= last]

    def too_short(self, panel: Panel, first: int, last: int) -> SettingsError:
        return SettingsError(
            f"The cells can all run from {panel.dates[first]} to {panel.dates[last]}, which leaves "
            f"nothing to trade after a first window of {self.first_window:,} trading days. Give a "
            "longer range, or a shorter --first-window."
        )

    def windows(self, panel: Panel, first: int, refits: Ints) -> tuple[Ints, Ints]:
        """The rows between whose closes each choice is measured.

        They end the day before it: a day's own equity may use exchange rates that came later.
        """
        lasts = refits - 1
        reach = len(panel.dates) if self.window is None else _bars(panel, self.window)
        return np.maximum(lasts - reach, first), lasts


def _bars(panel: Panel, days: int) -> int:
    return math.ceil(days / panel.bar_days)
