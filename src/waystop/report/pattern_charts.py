"""The figures of a set of days: those of the truck paper, and day types, similar vehicles and unusual days."""

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.patterns.result import Patterns
from waystop.patterns.slots import Slots
from waystop.report import wording
from waystop.report.chart import (
    ACCENT,
    INK,
    Figure,
    Part,
    activity_map,
    axis,
    clock_axis,
    figure,
    literal,
    over_time,
    rhythm,
    rows_axis,
)
from waystop.report.palette import Palette

MAX_DAYS = 300
MAX_VEHICLES = 2000
MAX_UNUSUAL = 10
MAX_EIGENBEHAVIOURS = 4
MAX_DAY_TYPES = 12

_DIVERGING = [[0, "#2166ac"], [0.3, "#92c5de"], [0.5, "#f7f7f7"], [0.7, "#f4a582"], [1, "#b2182b"]]
_SERIES = ("#b4bac4", ACCENT, "#8fb8c9", INK, "#b08d57")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "cross")


def pattern_charts(patterns: Patterns, palette: Palette) -> dict[str, Figure]:
    """What the days are like."""
    layout = patterns.slots.layout
    charts = {}
    for number, shares in enumerate(patterns.day_type_rhythms[:MAX_DAY_TYPES], 1):
        chart = charts[f"day_type_{number}"] = _rhythm(patterns, shares, palette)
        chart["layout"] |= {"height": 210, "showlegend": False, "margin": {"l": 10, "r": 20, "t": 10, "b": 10}}
        chart["layout"]["xaxis"] |= clock_axis(layout.days_per_row, step_h=6)
    for number, vector in enumerate(patterns.eigenvectors[:MAX_EIGENBEHAVIOURS], 1):
        charts[f"eigenbehaviour_{number}"] = _eigenbehaviour(patterns, vector)
    if has_signatures(patterns):
        charts["similar_vehicles"] = _similar_vehicles(patterns.signatures)
    if len(patterns.unusual_days):
        charts["unusual_days"] = _unusual_days(patterns, palette)
    return charts


def model_charts(patterns: Patterns, palette: Palette) -> dict[str, Figure]:
    """What went into the model, and how well it does."""
    overlapping = patterns.method == "logistic-pca"
    charts = {
        "rhythm": _rhythm(patterns, patterns.rhythm, palette),
        "activity_matrix": _activity_matrix(patterns.slots.sample(MAX_DAYS), overlapping),
        "variance": _against_k(patterns.curve, "variance_explained", "Variance explained (%)"),
        "error": _against_k(patterns.curve, "wrong_slots", "Wrong slots on held-out days (%)"),
        "activity_errors": _activity_errors(patterns.activity_errors),
    }
    order = _alike_together(patterns.held_out.sample(MAX_DAYS))
    for name, slots in {"held_out": patterns.held_out, "reconstruction": patterns.held_out_rebuilt}.items():
        rows = slots.sample(MAX_DAYS).take(order)
        charts[name] = _activity_matrix(rows, overlapping) if overlapping else _days(rows, palette)
    if len(patterns.losses):
        charts["losses"] = _losses(patterns.losses)
    if patterns.generated is not None:
        rows = patterns.generated.sample(MAX_DAYS)
        charts["generated"] = _days(rows.take(_alike_together(rows)), palette)
    return charts


def has_signatures(patterns: Patterns) -> bool:
    """Whether vehicles can be compared: there are several, and they are more than one day each."""
    vehicles = patterns.signatures
    return len(vehicles) > 2 and "signature_2" in vehicles.columns and len(vehicles) < len(patterns.slots)


def _rhythm(patterns: Patterns, shares: Floats, palette: Palette) -> Figure:
    layout = patterns.slots.layout
    return rhythm(dict(zip(layout.labels, shares, strict=True)), palette, layout.days_per_row)


def _eigenbehaviour(patterns: Patterns, vector: Floats) -> Figure:
    layout = patterns.slots.layout
    used = np.flatnonzero(patterns.rhythm.any(axis=1))
    limit = float(np.abs(patterns.eigenvectors[:MAX_EIGENBEHAVIOURS]).max())
    cells = {
        "type": "heatmap",
        "z": vector[used],
        "zmin": -limit,
        "zmax": limit,
        "colorscale": _DIVERGING,
        "colorbar": {"title": {"text": "Weight", "font": {"size": 12}}, "thickness": 10, "outlinewidth": 0},
        "ygap": 2,
        "hovertemplate": "%{y}: weight %{z:+.3f}<extra></extra>",
    } | over_time(layout.n_slots, layout.days_per_row)
    y = rows_axis("Activity", [wording.activity(layout.labels[g]) for g in used])
    return figure(
        [cells], {"xaxis": clock_axis(layout.days_per_row, 6), "yaxis": y}, height=110 + 20 * max(len(used), 6)
    )


def _similar_vehicles(signatures: pl.DataFrame) -> Figure:
    shown = signatures.sort("days", descending=True, maintain_order=True).head(MAX_VEHICLES)
    traces = [
        {
            "type": "scatter",
            "mode": "markers+text" if len(shown) <= 15 else "markers",
            "name": f"mostly type {day_type}",
            "x": part["signature_1"].to_numpy(),
            "y": part["signature_2"].to_numpy(),
            "text": [literal(name) for name in part["vehicle"]],
            "customdata": [literal(name) for name in part["neighbour_1"].fill_null(wording.MISSING)],
            "textposition": "top center",
            "textfont": {"size": 10},
            "cliponaxis": False,
            "marker": {
                "color": _SERIES[day_type % len(_SERIES)],
                "symbol": _SYMBOLS[(day_type - 1) % len(_SYMBOLS)],
                "size": 9,
                "opacity": 0.85,
            },
            "hovertemplate": "<b>%{text}</b><br>most like %{customdata}<extra></extra>",
        }
        for (day_type,), part in shown.sort("day_type", maintain_order=True).group_by("day_type", maintain_order=True)
    ]
    x, y = (axis(f"Eigenbehaviour {number} (mean score)") for number in (1, 2))
    return figure(traces, {"xaxis": x, "yaxis": y, "showlegend": True}, height=400)


