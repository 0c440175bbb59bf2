"""What a page is made of. These hold data and words; the renderers give them a look."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from numpy.typing import ArrayLike

from flytrader.core.arrays import Array
from flytrader.reports.render.units import GENERAL, Unit

# Each colour, on a light page and on a dark one.
PALETTE = {
    "main": ("#1f62c4", "#6fa8f5"),
    "second": ("#c26a12", "#eda455"),
    "third": ("#13866f", "#4cc5aa"),
    "fourth": ("#8a4fbf", "#bd94e8"),
    "fifth": ("#b8457e", "#ec8db9"),
    "sixth": ("#6f7a12", "#bcc75a"),
    "plain": ("#7d8693", "#8f99a7"),
    "faint": ("#c5ccd6", "#454e5b"),
    "bad": ("#bf3b30", "#f2877d"),
}
DISTINCT_COLOURS = tuple(PALETTE)[:6]


class Cell(NamedTuple):
    """`key` is the path of its value in run.json. `shade` is -1 to 1; a `bar` lies in 0 to 1."""

    text: str = ""
    key: str = ""
    tone: str = ""
    shade: float = 0.0
    bar: tuple[float, float] | None = None


Row = Sequence[str | Cell]


class Figures(NamedTuple):
    """A part of run.json, whose values are shown together with their paths."""

    values: Any
    path: str = ""

    def within(self, name: str | int) -> "Figures":
        return Figures(self.values[name], f"{self._path_of(name)}/")

    def cell(self, name: str | int, unit: Unit) -> Cell:
        return Cell(unit(self.values[name]), self._path_of(name))

    def _path_of(self, name: str | int) -> str:
        """As in a JSON pointer, since a user's name may hold a slash."""
        return self.path + str(name).replace("~", "~0").replace("/", "~1")


class Axis(NamedTuple):
    """With `names`, the values are their positions. The axis always reaches `includes`."""

    label: str = ""
    unit: Unit = GENERAL
    log: bool = False
    names: Sequence[str] = ()
    includes: Sequence[float] = ()


class Series(NamedTuple):
    """One value for each x of its chart, or NaN. `interval` is the lows and the highs.

    Over dates an interval is drawn as a band, and otherwise as error bars.
    """

    name: str
    values: ArrayLike
    mark: Literal["line", "area", "bars", "dots", "joined", "steps"] = "line"
    colour: str = "main"
    interval: tuple[ArrayLike, ArrayLike] | None = None


class Marker(NamedTuple):
    """A labelled line across a chart, at a value of one axis."""

    axis: Literal["x", "y"]
    at: Any
    label: str
    colour: str = "plain"


@dataclass(frozen=True)
class Chart:
    """`x` ascends, and holds dates or numbers. `spans` are shaded ranges of it."""

    kind: ClassVar[str] = "chart"
    title: str
    caption: str
    x: Array
    series: Sequence[Series]
    y_axis: Axis
    x_axis: Axis = Axis()  # noqa: RUF009
    markers: Sequence[Marker] = ()
    spans: Sequence[tuple[Any, Any]] = ()
    span_name: str = ""
    height: Literal["low", "medium", "tall"] = "medium"
    stacked: bool = False  # it shares a column with its stacked neighbours
    wide: bool = False

    def __bool__(self) -> bool:
        """A page leaves out a chart without any point."""
        return len(self.x) > 0

    @property
    def dated(self) -> bool:
        return bool(self.x.dtype.kind == "M")


@dataclass(frozen=True)
class Table:
    """The first `text_columns` are words; the rest are figures."""

    kind: ClassVar[str] = "table"
    title: str
    caption: str
    head: Sequence[str]
    rows: Sequence[Row]
    text_columns: int = 1
    wide: bool = False
    heat_map: bool = False
    stacked: bool = False


@dataclass(frozen=True)
class Listing(Table):
    """A table that a reader can search, page through and turn to a day.

    `rows` are its first, which show without scripts. The function of `listings.js` that is named
    `source` makes them all from the packed `content`, and puts `sign` before money.
    """

    kind: ClassVar[str] = "listing"
    status: str = ""
    source: Literal["book", "targets", "trades"] = "trades"
    content: bytes = b""
    sign: str = ""


class Section(NamedTuple):
    """A block that does not apply is None, and a section without any is left out."""

    title: str
    blocks: Sequence[Chart | Table | None]


class Tile(NamedTuple):
    label: str
    figure: Cell
    note: Row = ()


@dataclass(frozen=True)
class Page:
    """All that a study says. Text shows all but the tiles and the sections.

    `tables` are those of the sections that matter most, made without pandas. `sections` may be
    made as they are read, so that text and a notebook's summary cost no charts.
    """

    kind: str
    title: str
    facts: Sequence[str]
    answer: Sequence[str]
    notes: Mapping[str, Sequence[str]]
    tiles: Sequence[Tile] = ()
    alarms: Sequence[str] = ()
    tables: Sequence[Table | None] = ()
    sections: Iterable[Section] = ()
