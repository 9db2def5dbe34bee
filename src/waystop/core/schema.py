"""The columns of every table, in order."""

from typing import TypeAlias

import polars as pl

Columns: TypeAlias = dict[str, pl.DataType]

TEXT = pl.String()
# Text with few values, in a quarter of the memory.
WORD = pl.Categorical()
TIME = pl.Datetime("us", "UTC")
REAL = pl.Float64()
COUNT = pl.Int64()
FLAG = pl.Boolean()

SECOND_US = 1_000_000
DAY_S = 86_400

_SPAN: Columns = {"vehicle": TEXT, "start": TIME, "end": TIME}
_POSITION: Columns = {"lat": REAL, "lon": REAL}

# Input. Any further column of fixes is a signal: Boolean, Float64 or String.
FIXES: Columns = {"vehicle": TEXT, "time": TIME, **_POSITION}
QUALITY: Columns = {"accuracy_m": REAL, "hdop": REAL, "valid": FLAG}
KNOWN_SIGNALS: Columns = {
    "speed_mps": REAL,
    "odometer_m": REAL,
    "ignition": FLAG,
    "engine_rpm": REAL,
    "door_open": FLAG,
    "park_brake": FLAG,
    "pto": FLAG,
    "locked": FLAG,
    "gear": TEXT,
    "steering_deg": REAL,
}
# Signals that come apart from the fixes, a value a row.
EVENTS: Columns = {"vehicle": TEXT, "time": TIME, "name": TEXT, "value": TEXT}
LABELS: Columns = {**_SPAN, "activity": TEXT, "purposeful": FLAG}
SITES: Columns = {"name": TEXT, **_POSITION, "kind": TEXT, "radius_m": REAL, "polygon": pl.Binary()}

# What leaves the pass over the fixes. `driven_m` and `driven_end_m` are the vehicle's distance so far at the
# start and end of a halt.
FOUND_HALTS: Columns = {
    **_SPAN,
    **_POSITION,
    "evidence": WORD,
    "truncated": FLAG,
    "driven_m": REAL,
    "driven_end_m": REAL,
}
VERDICT: Columns = {"activity": WORD, "purposeful": FLAG, "confidence": REAL, "reason": WORD}
VEHICLES: Columns = {
    **_SPAN,
    **_POSITION,
    "timezone": WORD,
    "fixes": COUNT,
    "interval_s": REAL,
    "distance_m": REAL,
    "engine_known": FLAG,
}
GAPS: Columns = {**_SPAN, "distance_m": REAL}
ENGINE_ON: Columns = _SPAN
ROADS: Columns = {**_POSITION, "passes": COUNT}
COUNTS: Columns = {"cause": TEXT, "rows": COUNT}


def conform(table: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Just these columns, in this order and of these types."""
    return table.select(pl.col(name).cast(kind) for name, kind in columns.items())


def empty(columns: Columns) -> pl.DataFrame:
    """A table with no rows."""
    return pl.DataFrame(schema=columns)


def seconds(start: str | pl.Expr = "start", end: str | pl.Expr = "end") -> pl.Expr:
    """The seconds from one time to another."""
    start, end = (pl.col(time) if isinstance(time, str) else time for time in (start, end))
    return (end - start).dt.total_microseconds() / SECOND_US


# Results.
_TIMED: Columns = {**_SPAN, "duration_s": COUNT}
STOPS: Columns = {
    **_TIMED,
    **_POSITION,
    "activity": WORD,
    "confidence": REAL,
    "place": TEXT,
    "evidence": WORD,
    "truncated": FLAG,
    "timezone": WORD,
}
HALTS: Columns = {**STOPS, "purposeful": FLAG, "reason": WORD}
TRIPS: Columns = {
    **_TIMED,
    "distance_m": REAL,
    "from_place": TEXT,
    "to_place": TEXT,
    "traffic_s": COUNT,
    "gap_s": COUNT,
    "timezone": WORD,
}
PLACES: Columns = {
    "place": TEXT,
    "name": TEXT,
    "kind": TEXT,
    **_POSITION,
    "stops": COUNT,
    "vehicles": COUNT,
    "median_duration_s": COUNT,
    "total_duration_s": COUNT,
}
DIARY: Columns = {**_SPAN, "activity": WORD, "place": TEXT, "timezone": WORD}
DAYS: Columns = {
    "vehicle": TEXT,
    "date": pl.Date(),
    "first_departure": TIME,
    "last_arrival": TIME,
    "distance_m": REAL,
    "stops": COUNT,
    "tours": COUNT,
    "driving_s": COUNT,
    "traffic_s": COUNT,
    "stopped_s": COUNT,
    "unknown_s": COUNT,
    "off_shift_s": COUNT,
    "idling_s": COUNT,
    "timezone": WORD,
}
HOTSPOTS: Columns = {**_POSITION, "halts": COUNT, "vehicles": COUNT, "traffic_s": COUNT}
