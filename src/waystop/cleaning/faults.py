"""Kernels that mark fixes whose position or time is unusable, with the cause."""

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.geo import distance_m
from waystop.core.jit import helper, kernel

CAUSES = ("good", "missing_position", "zero_position", "poor_accuracy", "repeat", "stray_date")
GOOD, MISSING_POSITION, ZERO_POSITION, POOR_ACCURACY, REPEAT, STRAY_DATE = range(len(CAUSES))

DAY_US = 86_400_000_000
# Receivers with no time yet report 1970 or 1980.
FIRST_GPS_US = 20 * 365 * DAY_US
BREAK_US = 90 * DAY_US


@kernel
def mark_positions(lat: Floats, lon: Floats, cause: Ints) -> None:
    for i in range(len(lat)):
        known = (abs(lat[i]) <= 90) & (abs(lon[i]) <= 180)
        cause[i] = MISSING_POSITION * (1 - known) + ZERO_POSITION * (abs(lat[i]) + abs(lon[i]) < 1e-4)


@kernel
def mark_times(offsets: Ints, time: Ints, lat: Floats, lon: Floats, cause: Ints) -> None:
    """Mark repeats and stray dates, among the fixes that are still good."""
    rows, cuts = np.empty(len(time), np.int64), np.empty(len(time) + 1, np.int64)
    for vehicle in range(len(offsets) - 1):
        low, high = offsets[vehicle], offsets[vehicle + 1]
        if _is_irregular(time[low:high]):
            count = _without_repeats(low, high, time, lat, lon, cause, rows)
            if count > 1 and time[rows[count - 1]] - time[rows[0]] > BREAK_US:
                _mark_stray_dates(rows[:count], time, cause, cuts)


@helper
def _is_irregular(time: Ints) -> bool:
    """Whether there may be anything to mark. For most vehicles there is not, and this loop is the quicker."""
    repeats = False
    for i in range(len(time) - 1):
        repeats |= time[i] == time[i + 1]
    return bool(repeats or time[-1] - time[0] > BREAK_US)


@helper
def _apart_m(lat: Floats, lon: Floats, a: int, b: int) -> float:
    return distance_m(lat[a], lon[a], lat[b], lon[b])


@helper
def _without_repeats(low: int, high: int, time: Ints, lat: Floats, lon: Floats, cause: Ints, rows: Ints) -> int:
    """List the good rows. Of several at one time, the nearest to the fix before stays, or else the last."""
    count = 0
    for i in range(low, high):
        if cause[i] != GOOD:
            continue
        if count and time[i] == time[rows[count - 1]]:
            rival, near = rows[count - 1], rows[count - 2] if count > 1 else high - 1
            if _apart_m(lat, lon, near, i) > _apart_m(lat, lon, near, rival):
                cause[i] = REPEAT
                continue
            cause[rival] = REPEAT
            count -= 1
        rows[count] = i
        count += 1
    return count


@helper
def _mark_stray_dates(rows: Ints, time: Ints, cause: Ints, cuts: Ints) -> None:
    """The further a group of fixes is in time from the main one, the larger it must be to be believed."""
    groups, main, most = 0, 0, 0.0
    cuts[0] = 0
    for k in range(1, len(rows) + 1):
        if k == len(rows) or time[rows[k]] - time[rows[k - 1]] > BREAK_US:
            weight = (k - cuts[groups]) * (1.0 if time[rows[k - 1]] > FIRST_GPS_US else 1e-9)
            if weight > most:
                main, most = groups, weight
            groups += 1
            cuts[groups] = k
    first, last = time[rows[cuts[main]]], time[rows[cuts[main + 1] - 1]]
    for group in range(groups):
        low, high = cuts[group], cuts[group + 1]
        days = max(first - time[rows[high - 1]], time[rows[low]] - last) / DAY_US
        few = high - low <= min(100 if days > 300 else 3, most / 10)
        if group != main and (few or days > 3650):
            for row in rows[low:high]:
                cause[row] = STRAY_DATE
