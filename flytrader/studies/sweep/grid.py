"""The axes of a sweep, and the points of them that it visits."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError, nearest
from flytrader.core.settings.params import PARAMS, param_name, spelled_key
from flytrader.core.settings.section import Section
from flytrader.studies.configure import dotted

MOST_CELLS = 10_000
STRATEGY_CHOICES = ("brain", "market_brain", "portfolio", "weights")
CHOICES = ("market", *STRATEGY_CHOICES, "start", "end", "rules", "costs")
OVERVIEW: dict[str, Sequence[float]] = {
    "costs.commission": (0.0, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05),
    "ledger.capital": (1e4, 1e5, 1e6, 1e7, 1e8, 1e9),
    "seed": range(5),
    "schedule.offset": range(5),
}

# Keys and sections that say on what terms a strategy trades, and not what it is.
_TERMS = {
    "market": "one account trades one market",
    "start": "one account has one range of dates",
    "end": "one account has one range of dates",
    "rules": "the rules say how a result is measured, and the laxest would win",
    "costs": "nobody may choose what trading costs, and the cheapest would win",
    "fills": "nobody may choose the price at which orders fill",
    "ledger": "one account has one capital, and one broker's terms",
    "luck": "the luck tests change no trade",
}

Point = tuple[int, ...]  # a place on each axis


class Varied(NamedTuple):
    """`names` are the user's own labels for the values, if there are any."""

    key: str
    values: list[Any]
    names: list[str] | None = None


def axes_of(grid: Mapping[str, Any] | None, seeds: int | None, first_seed: int) -> list[Varied]:
    """The checked axes. Values are checked later, with the settings that they join."""
    if grid is not None and not isinstance(grid, Mapping):
        raise SettingsError('The grid is a dict of keys and lists: {"book.size": [10, 20]}.')
    given = list((grid or {}).items())
    if seeds is not None:
        if isinstance(seeds, bool) or not hasattr(seeds, "__index__") or seeds < 1:
            raise SettingsError(f"seeds cannot be {seeds!r}. Give how many, from 1.")
        _require_few(seeds)
        given.append(("seed", range(first_seed, first_seed + seeds)))
    axes = [_axis(known_key(key), values) for key, values in given]
    keys = [axis.key for axis in axes]
    for key in keys:
        if keys.count(key) > 1:
            raise SettingsError(f"{key} is varied twice. Give all its values in one place.")
    _require_few(math.prod(len(axis.values) for axis in axes))
    return axes


def every_point(axes: Sequence[Varied]) -> list[Point]:
    return list(product(*(range(len(axis.values)) for axis in axes)))


def overview(settings: Settings, keys: Iterable[str]) -> tuple[list[Varied], list[Point]]:
    """The run as it is set, and then each of `keys` changed alone."""
    own = dotted(settings)
    axes = [
        Varied(key, [own[key], *(value for value in OVERVIEW[key] if value != own[key])])
        for key in keys
    ]
    centre = (0,) * len(axes)
    changed = [
        moved(centre, position, place)
        for position, axis in enumerate(axes)
        for place in range(1, len(axis.values))
    ]
    return axes, [centre, *changed]


def moved(point: Point, position: int, place: int) -> Point:
    return (*point[:position], place, *point[position + 1 :])


def why_not_chosen(key: str) -> str | None:
    """The reason, if the key is not the strategy's to choose."""
    return _TERMS.get(key.partition(".")[0])


def known_key(name: object) -> str:
    if param_name(str(name)) is not None:
        return spelled_key(name)
    key = str(name).strip().lower().replace("-", "_")
    if key == PARAMS:
        raise SettingsError("A grid varies each param by its name: params.NAME.")
    settings = Settings.described()
    if key in CHOICES or key in settings:
        return key
    if (close := nearest(key, [*CHOICES, *settings])) in CHOICES and close[:3] == key[:3]:
        raise SettingsError(f"A sweep cannot vary {key}. Did you mean {close}?")
    raise SettingsError(Settings.unknown(key))


def _axis(key: str, values: Any) -> Varied:
    one = isinstance(values, str | Section) or hasattr(values, "columns")
    if one or not isinstance(values, Iterable):
        raise SettingsError(f"The grid gives {key} one value. Give a list of those to try.")
    if isinstance(values, range):
        _require_few(len(values))
    names = list(map(str, values)) if isinstance(values, Mapping) else None
    listed = list(values.values() if isinstance(values, Mapping) else values)
    if not listed:
        raise SettingsError(f"The grid gives {key} no values. Give at least one.")
    return Varied(key, [_python_number(value) for value in listed], names)


def _python_number(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", 1) == 0 and value.dtype.kind in "biuf" else value


def _require_few(cells: int) -> None:
    if cells > MOST_CELLS:
        raise SettingsError(
            f"The grid has {cells:,} cells; the limit is {MOST_CELLS:,}. Give fewer values, or "
            "split it into several sweeps."
        )
