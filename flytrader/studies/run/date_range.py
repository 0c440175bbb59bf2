"""From the dates that a user asks for to rows of the panel."""

from typing import Any

import numpy as np

from flytrader.core.days import parse_day
from flytrader.core.errors import SettingsError
from flytrader.core.settings.rules import Rules
from flytrader.data.panel.panel import Panel

HOLIDAYS = np.timedelta64(7, "D")  # a date this near the data's edge may just be a closed day


def _within(panel: Panel, day: Any, what: str) -> np.datetime64:
    parsed: np.datetime64 = parse_day(day)
    if not panel.dates[0] - HOLIDAYS <= parsed <= panel.dates[-1] + HOLIDAYS:
        raise SettingsError(
            f"The {what}, {parsed}, is outside the data. The usable range is {panel.dates[0]} "
            f"to {panel.dates[-1]}."
        )
    return parsed


def first_row(panel: Panel, start: Any) -> int:
    """The first trading day on or after `start`."""
    return int(np.searchsorted(panel.dates, _within(panel, start, "start")))


def last_row(panel: Panel, end: Any) -> int:
    """The last trading day on or before `end`; the data's last if `end` is None."""
    if end is None:
        return len(panel.dates) - 1
    return int(np.searchsorted(panel.dates, _within(panel, end, "end"), side="right")) - 1


def require_days(panel: Panel, first: int, last: int) -> None:
    """Refuse a run of fewer than two days, or one that the benchmark or FX does not cover."""
    if first >= last:
        start, end = panel.dates.take((first, last), mode="clip")
        raise SettingsError(
            f"A run needs at least two trading days, and this one would start on {start} and end "
            f"on {end}. The usable range is {panel.dates[0]} to {panel.dates[-1]}."
        )
    panel.require_cover(first, last)


def thin_days(panel: Panel, rules: Rules, history: int, last: int) -> int:
    """The first days, on which under half as many stocks have a price as `history` days later.

    They do not count as history, since a book would start among the few. It is 0 if that would
    leave nothing to trade before row `last`.
    """
    thin = 0
    while rules.broad_start and thin + history < last:
        priced = np.count_nonzero(~np.isnan(panel.close[thin : thin + history + 1]), axis=1)
        if not (more := int(np.argmax(2 * priced >= priced[-1]))):
            return thin
        thin += more
    return 0


def first_valued_row(panel: Panel) -> int:
    """The first row on which every currency has an exchange rate."""
    rates = panel.known_fx_rate + panel.turnover_rates((panel.money.account,))
    return int(np.count_nonzero(np.isnan(rates).any(axis=1)))
