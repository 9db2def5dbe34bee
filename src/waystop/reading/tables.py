"""Tables from files and memory."""

from pathlib import Path
from typing import Any

import polars as pl


def listed(inputs: Any) -> list[Any]:
    return list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def load(item: Any) -> pl.DataFrame:
    if not isinstance(item, str | Path):
        return item if isinstance(item, pl.DataFrame) else pl.DataFrame(item)
    if Path(item).suffix == ".parquet":
        return pl.read_parquet(item)
    return pl.read_csv(item, schema_overrides={"vehicle": pl.String}, infer_schema_length=None)


def instants(times: pl.Series, timezone: str | None) -> pl.Series:
    if times.dtype == pl.String:
        times = times.str.to_datetime(time_unit="us", time_zone=timezone or "UTC", ambiguous="earliest")
    return times.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
