"""From a request to checked cells. Nothing here runs a backtest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from flytrader.brains.own import name_of
from flytrader.brains.own_params import is_taken, require_taken
from flytrader.brains.registry import label_of
from flytrader.brains.settings import Settings
from flytrader.core.days import parse_day
from flytrader.core.errors import SettingsError
from flytrader.core.settings.params import param_name
from flytrader.data.loading.load import load_market
from flytrader.data.loading.mix import is_mix
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.studies.configure import changed, configure
from flytrader.studies.market_code import market_for
from flytrader.studies.run.choices import ReadingChoices, keys_of, only, table_options
from flytrader.studies.run.date_range import first_row, last_row
from flytrader.studies.run.job import settings_for
from flytrader.studies.run.stages import DateRange
from flytrader.studies.run.strategy import Strategy, is_code, named_inputs
from flytrader.studies.sweep import grid
from flytrader.studies.sweep.cells import Cell, Contender, Work
from flytrader.studies.sweep.grid import CHOICES, STRATEGY_CHOICES, Point, Varied

# Settings that leave inputs, codes and school as they are.
_AFTER_SCORING = ("costs.", "ledger.", "fills.", "book.", "optimal.", "luck.", "params.")
_SHAPING_INPUTS = ("market", "rules", "costs", "start", "end", "schedule", "inputs", "params")


class SweepPlan(NamedTuple):
    """`labels` has each axis's values as they are shown. Curves pass through cell `centre`."""

    work: Work
    labels: dict[str, list[Any]]
    points: list[Point]
    centre: int
    notes: list[str]


def plan_of(
    request: Mapping[str, Any], varied: Mapping[str, Any] | None, seeds: int | None
) -> SweepPlan:
    base, notes = configure(keys_of(request)), []
    if axes := grid.axes_of(varied, seeds, base.seed):
        points = grid.every_point(axes)
    else:
        keys = list(grid.OVERVIEW)
        if is_mix(weights := request.get("weights")):
            keys.remove("seed")
        elif weights is not None and not is_code(weights):
            keys = keys[:2]
            notes.append("Given weights have their own dates and no seed, so neither was varied.")
        axes, points = grid.overview(base, keys)
    planner = _Planner(request, axes)
    for point in points:  # a bad setting is refused before any market is read
        planner.settings(point)
    planner.load_markets()
    subjects = [planner.subject(point) for point in points]
    settings = [
        planner.settings(point, planner.subjects[subject].strategy)
        for point, subject in zip(points, subjects, strict=True)
    ]
    planner.check_strategies(subjects, settings)
    labels = {axis.key: planner.labels(at, points, settings) for at, axis in enumerate(axes)}
    centre = points.index(tuple(_usual(axis, labels[axis.key], base) for axis in axes))
    families = _families(axes, points, planner.subjects[0].strategy)
    richest = max((centre, *range(len(points))), key=lambda at: settings[at].ledger.capital)
    explained = {centre, richest, *map(subjects.index, set(subjects))}
    cells = [
        Cell(number, subjects[number], families[number], *planner.span(point), number in explained)
        for number, point in enumerate(points)
    ]
    planner.check_dates(cells, settings)
    return SweepPlan(Work(planner.subjects, cells, settings), labels, points, centre, notes)


