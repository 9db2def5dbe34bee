"""Diaries."""

from typing import Any

import polars as pl

from waystop.reading.tables import listed, load


def read_diary(inputs: Any, *, dates: str | None = None) -> pl.DataFrame:
    table = pl.concat([load(item) for item in listed(inputs)], how="diagonal_relaxed")
    times = [
        table[name].str.replace(r"(Z|[+-]\d\d:\d\d)$", "").str.to_datetime(time_unit="us")
        if table[name].dtype == pl.String
        else table[name].dt.replace_time_zone(None).dt.cast_time_unit("us")
        for name in ("start", "end")
    ]
    first = pl.col("vehicle").cast(pl.String), *times, pl.col("activity").cast(pl.String)
    return table.select(*first, pl.exclude("vehicle", "start", "end", "activity").cast(pl.String))
