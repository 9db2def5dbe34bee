"""Sites."""

from typing import Any

import polars as pl

from waystop.core.schema import SITES, conform
from waystop.reading.tables import load


def read_sites(source: Any) -> pl.DataFrame:
    table = load(source)
    return conform(table.with_columns(pl.lit(None).alias(name) for name in SITES if name not in table.columns), SITES)
