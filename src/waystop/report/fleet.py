"""The report of `waystop run`."""

import os
from pathlib import PureWindowsPath
from typing import Any

import polars as pl

from waystop.core.schema import DAYS, empty
from waystop.diaries.account import Account
from waystop.patterns.result import Patterns
from waystop.report import summary
from waystop.report.chart import Figure
from waystop.report.days import LocalDays
from waystop.report.explorer import explore, explorer_setup
from waystop.report.fleet_charts import MAX_BARS, fleet_charts
from waystop.report.map import HOTSPOT_LETTERS, Plane, worst_spots
from waystop.report.page import write_page
from waystop.report.palette import Palette, palette_for
from waystop.report.pattern_charts import MAX_UNUSUAL, pattern_charts
from waystop.report.patterns import pattern_tables

MAX_FILES = 20
MAX_NOTES = 20
LISTED_PLACES = 10

_FILE_SETTINGS = ("model", "sites", "labels", "dbc")


def write_fleet_report(
    path: str | os.PathLike[str],
    account: Account,
    patterns: Patterns | None,
    run: dict[str, Any],
    labels: pl.DataFrame | None = None,
) -> None:
    """Write the report. `run` is the content of run.json, and `labels` the corrections that the run was given."""
    local, plane = LocalDays.of(account.diary), Plane.around(account)
    palette = fleet_palette(account, local, patterns)
    charts = report_charts(account, local, patterns, palette)
    explorer = explore(account, local, _featured_days(patterns), labels)
    context = {
        "scope": summary.scope(account),
        "headlines": summary.headlines(account),
        "findings": summary.findings(account, patterns),
        "account": account,
        "charts": charts,
        "palette": palette,
        "places": plane.project(account.places.head(LISTED_PLACES)).to_dicts(),
        "hotspots": plane.project(worst_spots(account)).to_dicts(),
        "hotspot_letters": HOTSPOT_LETTERS,
        "vehicles": _vehicle_totals(account).to_dicts(),
        "explorer": explorer,
        "labels_given": 0 if labels is None else len(labels),
        "patterns": patterns and pattern_tables(patterns),
        "run": _without_paths(run),
    }
    data = {"charts": charts, "setup": explorer_setup(account, explorer, palette), **vars(explorer)}
    write_page(path, "fleet.html", context, ["map.js", "labels.js", "timeline.js", "explorer.js"], data)


def fleet_palette(account: Account, local: LocalDays, patterns: Patterns | None) -> Palette:
    """The colours of all activities in a run."""
    names = [*local.counts, *account.halts["activity"].unique()]
    return palette_for([*names, "traffic", *(patterns.slots.layout.labels if patterns else [])])


def report_charts(account: Account, local: LocalDays, patterns: Patterns | None, palette: Palette) -> dict[str, Figure]:
    """All figures of the report, by name."""
    return fleet_charts(account, local, palette) | (pattern_charts(patterns, palette) if patterns else {})


def _featured_days(patterns: Patterns | None) -> pl.DataFrame:
    """The days that the report links to."""
    tables = [patterns.day_types, patterns.unusual_days.head(MAX_UNUSUAL)] if patterns else [empty(DAYS)]
    return pl.concat(table.select("vehicle", "date") for table in tables)


def _vehicle_totals(account: Account) -> pl.DataFrame:
    sums = pl.col("stops", "tours", "driving_s", "traffic_s", "idling_s", "unknown_s")
    totals = account.days.group_by("vehicle").agg(pl.when(sums.count() > 0).then(sums.sum()), days=pl.len())
    farthest = account.vehicles.sort("distance_m", descending=True, maintain_order=True).head(MAX_BARS)
    return farthest.select("vehicle", "base", "distance_m").join(
        totals, on="vehicle", how="left", maintain_order="left"
    )


def _without_paths(run: dict[str, Any]) -> dict[str, Any]:
    """The record of the run for a client's eyes: files by name alone, and no address of a cluster."""
    settings = {name: value for name, value in run["settings"].items() if value not in (None, {}, [], "")}
    settings.pop("scheduler", None)
    paths = [source["path"] for source in run["inputs"]]
    for name in settings.keys() & _FILE_SETTINGS:
        given = settings[name] if isinstance(settings[name], list | tuple) else [settings[name]]
        paths += given
        settings[name] = ", ".join(map(_file_name, given))
    notes = run["notes"][:MAX_NOTES]
    folders = {str(path).removesuffix(_file_name(path)) for path in paths} - {"", "/"}
    for folder in sorted(folders, key=len, reverse=True):
        notes = [note.replace(folder, "") for note in notes]
    if len(run["notes"]) > MAX_NOTES:
        notes.append(f"run.json has all {len(run['notes']):,} warnings.")
    inputs = [source | {"path": _file_name(source["path"])} for source in run["inputs"][:MAX_FILES]]
    return run | {"settings": settings, "inputs": inputs, "files": len(run["inputs"]), "notes": notes}


def _file_name(path: object) -> str:
    return PureWindowsPath(str(path)).name  # Windows paths split at either kind of slash.
