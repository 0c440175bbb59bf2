"""Fits a strategy to the market's calendar: its closed days, and the length of its bars."""

from dataclasses import replace

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Dates
from flytrader.core.days import ONE_DAY
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.memo import Memo
from flytrader.data.loading.targets import Targets
from flytrader.data.panel.calendars import bar_name
from flytrader.data.panel.panel import Panel
from flytrader.studies.run.strategy import Strategy


def fitted_to(panel: Panel, strategy: Strategy, settings: Settings) -> Strategy:
    """The strategy, with weights or scores of a closed day made to fill on the next open one."""
    if strategy.weights is None:
        panel.require_daily("a brain or a ranking of scores", "trade given --weights")
    has_opens = settings.fills_at == "next_open" and panel.market.open is not None
    if panel.bar_days > 1 and not (has_opens or settings.fills_at == "close"):
        raise SettingsError(
            f"{panel.market.name} has {bar_name(panel.bar_days)} bars, so an order for the next "
            "close would fill a whole bar late. Give opens with fills.at=next_open, or "
            "--set fills.at=close."
        )
    given = strategy.weights or strategy.scores
    if given is None or given.fixed:
        return strategy

    def fitted() -> Targets:
        dates = fitted_dates(panel, given.dates, settings)
        return given if dates is given.dates else given._replace(dates=dates)

    # Keeping the targets too keeps their id from passing to other ones.
    _, moved = panel.memo.keep("moved targets", lambda: Memo(2)).keep(
        (id(given), settings.fills_at == "close"), lambda: (given, fitted())
    )
    return replace(strategy, weights=moved) if strategy.weights else replace(strategy, scores=moved)


def fitted_dates(panel: Panel, given: Dates, settings: Settings) -> Dates:
    """Each moves to the last bar before it, if no later one can have opened by then."""
    at_daily_closes = settings.fills_at == "close" and panel.bar_days == 1
    if at_daily_closes or not settings.rules.own_calendars:
        return given
    days = panel.dates
    rows = np.searchsorted(days, given, "right") - 1
    ends = panel.bar_ends[rows]
    idle = np.busday_count(ends + ONE_DAY, given + ONE_DAY) <= 0
    if panel.bar_days == 1:  # after the data's end, only a weekend is known to be closed
        idle = (rows < len(days) - 1) | (idle & np.is_busday(days[-10:]).all())
    dates = np.where((rows >= 0) & idle, days[rows], given)
    if np.array_equal(dates, given):
        return given
    if 1 < panel.bar_days < 21 and panel.bar_ends is not days:
        raise DataError(
            f"The bars of {panel.market.name} are dated by Mondays, which may begin or end them, "
            f"so it is unclear when the weights of {given[dates != given][0]} can "
            "fill. Date each by the last bar whose close it knew."
        )
    return dates


def opening_day(asked: Targets, fitted: Targets, start: str | None) -> str | None:
    """`start`; or the close before it, if the first weights from then on are dated by that."""
    if start is None:
        return None
    later = fitted.dates[asked.dates >= np.datetime64(start)]
    return min([start, *map(str, later[:1])])
