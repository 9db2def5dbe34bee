"""All that later stages know of the fixes."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Findings:
    """Small tables with the columns that `schema` gives them, each in order of vehicle and time; and rows by cause."""

    halts: pl.DataFrame
    vehicles: pl.DataFrame
    gaps: pl.DataFrame
    engine_on: pl.DataFrame
    roads: pl.DataFrame
    dropped: dict[str, int]
    repaired: dict[str, int]
