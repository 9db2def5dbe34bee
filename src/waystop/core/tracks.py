"""Fixes as flat arrays, the form that kernels work on."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.geo import offset_m
from waystop.core.jit import kernel


class Steps(NamedTuple):
    """The way from each fix to the next. A vehicle's last fix has NaN, which fails every comparison."""

    east_m: Floats
    north_m: Floats
    length_m: Floats
    duration_s: Floats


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

    def __post_init__(self) -> None:
        # Numba compiles once for read-only arrays and again for writable ones, and Polars lends the first kind.
        for array in (self.offsets, self.time, self.lat, self.lon):
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def steps(self) -> Steps:
        steps = Steps(*np.empty((4, len(self)), np.float32))
        _measure(self.time, self.lat, self.lon, *steps)
        for column in steps:
            column[self.offsets[1:] - 1] = np.nan
        return steps

    @cached_property
    def interval_s(self) -> Floats:
        """Each vehicle's usual time between fixes: the median of an even sample. NaN for a single fix."""
        rows = self.offsets[:-1, None] + (np.diff(self.offsets)[:, None] - 1) * np.arange(1, 126, 2) // 126
        return np.sort(self.steps.duration_s[rows], axis=1)[:, 31].copy()

    def signal(self, name: str) -> Floats:
        """A numeric or binary signal, NaN where unknown. Empty if the fleet does not have it."""
        if self.signals.schema.get(name, pl.String()) == pl.String:
            return np.empty(0)
        return self.signals[name].cast(pl.Float64).to_numpy(writable=True)

    def vehicle_of(self, rows: Ints) -> Ints:
        """The number of the vehicle that each row belongs to."""
        return np.searchsorted(self.offsets, rows, side="right") - 1

    def where(self, keep: Bools) -> "Tracks":
        """Just these fixes. A vehicle that keeps none goes too."""
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~keep), self.offsets)
        signals = self.signals.filter(keep) if self.signals.width else self.signals
        vehicles = self.vehicles.filter(np.diff(offsets) > 0)
        return Tracks(
            vehicles,
            offsets[np.diff(offsets, prepend=-1) > 0],
            self.time[keep],
            self.lat[keep],
            self.lon[keep],
            signals,
        )


@kernel
def _measure(time: Ints, lat: Floats, lon: Floats, east: Floats, north: Floats, length: Floats, span: Floats) -> None:
    for i in range(len(time) - 1):
        x, y = offset_m(lat[i], lon[i], lat[i + 1], lon[i + 1])
        east[i], north[i], length[i] = x, y, math.sqrt(x * x + y * y)
        span[i] = (time[i + 1] - time[i]) * 1e-6
