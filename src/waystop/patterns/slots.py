"""A diary as a matrix: a row a day, a column a slot."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike

from waystop.core.arrays import Array, Bools, Ints
from waystop.core.errors import InputError, require

MAX_LABELS = 64
_CELLS_AT_ONCE = 2**22

Pair = tuple[str, str | None]


@dataclass(frozen=True)
class Layout:
    """What the columns of slots stand for, and the numbers in them."""

    activities: tuple[str, ...]
    #: The zone or place that goes with each of `activities`, or None. An activity recurs for each of its zones.
    zones: tuple[str | None, ...]
    slot: timedelta = timedelta(minutes=5)
    #: 1, or 7 for a week from Monday.
    days_per_row: int = 1

    def __post_init__(self) -> None:
        require(
            self.slot >= timedelta(minutes=1) and not timedelta(hours=12) % self.slot,
            "A slot must last a minute or more and divide 12 hours evenly, such as 5, 10 or 30 minutes.",
        )
        require(self.days_per_row in (1, 7), "A row must be a day or a week.")

    @property
    def labels(self) -> list[str]:
        """A name for each number, such as "travel" or "stop @ airport"."""
        return [a if zone is None else f"{a} @ {zone}" for a, zone in self.pairs]

    @property
    def parts(self) -> list[str]:
        """The labels of the matrix in which activities may overlap."""
        return [label for label in self.labels if label != "pickup_delivery"]

    @property
    def row_name(self) -> str:
        return "day" if self.days_per_row == 1 else "week"

    @property
    def n_slots(self) -> int:
        return timedelta(days=self.days_per_row) // self.slot

    @property
    def shape(self) -> tuple[int, int]:
        """Of one row of the activity matrix: (activities, slots)."""
        return len(self.activities), self.n_slots

    @property
    def pairs(self) -> list[Pair]:
        return list(zip(self.activities, self.zones, strict=True))

    @property
    def flag_type(self) -> np.dtype[Any]:
        """The smallest integer with a bit for each label."""
        return np.min_scalar_type(2 ** len(self.activities) - 1)

    def batches(self, n_rows: int) -> list[Ints]:
        """Rows to work on together, so that the activity matrix is never whole in memory."""
        step = max(1, _CELLS_AT_ONCE // (self.n_slots * len(self.activities)))
        return [np.arange(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]

    def holding(self, pairs: Iterable[Pair]) -> "Layout":
        """The same slots with these activities and zones, less repeats."""
        unique = dict.fromkeys(pairs)
        if len(unique) > MAX_LABELS:
            raise InputError(f"The diary needs {len(unique)} activities, and the limit is {MAX_LABELS}. Group them.")
        return replace(self, activities=tuple(a for a, _ in unique), zones=tuple(zone for _, zone in unique))


@dataclass(frozen=True, eq=False)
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

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.grid, dtype=dtype, copy=copy)

    def take(self, rows: Array) -> "Slots":
        """Some of the rows, by position or by mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        flags = None if self.flags is None else self.flags[rows]
        return Slots(self.layout, self.grid[rows], self.days[rows], flags)

    def batches(self) -> Iterator["Slots"]:
        """All rows in order, a few at a time."""
        return map(self.take, self.layout.batches(len(self)))

    def sample(self, n: int) -> "Slots":
        """At most `n` rows, in order. The choice is random, but the same for all slots of this length."""
        return self if len(self) <= n else self.take(np.sort(np.random.default_rng(0).choice(len(self), n, False)))

    def relabel(self, layout: Layout) -> "Slots":
        """The same days in the numbers of another layout, which must have every activity that they hold."""
        if layout == self.layout:
            return self
        if (layout.slot, layout.days_per_row) != (self.layout.slot, self.layout.days_per_row):
            raise InputError("These days have other slots than the model. Make them with like=model.layout_.")
        known = {label: g for g, label in enumerate(layout.labels)}
        codes = [known.get(label) for label in self.layout.labels]
        for g, label in enumerate(self.layout.labels):
            if codes[g] is None and (self.grid == g).any():
                raise InputError(f"The model knows {', '.join(known)}, but not {label!r}. Fit it on days that have it.")
        table = bytes(code or 0 for code in codes).ljust(256, b"\0")
        grid = np.frombuffer(bytearray(self.grid).translate(table), dtype=np.uint8).reshape(self.grid.shape)
        if self.flags is None:
            return replace(self, layout=layout, grid=grid)
        flags = np.zeros(grid.shape, dtype=layout.flag_type)
        for g, code in enumerate(codes):
            if code is not None:
                flags |= (self.flags >> g & 1).astype(flags.dtype) << code
        return replace(self, layout=layout, grid=grid, flags=flags)

    def matrix(self, overlapping: bool = False) -> dict[str, Bools]:
        """The paper's activity matrix, as a (rows, slots) block for each label.

        By default each slot has one activity (G = 9). With `overlapping` it has all that go on, and
        pickup_delivery counts as both of its parts (G = 8).
        """
        labels = self.layout.labels
        if not overlapping:
            return {label: self.grid == g for g, label in enumerate(labels)}
        blocks = {
            label: self.grid == g if self.flags is None else self.flags >> g & 1 == 1 for g, label in enumerate(labels)
        }
        both = blocks.pop("pickup_delivery", False)
        return {label: block | (both & (label in ("pickup", "delivery"))) for label, block in blocks.items()}


def numbered_days(n: int) -> pl.DataFrame:
    """Names and a nominal Monday for days that belong to no vehicle."""
    number = pl.int_range(1, n + 1).cast(pl.String).str.zfill(len(str(n)))
    return pl.select(vehicle="day-" + number).with_columns(date=date(2024, 1, 1))
