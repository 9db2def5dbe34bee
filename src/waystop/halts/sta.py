"""Bamis and Savvides's Spatio-Temporal Activity extraction, as Thomason's code runs it."""

import math
from dataclasses import dataclass

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.errors import require
from waystop.core.geo import east_scale, wrap
from waystop.core.jit import helper, kernel
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans


@dataclass(frozen=True)
class STA:
    """A visit lasts while the mean position of the latest fixes hardly moves. Times are not used.

    buffer: how many earlier fixes the mean takes in. A visit has more fixes than this.
    threshold_m: the movement of the mean, per fix, that ends a visit.
    """

    buffer: int = 4
    threshold_m: float = 1.0

    def detect(self, tracks: Tracks) -> Spans:
        require(isinstance(self.buffer, int) and 2 <= self.buffer <= 1000, "buffer must be a whole number, 2 to 1000.")
        require(self.threshold_m > 0, "threshold_m must be positive.")
        first, last = _visits(tracks.offsets, tracks.lat, tracks.lon, self.buffer, float(self.threshold_m))
        return Spans.of_rows(tracks, first, last)


@helper
def _mean_shifts(lat: Floats, lon: Floats, buffer: int, shift_m: Floats) -> None:
    """How far each fix moves the mean: by its offset from the fix that it replaces, or at first from the mean."""
    mean_lat, mean_lon, share = lat[0], lon[0], 1.0
    for i in range(1, len(lat)):
        if i <= buffer:
            share = 1 / (i + 1)
            north, east = (lat[i] - mean_lat) * share, wrap(lon[i] - mean_lon) * share
        else:
            north, east = (lat[i] - lat[i - buffer - 1]) * share, wrap(lon[i] - lon[i - buffer - 1]) * share
        shift_m[i] = math.sqrt((north * METRES_PER_DEGREE) ** 2 + (east * east_scale(mean_lat + north / 2)) ** 2)
        mean_lat, mean_lon = mean_lat + north, mean_lon + east


@kernel
def _visits(offsets: Ints, lat: Floats, lon: Floats, buffer: int, threshold_m: float) -> tuple[Ints, Ints]:
    first, last = np.empty(len(lat) // 2 + 1, np.int64), np.empty(len(lat) // 2 + 1, np.int64)
    shift_m = np.empty(len(lat))
    count, half = 0, buffer // 2
    for vehicle in range(len(offsets) - 1):
        low, high = offsets[vehicle], offsets[vehicle + 1]
        _mean_shifts(lat[low:high], lon[low:high], buffer, shift_m)
        start = low + half
        for i in range(buffer, high - low):
            total = 0.0
            for j in range(np.uint64(i - half), np.uint64(i + 1)):
                total += shift_m[j]
            moves = (half - 1) * total + (half + 1) * shift_m[i - half + 1] >= threshold_m * half * (half + 1)
            decided = low + i - buffer + half
            first[count], last[count] = start, decided - 1
            count += moves & (decided - start > buffer)
            start = decided if moves else start
        first[count], last[count] = start, high - 1 - buffer + half
        count += last[count] - start >= buffer
    return first[:count].copy(), last[:count].copy()
