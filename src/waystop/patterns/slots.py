"""A diary as a matrix: a row a day, a column a slot."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from waystop.core.arrays import Array, Bools, Ints


@dataclass(frozen=True)
class Layout:
    """What the columns of slots stand for, and the numbers in them."""

    activities: tuple[str, ...]
    #: The zone or place that goes with each of `activities`, or None. An activity recurs for each of its zones.
    zones: tuple[str | None, ...]
    slot: timedelta = timedelta(minutes=5)
    #: 1, or 7 for a week from Monday.
    days_per_row: int = 1

    @property
    def labels(self) -> list[str]:
        """A name for each number, such as "travel" or "stop @ airport"."""
        return [a if zone is None else f"{a} @ {zone}" for a, zone in zip(self.activities, self.zones, strict=True)]

    @property
    def n_slots(self) -> int:
        return timedelta(days=self.days_per_row) // self.slot


@dataclass(frozen=True)
class Slots:
    """Days as rows of equal slots, each holding the activity at its first second."""

    layout: Layout
    #: (rows, slots) of uint8: the main activity, as a position in `layout.labels`.
    grid: Ints
    #: vehicle, date and any attributes such as vehicle_class, for each row.
    days: pl.DataFrame
    #: Like `grid`, with bit g set wherever activity g goes on. None if there is never more than the main one.
    flags: Ints | None = None
    #: Days of the diary that have no row because too much of them is unknown.
    partial_days: int = 0

    def __len__(self) -> int:
        return len(self.grid)

    def take(self, rows: Array) -> "Slots":
        """Some of the rows, by position or by mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        flags = None if self.flags is None else self.flags[rows]
        return replace(self, grid=self.grid[rows], days=self.days[rows], flags=flags)

    def sample(self, n: int) -> "Slots":
        """At most `n` evenly spaced rows."""
        return self if len(self) <= n else self.take(np.linspace(0, len(self) - 1, n).astype(np.int64))

    def matrix(self, overlapping: bool = False) -> dict[str, Bools]:
        """The paper's activity matrix, as a (rows, slots) block for each label.

        By default each slot has one activity (G = 9). With `overlapping` it has all that go on, and
        pickup_delivery counts as both of its parts (G = 8).
        """
        blocks = {
            label: self.flags >> g & 1 == 1 if overlapping and self.flags is not None else self.grid == g
            for g, label in enumerate(self.layout.labels)
        }
        if overlapping and "pickup_delivery" in blocks:
            both = blocks.pop("pickup_delivery")
            blocks |= {part: blocks.get(part, False) | both for part in ("pickup", "delivery")}
        return blocks
