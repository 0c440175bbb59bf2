"""One cell of a sweep: what it asks for, how it runs, and what is kept of it."""

import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from flytrader.brains.protocol import Brain
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Dates, Floats, State
from flytrader.core.errors import FlytraderError
from flytrader.core.pickling import Portable
from flytrader.data.market import Market
from flytrader.data.panel.benchmark import benchmark_levels
from flytrader.engine.record import Record
from flytrader.reports.measures.performance import Curve, curve_of
from flytrader.reports.measures.unfilled import held_back_share
from flytrader.studies.luck.lead import Stakes
from flytrader.studies.run.backtest import run_backtest
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import BACKTEST, DateRange
from flytrader.studies.run.strategy import Strategy
from flytrader.studies.sweep.script import packed_script


class Contender(NamedTuple):
    market: Market
    strategy: Strategy


class Cell(NamedTuple):
    """Cells of one `family` share inputs, codes and school. Only some are `explained`."""

    number: int
    subject: int
    family: int
    start: str | None
    end: str | None
    explained: bool
    scripted: bool = False  # its decisions are kept, for an account to follow


class CellResult(NamedTuple):
    """A finished cell: daily equity, its lead over the average picker, and perhaps its limits."""

    number: int
    summary: dict[str, Any]
    limits: list[str]
    dates: Dates
    equity: Floats
    blocks: Dates  # the first day of each
    lead: Floats  # by block; empty if the cell chose no stocks over others
    matched: Floats  # the lead over like stocks; empty unless the luck tests measured it
    excess: Floats  # by block: its return after costs, less the benchmark's
    script: State
    error: str | None = None

    @staticmethod
    def failed(number: int, error: BaseException | str) -> "CellResult":
        worded = isinstance(error, FlytraderError | str)
        text = str(error) if worded else f"{type(error).__name__}: {error}"
        days, values = np.empty(0, "datetime64[D]"), np.empty(0)
        return CellResult(number, {}, [], days, values, days, values, values, values, {}, text)


def require_any_finished(outcomes: list[CellResult]) -> None:
    if all(outcome.error for outcome in outcomes):
        raise FlytraderError(f"Every cell failed. The first: {outcomes[0].error}")


class _Last(NamedTuple):
    """What a thread's last cell left in the memos."""

    family: int
    market: Market
    timeline: Timeline | None
    picker: Brain | None


class Work(Portable):
    """All that a worker needs, so that a task is only the numbers of its cells."""

    _left_behind = ("_last",)

    def __init__(
        self, subjects: list[Contender], cells: list[Cell], settings: list[Settings]
    ) -> None:
        self.subjects, self.cells, self.settings = subjects, cells, settings
        self._last: dict[int, _Last] = {}

    def _rebuild(self) -> None:
        self._last = {}

    def families(self, numbers: Iterable[int]) -> list[list[int]]:
        """These cells by family, with those that share the most next to each other."""
        found: dict[int, list[int]] = {}
        for number in numbers:
            found.setdefault(self.cells[number].family, []).append(number)
        return [found[family] for family in sorted(found)]

    def run(self, number: int) -> CellResult:
        """Any failure is the cell's outcome, so that it loses no other."""
        try:
            return self._backtest(self.cells[number])
        except (Exception, SystemExit) as error:
            return CellResult.failed(number, error)

    def _backtest(self, cell: Cell) -> CellResult:
        market, strategy = self.subjects[cell.subject]
        last = self._last.pop(threading.get_ident(), None)
        if last is not None and last.market is not market:
            last.market.memo.clear()
        elif last and last.picker and last.timeline is not None and last.family != cell.family:
            last.picker.release(last.timeline)

        settings, stages = self.settings[cell.number], {BACKTEST: DateRange(cell.start, cell.end)}
        result = run_backtest(Job(market, strategy.unused(), settings, stages))
        record = result.record
        if last is not None and last.timeline is not None and last.timeline is not record.timeline:
            last.timeline.memo.clear()
        picker = result.trader.picker if result.trader else None
        self._last[threading.get_ident()] = _Last(cell.family, market, record.timeline, picker)
        curve = curve_of(record)
        dates = record.panel.dates[curve.rows]
        edges = result.luck.days
        if (lead := result.luck.leads.get("selection")) is None:
            stakes = Stakes(record)
            edges = stakes.days
            lead = stakes.leads(matched=False)[0] if stakes.selects else np.empty(0)
        summary = result.summary | {"held_back": held_back_share(record)}
        matched = result.luck.leads.get("selection_matched", np.empty(0))
        by_block = edges[:-1], lead, matched, _excess(record, curve, edges)
        script = packed_script(record) if cell.scripted else {}
        limits = result.limits if cell.explained else list(record.notes) * cell.scripted
        return CellResult(cell.number, summary, limits, dates, curve.equity, *by_block, script)


def _excess(record: Record, curve: Curve, edges: Dates) -> Floats:
    """Between these days, or the last ones before them on which the account was valued."""
    valued = curve.rows.searchsorted(record.panel.dates.searchsorted(edges), "right") - 1
    equity, levels = curve.equity[valued], benchmark_levels(record.panel)[curve.rows[valued]]
    growth = np.divide(equity[1:], equity[:-1], out=np.ones(len(edges) - 1), where=equity[:-1] > 0)
    return np.nan_to_num(growth - levels[1:] / levels[:-1])
