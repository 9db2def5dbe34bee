"""CSV, GeoJSON and Parquet.

Polars writes to memory and Python to the file, so that a full disk or a closed pipe raises a plain OSError.
"""

import io
from functools import cache
from typing import BinaryIO

import numpy as np
import polars as pl
import polars.selectors as cs

from waystop.core.spreadsheet import guard
from waystop.core.zones import in_each_zone

ROWS_AT_ONCE = 250_000
HOUR = "%Y-%m-%dT%H:"
STEP_S = 300


def has_zone(times: pl.Series) -> bool:
    """Whether these are instants, not wall-clock times."""
    return isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone is not None


def write_csv(table: pl.DataFrame, file: BinaryIO) -> None:
    """UTF-8 text in which nothing runs as a formula."""
    header = pl.select(guard(pl.lit(pl.Series(table.columns, dtype=pl.String)))).to_series().to_list()
    file.write(pl.DataFrame(schema=header).write_csv().encode())
    for part in table.iter_slices(ROWS_AT_ONCE):
        content = io.BytesIO()
        guarded = part.with_columns(
            guard(pl.nth(at).cast(pl.String)) for at, text in enumerate(part) if _is_risky(text)
        )
        _with_iso_times(guarded).write_csv(content, include_header=False)
        file.write(content.getbuffer())


def write_geojson(table: pl.DataFrame, file: BinaryIO) -> None:
    """A point for each row, with every column as a property."""
    point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
    geometry = pl.when(pl.col("lat").is_not_null()).then(point)
    feature = pl.struct(type=pl.lit("Feature"), geometry=geometry, properties=pl.struct(pl.all()))
    file.write(b'{"type":"FeatureCollection","features":[\n')
    for number, part in enumerate(table.iter_slices(ROWS_AT_ONCE)):
        features = _with_iso_times(part).select(feature.struct.json_encode().str.join(",\n")).item()
        file.write(f"{',' if number else ''}{features}\n".encode())
    file.write(b"]}\n")


def write_parquet(table: pl.DataFrame, file: BinaryIO) -> None:
    """Columns with their own types."""
    content = io.BytesIO()
    table.cast({pl.Categorical: pl.String}).write_parquet(content)
    file.write(content.getbuffer())


def _is_risky(column: pl.Series) -> bool:
    """Whether any value would run as a formula. Most columns have few values, and none that would."""
    if column.dtype not in (pl.String, pl.Categorical):
        return False
    values = column.alias("text").unique().cast(pl.String).to_frame()
    return not values.select(guard(pl.col("text"))).equals(values)


def _with_iso_times(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(_iso_times(table, times) for times in table.select(cs.datetime()))


def _iso_times(table: pl.DataFrame, times: pl.Series) -> pl.Series:
    """With the offset of each row's `timezone`, or else of the column's own zone. Wall-clock times get none."""
    if not has_zone(times):
        return times.dt.to_string(f"{HOUR}%M:%S")
    if "timezone" not in table.columns:
        return _with_offsets(times, times.dtype.time_zone)  # type: ignore[attr-defined]
    return in_each_zone(table, lambda rows, zone: _with_offsets(rows[times.name], zone))


def _with_offsets(times: pl.Series, zone: str) -> pl.Series:
    """Formatting is most of the work of writing, so it is done once for each five minutes in which times fall."""
    step, into = np.divmod(times.dt.epoch("s").fill_null(0).to_numpy(), STEP_S)
    steps = pl.Series(step).unique().sort()
    row, starts = np.searchsorted(steps, step), pl.from_epoch(steps * STEP_S).dt.convert_time_zone(zone)
    second = 60 * starts.dt.minute().cast(pl.Int32).to_numpy()[row] + into
    parts = (starts.dt.to_string(HOUR)[row], _minutes_and_seconds()[second % 3600], starts.dt.to_string("%:z")[row])
    return pl.select(pl.when(times.is_not_null()).then(pl.concat_str(parts)).alias(times.name)).to_series()


@cache
def _minutes_and_seconds() -> pl.Series:
    return pl.Series([f"{minute:02}:{second:02}" for minute in range(60) for second in range(60)])
