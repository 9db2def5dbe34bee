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
    # The flat map settles all but the few fixes within a hair of the radius.
    count, square_m2, hair_m2 = 0, radius_m**2, radius_m**2 * (0.002 + radius_m / 50_000)
    for vehicle in range(len(offsets) - 1):
        low, high = offsets[vehicle], offsets[vehicle + 1]
        times, lats, lons = time[low:high], lat[low:high], lon[low:high]
        anchor, since, anchor_lat, anchor_lon = 0, times[0], lats[0], lons[0]
        for i in range(len(times)):
            north, east = (lats[i] - anchor_lat) * METRES_PER_DEGREE, wrap(lons[i] - anchor_lon) * east_scale(lats[i])
            beyond = north * north + east * east - square_m2
            if abs(beyond) < hair_m2:
                beyond = haversine_m(anchor_lat, anchor_lon, lats[i], lons[i]) - radius_m
            if beyond >= 0:
                if times[i] - since >= least_us:
                    first[count], last[count], end[count] = low + anchor, low + i - 1, times[i]
                    count += 1
                anchor, since, anchor_lat, anchor_lon = i, times[i], lats[i], lons[i]
        if low + anchor < high - 1 and times[-1] - since >= least_us:
            first[count], last[count], end[count] = low + anchor, high - 1, times[-1]
            count += 1
    return first[:count].copy(), last[:count].copy(), end[:count].copy()
