"""Time zones from positions, and local time in tables whose vehicles may be in different zones."""

from collections.abc import Callable

import polars as pl
import tzfpy


def zone_at(lat: float, lon: float) -> str:
    """The IANA name of the time zone at a position."""
    return tzfpy.get_tz(lon, lat) or "UTC"


def in_each_zone(table: pl.DataFrame, value: Callable[[str], pl.Expr]) -> pl.Series:
    """`value(zone)` for each row, by its `timezone` column. A Polars column can hold one zone only."""
    zones = table["timezone"].unique().sort().to_list() or ["UTC"]
    if len(zones) == 1:
        return table.select(value(zones[0])).to_series()
    rows = table.with_row_index("_row")
    parts = [rows.filter(pl.col("timezone") == zone).select("_row", value(zone)) for zone in zones]
    return pl.concat(parts).sort("_row").to_series(1)


def wall_clock(table: pl.DataFrame, column: str) -> pl.Series:
    """What local clocks showed at the times in `column`, without a zone."""
    return in_each_zone(table, lambda zone: pl.col(column).dt.convert_time_zone(zone).dt.replace_time_zone(None))