class _Planner:
    """Builds each market and strategy once, however many cells use it."""

    def __init__(self, request: Mapping[str, Any], axes: list[Varied]) -> None:
        self._request, self._axes = dict.fromkeys(CHOICES) | dict(request), axes
        self._position = {axis.key: position for position, axis in enumerate(axes)}
        self._firsts: dict[tuple[Point, bool], Settings] = {}
        self._settings: dict[tuple[Point, bool], Settings] = {}
        self._subject_at: dict[Point, int] = {}
        self._markets: list[Market] = []
        self._strategy = {name: request.get(name) for name in ("inputs", "scores", "checkpoint")}
        self.subjects: list[Contender] = []

    def _places(self, point: Point, *keys: str) -> Point:
        return tuple(point[self._position[key]] if key in self._position else 0 for key in keys)

    def _chosen(self, point: Point) -> dict[str, Any]:
        return {axis.key: axis.values[place] for axis, place in zip(self._axes, point, strict=True)}

    def settings(self, point: Point, strategy: Strategy | None = None) -> Settings:
        """Only the first cell of each strategy and pair of presets is configured from its keys."""
        checkpointed = strategy if strategy and strategy.checkpoint else None
        cell = point, bool(checkpointed)
        if cell not in self._settings:
            chosen = self._chosen(point)
            varied = {key: value for key, value in chosen.items() if key not in CHOICES}
            presets = self._places(point, "rules", "costs", *STRATEGY_CHOICES), bool(checkpointed)
            if presets not in self._firsts:
                choices = {key: value for key, value in chosen.items() if key in CHOICES}
                keys = keys_of(self._request | choices) | varied
                first = settings_for(checkpointed, keys) if checkpointed else configure(keys)
                self._firsts[presets] = first
            self._settings[cell] = changed(self._firsts[presets], varied)
            if strategy and strategy.checkpoint:
                strategy.checkpoint.require_fit(self._settings[cell])
        return self._settings[cell]

    def load_markets(self) -> None:
        request, at = self._request, self._position.get("market")
        sources = [request["market"]] if at is None else self._axes[at].values
        loaded = (load_market(source, **only(ReadingChoices, request)) for source in sources)
        inputs, settings = self._strategy["inputs"], self._settings.values()
        self._markets = [market_for(market, inputs, *settings) for market in loaded]
        self._strategy = self._strategy | {"inputs": named_inputs(inputs)}

    def subject(self, point: Point) -> int:
        places = self._places(point, "market", *STRATEGY_CHOICES)
        if places not in self._subject_at:
            chosen, market = self._request | self._chosen(point), self._markets[places[0]]
            brains = {key: chosen[key] for key in STRATEGY_CHOICES}
            strategy = Strategy.of(
                market, **brains, **self._strategy, **table_options(self._request)
            )
            self._subject_at[places] = len(self.subjects)
            self.subjects.append(Contender(market, strategy))
        return self._subject_at[places]

    def check_strategies(self, subjects: list[int], settings: list[Settings]) -> None:
        """Refuse an unknown brain, and a param that none takes: a built-in rival takes none."""
        firsts = [settings[subjects.index(place)] for place in range(len(self.subjects))]
        if params := [name for own in firsts for name in own.params]:
            require_taken(
                params, [code for each in self.subjects for code in each.strategy.takers()]
            )
        for (_, strategy), own in zip(self.subjects, firsts, strict=True):
            if strategy.weights is None:
                strategy.unused().untrained(own)

    def span(self, point: Point) -> DateRange:
        chosen = self._request | self._chosen(point)
        return DateRange.of(chosen["start"], chosen["end"])

    def check_dates(self, cells: list[Cell], settings: list[Settings]) -> None:
        """Among several markets, one that lacks the dates fails only its own cells."""
        if len(self._markets) == 1:
            panel = panel_of(self._markets[0], settings[0].rules, settings[0].money)
            for start, end in dict.fromkeys((cell.start, cell.end) for cell in cells):
                last_row(panel, end)
                if start is not None:
                    first_row(panel, start)

    def labels(self, position: int, points: list[Point], settings: list[Settings]) -> list[Any]:
        key, values, names = self._axes[position]
        if names is not None:
            return names
        if key == "market":
            values = [market.name for market in self._markets]
        elif key in STRATEGY_CHOICES:
            values = list(map(_choice_name, values))
        elif key in ("start", "end"):
            values = list(map(_day, values))
        elif key not in CHOICES:
            at = {point[position]: own for point, own in zip(points, settings, strict=True)}
            values = [_value_in(at[place], key) for place in range(len(values))]
        labels = list(map(_label, values))
        return _told_apart(key, labels, [own is not None for own in map(_object_name, values)])


def _value_in(settings: Settings, key: str) -> Any:
    name = param_name(key)
    return attrgetter(key)(settings) if name is None else settings.params.get(name)


def _choice_name(value: Any) -> str:
    if is_mix(value):
        return value if isinstance(value, str) else ",".join(f"{k}={v}" for k, v in value.items())
    if isinstance(value, Path) or (isinstance(value, str) and "." in value):
        return str(value)
    if isinstance(value, str) or callable(value):
        return label_of(value)
    return "default" if value is None else "table"


def _day(value: Any) -> str | None:
    return None if value is None else str(parse_day(value))


def _object_name(value: Any) -> str | None:
    """A name for a value that has no short spelling."""
    if value is None or isinstance(value, str | int | float | Path | tuple):
        return None
    return "table" if isinstance(value, Mapping) else getattr(value, "label", name_of(value))


def _label(value: Any) -> Any:
    if isinstance(value, tuple):
        value = " ".join(map(str, value)) or None
    if isinstance(value, int | float):
        return value
    return _object_name(value) or ("none" if value is None else str(value))


def _told_apart(key: str, labels: list[Any], named: list[bool]) -> list[Any]:
    """Objects of one name are numbered. A value given twice would count as two trials."""
    times, numbers = Counter(labels), count(1)
    for label, is_object in zip(labels, named, strict=True):
        if times[label] > 1 and not is_object and key not in ("market", *STRATEGY_CHOICES):
            raise SettingsError(f"The grid gives {key} the value {label} twice. Keep one.")
    return [f"{label} {next(numbers)}" if times[label] > 1 else label for label in labels]


def _usual(axis: Varied, labels: list[Any], base: Settings) -> int:
    """The place of the value that the run would have without this axis; or else the first."""
    own = None if axis.key in CHOICES else _label(_value_in(base, axis.key))
    if axis.key == "book.size" and own not in labels:
        own = base.book.usual_size
    return labels.index(own) if own in labels else 0


def _families(axes: Sequence[Varied], points: list[Point], strategy: Strategy) -> list[int]:
    """Numbered so that the families which share inputs follow each other."""
    inputs = [(code, 1) for code in strategy.inputs.values()]
    shaping = [
        (axis.key != "market", axis.key.partition(".")[0] not in _SHAPING_INPUTS, position)
        for position, axis in enumerate(axes)
        if axis.key == "costs.min_turnover"
        or not axis.key.startswith(_AFTER_SCORING)
        or ((name := param_name(axis.key)) and is_taken(name, inputs))
    ]
    order = [position for *_, position in sorted(shaping)]
    kinds = [tuple(point[position] for position in order) for point in points]
    number = {kind: place for place, kind in enumerate(sorted(set(kinds)))}
    return [number[kind] for kind in kinds]
