"""A chart as Plotly takes it, for the report and for `plot()` alike."""

import math
import textwrap
from html import escape
from typing import Any

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.text import printable
from flytrader.reports.render.blocks import PALETTE, Axis, Chart, Series

_MODES = {"dots": "markers", "joined": "lines+markers"}
_TINT = 0.16
_MOST_NAMES, _LETTERS_OF_A_NAME = 12, 14
_MOST_LOG_TICKS = 8
_LABEL_PIXELS, _NEAR_PIXELS = 17, 20
_DENSE = 100  # from this many points on, the pointer is always near one


def _text(text: str) -> str:
    """Plotly reads tags, `%{fields}` and `$mathematics$` in any text."""
    spelled = escape(printable(text), quote=False)
    return spelled.replace("%{", "&#37;{").replace("$", "&#36;")


def channels(colour: str) -> str:
    return ",".join(map(str, bytes.fromhex(colour[1:])))


def _colour(name: str, opacity: float = 1) -> str:
    return f"rgba({channels(PALETTE[name][0])},{opacity})"


def _numbers(values: Any) -> Floats:
    """None and infinity become NaN."""
    numbers = np.atleast_1d(np.asarray(values, np.float64))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def readings(chart: Chart, series: Series, places: slice = slice(None)) -> list[str]:
    """Its values in words, each with its interval."""
    unit = chart.y_axis.unit
    texts, *ends = (
        [unit(value) for value in _numbers(values)[places].tolist()]
        for values in (series.values, *(series.interval or ()))
    )
    if not ends:
        return texts
    return [
        text if low == high else f"{text} ({low} to {high})"
        for text, low, high in zip(texts, *ends, strict=True)
    ]


def place_names(chart: Chart, places: slice = slice(None)) -> list[str]:
    """What each x is called in a reading."""
    axis, x = chart.x_axis, chart.x[places]
    if chart.dated:
        return [*np.datetime_as_string(x, "D").tolist()]
    names = (axis.names[int(at)] if axis.names else axis.unit(at) for at in x.tolist())
    return [printable(f"{axis.label}: {name}" if axis.label else name) for name in names]


def _is_banded(chart: Chart, series: Series) -> bool:
    return series.interval is not None and chart.dated and len(chart.x) > 1


def _trace(chart: Chart, number: int, series: Series) -> dict[str, Any]:
    values, colour = _numbers(series.values), _colour(series.colour)
    trace: dict[str, Any] = {"x": chart.x, "y": values, "name": _text(series.name)}
    # In a gap the pointer finds the nearest value, which must not pass for that of the gap.
    where = "" if np.isfinite(values).all() else " on %{x}" if chart.dated else " at %{x}"
    trace |= {"hovertext": readings(chart, series), "hovertemplate": "%{hovertext}" + where}
    trace |= {"legendgroup": str(number), "marker": {"color": colour}}
    if series.interval is not None and not _is_banded(chart, series):
        low, high = map(_numbers, series.interval)
        trace["error_y"] = {"array": high - values, "arrayminus": values - low, "color": colour}
        trace["error_y"] |= {"thickness": 1.5, "width": 3}
    if series.mark == "bars":
        trace["marker"]["line"] = {"width": 0}
        return trace | {"type": "bar"}
    trace["marker"]["size"] = 8
    trace["mode"] = _MODES.get(series.mark, "lines" if np.isfinite(values).sum() > 1 else "markers")
    shape = "hvh" if series.mark == "steps" else "linear"
    trace["line"] = {"color": colour, "width": 1.6, "shape": shape}
    if series.mark == "area":
        trace |= {"fill": "tozeroy", "fillcolor": _colour(series.colour, _TINT)}
    return trace | {"type": "scatter", "connectgaps": True}


