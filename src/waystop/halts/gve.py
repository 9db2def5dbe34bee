"""Thomason's Gradient-based Visit Extractor."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.errors import require
from waystop.core.geo import distance_m, offset_m, wrap
from waystop.core.jit import helper, kernel
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans


@dataclass(frozen=True)
class GVE:
    """A visit ends when the latest fixes move away from its centre faster than a threshold.

    buffer: how many of the latest fixes give that rate.
    alpha_mps, beta: the threshold is alpha ln(beta / n) with n fixes in the buffer, so it falls as the buffer fills.
    max_gap: a silence longer than this ends a visit too.
    """

    buffer: int = 5
    alpha_mps: float = 0.5
    beta: float = 20.0
    max_gap: timedelta | None = None

    def detect(self, tracks: Tracks) -> Spans:
        require(isinstance(self.buffer, int) and 2 <= self.buffer <= 1000, "buffer must be a whole number, 2 to 1000.")
        require(self.alpha_mps > 0 and self.beta > self.buffer, "alpha_mps must be positive and beta above buffer.")
        require(self.max_gap is None or isinstance(self.max_gap, timedelta), "max_gap must be a timedelta.")
        limits_m_per_us = 1e-6 * self.alpha_mps * np.log(self.beta / np.arange(1, self.buffer + 1))
        gap_us = np.inf if self.max_gap is None else self.max_gap / timedelta(microseconds=1)
        first, last = _visits(tracks.offsets, tracks.time, tracks.lat, tracks.lon, limits_m_per_us, gap_us)
        return Spans.of_rows(tracks, first, last)


@helper
def _recedes(
    time: Ints, lat: Floats, lon: Floats, low: int, high: int, centre_lat: float, centre_lon: float, limit: float
) -> bool:
    """Whether the least-squares slope of the distance from a centre, over the fixes low..high, exceeds a limit."""
    sum_t = sum_d = sum_tt = sum_td = 0.0
    for j in range(np.uint64(low), np.uint64(high + 1)):
        t, d = float(time[j] - time[low]), distance_m(centre_lat, centre_lon, lat[j], lon[j])
        sum_t, sum_d, sum_tt, sum_td = sum_t + t, sum_d + d, sum_tt + t * t, sum_td + t * d
    count = high + 1 - low
    return count * sum_td - sum_t * sum_d > limit * (count * sum_tt - sum_t * sum_t)


@helper
def _first_slow(time: Ints, lat: Floats, lon: Floats, start: int, high: int, limit: float) -> int:
    """Skip the visits that their second fix ends, as most are: with two fixes, the slope is the speed."""
    for i in range(np.uint64(start), np.uint64(high - 1)):
        after = i + np.uint64(1)
        east, north = offset_m(lat[i], lon[i], lat[after], lon[after])
        if not 0 < (limit * (time[after] - time[i])) ** 2 < east * east + north * north:
            return int(np.int64(i))
    return high - 1


@kernel
def _visits(offsets: Ints, time: Ints, lat: Floats, lon: Floats, limits: Floats, gap_us: float) -> tuple[Ints, Ints]:
    first, last = np.empty(len(time) // 2 + 1, np.int64), np.empty(len(time) // 2 + 1, np.int64)
    count = 0
    for vehicle in range(len(offsets) - 1):
        start, high = offsets[vehicle], offsets[vehicle + 1]
        while start < high:
            start = _first_slow(time, lat, lon, start, high, limits[1])
            i, north, east = start + 1, 0.0, 0.0
            while i < high and time[i] - time[i - 1] <= gap_us:
                low, share = max(start, i + 1 - len(limits)), 1 / (i - start)
                centre_lat, centre_lon = lat[start] + north * share, lon[start] + east * share
                if _recedes(time, lat, lon, low, i, centre_lat, centre_lon, limits[i - low]):
                    break
                i, north, east = i + 1, north + (lat[i] - lat[start]), east + wrap(lon[i] - lon[start])
            first[count], last[count] = start, i - 1
            count += time[i - 1] > time[start]
            start = i
    return first[:count].copy(), last[:count].copy()
