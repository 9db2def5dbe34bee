"""The figures of a fleet's time, stops and distance."""

import numpy as np
import polars as pl

from waystop.core.schema import DAY_S
from waystop.diaries.account import Account
from waystop.report import wording
from waystop.report.chart import ACCENT, Figure, axis, figure, legend_name, literal, rhythm, rows_axis
from waystop.report.days import LocalDays
from waystop.report.map import fleet_map
from waystop.report.palette import Palette

MAX_BARS = 25
_DURATIONS_S = {
    "1 s": 1, "10 s": 10, "1 min": 60, "5 min": 300, "20 min": 1200, "1 h": 3600, "4 h": 14_400, "1 day": DAY_S,
    "1 week": 7 * DAY_S,
}  # fmt: skip


def fleet_charts(account: Account, local: LocalDays, palette: Palette) -> dict[str, Figure]:
    """The figures, by name."""
    shares = {activity: days / len(local.days) for activity, days in local.counts.items()}
    return {
        "map": fleet_map(account, palette),
        "rhythm": rhythm(shares, palette),
        "time_use": _time_use(account.diary, account.vehicles, palette),
        "halt_durations": _halt_durations(account.halts, palette),
        "daily_distance": _daily_distance(account.days),
    }


def _time_use(diary: pl.DataFrame, vehicles: pl.DataFrame, palette: Palette) -> Figure:
    names = vehicles.sort("distance_m", descending=True, maintain_order=True)["vehicle"].head(MAX_BARS).to_list()
    hours = (pl.col("end") - pl.col("start")).dt.total_seconds().sum() / 3600
    episodes = diary.lazy().filter(pl.col("vehicle").is_in(names))
    totals = episodes.group_by("vehicle", "activity").agg(hours=hours).collect()
    spent = {(vehicle, activity): value for vehicle, activity, value in totals.rows()}
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": legend_name(activity),
            "x": np.array([spent.get((name, activity), 0.0) for name in names]),
            "customdata": [literal(name) for name in names],
            "marker": {"color": colour},
            "hovertemplate": "<b>%{customdata}</b><br>%{x:,.1f} h %{fullData.name}<extra></extra>",
        }
        for activity, colour in palette.items()
        if activity in totals["activity"]
    ]
    layout = {"xaxis": axis("Time (h)"), "yaxis": rows_axis("Vehicle", names), "barmode": "stack", "showlegend": True}
    return figure(traces, layout, height=130 + 20 * len(names))


def _halt_durations(halts: pl.DataFrame, palette: Palette) -> Figure:
    per_decade = 6
    step = (pl.col("duration_s").clip(1).log10() * per_decade).floor().cast(pl.Int64)
    counts = halts.lazy().group_by("activity", step=step).len().sort("step").collect()
    traces = [
        {
            "type": "bar",
            "name": legend_name(activity),
            "x": (part["step"].to_numpy() + 0.5) / per_decade,
            "y": part["len"].to_numpy(),
            "width": 0.9 / per_decade,
            "customdata": [
                [wording.duration(10 ** ((s + edge) / per_decade)) for edge in (0, 1)] for s in part["step"]
            ],
            "marker": {"color": colour},
            "hovertemplate": "%{fullData.name}: %{y:,} of %{customdata[0]} to %{customdata[1]}<extra></extra>",
        }
        for activity, colour in palette.items()
        if len(part := counts.filter(pl.col("activity") == activity))
    ]
    ticks = {"tickvals": np.log10(list(_DURATIONS_S.values())).tolist(), "ticktext": list(_DURATIONS_S), "tickangle": 0}
    x, y = axis("Duration (logarithmic scale)") | ticks, axis("Halts (number)")
    return figure(traces, {"xaxis": x, "yaxis": y, "barmode": "stack", "showlegend": True}, height=320)


def _daily_distance(days: pl.DataFrame) -> Figure:
    totals = days.group_by("date").agg(km=pl.col("distance_m").sum() / 1000, vehicles=pl.len()).sort("date")
    bars = {
        "type": "bar",
        "x": totals["date"].cast(pl.String).to_list(),
        "y": totals["km"].to_numpy(),
        "customdata": [wording.count(n, "vehicle") for n in totals["vehicles"]],
        "marker": {"color": ACCENT},
        "hovertemplate": "<b>%{x|%a %-d %b %Y}</b><br>%{y:,.0f} km by %{customdata}<extra></extra>",
    }
    x = axis("Date (local)") | {"type": "date", "tickformat": "%-d %b<br>%Y", "showgrid": False}
    if len(totals) <= 7:  # Otherwise Plotly puts ticks between the days.
        x["tickvals"] = bars["x"]
    return figure([bars], {"xaxis": x, "yaxis": axis("Distance driven (km)") | {"tickformat": ",~f"}}, height=320)
