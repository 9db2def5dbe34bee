"""Positions for rows that have a speed but no fix, as under a depot's roof."""

import numpy as np

from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.core.tracks import Tracks

REACH_M = 500.0
MAX_STEP_S = 5.0


def reckon(tracks: Tracks, good: Bools, missing: Bools) -> tuple[Bools, Floats, Floats]:
    """Which missing rows can be placed, and all positions with theirs filled in by the distance driven.

    A row is placed only near a real fix, and only where its speed agrees with the fixes around it: many
    receivers report a speed of zero when they have no fix, and a tunnel must not become a stop.
    """
    speed = np.abs(tracks.signal("speed_mps"))
    rows = np.flatnonzero(missing & np.isfinite(speed))
    known = np.flatnonzero(good)
    span_s = np.diff(tracks.time, append=tracks.time[-1]) / 1e6
    unsure = (span_s > MAX_STEP_S) | ~np.isfinite(speed)
    # Whole centimetres add up exactly, so that a vehicle's result does not depend on those before it.
    driven = np.concatenate(
        [[0], np.cumsum(np.where(unsure, 2 * REACH_M, np.fmin(speed, 1e3) * span_s.clip(0)) * 100, dtype=int)]
    )

    before, after = _fixes_around(tracks, known, rows)
    gone, to_go = np.abs(driven[rows] - driven[before]) / 100, np.abs(driven[after] - driven[rows]) / 100
    share = np.where(before == after, 0, gone / np.maximum(gone + to_go, 1e-9))
    north = tracks.lat[after] - tracks.lat[before]
    east = (tracks.lon[after] - tracks.lon[before] + 180) % 360 - 180
    apart = np.hypot(north, east * np.cos(np.radians(tracks.lat[before]))) * METRES_PER_DEGREE
    agrees = (gone + to_go >= apart / 2 - 25) & ((gone + to_go > 0) | (speed[before] < 1))
    placed = agrees & (np.minimum(gone, to_go) <= REACH_M) & (before != rows) & (span_s[rows] != 0)
    placed &= tracks.time[rows] != tracks.time[before]

    lat, lon, reckoned = tracks.lat.copy(), tracks.lon.copy(), np.zeros(len(tracks), bool)
    lat[rows], lon[rows] = lat[before] + share * north, (lon[before] + share * east + 180) % 360 - 180
    reckoned[rows[placed]] = True
    return reckoned, lat, lon


def _fixes_around(tracks: Tracks, known: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The vehicle's good fix on each side of each row. Failing one side, the other; failing both, the row."""
    vehicle = tracks.vehicle_of(rows)
    padded, place = np.concatenate([[-1], known, [len(tracks)]]), np.searchsorted(known, rows)
    before, after = padded[place], padded[place + 1]
    has_before, has_after = before >= tracks.offsets[vehicle], after < tracks.offsets[vehicle + 1]
    before = np.where(has_before, before, np.where(has_after, after, rows))
    return before, np.where(has_after, after, before)
