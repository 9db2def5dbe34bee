"""Time zones from positions, and local time in tables whose vehicles may be in different zones."""

from collections.abc import Callable

import polars as pl
import tzfpy


def zone_at(lat: float, lon: float) -> str:
    """The IANA name of the time zone at a position."""
    return tzfpy.get_tz(lon, lat) or "UTC"


def in_each_zone(table: pl.DataFrame, value: Callable[[pl.DataFrame, str], pl.Series]) -> pl.Series:
    """`value(rows, zone)` for the rows of each `timezone`. A Polars column can hold one zone only."""
    zones = table["timezone"].unique().sort().to_list() or ["UTC"]
    if len(zones) == 1:
        return value(table, zones[0])
    groups = table.with_row_index("_row").group_by("timezone")
    parts = [rows.select("_row", value(rows, str(zone))) for (zone,), rows in groups]
    return pl.concat(parts).sort("_row").to_series(1)


def wall_clock(table: pl.DataFrame, column: str) -> pl.Series:
    """What local clocks showed at the times in `column`, without a zone."""
    return in_each_zone(table, lambda rows, zone: rows[column].dt.convert_time_zone(zone).dt.replace_time_zone(None))
