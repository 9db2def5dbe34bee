"""waystop's own detector."""

import math
from dataclasses import dataclass

import numpy as np

from waystop.core.arrays import Floats, Ints
from waystop.core.errors import require
from waystop.core.jit import helper, kernel
from waystop.core.tracks import Steps, Tracks
from waystop.halts.detector import Spans
from waystop.halts.silence import judge_silences

# What each step is. A HOP is a quick move within a slow spell, which may be the receiver's and not the vehicle's.
# PARKED is a silence across which the vehicle moved a little.
MOVING, HOP, CREEPING, STANDING, PARKED = range(5)

NOISE_BLOCK = 32
MAX_NOISE_M = 80.0
MAX_CREEP_M = 60.0
CREEP_PIECE_S = 8.0
MAX_HOP_S = 12.0
# Across longer steps, the speeds at the two ends say nothing of the time between.
SPEED_STEP_S = 3.0


@dataclass(frozen=True)
class Standstills:
    """Finds where a vehicle stood or crept, with a tolerance that follows the noise of its receiver.

    It cuts halts into pieces wherever standing turns to creeping or the ignition changes, so that no piece spans
    two activities. A model then joins the pieces that belong together.

    radius_m: how far a standing vehicle's fixes may stray, before allowing for noise.
    creep_mps: the speed below which a vehicle creeps, or its driver walks.
    """

    radius_m: float = 4.0
    creep_mps: float = 3.0

    def detect(self, tracks: Tracks) -> Spans:
        require(self.radius_m > 0 and self.creep_mps >= 0, "radius_m must be positive and creep_mps not negative.")
        kind = np.zeros(len(tracks), np.uint8)
        _mark_by_position(tracks.offsets, tracks.steps, float(self.radius_m), float(self.creep_mps), kind)
        _mark_hops(tracks.steps, 25 * float(self.creep_mps), kind)
        if len(speed := tracks.signal("speed_mps")):
            _mark_by_speed(tracks.offsets, tracks.steps, np.abs(speed), float(self.creep_mps), kind)
        silences = judge_silences(tracks)
        # A silence on the spot stays part of the standstill around it.
        parked = np.where(kind[silences.rows] == STANDING, STANDING, PARKED)
        kind[silences.rows] = np.where(silences.parked, parked, MOVING)
        first, last = _pieces(kind, tracks.steps.duration_s, tracks.signal("ignition"))
        start, end = tracks.time[first], tracks.time[last]
        _reach_out(first, last, kind, tracks.steps, start, end)
        return Spans(first, last, start, end)


@helper
def _block_noise(steps: Steps, low: int, high: int) -> tuple[float, int]:
    """Sum and count over the short steps that turn back on the one before, as only noise does for long.

    The sum is of square roots, so that a few real turns count for little.
    """
    total, count = np.float32(0), 0
    for i in range(low + 1, high):
        turn = steps.east_m[i] * steps.east_m[i - 1] + steps.north_m[i] * steps.north_m[i - 1]
        back = (turn <= 0) & (steps.length_m[i] < MAX_NOISE_M) & (steps.length_m[i - 1] < MAX_NOISE_M)
        total += np.sqrt(min(steps.length_m[i], steps.length_m[i - 1])) * np.float32(back)
        count += back
    return float(total), count


@helper
def _noise(steps: Steps, low: int, high: int, noise_m: Floats) -> None:
    """The usual false step in each block of a vehicle's steps: its own, if it is mostly noise, or the vehicle's."""
    blocks, total, count = (high - low) // NOISE_BLOCK + 1, 0.0, 0
    for block in range(blocks):
        start = low + block * NOISE_BLOCK
        block_total, block_count = _block_noise(steps, start, min(start + NOISE_BLOCK, high))
        noise_m[block] = (block_total / block_count) ** 2 if block_count > NOISE_BLOCK * 0.4 else 0.0
        total, count = total + block_total, count + block_count
    earlier, noise_m[blocks] = 0.0, 0.0
    for block in range(blocks):
        own = noise_m[block]
        noise_m[block] = max(earlier, own, noise_m[block + 1], (total / (count + 1)) ** 2)
        earlier = own


@helper
def _standstill_end(steps: Steps, first: int, high: int, radius_m: float) -> int:
    """The last fix that stays near the mean of those since `first`. One fix may stray if the next is back."""
    east = north = sum_east = sum_north = 0.0
    count, last = 1, first
    for i in range(first, high):
        east, north = east + steps.east_m[i], north + steps.north_m[i]
        reach = (radius_m + 0.08 * min(steps.duration_s[i], 900.0)) * count
        away = (east * count - sum_east) ** 2 + (north * count - sum_north) ** 2
        if away <= reach * reach:
            sum_east, sum_north, count, last = sum_east + east, sum_north + north, count + 1, i + 1
        elif i > last or count < 3 or away > (MAX_NOISE_M * count) ** 2:
            break
    return last


