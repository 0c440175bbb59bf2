"""The market's day for each time stamp of a weight or a score. An early one would see ahead."""

import numpy as np

from flytrader.core.arrays import Ints
from flytrader.core.errors import DataError
from flytrader.data.market import Market
from flytrader.data.parts import Finding, whole_currency
from flytrader.data.zones import DAY, HOME_ZONES, Stamps, days_in

_EASTERNMOST = HOME_ZONES["NZD"]
_ASIAN_MIDNIGHTS = (15 * 3600, 16 * 3600, 17 * 3600, 18 * 3600 + 1800)  # in UTC
_REMEDY = 'Write plain dates, or give the market its zone: zone = "Asia/Tokyo" in market.toml.'


def decision_days(market: Market, what: str, findings: list[Finding], stamps: Stamps) -> Ints:
    """`what` is "weights" or "scores"."""
    days = stamps.written_days if market.zone is None else days_in(market.zone, stamps)
    in_utc = not stamps.offsets.any()
    if moved := np.count_nonzero(days != stamps.written_days):
        detail = (
            f"{moved:,} time stamp(s) of the {what} fall on another day in the prices' zone, "
            f"{market.zone}, and count for that day."
        )
        findings.append(Finding("converted_stamps", detail))
    # Vendors stamp every exchange's days with midnight in UTC, so that zone shows nothing.
    if market.zone not in (None, "UTC") or (in_utc and stamps.are_midnights):
        return days
    zones = {HOME_ZONES.get(whole_currency(code), _EASTERNMOST) for code in market.currencies}
    if in_utc and market.zone is None and np.isin(stamps.seconds % DAY, _ASIAN_MIDNIGHTS).all():
        zones.add(_EASTERNMOST)
    if (doubtful := np.any([days_in(zone, stamps) > days for zone in zones], axis=0)).any():
        raise DataError(
            f"The {what} are stamped {stamps.shown(int(doubtful.argmax()))}, which may be the next "
            f"day at the exchange, and the prices do not show its time zone. {_REMEDY}"
        )
    if in_utc and market.zone is None:
        detail = f"The prices have no time zone, so the {what} count for their days in UTC."
        findings.append(Finding("assumed_zone", f"{detail} {_REMEDY}"))
    return days
