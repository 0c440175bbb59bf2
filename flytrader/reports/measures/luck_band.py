"""How far a sum of leads strays from zero by luck alone."""

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.reports.measures.student import student_bar


def luck_band(leads: Floats, level: float) -> Floats:
    """After 0, 1, 2 and so on of the leads: t · sd · √count, with Student's one-sided t.

    The whole sum is above the last value exactly if `mean_p` is under `level`.
    """
    reach = student_bar(level, len(leads) - 1) * leads.std(ddof=1)
    band: Floats = reach * np.sqrt(np.arange(len(leads) + 1))
    return band
