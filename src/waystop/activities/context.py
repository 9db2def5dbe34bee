"""Features of a halt from the halts around it: its own vehicle's just before and after, and the fleet's nearby.

One halt says little. A kerb where most passes halt for twenty seconds is a stop; a spot where half of them
halt, for any time at all, is a traffic light.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.core.geo import east_scale, first_at, offset_m, wrap
from waystop.core.jit import helper, kernel
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.halts.passes import passes_near

RADII_M = (5.0, 12.0, 30.0)
REACH_M = 45.0
# A busy cell is sampled, so that a depot with a million halts costs no more per halt than a quiet street.
SAMPLE = 150
SEQUENCE_S = 240.0

POOLED = ("halts", "share", "belief", "duration", "spread", "brief")
PLACE = (
    *(f"place_{measure}_{radius:.0f}m" for radius in RADII_M for measure in POOLED),
    *("place_ahead", "place_behind", "place_belief_ahead", "place_belief_behind", "place_offset"),
    *("place_opposite", "place_rank", "place_passes", "place_crossing", "place_oncoming"),
)
NEAR = (
    "belief",
    "gap",
    "duration",
    "second_belief",
    "rival_30m",
    "rival_100m",
    "rival_220m",
    "to_stop",
    "spell_best",
    "spell_mean",
)
SEQUENCE = tuple(f"{side}_{name}" for side in ("before", "after") for name in NEAR)
_N_POOLED, _N_RADII, _N_NEAR = len(POOLED), len(RADII_M), len(NEAR)
_AROUND = _N_POOLED * _N_RADII


class Standing(NamedTuple):
    """Standstills as the kernel wants them. `duration` is a logarithm."""

    lat: Floats
    lon: Floats
    east: Floats
    north: Floats
    belief: Floats
    duration: Floats

    @classmethod
    def of(cls, halts: pl.DataFrame) -> "Standing":
        columns = halts.with_columns(pl.col("duration").log1p(), belief=belief_of(pl.col("logit")))
        return cls(*(columns[name].cast(pl.Float64).to_numpy(writable=True) for name in cls._fields))


class Fleet:
    """Where the whole fleet stood and passed."""

    def __init__(self, halts: pl.DataFrame, passes: pl.DataFrame) -> None:
        standing = halts.select("lat", "lon", "east", "north", "logit", "duration", "start").filter(halts["standing"])
        cells = _cells(*(standing[name].to_numpy(writable=True) for name in ("lat", "lon")))
        # In an order that does not depend on how the vehicles were shared out.
        standing = standing.with_columns(cell=cells).sort("cell", "start", "lat", "lon", "logit")
        self.cells, self.standing = standing["cell"].to_numpy(writable=True), Standing.of(standing)
        self.passes = passes.rechunk()

    def features(self, halts: pl.DataFrame) -> Floats:
        """A row of PLACE for each halt, from the fleet's other standstills. Halts that creep get NaN."""
        own = Standing.of(halts.filter("standing"))
        pooled = np.full((len(own.lat), len(PLACE)), np.nan, np.float32)
        along, across, against = passes_near(self.passes, own.lat, own.lon, own.east, own.north).T
        pooled[:, -3], pooled[:, -2], pooled[:, -1] = along, across / (along + 1), against / (along + 1)
        _pool(own, self.cells, self.standing, pooled)
        features = np.full((len(halts), len(PLACE)), np.nan, np.float32)
        features[halts["standing"].to_numpy()] = pooled
        return features


def belief_of(logit: pl.Expr) -> pl.Expr:
    """The probability that a halt is purposeful."""
    return 1 / (1 + (-logit.cast(pl.Float64)).exp())


