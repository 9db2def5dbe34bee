"""Polars, pandas, GeoPandas and Arrow tables."""

from dataclasses import replace
from typing import Any

import polars as pl

from waystop.core.errors import UsageError
from waystop.reading.table import Table, in_memory


def load(table: Any) -> Table:
    """A table that the caller holds in memory."""
    crs = None
    if hasattr(table, "to_wkb"):  # GeoPandas
        crs = table.crs.to_wkt() if table.crs else None
        table = table.to_wkb().drop(columns=[table.geometry.name]).assign(geometry=table.geometry.to_wkb())
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    elif hasattr(table, "reset_index"):  # pandas, whose index often holds the times
        is_data = any(name not in (None, *table.columns) for name in table.index.names) or table.index.dtype.kind == "M"
        table = pl.from_pandas(table.reset_index(drop=not is_data).rename(columns=str))
    elif hasattr(table, "__arrow_c_stream__") and not isinstance(table, pl.DataFrame):
        table = pl.DataFrame(table)
    if not isinstance(table, pl.DataFrame):
        raise UsageError(f"Give a path, or a Polars, pandas or Arrow table, not a {type(table).__name__}.")
    return replace(in_memory("table", flat(table)), crs=crs)


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with a column for each field of its structs, and none that holds lists or objects."""
    if not any(kind.is_nested() or kind in (pl.Object, pl.Duration) or kind.is_extension() for kind in frame.dtypes):
        return frame
    columns = []
    for column in frame:
        if column.dtype.is_extension():
            column = column.ext.storage()
        if column.dtype == pl.Struct:
            columns += [field.alias(f"{column.name}.{field.name}") for field in flat(column.struct.unnest())]
        elif column.dtype == pl.Duration:
            columns.append(column.dt.total_microseconds() / 1e6)
        elif not column.dtype.is_nested() and column.dtype != pl.Object:
            columns.append(column)
    return pl.DataFrame(columns)
