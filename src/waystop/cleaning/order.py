"""Putting fixes in order of vehicle and time, a batch of vehicles at a time."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.core.arrays import Ints
from waystop.core.schema import FIXES
from waystop.core.threads import in_threads
from waystop.core.tracks import Tracks

# Small enough to stay in a processor's cache from one kernel to the next.
BATCH_FIXES = 2**18
SCANNED_ROWS = 2**20


class Batch(NamedTuple):
    """Whole vehicles, whose fixes are these rows of a table, one vehicle after another."""

    vehicles: pl.Series
    offsets: Ints
    table: pl.DataFrame
    rows: slice | Ints

    def ordered(self) -> tuple[Tracks, int]:
        """Tracks that may still lack positions, and how many fixes came before the one above them.

        Fixes of the same time keep their order.
        """
        fixes = self.table[self.rows]
        time = fixes["time"].to_physical().to_numpy()
        back = time[1:] < time[:-1]
        back[self.offsets[1:-1] - 1] = False
        if late := int(np.count_nonzero(back)):
            vehicle = np.repeat(np.arange(len(self.vehicles), dtype=np.uint32), np.diff(self.offsets))
            by_time = fixes.select(pl.arg_sort_by("time", maintain_order=True)).to_series().to_numpy()
            order = by_time[_grouping(vehicle[by_time], len(self.vehicles))]
            fixes, time = fixes[order], time[order]
        signals = pl.DataFrame([column for column in fixes if column.name not in FIXES])
        return Tracks(
            self.vehicles, self.offsets, time, fixes["lat"].to_numpy(), fixes["lon"].to_numpy(), signals
        ), late


def batches(fixes: pl.DataFrame, size: int | None = None) -> list[Batch]:
    """Batches of about `size` fixes, and always at least one. Vehicles whose rows are mixed come in order of name."""
    table, order = fixes.drop("vehicle"), None
    slices = list(fixes.select("vehicle").iter_slices(SCANNED_ROWS)) or [fixes]
    if (runs := _runs(slices)) is not None:
        names, counts = runs["value"], runs["len"].to_numpy()
    else:
        names = pl.concat(in_threads(lambda part: part["vehicle"].unique(), slices)).unique().sort()
        kind = pl.Enum(names)
        codes = np.concatenate(in_threads(lambda part: part["vehicle"].cast(kind).to_physical().to_numpy(), slices))
        table, order, counts = table.rechunk(), _grouping(codes, len(names)).astype(np.uint32), np.bincount(codes)
    offsets, size = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)]), size or BATCH_FIXES
    cuts = sorted({0, *np.searchsorted(offsets, np.arange(size, len(fixes), size)).tolist(), len(names)})

    def batch(first: int, stop: int) -> Batch:
        rows = slice(offsets[first], offsets[stop])
        own = offsets[first : stop + 1] - offsets[first]
        return Batch(names[first:stop].alias("vehicle"), own, table, rows if order is None else order[rows])

    return [batch(first, stop) for first, stop in pairwise(cuts)] or [batch(0, 0)]


def _runs(slices: list[pl.DataFrame]) -> pl.DataFrame | None:
    """The name and length of each run of one vehicle's rows, or None if some vehicle has several runs."""
    if slices[0]["vehicle"].head(2000).rle().struct.field("value").is_duplicated().any():
        return None
    runs = pl.concat(in_threads(lambda part: part["vehicle"].rle().struct.unnest(), slices))
    runs = runs.group_by(run=pl.col("value").rle_id(), maintain_order=True).agg(pl.col("value").first(), pl.sum("len"))
    return runs if runs["value"].n_unique() == len(runs) else None


def _grouping(codes: Ints, count: int) -> Ints:
    """The order that brings like codes together. NumPy sorts 16-bit numbers in linear time."""
    return np.argsort(codes.astype(np.uint16) if count < 2**16 else codes, kind="stable")
