"""Diaries: episodes in wall-clock time."""

from datetime import timedelta
from typing import Any

import polars as pl

from waystop.core.zones import wall_clock
from waystop.reading import values
from waystop.reading.inputs import Input, gather
from waystop.reading.local import utc
from waystop.reading.roles import missing
from waystop.reading.spans import Sheet, load_spans
from waystop.reading.table import about, distinct, names_of

MAX_EPISODE = timedelta(days=3653)


def read_diary(inputs: Any, *, dates: str | None = None) -> pl.DataFrame:
    """The episodes in files or tables: vehicle, start, end, activity, and any other columns as text.

    Times are what local clocks showed, so an episode may lose its length when they go back.
    """
    parts = []
    for source in gather(inputs):
        with about(source.name):
            parts.append(_episodes(source, dates))
    return pl.concat(parts, how="diagonal")


def _episodes(source: Input, dates: str | None) -> pl.DataFrame:
    sheet, start, end = load_spans(source, "diary", dates)
    length = (utc(end) - utc(start)).fill_null(end.wall - start.wall)
    sheet.refuse(length < timedelta(0), "end", "is before the start. Correct one of them.")
    sheet.refuse(length > MAX_EPISODE, "end", "is over ten years after the start. Correct one of them.")
    if "vehicle" not in sheet.roles and len(length):
        _check_one_vehicle(sheet, start.wall, end.wall)
    zones = sheet.text("timezone")
    columns = {"vehicle": sheet.text("vehicle").fill_null(source.vehicle)}
    for role, times in (("start", start), ("end", end)):
        columns[role] = times.wall
        if zones.count() and times.offset_us.count():
            instants = pl.DataFrame({role: utc(times), "timezone": zones.fill_null("UTC")})
            columns[role] = wall_clock(instants, role).set(zones.is_null(), None).fill_null(times.wall)
    columns["end"] = columns["end"].clip(columns["start"])
    columns["activity"] = sheet.text("activity")
    used = {sheet.roles[role].name for role in columns if role in sheet.roles}
    for name in names_of(sheet.rows):
        if (
            name not in used
            and sheet.rows[name].dtype != pl.Binary
            and (sheet.rows[name].count() or not name.isdecimal())
        ):
            columns[distinct(name, columns)] = values.names(sheet.rows[name], sheet.is_csv)
    return pl.DataFrame(columns)


def _check_one_vehicle(sheet: Sheet, start: pl.Series, end: pl.Series) -> None:
    """Refuse episodes that mostly lie over each other, as those of several vehicles do when taken for one."""
    spans = pl.DataFrame({"start": start, "end": end}).unique().sort("start", "end")
    if 2 * (spans["start"] < spans["end"].cum_max().shift()).sum() > len(spans) + 2:
        remedy = 'Its episodes overlap as those of several would. Name the column that tells them apart "vehicle".'
        raise missing("vehicle", names_of(sheet.rows), remedy)
