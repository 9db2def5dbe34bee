"""Fixes as flat arrays, the form that kernels work on."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Tracks:
    """Fixes in order of time, one vehicle after another. Vehicle v has the rows offsets[v]..offsets[v + 1] - 1.

    Every vehicle has a fix, and every fix a position. `time` is in microseconds since 1970.
    """

    vehicles: pl.Series
    offsets: Ints
    time: Ints
    lat: Floats
    lon: Floats
    signals: pl.DataFrame

    def __len__(self) -> int:
        return len(self.time)

    def signal(self, name: str) -> Floats:
        """A numeric or binary signal, NaN where unknown. Empty if the fleet does not have it."""
        if name not in self.signals.columns:
            return np.empty(0)
        return self.signals[name].cast(pl.Float64).to_numpy(writable=True)

    def vehicle_of(self, rows: Ints) -> Ints:
        """The number of the vehicle that each row belongs to."""
        return np.searchsorted(self.offsets, rows, side="right") - 1

    def part(self, first: int, stop: int) -> "Tracks":
        """The vehicles first..stop - 1, without copying."""
        low, high = int(self.offsets[first]), int(self.offsets[stop])
        return Tracks(
            self.vehicles[first:stop],
            self.offsets[first : stop + 1] - low,
            self.time[low:high],
            self.lat[low:high],
            self.lon[low:high],
            self.signals[low:high],
        )

    def batches(self, fixes: int) -> list["Tracks"]:
        """Parts of whole vehicles with about this many fixes each. There is always one."""
        inner = np.searchsorted(self.offsets, np.arange(fixes, len(self), fixes))
        cuts = np.unique([0, *inner, len(self.vehicles)]).tolist()
        return [self.part(first, stop) for first, stop in pairwise(cuts)] or [self]
