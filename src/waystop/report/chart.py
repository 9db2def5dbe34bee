"""What all figures share. A figure is plain data in Plotly's schema, so a report never imports Plotly."""

import html
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from waystop.core.arrays import Array, Floats
from waystop.patterns.words import WEEKDAYS
from waystop.report import wording
from waystop.report.palette import Palette

Part: TypeAlias = dict[str, Any]
Figure: TypeAlias = dict[str, Any]

INK = "#1c2430"
ACCENT = "#3d5a80"
_RULE = "#e6e9ee"
_MAX_TICK_CHARACTERS = 28


def figure(traces: list[Part], layout: Part, height: int = 340) -> Figure:
    """Traces and a layout, in the house style."""
    style = {
        "height": height,
        "margin": {"l": 10, "r": 20, "t": 30, "b": 10},
        "font": {"family": "'Segoe UI', 'Helvetica Neue', Arial, sans-serif", "size": 13, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": "#b9c0cb", "font": {"color": INK}, "align": "left"},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
    }
    return {"data": traces, "layout": style | layout}


def literal(text: str) -> str:
    """Text that Plotly shows as it is, where it would otherwise see markup, TeX or a template."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def legend_name(activity: str) -> str:
    """An activity as legends and tooltips name it."""
    return literal(wording.activity(activity))


def axis(title: str) -> Part:
    """An axis. Its title gives the unit."""
    heading = {"text": title, "standoff": 8, "font": {"size": 13, "color": "#5b6573"}}
    return {"title": heading, "automargin": True, "gridcolor": _RULE, "zeroline": False}


def rows_axis(title: str, names: Sequence[str]) -> Part:
    """Rows 0, 1, ... from the top. Plotly's own categories would merge equal names and read "007" as 7."""
    short = [name if len(name) <= _MAX_TICK_CHARACTERS else name[: _MAX_TICK_CHARACTERS - 1] + "…" for name in names]
    ticks = {"tickvals": list(range(len(names))), "ticktext": [literal(name) for name in short], "ticklabelstandoff": 6}
    return axis(title) | ticks | {"range": [len(names) - 0.5, -0.5], "showgrid": False}


def clock_axis(days: int = 1, step_h: int = 3) -> Part:
    """Hours since midnight, or since the start of a week."""
    if days > 1:
        title, hours, names = "Day of the week (local time)", range(0, 24 * days, 24), list(WEEKDAYS)
    else:
        title, hours = "Time of day (local)", range(0, 25, step_h)
        names = [wording.clock(hour * 3600) for hour in hours]
    ticks = {"tickvals": list(hours), "ticktext": names, "ticks": "outside", "tickcolor": _RULE, "tickangle": 0}
    return axis(title) | ticks | {"range": [0, 24 * days], "showgrid": False}


def over_time(slots: int, days: int) -> Part:
    """Puts a trace's columns at the middle of their slots on a clock axis."""
    return {"x0": 12 * days / slots, "dx": 24 * days / slots}


def rhythm(shares: Mapping[str, Floats], palette: Palette, days: int = 1) -> Figure:
    """The share of days with each activity, stacked against the time of day."""
    traces = [
        {
            "type": "scatter",
            "mode": "none",
            "stackgroup": "all",
            "name": legend_name(name),
            "fillcolor": colour,
            "y": shares[name] * 100,
            "hovertemplate": "%{y:.1f}% %{fullData.name}<extra></extra>",
        }
        | over_time(len(shares[name]), days)
        for name, colour in palette.items()
        if name in shares and shares[name].any()
    ]
    x = clock_axis(days) | {"unifiedhovertitle": {"text": " "}}
    y = axis(f"Share of {'weeks' if days > 1 else 'days'} (%)") | {"range": [0, 100]}
    return figure(traces, {"xaxis": x, "yaxis": y, "hovermode": "x unified", "showlegend": True})


def activity_map(grid: Array, labels: Sequence[str], palette: Palette, days: int) -> list[Part]:
    """Traces that paint a row of slots for each day, given as positions in `labels`, with a legend."""
    steps = [[(g + edge) / len(labels), palette[label]] for g, label in enumerate(labels) for edge in (0, 1)]
    cells = {"type": "heatmap", "z": grid, "zmin": -0.5, "zmax": len(labels) - 0.5, "colorscale": steps}
    keys = [
        {"type": "bar", "x": [None], "y": [None], "name": legend_name(name), "marker": {"color": colour}}
        for name, colour in palette.items()
        if name in labels
    ]
    return [cells | over_time(grid.shape[1], days) | {"showscale": False, "hoverinfo": "skip"}, *keys]