def _unusual_days(patterns: Patterns, palette: Palette) -> Figure:
    days = patterns.unusual_days.head(MAX_UNUSUAL)
    chart = _days(patterns.slots.take(days["row"].to_numpy()), palette)
    names = [f"{vehicle[:18]}, {date.day} {date:%b}" for vehicle, date in days.select("vehicle", "date").rows()]
    chart["data"][0]["ygap"] = 5
    chart["layout"] |= {"yaxis": rows_axis("Vehicle and date", names), "height": 120 + 24 * len(days)}
    return chart


def _alike_together(slots: Slots) -> Ints:
    """An order of the rows, by when each first departs from the activity that most begin with."""
    busy = slots.grid != np.bincount(slots.grid[:, 0]).argmax()
    return np.argsort(np.where(busy.any(axis=1), busy.argmax(axis=1), busy.shape[1]), kind="stable")


def _numbered_rows(slots: Slots) -> Part:
    title = "Week (number)" if slots.layout.days_per_row > 1 else "Day (number)"
    return axis(title) | {"range": [len(slots) - 0.5, -0.5], "showgrid": False, "tickformat": "d"}


def _days(slots: Slots, palette: Palette) -> Figure:
    days = slots.layout.days_per_row
    layout = {"xaxis": clock_axis(days, 6), "yaxis": _numbered_rows(slots), "showlegend": True}
    return figure(activity_map(slots.grid, slots.layout.labels, palette, days), layout, height=420)


def _activity_matrix(slots: Slots, overlapping: bool) -> Figure:
    blocks = slots.matrix(overlapping)
    # Coarser slots keep a matrix of many zones, or of weeks, about as wide as the paper's.
    step = 1 + len(blocks) * slots.layout.n_slots // 4000
    cells = np.hstack([block[:, ::step] for block in blocks.values()]).astype(np.uint8)
    width = len(blocks) / cells.shape[1]
    trace = {"type": "heatmap", "z": cells, "x0": width / 2, "dx": width, "zmin": 0, "zmax": 1}
    trace |= {"colorscale": [[0, "white"], [1, INK]], "showscale": False, "hoverinfo": "skip"}
    trace["zsmooth"] = "fast" if len(slots) > 100 else False  # Few rows would blur, and many lose thin lines.
    span = "Monday to Sunday" if slots.layout.days_per_row > 1 else "00:00 to 24:00"
    names = rows_axis(f"Activity, each from {span}", [wording.activity(name) for name in blocks])
    x = names | {"range": [0, len(blocks)], "tickvals": [g + 0.5 for g in range(len(blocks))]}
    edge = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": _SERIES[0], "width": 1}}
    shapes = [edge | {"x0": g, "x1": g + 1} for g in range(len(blocks))]
    return figure([trace], {"xaxis": x, "yaxis": _numbered_rows(slots), "shapes": shapes}, height=420)


def _against_k(curve: pl.DataFrame, column: str, title: str) -> Figure:
    line = {
        "type": "scatter",
        "mode": "lines",
        "x": curve["k"].to_numpy(),
        "y": curve[column].to_numpy() * 100,
        "line": {"color": ACCENT, "width": 2.5},
        "hovertemplate": "K = %{x}: %{y:.1f}%<extra></extra>",
    }
    x, y = (axis(text) | {"rangemode": "tozero"} for text in ("Components, K (number)", title))
    return figure([line], {"xaxis": x, "yaxis": y}, height=300)


def _activity_errors(errors: pl.DataFrame) -> Figure:
    errors = errors.drop_nulls("wrong_slots")
    shares = errors.unique("activity", maintain_order=True).sort("share", descending=True, maintain_order=True)
    rows = {activity: row for row, activity in enumerate(shares["activity"])}
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": wording.method(method),
            "x": part["wrong_slots"].to_numpy() * 100,
            "y": [rows[activity] for activity in part["activity"]],
            "marker": {"color": _SERIES[index % len(_SERIES)]},
            "hovertemplate": "%{y}<br>%{fullData.name}: %{x:.1f}% missed<extra></extra>",
        }
        for index, ((method,), part) in enumerate(errors.group_by("method", maintain_order=True))
    ]
    names = [
        f"{wording.activity(name)} ({wording.percent(share)})" for name, share in shares["activity", "share"].rows()
    ]
    x, y = axis("Slots of the activity that were missed (%)"), rows_axis("Activity (share of slots)", names)
    return figure(traces, {"xaxis": x | {"range": [0, 100]}, "yaxis": y}, 120 + len(rows) * (10 + 9 * len(traces)))


def _losses(losses: pl.DataFrame) -> Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": f"{wording.method(method)}, {days}",
            "x": part["epoch"].to_numpy(),
            "y": part[column].to_numpy(),
            "line": {"color": _SERIES[(index + 1) % len(_SERIES)], "dash": dash},
            "connectgaps": True,
        }
        for index, ((method,), part) in enumerate(losses.group_by("method", maintain_order=True))
        for column, days, dash in (("train_loss", "training days", "solid"), ("test_loss", "held-out days", "dot"))
    ]
    y = axis("Loss (nats, logarithmic scale)") | {"type": "log"}
    return figure(traces, {"xaxis": axis("Epoch (number)"), "yaxis": y, "hovermode": "x unified"})
