"""Features of a halt from the fleet's standstills at the same spot.

One halt says little. A kerb where most passes halt for twenty seconds is a stop; a spot where half of them
halt, for any time at all, is a traffic light.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.activities.boosted.sequence import belief_of
from waystop.core.arrays import Floats, Ints
from waystop.core.geo import east_scale, first_at, offset_m, wrap
from waystop.core.jit import helper, kernel
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.halts.passes import passes_near

RADII_M = (5.0, 12.0, 30.0)
REACH_M = 45.0
# A busy cell is sampled, so that a depot with a million halts costs no more per halt than a quiet street.
SAMPLE = 150
# The cosine of the widest angle between headings that count as one.
ALIKE = 0.6

# The standstills around a halt are summed in zones: a ring for each radius, the rest of the reach, and these.
OUTER, AHEAD, BEHIND, OPPOSITE = range(len(RADII_M), len(RADII_M) + 4)
COUNT, BELIEF, LOGIT, DURATION, DURATION_2, BRIEF, SHORTER, ALONG, ALONG_2, PULL, PULL_ALONG = range(11)

POOLED = ("halts", "share", "belief", "logit", "duration", "spread", "brief", "rank", "along", "scatter")
NAMES = (
    *(f"place_{measure}_{radius:.0f}m" for radius in RADII_M for measure in POOLED),
    *("place_ahead", "place_behind", "place_belief_ahead", "place_belief_behind", "place_opposite", "place_offset"),
    *("place_passes", "place_crossing", "place_oncoming", "place_against_stops", "against_stops", "in_spreads"),
)


class Standing(NamedTuple):
    """Standstills as the kernel wants them. `duration` is a logarithm."""

    lat: Floats
    lon: Floats
    east: Floats
    north: Floats
    logit: Floats
    belief: Floats
    duration: Floats

    @classmethod
    def of(cls, halts: pl.DataFrame) -> "Standing":
        columns = halts.with_columns(pl.col("duration").log1p(), belief=belief_of(pl.col("logit")))
        return cls(*(columns[name].cast(pl.Float64).to_numpy(writable=True) for name in cls._fields))


class Fleet:
    """Where the whole fleet stood and passed, and how long its stops usually are."""

    def __init__(self, halts: pl.DataFrame, passes: pl.DataFrame) -> None:
        standing = halts.select("lat", "lon", "east", "north", "logit", "duration", "start").filter(halts["standing"])
        cells = _cells(*(standing[name].to_numpy(writable=True) for name in ("lat", "lon")))
        # In an order that does not depend on how the vehicles were shared out.
        standing = standing.with_columns(cell=cells).sort("cell", "start", "lat", "lon", "logit")
        self.cells, self.standing = standing["cell"].to_numpy(writable=True), Standing.of(standing)
        self.passes = passes.rechunk()
        share = self.standing.belief / self.standing.belief.sum()
        self.usual = (share * self.standing.duration).sum()
        self.spread = math.sqrt((share * (self.standing.duration - self.usual) ** 2).sum())

    def features(self, halts: pl.DataFrame) -> Floats:
        """A row of NAMES for each halt, from the fleet's other standstills. Halts that creep get NaN."""
        own = Standing.of(halts.filter("standing"))
        sums = np.zeros((len(own.lat), OPPOSITE + 1, PULL_ALONG + 1), np.float32)
        _pool(own, self.cells, self.standing, sums)
        features = np.full((len(halts), len(NAMES)), np.nan, np.float32)
        with np.errstate(invalid="ignore"):
            features[halts["standing"].to_numpy()] = np.transpose([*self._columns(own, sums.transpose(1, 2, 0))])
        return features

    def _columns(self, own: Standing, zones: Floats) -> Iterator[Floats]:
        along, across, against = passes_near(self.passes, own.lat, own.lon, own.east, own.north).T
        passes, within = np.maximum(along, 1), zones[:AHEAD].cumsum(axis=0)
        for sums in within[:OUTER]:
            means = sums / sums[COUNT]
            yield from (sums[COUNT], sums[COUNT] / passes, means[BELIEF], means[LOGIT])
            yield from (means[DURATION], np.sqrt(abs(means[DURATION_2] - means[DURATION] ** 2)))
            yield from (means[BRIEF], means[SHORTER], means[ALONG], np.sqrt(abs(means[ALONG_2] - means[ALONG] ** 2)))
        yield from zones[[AHEAD, BEHIND], COUNT] / passes
        yield from zones[[AHEAD, BEHIND, OPPOSITE], BELIEF] / passes
        yield from (within[OUTER, PULL_ALONG] / within[OUTER, PULL], along, across / (along + 1), against / (along + 1))
        # Stops are brisker in one town than in another, so durations are also set against the fleet's own.
        yield within[1, DURATION] / within[1, COUNT] - self.usual
        yield from (own.duration - self.usual, (own.duration - self.usual) / (self.spread + 0.1))


@helper
def _cell(lat: float, lon: float, rows_up: int) -> int:
    row = int((lat + 90) * (METRES_PER_DEGREE / REACH_M)) + rows_up
    return (row << 22) + int((wrap(lon) + 180) * east_scale(row * (REACH_M / METRES_PER_DEGREE) - 90) / REACH_M)


@kernel
def _cells(lat: Floats, lon: Floats) -> Ints:
    cells = np.empty(len(lat), np.int64)
    for i in range(len(lat)):
        cells[i] = _cell(lat[i], lon[i], 0)
    return cells


@kernel
def _pool(own: Standing, cells: Ints, fleet: Standing, sums: Floats) -> None:
    for i in range(len(sums)):
        for neighbour in range(9):
            cell = _cell(own.lat[i], own.lon[i], neighbour // 3 - 1) + neighbour % 3 - 1
            low, high = first_at(cells, cell), first_at(cells, cell + 1)
            weight = (high - low) // SAMPLE + 1
            for j in range(low, high, weight):
                x, y = offset_m(own.lat[i], own.lon[i], fleet.lat[j], fleet.lon[j])
                apart, alike = math.sqrt(x * x + y * y), own.east[i] * fleet.east[j] + own.north[i] * fleet.north[j]
                if not 0 < apart <= REACH_M or abs(alike) < ALIKE:
                    continue
                along, belief, duration = x * own.east[i] + y * own.north[i], fleet.belief[j], fleet.duration[j]
                if alike < 0 or abs(along) > 6:
                    side = OPPOSITE if alike < 0 else AHEAD if along > 0 else BEHIND
                    sums[i, side, COUNT] += weight
                    sums[i, side, BELIEF] += weight * belief
                if alike > 0:
                    ring = (apart > RADII_M[0]) + (apart > RADII_M[1]) + (apart > RADII_M[2])
                    brief, shorter = 1.0 * (duration < 2.2), 1.0 * (duration < own.duration[i])
                    values = (1.0, belief, fleet.logit[j], duration, duration**2, brief, shorter, along, along**2,
                              belief**2, belief**2 * along)  # fmt: skip
                    for column in range(len(values)):
                        sums[i, ring, column] += weight * values[column]
