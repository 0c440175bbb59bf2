"""The pattern detector's settings."""

from flytrader.brains.companions.gaps import LONGEST_GAP
from flytrader.core.settings.section import Section, setting


class PatternSettings(Section):
    swing: float = setting(
        1.2, "the smallest turn that confirms a pivot, in usual daily moves", ge=1, le=100
    )
    scales: int = setting(16, "sizes of turn, each 1.2 times the one before", ge=1, le=30)
    tolerance: float = setting(
        0.2, "the share of a pattern's height within which prices are level", gt=0, le=0.4
    )
    shortest: int = setting(10, "the fewest closes from first pivot to last", ge=2, le=100)
    longest: int = setting(250, "the most closes from first pivot to last", ge=100, le=2520)
    max_gap: int = setting(
        LONGEST_GAP, "the most missing closes in a row within a pattern", ge=0, le=2520
    )
    hold_days: int = setting(20, "trading days over which a find's score fades", ge=1, le=2520)
    drawn: int = setting(4, "the latest finds of each pattern that the report draws", ge=0, le=20)
