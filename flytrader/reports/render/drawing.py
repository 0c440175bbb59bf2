"""A chart as SVG paths. They stretch to any width; labels are HTML, and keep their size."""

import math
from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.reports.render.blocks import Chart, Marker, Series
from flytrader.reports.render.scales import Scale, as_numbers, scale_of

WIDTH, HEIGHT = 10_000, 1_000
_MOST_READINGS = 600
_BAR_FILL = 0.86
_LETTERS_ON_A_PHONE = 55


class Path(NamedTuple):
    style: str
    colour: str
    outline: str


class Drawing(NamedTuple):
    """Places are percentages, from the left or from the bottom."""

    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    narrow_step: int  # a narrow chart keeps one x tick in this many
    markers: list[tuple[float, Marker]]
    paths: list[Path]
    readings: dict[str, Any]


def _trace(pattern: str, *columns: Floats) -> str:
    """The pattern filled in for each row that is wholly known."""
    rows = np.column_stack(columns)
    rows = rows[np.isfinite(rows).all(axis=1)].round().astype(np.int64)
    return (pattern * len(rows)) % tuple(rows.ravel().tolist())


def _line(x: Floats, y: Floats) -> str:
    return _trace("L%d %d", x, y).replace("L", "M", 1)


class _Canvas(NamedTuple):
    across: Scale
    up: Scale
    x: Floats
    half_step: float

    def y(self, values: Any) -> Floats:
        return HEIGHT * (1 - self.up.share(values))

    def paths(self, series: Series) -> list[Path]:
        x, y, zero = self.x, self.y(series.values), round(self.y(0)[0])
        outlines = {}
        if series.interval is not None:
            outlines["interval"] = _trace("M%d %dV%d", x, *map(self.y, series.interval))
        if series.mark == "area" and len(known := x[np.isfinite(y)]):
            outlines["area"] = f"{_line(x, y)}V{zero}H{known[0]:.0f}Z"
        if series.mark in ("line", "area", "joined"):
            outlines["line"] = _line(x, y)
        if series.mark in ("dots", "joined") or (series.mark != "bars" and len(x) == 1):
            outlines["dots"] = _trace("M%d %dh0.1", x, y)
        if series.mark == "steps":
            edges = np.column_stack([x - self.half_step, x + self.half_step])
            outlines["line"] = _line(edges.ravel(), y.repeat(2))
        if series.mark == "bars":
            half = max(_BAR_FILL * self.half_step, 1)
            outlines["bars"] = _trace(f"M%d {zero}V%dH%dV{zero}Z", x - half, y, x + half)
        return [Path(style, series.colour, outline) for style, outline in outlines.items()]


def _canvas(chart: Chart) -> _Canvas:
    x, marks = as_numbers(chart.x), {series.mark for series in chart.series}
    half_step = float(np.median(np.diff(x))) / 2 if len(x) > 1 else 0.5
    along: list[Any] = [x, *(marker.at for marker in chart.markers if marker.axis == "x")]
    heights: list[Any] = [marker.at for marker in chart.markers if marker.axis == "y"]
    for series in chart.series:
        heights += [series.values, *(series.interval or ())]
    if marks & {"bars", "steps"}:
        along += [x - half_step, x + half_step]
    if marks & {"bars", "area"}:
        heights.append(0)
    dates = chart.x.dtype.kind == "M"
    across = scale_of(chart.x_axis, along, 8, 0 if dates else 0.04, dates=dates)
    up = scale_of(
        chart.y_axis, heights, 5 if chart.height == "low" else 7, 0.05, grounded="bars" in marks
    )
    return _Canvas(
        across, up, WIDTH * across.share(x), WIDTH * half_step / (across.high - across.low)
    )


def _percentages(scale: Scale, values: Any) -> list[float]:
    places: list[float] = (100 * scale.share(values)).round(2).tolist()
    return places


def _readings(chart: Chart, across: Scale) -> dict[str, Any]:
    """What the pointer reads out. A long series is read at even steps, back from its end."""
    picked = np.arange(len(chart.x))[:: -math.ceil(len(chart.x) / _MOST_READINGS) or 1][::-1]
    x, axis = chart.x[picked], chart.x_axis
    if x.dtype.kind == "M":
        labels = np.datetime_as_string(x, "D").tolist()
    else:
        labels = [axis.names[int(at)] if axis.names else axis.unit(at) for at in x.tolist()]
    return {
        "places": _percentages(across, x),
        "labels": [f"{axis.label}: {label}" for label in labels] if axis.label else labels,
        "series": [
            [
                series.name,
                *(chart.y_axis.unit(y) for y in as_numbers(series.values)[picked].tolist()),
            ]
            for series in chart.series
        ],
    }


def draw(chart: Chart) -> Drawing:
    """The first series ends up on top."""
    canvas = _canvas(chart)
    scales = {"x": canvas.across, "y": canvas.up}
    paths = [path for series in reversed(chart.series) for path in canvas.paths(series)]
    if len(chart.spans):
        starts, ends = WIDTH * canvas.across.share(np.array(chart.spans).T)
        paths.insert(0, Path("span", "second", _trace(f"M%d 0V{HEIGHT}H%dV0Z", starts, ends)))
    x_ticks, y_ticks = (
        list(zip(_percentages(scale, list(scale.ticks)), scale.ticks.values(), strict=True))
        for scale in scales.values()
    )
    markers = [(_percentages(scales[one.axis], one.at)[0], one) for one in chart.markers]
    letters = len(x_ticks) * (2 + max((len(label) for _, label in x_ticks), default=0))
    step = math.ceil(letters / _LETTERS_ON_A_PHONE) or 1
    return Drawing(x_ticks, y_ticks, step, markers, paths, _readings(chart, canvas.across))
