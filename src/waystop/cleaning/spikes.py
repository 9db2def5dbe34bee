"""Finding fixes that the vehicle cannot have been at."""

import numpy as np

from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.geo import distance_m
from waystop.core.jit import helper, kernel
from waystop.core.tracks import Tracks

TOP_SPEED_MPS = 70.0
# A stretch of this many fixes that agree with each other is believed, wherever it lies.
CREDIBLE_FIXES = 30
# A vehicle whose steps are shorter than this may be standing.
STANDING_M = 40.0


def find_spikes(tracks: Tracks) -> Bools:
    """Which fixes are spikes."""
    spike = np.zeros(len(tracks), bool)
    _mark(tracks.offsets, tracks.time, tracks.lat, tracks.lon, tracks.steps.length_m, tracks.steps.duration_s, spike)
    return spike


@kernel
def _mark(offsets: Ints, time: Ints, lat: Floats, lon: Floats, step: Floats, span: Floats, spike: Bools) -> None:
    cuts = np.empty(len(time) + 1, np.int32)
    for vehicle in range(len(offsets) - 1):
        own = slice(offsets[vehicle], offsets[vehicle + 1])
        if _has_jumps(step[own], span[own]):
            _mark_jumps(time[own], lat[own], lon[own], step[own], span[own], spike[own], cuts)
        _mark_detours(lat[own], lon[own], step[own], span[own], spike[own])


@helper
def _out_of_reach(metres: float, seconds: float) -> bool:
    return metres > 100 + TOP_SPEED_MPS * seconds


@helper
def _has_jumps(step: Floats, span: Floats) -> bool:
    jumps = False
    for i in range(len(step)):
        jumps |= _out_of_reach(step[i], span[i])
    return jumps


@helper
def _mark_detours(lat: Floats, lon: Floats, step: Floats, span: Floats, spike: Bools) -> None:
    """Mark single fixes that go out and back faster than a vehicle can."""
    for i in range(len(step) - 2):
        out, back, span_s = step[i], step[i + 1], (span[i] + span[i + 1]) / 2
        limit = 50 + min(4 * span_s * span_s, 60 * span_s)
        # Leaving a standstill for one fix, and coming back to the very spot, needs less to be disbelieved.
        # At a vehicle's ends, the step beyond is its last, which is NaN.
        standing = (step[i - 1] < STANDING_M) & (step[i + 2] < STANDING_M)
        shorter = min(out, back)
        if (2 * shorter > limit) | (standing & (shorter > 100)):
            direct = distance_m(lat[i], lon[i], lat[i + 2], lon[i + 2])
            if standing and direct < STANDING_M:
                limit = min(limit, 200 if span_s <= 150 else 10 * span_s)
            if out + back - direct > limit and not spike[i] and not spike[i + 2]:
                spike[i + 1] = True


@helper
def _mark_jumps(time: Ints, lat: Floats, lon: Floats, step: Floats, span: Floats, spike: Bools, cuts: Ints) -> None:
    """Cut the track at jumps and silences, and mark short stretches that a long one beside them cannot reach.

    Judging whole stretches, from both sides, is what keeps a bad first fix from costing the good ones.
    """
    stretches, longest = 0, 0
    cuts[0] = 0
    for i in range(len(step)):
        if not span[i] <= 1000 or _out_of_reach(step[i], span[i]):
            longest = max(longest, i + 1 - cuts[stretches])
            stretches += 1
            cuts[stretches] = i + 1
    for forwards in (True, False):
        trusted = -1
        for turn in range(stretches):
            stretch = turn if forwards else stretches - 1 - turn
            low, high = cuts[stretch], cuts[stretch + 1]
            near, far = (low, high - 1) if forwards else (high - 1, low)
            if high - low >= min(CREDIBLE_FIXES, longest):
                trusted = far
            elif trusted >= 0:
                # A clock that lags and catches up makes small jumps too, so the longer a stretch, the more it takes.
                allowed = abs(time[near] - time[trusted]) + abs(time[far] - time[near]) // 5
                if _out_of_reach(distance_m(lat[trusted], lon[trusted], lat[near], lon[near]), allowed * 1e-6):
                    for row in range(low, high):
                        spike[row] = True
