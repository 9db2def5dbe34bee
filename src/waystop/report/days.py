"""The diary on local clocks."""

import polars as pl

from waystop.core.zones import wall_clock

DAY_S = 86_400


def with_clocks(spans: pl.DataFrame) -> pl.DataFrame:
    """The spans with `start_clock` and `end_clock`: what local clocks showed, as seconds since 1970."""
    return spans.with_columns(wall_clock(spans, end).dt.epoch("s").alias(f"{end}_clock") for end in ("start", "end"))
