"""Labels: spans of a vehicle's time, each with its activity."""

from typing import Any

import polars as pl

from waystop.core.activities import INCIDENTAL, PURPOSEFUL
from waystop.core.errors import InputError
from waystop.core.schema import LABELS, conform
from waystop.reading import values
from waystop.reading.inputs import Input, gather
from waystop.reading.local import LocalTime, no_zone, utc, zone_named
from waystop.reading.roles import snake
from waystop.reading.spans import Sheet, load_spans
from waystop.reading.table import LINE, about
from waystop.reading.times import Times

_KNOWN = dict.fromkeys(PURPOSEFUL, True) | dict.fromkeys(INCIDENTAL, False)


def read_labels(source: Any, *, timezone: str | None = None, dates: str | None = None) -> pl.DataFrame:
    """The labels in a file or table: vehicle, start, end (UTC), activity and purposeful."""
    parts = []
    for item in gather(source):
        with about(item.name):
            parts.append(_labels(item, zone_named(timezone), dates).with_columns(file=pl.lit(item.name)))
    labels = pl.concat(parts).unique(list(LABELS), keep="first", maintain_order=True)
    ordered = labels.sort("vehicle", "start", "end").with_columns(other=pl.col(LINE).shift())
    clashes = ordered.filter(pl.col("vehicle") == pl.col("vehicle").shift(), pl.col("start") < pl.col("end").shift())
    for file, line, other, vehicle in clashes.select("file", LINE, "other", "vehicle").head(1).iter_rows():
        raise InputError(f"{file}: the labels of {vehicle} on lines {other} and {line} overlap. Shorten or remove one.")
    return conform(labels, LABELS)


def _labels(source: Input, zone: str | None, dates: str | None) -> pl.DataFrame:
    sheet, start, end = load_spans(source, "labels", dates)
    sheet.need("vehicle")
    starts, ends = _instants(sheet.text("vehicle"), start, end, zone)
    sheet.refuse(ends < starts, "end", "is before the start. Correct one of them.")
    written = sheet.text("activity")
    activity = written.replace({name: snake(name) for name in written.unique() if snake(name) in _KNOWN})
    columns = {"start": starts, "end": ends, "activity": activity, "purposeful": _purposeful(sheet, activity)}
    return pl.DataFrame({"vehicle": sheet.text("vehicle"), **columns, LINE: sheet.rows[LINE]})


def _instants(vehicle: pl.Series, start: Times, end: Times, zone: str | None) -> tuple[pl.Series, pl.Series]:
    """Starts and ends in turn make one run of times, whose order tells the two sides of a repeated hour."""
    count = len(vehicle)
    turns = pl.int_range(2 * count, eager=True)
    rows = turns // 2 + turns % 2 * count
    times = Times(*(pl.concat(pair).gather(rows) for pair in zip(start, end, strict=True)))
    instants = utc(times)
    if instants.null_count():
        if zone is None:
            raise no_zone(times.wall.filter(instants.is_null())[0], None)
        everything = pl.DataFrame({LINE: turns, "vehicle": vehicle.gather(turns // 2), "wall": times.wall})
        instants = LocalTime(zone, lambda: [everything]).instants(times, turns)
    return instants.gather_every(2), instants.gather_every(2, 1)


def _purposeful(sheet: Sheet, activity: pl.Series) -> pl.Series:
    written = sheet.text("purposeful")
    given = values.flags(written)
    sheet.refuse(given.is_null() & values.filled(written), "purposeful", "is neither true nor false.")
    table = pl.DataFrame({"activity": activity, "given": given})
    elsewhere = pl.col("given").drop_nulls().first().over("activity")
    # Every row of waystop's stops.csv is purposeful, whatever a trained model calls its activity.
    is_stops = {"duration_s", "confidence", "evidence"} <= set(sheet.rows.columns) and "purposeful" not in sheet.roles
    known = pl.col("activity").replace_strict(_KNOWN, default=None, return_dtype=pl.Boolean)
    purposeful = table.select(pl.coalesce("given", pl.lit(is_stops or None, pl.Boolean), known, elsewhere)).to_series()
    remedy = f"Give it true or false in a column named purposeful, or use one of: {', '.join(sorted(_KNOWN))}."
    sheet.refuse(purposeful.is_null(), "activity", f"is not one that waystop knows. {remedy}")
    return purposeful
