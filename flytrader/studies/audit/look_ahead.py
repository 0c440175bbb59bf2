"""The look-ahead test: cut or replace all data after a day, and nothing up to it may change."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from flytrader.brains.inputs.own import input_values
from flytrader.core.arrays import Dates, Floats
from flytrader.core.days import ONE_DAY
from flytrader.core.errors import FlytraderError
from flytrader.core.limits import LARGE_MARKET
from flytrader.core.progress import task
from flytrader.data.market import Market
from flytrader.engine.record import Record
from flytrader.studies.audit.other_futures import replaced_after
from flytrader.studies.audit.traces import (
    Difference,
    first_difference,
    first_input_difference,
    trace_of,
)

METHODS: dict[str, Callable[[Market, np.datetime64], Market]] = {
    "cut": Market.until,
    "replace": replaced_after,
}
_HINDSIGHT = ("spike_set_aside", "split_moved_back")  # repairs that only a later day reveals


def is_large(market: Market) -> bool:
    return market.close.size > LARGE_MARKET


class Cut(NamedTuple):
    """One comparison. `identical` is None where the subject could not be judged."""

    date: np.datetime64
    method: str
    subject: str
    identical: bool | None
    first_difference: str


class Rerunnable:
    """Something that is computed from a market, afresh each time, and compared with `original`."""

    name: str
    original: Any

    def compute(self, market: Market, day: np.datetime64 | None) -> Any:
        """Its values, through `day` at least; all of them if that is None."""
        raise NotImplementedError

    def compare(self, left: Any, right: Any, until: np.datetime64) -> Difference | None:
        raise NotImplementedError

    def settled_until(self, values: Any, day: np.datetime64) -> np.datetime64:
        """The last day on which `values`, computed for `day`, should equal the original."""
        return day


class InputSubject(Rerunnable):
    """A user's input, before it is ranked: scaling on the whole sample may leave ranks alone."""

    def __init__(self, name: str, load: Callable[[], Callable[..., Any]], market: Market) -> None:
        self.name, self._input, self._load, self._market = f"input {name}", name, load, market
        self.original = self.compute(market, None)
        self.reads_the_market = False

    def compute(self, market: Market, day: np.datetime64 | None) -> Floats:
        values = input_values(self._input, self._load(), market)
        if day is not None and values.shape == self.original.shape:
            self.reads_the_market |= not np.array_equal(values, self.original, equal_nan=True)
        return values

    def compare(self, left: Floats, right: Floats, until: np.datetime64) -> Difference | None:
        return first_input_difference(left, right, self._market, until)


class RunSubject(Rerunnable):
    """A whole run. `rerun` takes a market and an end, which is None for the original's."""

    def __init__(
        self, name: str, rerun: Callable[[Market, np.datetime64 | None], Record], original: Record
    ) -> None:
        self.name, self._rerun = name, rerun
        self._ends = original.panel.dates[original.plan.untils]
        self._spikes = _spikes(original)
        self.original = self._values(original)
        self.excused: set[str] = set()

    def compute(self, market: Market, day: np.datetime64 | None) -> Any:
        later = self._ends[:0] if day is None else self._ends[self._ends > day]
        end = min(later[0], market.dates[-1]) if len(later) else day
        values = self._values(self._rerun(market, end))
        if is_large(market):
            market.memo.clear()
        return values

    def _values(self, record: Record) -> Any:
        assert record.timeline is not None
        scheduled = record.panel.dates[record.timeline.rows]
        return trace_of(record), scheduled, _spikes(record)

    def compare(self, left: Any, right: Any, until: np.datetime64) -> Difference | None:
        return first_difference(left[0], right[0], until)

    def settled_until(self, values: Any, day: np.datetime64) -> np.datetime64:
        """Short of a repair that only later data reveal, and of a day not known to be the last
        of its month: an exchange publishes its calendar ahead, but a cut market has none.
        """
        _, scheduled, spikes = values
        if day in self.original[1] and day not in scheduled:
            day -= ONE_DAY
        for date, ticker in sorted(spikes ^ self._spikes):
            if np.datetime64(date) <= day:
                self.excused.add(f"{ticker} on {date}")
                day = np.datetime64(date) - ONE_DAY
        return day


def _spikes(record: Record) -> set[tuple[str, str]]:
    return {(str(f.date), str(f.ticker)) for f in record.panel.findings if f.kind in _HINDSIGHT}


@dataclass
class Findings:
    """`erratic` holds the subjects that change between two runs on the same data."""

    cuts: list[Cut] = field(default_factory=list)
    leaks: dict[str, Cut] = field(default_factory=dict)
    erratic: dict[str, Difference] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def cut_days(record: Record, count: int) -> Dates:
    """Decision days, evenly spread: one day's look-ahead shows only in a cut on such a day."""
    days = record.panel.dates[record.plan.rows]
    usable: Dates = days[1:][days[1:] < record.panel.market.dates[-1]]
    places = np.arange(1, count + 1) * len(usable) // (count + 1)
    return usable[np.unique(places)] if len(usable) else usable


def look_ahead_test(
    market: Market, subjects: list[Rerunnable], days: Dates, near_only: bool = False
) -> Findings:
    """Compare each subject with its original, by both methods at each day.

    With `near_only`, just 100 days are replaced and the rest cut, which saves memory.
    """
    found = Findings()
    with task("Look-ahead test", len(subjects) * (1 + len(METHODS) * len(days))) as advance:
        for subject in subjects:
            again = subject.compute(replace(market), None)
            if odd := subject.compare(subject.original, again, market.dates[-1]):
                found.erratic[subject.name] = odd
            advance(1)
        for day in days if subjects else ():
            for method, alter in METHODS.items():
                altered = alter(market.until(day + 100 * ONE_DAY) if near_only else market, day)
                for subject in subjects:
                    found.cuts.append(_judge(subject, altered, day, method, found))
                    advance(1)
                del altered  # before the next one is built
    return found


def _judge(
    subject: Rerunnable, market: Market, day: np.datetime64, method: str, found: Findings
) -> Cut:
    name = subject.name
    unjudged = Cut(day, method, name, None, "not repeatable")
    if name in found.erratic:
        return unjudged
    try:
        values = subject.compute(market, day)
    except FlytraderError as error:
        found.failures.setdefault(name, str(error))
        return unjudged._replace(first_difference="failed to run")
    until = subject.settled_until(values, day)
    difference = subject.compare(subject.original, values, until)
    cut = Cut(day, method, name, difference is None, str(difference or ""))
    if difference and name not in found.leaks:
        # Code that is only now and then random can pass the first repeat, so confirm.
        if odd := subject.compare(values, subject.compute(replace(market), day), until):
            found.erratic[name] = odd
            return unjudged
        found.leaks[name] = cut
    return cut
