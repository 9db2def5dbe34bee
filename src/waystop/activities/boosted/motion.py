"""Features of a halt from its own vehicle's fixes: the halt itself, its approach and its departure.

All are in seconds and metres, not in fixes, so that they mean the same at any sampling interval.
"""

import math

import numpy as np

from waystop.activities.boosted import returns
from waystop.core.arrays import Floats, Ints
from waystop.core.geo import offset_m
from waystop.core.jit import helper, kernel
from waystop.core.tracks import Steps, Tracks
from waystop.halts.detector import Spans
from waystop.halts.passes import MAX_TRACED_S

WINDOWS_S = (4.0, 10.0, 25.0, 60.0, 150.0, 400.0)
RADII_M = (10.0, 25.0, 60.0, 150.0)
HORIZON_S = 1200.0
# A span that lasts, and goes nowhere, is a standstill; the others creep.
STANDSTILL_S, STANDSTILL_MPS = 3.0, 0.6

OWN = ("duration", "path_speed", "net_speed", "top_speed", "frozen", "reversals", "longest_step", "net_distance",
       "standing", "interval")  # fmt: skip
DURATION, PATH_SPEED, NET_SPEED, TOP_SPEED, FROZEN, REVERSALS, LONGEST, NET, STANDING, INTERVAL = range(len(OWN))
SIDE = (
    *(f"{measure}_{window:.0f}s" for window in WINDOWS_S for measure in ("path_speed", "distance", "top_speed")),
    *(f"time_to_{radius:.0f}m" for radius in RADII_M),
    *(f"bend_at_{radius:.0f}m" for radius in RADII_M[:-1]),
    "log_edge",
)
SHAPE = ("turn_near", "turn_far", "sideways_near", "sideways_far", "sideways_wide", "dwell_25m", "dwell_60m")
NEIGHBOURS = ("slow", "slow_path", "slow_standing", "slow_longest", "next_time", "next_distance", "next_duration",
              "second_distance", "second_duration")  # fmt: skip
NAMES = (
    *OWN,
    *(f"{side}_{name}" for side in ("before", "after") for name in SIDE),
    *SHAPE,
    *(f"{side}_{name}" for side in ("before", "after") for name in NEIGHBOURS),
    "slow_duration",
    "slow_straightness",
    "slow_standing",
    *returns.NAMES,
)
_SIDES = len(OWN)
_SHAPE = _SIDES + 2 * len(SIDE)
_NEIGHBOURS = _SHAPE + len(SHAPE)
_WHOLE = _NEIGHBOURS + 2 * len(NEIGHBOURS)
_N_SIDE, _N_NEIGHBOURS, _N_WINDOWS, _N_RADII = len(SIDE), len(NEIGHBOURS), len(WINDOWS_S), len(RADII_M)


