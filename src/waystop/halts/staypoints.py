"""The stay-point rule of trackintel and fastmob."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.errors import require
from waystop.core.geo import east_scale, haversine_m, wrap
from waystop.core.jit import kernel
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans


@dataclass(frozen=True)
class StayPoints:
    """A stay lasts from an anchor fix until the first fix at least `radius_m` from it.

    It is here for comparison with published work. It takes a tunnel for a stop.
    """

    radius_m: float = 100.0
    min_duration: timedelta = timedelta(minutes=5)

    def detect(self, tracks: Tracks) -> Spans:
        require(self.radius_m > 0, "radius_m must be positive.")
        require(isinstance(self.min_duration, timedelta), "min_duration must be a timedelta.")
        least_us = self.min_duration // timedelta(microseconds=1)
        first, last, end = _stays(tracks.offsets, tracks.time, tracks.lat, tracks.lon, float(self.radius_m), least_us)
        return Spans(first, last, tracks.time[first], end)


@kernel
def _stays(
    offsets: Ints, time: Ints, lat: Floats, lon: Floats, radius_m: float, least_us: int
) -> tuple[Ints, Ints, Ints]:
    first, last, end = np.empty(len(time), np.int64), np.empty(len(time), np.int64), np.empty(len(time), np.int64)
    count = 0
    for vehicle in range(len(offsets) - 1):
        anchor, high = offsets[vehicle], offsets[vehicle + 1]
        scale = east_scale(lat[anchor])
        for i in range(anchor + 1, high):
            own_scale = east_scale(lat[i])
            # The flat map settles all but the few fixes within a hair of the radius.
            north, east = (lat[i] - lat[anchor]) * METRES_PER_DEGREE, wrap(lon[i] - lon[anchor])
            ratio = (north * north + east * east * scale * own_scale) / (radius_m * radius_m)
            if abs(ratio - 1) < 0.01:
                ratio = haversine_m(lat[anchor], lon[anchor], lat[i], lon[i]) / radius_m
            left = ratio >= 1
            if left & (time[i] - time[anchor] >= least_us):
                first[count], last[count], end[count] = anchor, i - 1, time[i]
                count += 1
            anchor, scale = (i, own_scale) if left else (anchor, scale)
        if anchor < high - 1 and time[high - 1] - time[anchor] >= least_us:
            first[count], last[count], end[count] = anchor, high - 1, time[high - 1]
            count += 1
    return first[:count].copy(), last[:count].copy(), end[:count].copy()
