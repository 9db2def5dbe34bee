"""Labelled spans."""

from typing import Any

import polars as pl

from waystop.core.activities import PURPOSEFUL
from waystop.core.schema import LABELS, conform
from waystop.reading.tables import instants, load


def read_labels(source: Any, *, timezone: str | None = None, dates: str | None = None) -> pl.DataFrame:
    table = load(source)
    table = table.with_columns(instants(table[name], timezone) for name in ("start", "end"))
    if "purposeful" not in table.columns:
        table = table.with_columns(purposeful=pl.col("activity").is_in(list(PURPOSEFUL)))
    return conform(table, LABELS)