def motion_features(tracks: Tracks, spans: Spans, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """A row of NAMES for each span centred at lat and lon, and its heading as a unit vector east and north."""
    features = np.full((len(spans), len(NAMES)), np.nan, np.float32)
    heading = np.zeros((2, len(spans)))
    vehicle = tracks.vehicle_of(spans.first)
    features[:, DURATION], features[:, INTERVAL] = (spans.end - spans.start) / 1e6, tracks.interval_s[vehicle]
    _describe(tracks.lat, tracks.lon, tracks.steps, spans.first, spans.last, lat, lon, features, heading)
    _relate(vehicle, spans.first, spans.last, spans.start, spans.end, lat, lon, features)
    traced = np.flatnonzero(features[:, INTERVAL] <= MAX_TRACED_S)
    if len(traced):
        returns.measure_returns(tracks.steps, spans.first, spans.last, traced, features[:, -len(returns.NAMES) :])
    return features, heading


@helper
def _own(steps: Steps, first: int, last: int, row: Floats) -> None:
    east = north = path = lasted = top = longest = 0.0
    frozen = reversals = 0
    for i in range(first, last):
        east, north, path = east + steps.east_m[i], north + steps.north_m[i], path + steps.length_m[i]
        lasted, longest = lasted + steps.duration_s[i], max(longest, steps.duration_s[i])
        top = max(top, steps.length_m[i] / max(steps.duration_s[i], 1.0))
        frozen += steps.length_m[i] < 0.05
        if i > first:
            reversals += steps.east_m[i] * steps.east_m[i - 1] + steps.north_m[i] * steps.north_m[i - 1] < 0
    count, lasted, net = max(last - first, 1), max(lasted, 1e-3), math.sqrt(east * east + north * north)
    row[PATH_SPEED], row[NET_SPEED], row[TOP_SPEED] = path / lasted, net / lasted, top
    row[FROZEN], row[REVERSALS], row[LONGEST], row[NET] = frozen / count, reversals / count, longest, net
    row[STANDING] = row[DURATION] >= STANDSTILL_S and net < STANDSTILL_MPS * lasted


@helper
def _walk(steps: Steps, step: int, way: int, east: float, north: float, row: Floats, marks: Floats) -> None:
    """Follow the track away from a halt, forwards (1) or backwards (-1), from a fix east and north of its centre.

    Notes how far it has come after each window, and when and where it first passes each radius.
    """
    elapsed = path = top = 0.0
    window = radius = 0
    while (window < _N_WINDOWS or radius < _N_RADII) and elapsed < HORIZON_S:
        if step < 0 or math.isnan(steps.length_m[step]):
            row[-1] = elapsed
            break
        lasted, length = max(steps.duration_s[step], 1e-3), steps.length_m[step]
        step_east, step_north = way * steps.east_m[step], way * steps.north_m[step]
        top = max(top, length / max(lasted, 1.0))
        while window < _N_WINDOWS and elapsed + lasted >= WINDOWS_S[window]:
            share = (WINDOWS_S[window] - elapsed) / lasted
            row[3 * window] = (path + share * length) / WINDOWS_S[window]
            row[3 * window + 1] = math.sqrt((east + share * step_east) ** 2 + (north + share * step_north) ** 2)
            row[3 * window + 2] = top
            window += 1
        while radius < _N_RADII and (east + step_east) ** 2 + (north + step_north) ** 2 >= RADII_M[radius] ** 2:
            near = math.sqrt(east * east + north * north)
            far = math.sqrt((east + step_east) ** 2 + (north + step_north) ** 2)
            share = max(RADII_M[radius] - near, 0.0) / max(far - near, 1e-3)
            row[3 * _N_WINDOWS + radius] = min(elapsed + share * lasted, HORIZON_S)
            marks[radius, 0], marks[radius, 1] = east + share * step_east, north + share * step_north
            radius += 1
        east, north, path, elapsed = east + step_east, north + step_north, path + length, elapsed + lasted
        step += way
    for unreached in range(radius, _N_RADII):
        row[3 * _N_WINDOWS + unreached] = min(elapsed, HORIZON_S)
        marks[unreached, 0] = marks[unreached, 1] = math.nan
    east, north = marks[0, 0], marks[0, 1]
    for ring in range(1, _N_RADII):
        next_east, next_north = marks[ring, 0] - marks[ring - 1, 0], marks[ring, 1] - marks[ring - 1, 1]
        row[3 * _N_WINDOWS + _N_RADII + ring - 1] = _turn(east, north, next_east, next_north)
        east, north = next_east, next_north


@helper
def _turn(east: float, north: float, next_east: float, next_north: float) -> float:
    """Rises with the angle from one direction to the next: 0 straight on, 1 square left, -1 square right."""
    left, on = east * next_north - north * next_east, east * next_east + north * next_north
    return math.copysign(1 - on / (abs(left) + abs(on)), left)


@helper
def _sideways(behind: Floats, ahead: Floats, radius: int) -> float:
    """How far the halt lies to the right of the line between the track's two crossings of a radius."""
    cross = behind[radius, 0] * ahead[radius, 1] - behind[radius, 1] * ahead[radius, 0]
    chord = math.sqrt((ahead[radius, 0] - behind[radius, 0]) ** 2 + (ahead[radius, 1] - behind[radius, 1]) ** 2)
    return float(-cross / max(chord, 1.0))


@kernel
def _describe(
    lat: Floats, lon: Floats, steps: Steps, first: Ints, last: Ints, centre_lat: Floats, centre_lon: Floats,
    features: Floats, heading: Floats,
) -> None:  # fmt: skip
    marks = np.empty((2, _N_RADII, 2))
    behind, ahead = marks[0], marks[1]
    for span in range(len(first)):
        row = features[span]
        _own(steps, first[span], last[span], row)
        for side in range(2):
            fix = last[span] if side else first[span]
            east, north = offset_m(centre_lat[span], centre_lon[span], lat[fix], lon[fix])
            column = _SIDES + side * _N_SIDE
            _walk(steps, fix - 1 + side, 2 * side - 1, east, north, row[column : column + _N_SIDE], marks[side])
        for radius in range(1, 3):
            row[_SHAPE + radius - 1] = _turn(-behind[radius, 0], -behind[radius, 1], ahead[radius, 0], ahead[radius, 1])
        for radius in range(3):
            row[_SHAPE + 2 + radius] = _sideways(behind, ahead, radius)
        for radius in range(1, 3):
            column = _SIDES + 3 * _N_WINDOWS + radius
            row[_SHAPE + 4 + radius] = row[DURATION] + row[column] + row[column + _N_SIDE]
        east = (0.0 if math.isnan(ahead[1, 0]) else ahead[1, 0]) - (0.0 if math.isnan(behind[1, 0]) else behind[1, 0])
        north = (0.0 if math.isnan(ahead[1, 1]) else ahead[1, 1]) - (0.0 if math.isnan(behind[1, 1]) else behind[1, 1])
        length = max(math.sqrt(east * east + north * north), 1e-9)
        heading[0, span], heading[1, span] = east / length, north / length


@kernel
def _relate(
    vehicle: Ints, first: Ints, last: Ints, start: Ints, end: Ints, lat: Floats, lon: Floats, features: Floats
) -> None:
    """On each side: the unbroken slow spell that the span is part of, and the two nearest standstills."""
    count = len(first)
    edge = np.empty((2, count), np.int64)
    for side in range(2):
        column = _NEIGHBOURS + side * _N_NEIGHBOURS
        nearest = second = latest = -1
        slow = path = standing = longest = 0.0
        for turn in range(count):
            span = count - 1 - turn if side else turn
            row = features[span]
            if latest < 0 or vehicle[span] != vehicle[latest]:
                nearest = second = -1
            if latest < 0 or last[min(span, latest)] != first[max(span, latest)]:
                slow = path = standing = longest = 0.0
                edge[side, span] = span
            else:
                edge[side, span] = edge[side, latest]
            row[column], row[column + 1], row[column + 2], row[column + 3] = slow, path, standing, longest
            if nearest >= 0:
                row[column + 4] = min((start[max(span, nearest)] - end[min(span, nearest)]) / 1e6, HORIZON_S)
            for rank, other in enumerate((nearest, second)):
                if other >= 0:
                    east, north = offset_m(lat[span], lon[span], lat[other], lon[other])
                    row[column + 5 + 2 * rank] = math.sqrt(east * east + north * north)
                    row[column + 6 + 2 * rank] = features[other, DURATION]
            slow, path, latest = slow + row[DURATION], path + row[DURATION] * row[PATH_SPEED], span
            if row[STANDING]:
                standing, longest, nearest, second = (
                    standing + row[DURATION],
                    max(longest, row[DURATION]),
                    span,
                    nearest,
                )
    for span in range(count):
        row, low, high = features[span], edge[0, span], edge[1, span]
        before, after = _NEIGHBOURS, _NEIGHBOURS + _N_NEIGHBOURS
        east, north = offset_m(lat[low], lon[low], lat[high], lon[high])
        slow = row[before] + row[DURATION] + row[after]
        path = row[before + 1] + row[DURATION] * row[PATH_SPEED] + row[after + 1]
        standing = row[before + 2] + row[DURATION] * row[STANDING] + row[after + 2]
        row[_WHOLE], row[_WHOLE + 1] = slow, math.sqrt(east * east + north * north) / (path + 1)
        row[_WHOLE + 2] = standing / max(slow, 1e-3)
