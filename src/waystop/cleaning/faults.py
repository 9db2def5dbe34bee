"""Kernels that mark faulty fixes with their cause. Each looks only at the fixes that are still good."""

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.geo import distance_m
from waystop.core.jit import helper, kernel

CAUSES = ("good", "missing_position", "zero_position", "poor_accuracy", "repeat", "stray_date", "spike")
GOOD, MISSING_POSITION, ZERO_POSITION, POOR_ACCURACY, REPEAT, STRAY_DATE, SPIKE = range(len(CAUSES))

DAY_US = 86_400_000_000
# Receivers with no time yet report 1970 or 1980.
FIRST_GPS_US = 20 * 365 * DAY_US
TOP_SPEED_MPS = 70.0
# A stretch of this many fixes that agree with each other is believed, wherever it lies.
CREDIBLE_FIXES = 30


@kernel
def mark_positions(lat: Floats, lon: Floats, cause: Ints) -> None:
    for i in range(len(lat)):
        missing = not (abs(lat[i]) <= 90 and abs(lon[i]) <= 180)
        cause[i] = MISSING_POSITION if missing else ZERO_POSITION if abs(lat[i]) + abs(lon[i]) < 1e-4 else GOOD


@kernel
def mark_tracks(offsets: Ints, time: Ints, lat: Floats, lon: Floats, cause: Ints) -> None:
    """Mark repeats, stray dates and spikes."""
    rows, cuts = np.empty(len(time), np.int64), np.empty(len(time) + 1, np.int64)
    step, span = np.empty(len(time) + 2, np.float32), np.empty(len(time) + 2, np.float32)
    for vehicle in range(len(offsets) - 1):
        count = _without_repeats(offsets[vehicle], offsets[vehicle + 1], time, lat, lon, cause, rows)
        if count > 1 and time[rows[count - 1]] - time[rows[0]] > 90 * DAY_US:
            _mark_stray_dates(rows[:count], time, cause, cuts)
            count = _still_good(rows[:count], cause)
        if _measure(rows[:count], time, lat, lon, step, span):
            _mark_jumps(rows[:count], time, lat, lon, step, span, cause, cuts)
        _mark_detours(rows[:count], lat, lon, step, span, cause)


@helper
def _apart_m(lat: Floats, lon: Floats, a: int, b: int) -> float:
    return distance_m(lat[a], lon[a], lat[b], lon[b])


@helper
def _within_reach(metres: float, seconds: float) -> bool:
    return metres <= 100 + TOP_SPEED_MPS * seconds


@helper
def _still_good(rows: Ints, cause: Ints) -> int:
    count = 0
    for row in rows:
        rows[count] = row
        count += cause[row] == GOOD
    return count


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
        if k == len(rows) or time[rows[k]] - time[rows[k - 1]] > 90 * DAY_US:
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


@helper
def _measure(rows: Ints, time: Ints, lat: Floats, lon: Floats, step: Floats, span: Floats) -> bool:
    """The metres and seconds up to each fix, infinite at both ends. True if some step is out of reach."""
    jumps = False
    for k in range(1, len(rows)):
        before, row = np.uint64(rows[k - 1]), np.uint64(rows[k])  # Unsigned, to spare the test for negative indices.
        metres, seconds = distance_m(lat[before], lon[before], lat[row], lon[row]), (time[row] - time[before]) * 1e-6
        step[k], span[k] = metres, seconds
        jumps |= not _within_reach(metres, seconds)
    step[0] = step[len(rows)] = span[len(rows)] = np.inf
    return jumps


@helper
def _mark_detours(rows: Ints, lat: Floats, lon: Floats, step: Floats, span: Floats, cause: Ints) -> None:
    """Mark single fixes that go out and back faster than a vehicle can."""
    for k in range(len(rows) - 2):
        out, back, span_s = step[k + 1], step[k + 2], (span[k + 1] + span[k + 2]) / 2
        limit = 50 + min(4 * span_s * span_s, 60 * span_s)
        # Leaving a standstill for one fix, and coming back to the very spot, needs less to be disbelieved.
        standing = max(step[k], step[k + 3]) < 40
        if min(out, back) > min(limit / 2, 100.0 if standing else np.inf):
            before, after = rows[k], rows[k + 2]
            direct = _apart_m(lat, lon, before, after)
            if standing and direct < 40:
                limit = min(limit, 200 if span_s <= 150 else 10 * span_s)
            if out + back - direct > limit and cause[before] == cause[after] == GOOD:
                cause[rows[k + 1]] = SPIKE


@helper
def _mark_jumps(
    rows: Ints, time: Ints, lat: Floats, lon: Floats, step: Floats, span: Floats, cause: Ints, cuts: Ints
) -> None:
    """Cut the track at jumps and silences, and mark short stretches that a long one beside them cannot reach.

    Judging whole stretches, from both sides, is what keeps a bad first fix from costing the good ones.
    """
    stretches, longest = 0, 0
    cuts[0] = 0
    for k in range(1, len(rows) + 1):
        if span[k] > 1000 or not _within_reach(step[k], span[k]):
            longest = max(longest, k - cuts[stretches])
            stretches += 1
            cuts[stretches] = k
    for forwards in (True, False):
        trusted = -1
        for turn in range(stretches):
            stretch = turn if forwards else stretches - 1 - turn
            low, high = cuts[stretch], cuts[stretch + 1]
            near, far = (rows[low], rows[high - 1]) if forwards else (rows[high - 1], rows[low])
            if high - low >= min(CREDIBLE_FIXES, longest):
                trusted = far
            elif trusted >= 0:
                # A clock that lags and catches up makes small jumps too, so the longer a stretch, the more it takes.
                allowed = abs(time[near] - time[trusted]) + abs(time[far] - time[near]) // 5
                if not _within_reach(_apart_m(lat, lon, trusted, near), allowed * 1e-6):
                    for row in rows[low:high]:
                        cause[row] = SPIKE