def _band(chart: Chart, number: int, series: Series) -> dict[str, Any]:
    low, high = map(_numbers, series.interval or ())
    known = np.isfinite(low + high)
    return {
        "type": "scatter",
        "x": np.append(chart.x[known], chart.x[known][::-1]),
        "y": np.append(low[known], high[known][::-1]),
        "mode": "none",
        "fill": "toself",
        "fillcolor": _colour(series.colour, _TINT),
        "legendgroup": str(number),
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _log_ticks(low: float, high: float) -> list[float]:
    """Plotly's own would label 200 and 500 as 2 and 5."""
    powers = range(math.floor(math.log10(low)), min(math.ceil(math.log10(high)), 307) + 1)
    for leads in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [lead * 10.0**power for power in powers for lead in leads]
        if (
            len(ticks := [tick for tick in ticks if low / 1.2 <= tick <= high * 1.2])
            <= _MOST_LOG_TICKS
        ):
            break
    return ticks[:: math.ceil(len(ticks) / _MOST_LOG_TICKS) or 1]


def _named_axis(names: list[str]) -> dict[str, Any]:
    places = range(0, len(names), math.ceil(len(names) / _MOST_NAMES))
    lines = (
        textwrap.wrap(names[place], _LETTERS_OF_A_NAME, max_lines=3, placeholder="…")
        for place in places
    )
    return {
        "tickvals": [*places],
        "ticktext": ["<br>".join(map(_text, some)) for some in lines],
        "range": [-0.5, len(names) - 0.5],
        "zeroline": False,
    }


def _axis(axis: Axis, values: list[Any], marked: list[Any]) -> dict[str, Any]:
    layout: dict[str, Any] = {"type": "linear", "title": {"text": _text(axis.label)}}
    if axis.names:
        return layout | _named_axis([*axis.names])
    drawn = np.concatenate([*map(_numbers, values)])
    drawn = drawn[np.isfinite(drawn)]
    numbers = np.concatenate((drawn, marked, axis.includes))
    low, high = (float(numbers.min()), float(numbers.max())) if len(numbers) else (0.0, 0.0)
    # Plotly would leave a marker on the very edge.
    room = 0 if axis.log else (high - low) / 20
    if reached := [*axis.includes, *(at + side * room for at in marked for side in (-1, 1))]:
        layout["autorangeoptions"] = {"include": [*map(float, reached)]}
    sign, _, percent = axis.unit.tick(1).partition("1")
    if percent or (sign and low < 0):  # Plotly would put a prefix before the minus
        layout["tickformat"] = axis.unit.plotly_format
    else:
        layout |= {"tickprefix": sign, "separatethousands": True}
        layout["exponentformat"] = "B" if max(high, -low) >= 1e4 else "none"
    if axis.log and 0 < 2 * low < high:
        ticks = _log_ticks(low, high)
        layout |= {"type": "log", "tickvals": ticks, "ticktext": [*map(axis.unit.tick, ticks)]}
    elif (drawn == drawn[:1]).all():  # Plotly would reach 1 each way, which is 100%
        reach = (high - low) / 20 or abs(high) / 10 or (0.01 if percent else 1)
        layout["range"] = [low - reach, high + reach]
    elif not percent and 1 < high - low < 6 and (numbers % 1 == 0).all():
        layout["dtick"] = 1
    return layout


def _place(chart: Chart, value: Any) -> Any:
    return str(np.datetime64(value, "D")) if chart.dated else float(value)


def _shapes(chart: Chart) -> list[dict[str, Any]]:
    shapes: list[dict[str, Any]] = []
    if len(chart.spans):  # as one outline, since hundreds of shapes are slow to zoom
        ends = ((_place(chart, start), _place(chart, end)) for start, end in chart.spans)
        outline = "".join(f"M{start},0V1H{end}V0Z" for start, end in ends)
        shapes.append(
            {"type": "path", "path": outline, "yref": "paper", "layer": "below"}
            | {"fillcolor": _colour("second", _TINT), "line": {"width": 0}}
            | {"name": _text(chart.span_name), "showlegend": bool(chart.span_name)}
        )
    for axis, at, label, colour in chart.markers:
        other, at = ("y", _place(chart, at)) if axis == "x" else ("x", float(at))
        shapes.append(
            {f"{axis}0": at, f"{axis}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
            | {"type": "line", "name": _text(label), "showlegend": axis == "y", "opacity": 1}
            | {"line": {"color": _colour(colour), "dash": "4px,3px", "width": 1.5}}
        )
    return shapes


def _labels(chart: Chart) -> list[dict[str, Any]]:
    """Of the upright markers, each on a line of its own, and on the side that has more room."""
    upright = [marker for marker in chart.markers if marker.axis == "x"]
    along = np.append(
        chart.x,
        np.array([marker.at for marker in upright], chart.x.dtype if chart.dated else float),
    )
    places = along.astype(np.float64)
    return [
        {"x": _place(chart, marker.at), "y": 1, "yref": "paper", "yanchor": "top"}
        | {"xanchor": "left" if 2 * place <= places.min() + places.max() else "right"}
        | {"text": _text(marker.label), "font": {"color": _colour(marker.colour)}}
        | {"showarrow": False, "yshift": -_LABEL_PIXELS * row}
        for row, (marker, place) in enumerate(zip(upright, places[len(chart.x) :], strict=True))
    ]


def description(chart: Chart) -> dict[str, Any]:
    """Plain `data` and `layout`, made without importing Plotly. Bands follow the series."""
    numbered = list(enumerate(chart.series))
    traces = [_trace(chart, *each) for each in numbered]
    traces += [_band(chart, *each) for each in numbered if _is_banded(chart, each[1])]
    marked = {name: [one.at for one in chart.markers if one.axis == name] for name in "xy"}
    heights = [values for one in chart.series for values in (one.values, *(one.interval or ()))]
    grounded = any(series.mark in ("bars", "area") for series in chart.series)
    across = {
        "type": "date",
        "hoverformat": "%Y-%m-%d",
        "title": {"text": _text(chart.x_axis.label)},
    }
    layout = {
        "title": {"text": _text(chart.title), "subtitle": {"text": _text(chart.caption)}},
        "xaxis": across if chart.dated else _axis(chart.x_axis, [chart.x], marked["x"]),
        "yaxis": _axis(chart.y_axis, [*heights, [0] * grounded], marked["y"]),
        "shapes": _shapes(chart),
        "annotations": _labels(chart),
        "hovermode": "x unified",
        "hoverdistance": -1 if len(chart.x) < _DENSE else _NEAR_PIXELS,
        "hoverlabel": {"namelength": -1},
        "barmode": "overlay",
        "bargap": 0.14,
    }
    return {"data": traces, "layout": layout}


def plotly_figure(chart: Chart) -> Any:
    import plotly.graph_objects as go

    return go.Figure(description(chart)).update_layout(template="plotly_white")
