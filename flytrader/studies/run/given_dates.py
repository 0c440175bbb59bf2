"""Fits a strategy to the market's calendar: its closed days, and the length of its bars."""

from dataclasses import replace

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError
from flytrader.core.memo import Memo
from flytrader.data.loading.targets import Targets
from flytrader.data.panel.calendars import are_period_starts, bar_name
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
    if given is None or settings.fills_at == "close" or not settings.rules.own_calendars:
        return strategy
    if panel.bar_days > 1 and not are_period_starts(panel.dates, panel.bar_days):
        return strategy  # the next bar opened before their date
    # Keeping the targets too keeps their id from passing to other ones.
    _, moved = panel.memo.keep("moved targets", lambda: Memo(2)).keep(
        id(given), lambda: (given, _moved_back(panel, given))
    )
    return replace(strategy, weights=moved) if strategy.weights else replace(strategy, scores=moved)


def _moved_back(panel: Panel, given: Targets) -> Targets:
    """Dated by the close before. After the data's end, only a weekend is known to be closed."""
    days, end = panel.dates, panel.dates[-1]
    if np.is_busday(days[-10:]).all() and panel.bar_days == 1:
        end = np.busday_offset(end + 1, 0, roll="forward") - 1
    rows = np.searchsorted(days, given.dates, "right") - 1
    dates = np.where((rows >= 0) & (given.dates <= end), days[rows], given.dates)
    return given if np.array_equal(dates, given.dates) else given._replace(dates=dates)
