"""Checks that show both values, and the comparison of two programs' weekly records."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Dates, Floats
from flytrader.engine.portfolio.portfolio import DIRECTION_NAMES
from flytrader.engine.record import Record
from flytrader.reports.measures.metrics import ROUND_OFF

# One swapped Kenyon cell changes a book sooner or later, so two correct programs may part.
LEAST_SAME_DIRECTION = 0.99
LEAST_CORRELATION = 0.995
MOST_MEAN_DIFFERENCE = 0.0005
SAME_RETURN = 1e-9


class Check(NamedTuple):
    """`held` is None if the check could not run."""

    name: str
    expected: Any
    found: Any
    rule: str
    held: bool | None


def outcome_of(checks: Iterable[Check]) -> bool | None:
    """True if every check ran and held, False if one failed, and otherwise None."""
    held = {check.held for check in checks}
    return False if False in held else None if None in held else True


class Weeks(NamedTuple):
    """Decision days in ascending order, each with its direction as a word, and its net return."""

    dates: Dates
    directions: Array
    net: Floats

    @staticmethod
    def of(record: Record, weeks: slice = slice(None)) -> "Weeks":
        sides = record.directions[: record.periods][weeks].tolist()
        return Weeks(
            record.panel.dates[record.boundaries[0][weeks]],
            np.array([DIRECTION_NAMES[side] for side in sides], str),
            record.net[weeks],
        )

    def pick(self, which: Array) -> "Weeks":
        return Weeks(self.dates[which], self.directions[which], self.net[which])


def _on_shared_dates(expected: Weeks, found: Weeks) -> tuple[Weeks, Weeks]:
    _, his, ours = np.intersect1d(expected.dates, found.dates, return_indices=True)
    return expected.pick(his), found.pick(ours)


def _correlation(a: Floats, b: Floats) -> float:
    if min(a.std(), b.std()) > ROUND_OFF:
        return float(np.corrcoef(a, b)[0, 1])
    return 1.0 if np.abs(a - b).max() <= SAME_RETURN else 0.0


def compare_weeks(expected: Weeks, found: Weeks, subject: str) -> list[Check]:
    """The same dates and, on those that both have, nearly the same directions and returns."""
    his, ours = _on_shared_dates(expected, found)
    shared, same_dates = len(his.dates), np.array_equal(expected.dates, found.dates)
    counted = shared if len(found.dates) == shared else f"{shared} of its {len(found.dates)}"
    checks = [Check(f"{subject}: dates", len(expected.dates), counted, "the same", same_dates)]
    if not shared:
        return checks
    same = int(np.count_nonzero(his.directions == ours.directions))
    correlation = _correlation(his.net, ours.net)
    means = float(his.net.mean()), float(ours.net.mean())
    return [
        *checks,
        Check(
            f"{subject}: directions",
            shared,
            same,
            f"at least {LEAST_SAME_DIRECTION:.0%} equal",
            same / shared >= LEAST_SAME_DIRECTION,
        ),
        Check(
            f"{subject}: correlation of net",
            1.0,
            correlation,
            f"at least {LEAST_CORRELATION}",
            correlation >= LEAST_CORRELATION,
        ),
        Check(
            f"{subject}: mean net",
            *means,
            f"less than {MOST_MEAN_DIFFERENCE} apart",
            abs(means[0] - means[1]) < MOST_MEAN_DIFFERENCE,
        ),
    ]


def where_they_part(expected: Weeks, found: Weeks) -> str:
    """A sentence about the first week that differs by more than round-off."""
    his, ours = _on_shared_dates(expected, found)
    differing = (his.directions != ours.directions) | (np.abs(his.net - ours.net) > SAME_RETURN)
    lone = np.setxor1d(expected.dates, found.dates)
    if not len(days := np.union1d(lone, his.dates[differing])):
        return f"All {len(his.dates):,} weeks agree within {SAME_RETURN:g}."
    if days[0] in lone:
        owner = "record" if days[0] in expected.dates else "replay"
        return f"The first week that differs is {days[0]}: only the {owner} has it."
    week = int(differing.argmax())
    return (
        f"The first week that differs is {days[0]}: {his.directions[week]} and "
        f"{his.net[week]:+z.6%} on record, {ours.directions[week]} and {ours.net[week]:+z.6%} now."
    )
