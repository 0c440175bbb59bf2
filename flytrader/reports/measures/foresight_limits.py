"""A foresight figure, and when it is too good to be honest. Pages read this without Numba."""

from typing import NamedTuple

# Days ahead, and what honest strategies stay under. A lasting tilt counts for more over a year.
HONEST_LIMITS = {1: 0.15, 5: 0.15, 21: 0.15, 63: 0.2, 252: 0.3}
FEWEST_DECISIONS = 26
STANDARD_ERRORS = 3


def days_text(days: int) -> str:
    return f"{days} day{'s' * (days > 1)}"


def summary_key(days: int) -> str:
    return f"foresight_{days_text(days).replace(' ', '_')}"


class Foresight(NamedTuple):
    """The mean over decisions of Σ weight · centred rank of the following return.

    It is a share of the most that those weights could score: 1 is perfect, and 0 is chance.
    """

    days: int
    mean: float
    standard_error: float
    decisions: int
    limit: float

    @property
    def suspect(self) -> bool:
        beyond = self.mean - STANDARD_ERRORS * self.standard_error > self.limit
        return self.decisions >= FEWEST_DECISIONS and beyond
