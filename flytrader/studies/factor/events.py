"""Tells the dates on which scores are events. Each is judged by its own scores alone."""

import numpy as np

from flytrader.core.arrays import Bools, Floats, Ints

_GLANCE = 8  # so few columns rule out most rows of other scores


def signed_rows(values: Floats) -> Ints:
    """The rows that hold nothing but 1, 0, -1 and NaN."""

    def are_signs(table: Floats) -> Bools:
        return np.asarray(((table == np.sign(table)) | np.isnan(table)).all(axis=1))

    rows = np.flatnonzero(are_signs(values[:, :_GLANCE]))
    return rows[are_signs(values[rows])]


def lists_events(values: Floats, eligible: Bools) -> Bools:
    """For each row, whether it gives some stocks 1 or -1, none 0, and an eligible one nothing."""
    rows, listed = signed_rows(values), np.zeros(len(values), np.bool_)
    blank = np.isnan(signs := values[rows])
    listed[rows] = (blank & eligible[rows]).any(axis=1) & ~blank.all(axis=1) & signs.all(axis=1)
    return listed
