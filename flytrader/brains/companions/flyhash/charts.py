"""Charts: standardised closes, stretched over any number of points."""

import math

import numpy as np

from flytrader.brains.companions.flyhash.kernels import Stretch, fill_charts
from flytrader.brains.companions.flyhash.settings import FlyhashSettings
from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.pool import in_chunks

_CHARTS_PER_CALL = 8192


def charts_at(
    close: Floats, rows: Ints, columns: Ints, settings: FlyhashSettings, points: int | None = None
) -> tuple[Array, Bools]:
    """The float32 charts that end at each row and column, and which have enough closes.

    A chart has mean 0 and deviation 1 over its days, unless it is flat or unusable: then it is
    zero. It is stretched over `points` by linear interpolation.
    """
    places = np.linspace(0, settings.days - 1, points or settings.days)
    days = np.minimum(places.astype(np.int64), settings.days - 2)
    least = math.ceil(settings.min_coverage * settings.days)
    charts, usable = np.empty((len(rows), len(places)), np.float32), np.empty(len(rows), np.bool_)

    def fill(start: int, stop: int) -> None:
        stretch = Stretch(days, places - days, least, np.empty(settings.days))
        part = slice(start, stop)
        ends = np.array(rows[part], np.int64), np.array(columns[part], np.int64)
        fill_charts(close, *ends, stretch, charts[part], usable[part])

    in_chunks(fill, len(rows), _CHARTS_PER_CALL)
    return charts, usable