def sequence_features(halts: pl.DataFrame) -> Floats:
    """A row of SEQUENCE for each halt."""
    features = np.full((len(halts), len(SEQUENCE)), np.nan, np.float32)
    columns = halts.select(
        pl.col("vehicle").rle_id().cast(pl.Float64),
        pl.col("start", "end").dt.epoch("s").cast(pl.Float64),
        belief_of(pl.col("logit")),
        pl.col("driven_m", "touches", "standing").cast(pl.Float64),
    )
    vehicle, start, end, belief, driven, touches, standing = (column.to_numpy(writable=True) for column in columns)
    _follow(vehicle, start, end, belief, driven, touches, standing, features)
    return features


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
def _pool(own: Standing, cells: Ints, fleet: Standing, out: Floats) -> None:
    sums = np.empty((_N_RADII, 5))
    for i in range(len(out)):
        sums[:] = 0
        ahead = behind = belief_ahead = belief_behind = offset = mass = opposite = shorter = 0.0
        for neighbour in range(9):
            cell = _cell(own.lat[i], own.lon[i], neighbour // 3 - 1) + neighbour % 3 - 1
            low, high = first_at(cells, cell), first_at(cells, cell + 1)
            weight = (high - low) // SAMPLE + 1
            for j in range(low, high, weight):
                x, y = offset_m(own.lat[i], own.lon[i], fleet.lat[j], fleet.lon[j])
                apart, alike = math.sqrt(x * x + y * y), own.east[i] * fleet.east[j] + own.north[i] * fleet.north[j]
                if apart == 0 or apart > REACH_M or alike < 0.6:
                    opposite += weight * fleet.belief[j] * (alike < -0.6 and apart <= REACH_M)
                    continue
                for radius in range(_N_RADII):
                    share = weight * (apart <= RADII_M[radius])
                    sums[radius, 0] += share
                    sums[radius, 1] += share * fleet.belief[j]
                    sums[radius, 2] += share * fleet.duration[j]
                    sums[radius, 3] += share * fleet.duration[j] ** 2
                    sums[radius, 4] += share * (fleet.duration[j] < 2.2)
                along = x * own.east[i] + y * own.north[i]
                ahead, belief_ahead = (
                    ahead + weight * (along > 6),
                    belief_ahead + weight * fleet.belief[j] * (along > 6),
                )
                behind, belief_behind = (
                    behind + weight * (along < -6),
                    belief_behind + weight * fleet.belief[j] * (along < -6),
                )
                offset, mass = offset + weight * fleet.belief[j] ** 2 * along, mass + weight * fleet.belief[j] ** 2
                shorter += weight * (apart <= RADII_M[1] and fleet.duration[j] < own.duration[i])
        row = out[i]
        passes = max(row[-3], 1.0)
        for radius in range(_N_RADII):
            count, column = sums[radius, 0], radius * _N_POOLED
            mean = sums[radius, 2] / count
            row[column], row[column + 1], row[column + 2] = count, count / passes, sums[radius, 1] / count
            row[column + 3], row[column + 4] = mean, math.sqrt(abs(sums[radius, 3] / count - mean * mean))
            row[column + 5] = sums[radius, 4] / count
        row[_AROUND], row[_AROUND + 1] = ahead / passes, behind / passes
        row[_AROUND + 2], row[_AROUND + 3] = belief_ahead / passes, belief_behind / passes
        row[_AROUND + 4], row[_AROUND + 5], row[_AROUND + 6] = offset / mass, opposite / passes, shorter / sums[1, 0]


@kernel
def _follow(
    vehicle: Floats, start: Floats, end: Floats, belief: Floats, driven: Floats, touches: Floats, standing: Floats,
    out: Floats,
) -> None:  # fmt: skip
    for i in range(len(vehicle)):
        for side in range(2):
            row, way = out[i, side * _N_NEAR :], 2 * side - 1
            j, unbroken, total, lasted = i + way, True, 0.0, 0.0
            row[4] = row[5] = row[6] = 0
            while 0 <= j < len(vehicle) and vehicle[j] == vehicle[i] and abs(j - i) <= 32:
                gap, apart = start[max(i, j)] - end[min(i, j)], abs(driven[j] - driven[i])
                if gap > SEQUENCE_S:
                    break
                if j == i + way:
                    row[0], row[1], row[2] = belief[j], gap, end[j] - start[j]
                elif j == i + 2 * way:
                    row[3] = belief[j]
                # Stops are seldom close together, so a better candidate near by counts against this one.
                if standing[j] and apart < 220:
                    column = 4 + (apart >= 30) + (apart >= 100)
                    row[column] = max(row[column], belief[j])
                if standing[j] and belief[j] > 0.7 and math.isnan(row[7]):
                    row[7] = apart
                unbroken = unbroken and touches[j + 1 - side] > 0
                if unbroken:
                    total, lasted = total + belief[j] * (end[j] - start[j]), lasted + end[j] - start[j]
                    row[8], row[9] = row[8] if row[8] > belief[j] else belief[j], total / lasted
                j += way
