"""A chart as a Plotly figure. Plotly reads text as markup, so all of it is escaped."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from flytrader.reports.render.blocks import PALETTE, Axis, Chart, Series
from flytrader.reports.render.scales import as_numbers

_MODES = {"dots": "markers", "joined": "lines+markers"}


def _text(text: str) -> str:
    return escape(text, quote=False)


def _trace(chart: Chart, series: Series) -> Any:
    values, colour = as_numbers(series.values), PALETTE[series.colour][0]
    shared = {"x": chart.x, "y": values, "name": _text(series.name), "marker_color": colour}
    if series.interval is not None:
        low, high = map(as_numbers, series.interval)
        shared["error_y"] = {"array": high - values, "arrayminus": values - low}
    if series.mark == "bars":
        return go.Bar(**shared)
    return go.Scatter(
        **shared,
        mode=_MODES.get(series.mark, "lines"),
        fill="tozeroy" if series.mark == "area" else None,
        line_shape="hvh" if series.mark == "steps" else "linear",
        connectgaps=True,
    )


def _axis(axis: Axis) -> dict[str, Any]:
    layout: dict[str, Any] = {"title": _text(axis.label), "tickformat": axis.unit.plotly_format}
    if axis.names:
        layout |= {"tickvals": np.arange(len(axis.names)), "ticktext": [*map(_text, axis.names)]}
    return layout | ({"type": "log"} if axis.log else {})


def _place(value: Any) -> Any:
    return str(value) if isinstance(value, np.datetime64) else value


def plotly_figure(chart: Chart) -> Any:
    shade = {"type": "rect", "fillcolor": PALETTE["second"][0], "opacity": 0.15, "line_width": 0}
    shade |= {"name": chart.span_name, "legendgroup": "spans", "layer": "below"}
    shapes = [
        shade
        | {"x0": _place(start), "x1": _place(end), "yref": "paper", "y0": 0, "y1": 1}
        | {"showlegend": not number}
        for number, (start, end) in enumerate(chart.spans)
    ]
    for axis, at, label, colour in chart.markers:
        other = "y" if axis == "x" else "x"
        shapes.append(
            {f"{axis}0": _place(at), f"{axis}1": _place(at), f"{other}0": 0, f"{other}1": 1}
            | {f"{other}ref": "paper", "type": "line", "name": _text(label), "showlegend": True}
            | {"line": {"color": PALETTE[colour][0], "dash": "dash"}}
        )
    layout = {
        "title": {"text": _text(chart.title), "subtitle": {"text": _text(chart.caption)}},
        "xaxis": _axis(chart.x_axis),
        "yaxis": _axis(chart.y_axis),
        "shapes": shapes,
        "hovermode": "x unified",
        "template": "plotly_white",
    }
    return go.Figure([_trace(chart, series) for series in chart.series], layout)