@kernel
def _mark_by_position(offsets: Ints, steps: Steps, radius_m: float, creep_mps: float, kind: Ints) -> None:
    length_m, duration_s = steps.length_m, steps.duration_s
    for i in range(len(kind)):
        kind[i] = CREEPING * ((length_m[i] < creep_mps * duration_s[i]) & (length_m[i] < MAX_CREEP_M))
    noise_m = np.empty(len(kind) // NOISE_BLOCK + 2)
    for vehicle in range(len(offsets) - 1):
        low, high = offsets[vehicle], offsets[vehicle + 1] - 1
        _noise(steps, low, high, noise_m)
        i = low
        while i < high:
            noise = noise_m[(i - low) // NOISE_BLOCK]
            reach = radius_m + 2.6 * noise
            if length_m[i] > reach + 0.08 * duration_s[i]:
                i += 1
                continue
            first, last = i, _standstill_end(steps, i, high, reach)
            i = max(last, i + 1)
            # The tolerance also lets in the end of braking and the start of pulling away.
            while first < last and length_m[first] > 3 * noise + 0.8 * duration_s[first]:
                first += 1
            while first < last and length_m[last - 1] > 3 * noise + 0.8 * duration_s[last - 1]:
                last -= 1
            stood_s = 0.0
            for step in range(first, last):
                stood_s += duration_s[step]
            # Anything slow stays within a wide tolerance for a moment.
            if stood_s >= max(2.0, 0.8 * reach):
                kind[first:last] = STANDING
                if kind[last] == MOVING and length_m[last] < 2 * reach:
                    kind[last] = CREEPING
                i = last + 1


@kernel
def _mark_hops(steps: Steps, max_hop_m: float, kind: Ints) -> None:
    lasted_s, moved_m, since = math.inf, 0.0, 0
    for i in range(len(kind)):
        if kind[i] == MOVING:
            lasted_s, moved_m = lasted_s + steps.duration_s[i], moved_m + steps.length_m[i]
        else:
            if lasted_s <= MAX_HOP_S and moved_m < max_hop_m:
                kind[since:i] = HOP
            lasted_s, moved_m, since = 0.0, 0.0, i + 1


@helper
def _speed_is_sound(steps: Steps, speed: Floats, low: int, high: int) -> bool:
    """Whether a speed signal agrees with the fixes on the move, and comes to a true zero at rest."""
    by_signal, by_fixes, slow, zero = 0.0, 0.0, 0, 0
    for i in range(low, high):
        if steps.duration_s[i] <= SPEED_STEP_S and speed[i] >= 0:
            slow, zero = slow + (speed[i] < 1), zero + (speed[i] < 0.05)
            if steps.length_m[i] > 8 * steps.duration_s[i]:
                by_signal, by_fixes = by_signal + speed[i] * steps.duration_s[i], by_fixes + steps.length_m[i]
    return 2 * zero > slow and 0.5 * by_fixes <= by_signal <= 1.5 * by_fixes


@kernel
def _mark_by_speed(offsets: Ints, steps: Steps, speed: Floats, creep_mps: float, kind: Ints) -> None:
    for vehicle in range(len(offsets) - 1):
        low, high = offsets[vehicle], offsets[vehicle + 1] - 1
        if _speed_is_sound(steps, speed, low, high):
            for i in range(low, high):
                if steps.duration_s[i] <= SPEED_STEP_S and not math.isnan(speed[i] + speed[i + 1]):
                    faster = max(speed[i], speed[i + 1])
                    kind[i] = STANDING if faster < 0.1 else CREEPING if faster < creep_mps else MOVING


@kernel
def _pieces(kind: Ints, duration_s: Floats, ignition: Floats) -> tuple[Ints, Ints]:
    """The first and last fix of each run of like steps."""
    first, last = np.empty(len(kind), np.int64), np.empty(len(kind), np.int64)
    count = i = 0
    while i < len(kind):
        start, lasted_s = i, duration_s[i]
        i += 1
        if kind[start] == MOVING:
            continue
        while kind[i] == kind[start] and kind[i] != PARKED:
            full = kind[i] == CREEPING and lasted_s >= CREEP_PIECE_S and duration_s[i] < 20
            if full or (len(ignition) and abs(ignition[i] - ignition[i - 1]) > 0):
                break
            lasted_s += duration_s[i]
            i += 1
        if lasted_s >= 2 or kind[i] != MOVING or (count and last[count - 1] == start):
            first[count], last[count] = start, i
            count += 1
    return first[:count].copy(), last[:count].copy()


@helper
def _cruise_mps(steps: Steps, i: int) -> float:
    return float(steps.length_m[i] / steps.duration_s[i]) if 0 <= i < len(steps.length_m) else math.nan


@helper
def _spare_us(steps: Steps, kind: Ints, step: int, outwards: int) -> int:
    """The time that a long step beside a halt did not need for its distance, at the pace of the steps beyond."""
    if step < 0 or kind[step] != MOVING or not 20 <= steps.duration_s[step] <= 1000:
        return 0
    beyond = step + outwards
    pace = _cruise_mps(steps, beyond)
    if beyond < 0 or kind[beyond] != MOVING or not steps.duration_s[step] < 2.5 * steps.duration_s[beyond]:
        return 0
    spare_s = steps.duration_s[step] - steps.length_m[step] / pace if pace > 1 else 0.0
    return int(max(spare_s, 0.0) * 1e6)


@kernel
def _reach_out(first: Ints, last: Ints, kind: Ints, steps: Steps, start: Ints, end: Ints) -> None:
    """Move each halt's times off its fixes, to when the vehicle must have arrived and left."""
    for piece in range(len(first)):
        before, after = first[piece] - 1, last[piece]
        if kind[first[piece]] == STANDING:
            start[piece] -= _spare_us(steps, kind, before, -1)
            end[piece] += _spare_us(steps, kind, after, 1)
        elif kind[first[piece]] == PARKED:
            # The distance across the silence was driven on whichever side the vehicle was seen moving.
            arriving = before >= 0 and kind[before] == MOVING and _cruise_mps(steps, before) > 0
            leaving = kind[after] == MOVING and _cruise_mps(steps, after) > 0
            if arriving or leaving:
                pace = max(_cruise_mps(steps, after if leaving else before), 8.0)
                driving_s = min(steps.length_m[before + 1] / pace, steps.duration_s[before + 1] / 2)
                share_us = int(driving_s / (arriving + leaving) * 1e6)
                start[piece] += share_us * arriving
                end[piece] -= share_us * leaving
