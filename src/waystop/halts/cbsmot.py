"""Palma and others' Clustering-Based Stops and Moves of Trajectories, in linear time."""

from dataclasses import dataclass
from datetime import timedelta
from statistics import NormalDist

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.cells import nearest, to_points
from waystop.core.errors import require
from waystop.core.jit import helper, kernel
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans

_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class KnownSite:
    """A circle in which slow movement for `min_duration` is a halt of its own."""

    lat: float
    lon: float
    radius_m: float
    min_duration: timedelta


@dataclass(frozen=True)
class CBSMoT:
    """A halt is a run of short steps in which some fix has a neighbourhood, Eps each way, that lasts `min_duration`.

    area: Eps is this quantile of a normal distribution fitted to each vehicle's step lengths.
    min_eps_m: the least Eps. The quantile is negative for a vehicle that mostly stands.
    sites: halts are cut where they enter and leave these.
    """

    area: float = 0.3
    min_duration: timedelta = timedelta(seconds=5)
    min_eps_m: float = 1.0
    sites: tuple[KnownSite, ...] = ()

    def detect(self, tracks: Tracks) -> Spans:
        require(0 < self.area < 1 and self.min_eps_m > 0, "area must lie between 0 and 1, and min_eps_m be positive.")
        require(isinstance(self.min_duration, timedelta), "min_duration must be a timedelta.")
        deviations, least_us = NormalDist().inv_cdf(self.area), self.min_duration // _MICROSECOND
        first, last = _clusters(
            tracks.offsets, tracks.time, tracks.steps.length_m, deviations, float(self.min_eps_m), least_us
        )
        if self.sites and len(first):
            first, last = _cut_at_sites(tracks, first, last, self.sites, least_us)
        return Spans.of_rows(tracks, first, last)


@helper
def _eps_m(step_m: Floats, deviations: float) -> float:
    total = squares = 0.0
    for i in range(len(step_m)):
        length = np.float64(step_m[i])
        total, squares = total + length, squares + length * length
    mean = total / max(len(step_m), 1)
    return float(mean + deviations * np.sqrt(max(squares / max(len(step_m), 1) - mean * mean, 0.0)))


@helper
def _has_core(time: Ints, step_m: Floats, first: int, last: int, eps_m: float, least_us: int) -> bool:
    low, high, behind_m, ahead_m = first, first, 0.0, 0.0
    for i in range(first, last + 1):
        while high < last and (high < i or ahead_m + step_m[high] <= eps_m):
            high, ahead_m = high + 1, ahead_m + step_m[high]
        while low < i and behind_m > eps_m:
            low, behind_m = low + 1, behind_m - step_m[low]
        if time[high] - time[low] >= least_us:
            return True
        behind_m, ahead_m = behind_m + step_m[i], ahead_m - step_m[i]
    return False


@kernel
def _clusters(
    offsets: Ints, time: Ints, step_m: Floats, deviations: float, min_eps_m: float, least_us: int
) -> tuple[Ints, Ints]:
    first, last = np.empty(len(time) // 2 + 1, np.int64), np.empty(len(time) // 2 + 1, np.int64)
    count = 0
    for vehicle in range(len(offsets) - 1):
        start, high = offsets[vehicle], offsets[vehicle + 1]
        eps_m = max(_eps_m(step_m[start : high - 1], deviations), min_eps_m)
        for i in range(start, high):
            if not step_m[i] <= eps_m:
                if time[i] - time[start] >= max(least_us, 1) and _has_core(time, step_m, start, i, eps_m, least_us):
                    first[count], last[count] = start, i
                    count += 1
                start = i + 1
    return first[:count].copy(), last[:count].copy()


def _cut_at_sites(
    tracks: Tracks, first: Ints, last: Ints, sites: tuple[KnownSite, ...], least_us: int
) -> tuple[Ints, Ints]:
    """The parts of the clusters that last long enough inside a site, and those that do outside all of these."""
    sizes = last + 1 - first
    cluster = np.repeat(np.arange(len(first)), sizes)
    rows = np.arange(len(cluster)) + (first - (sizes.cumsum() - sizes))[cluster]
    lat, lon, radius_m = np.array([(known.lat, known.lon, known.radius_m) for known in sites], float).T
    site = nearest(to_points(tracks.lat[rows], tracks.lon[rows]), to_points(lat, lon), radius_m)
    needed_us = np.array([*(known.min_duration // _MICROSECOND for known in sites), least_us]).clip(1)

    def runs() -> tuple[Ints, Ints, Ints]:
        opens = np.flatnonzero(np.r_[True, (np.diff(cluster) != 0) | (np.diff(site) != 0)])
        closes = np.r_[opens[1:], len(rows)] - 1
        return opens, closes, tracks.time[rows[closes]] - tracks.time[rows[opens]] >= needed_us[site[opens]]

    opens, closes, lasts = runs()
    site = np.where(np.repeat(lasts, closes + 1 - opens), site, -1)
    opens, closes, lasts = runs()
    return rows[opens[lasts]], rows[closes[lasts]]
