"""What a vehicle did while it sent nothing: parked, drove, or nobody can tell."""

from typing import NamedTuple

import numpy as np

from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.tracks import Tracks

MIN_SILENCE_S = 120.0
# A receiver that wakes up may take this far to find its position.
COLD_START_M = 700.0
TOWN_SPEED_MPS = 8.0


class Silences(NamedTuple):
    """The rows of the fixes that a silence follows, and the verdict on each. The rest are unknown."""

    rows: Ints
    parked: Bools
    driving: Bools

    @property
    def unknown(self) -> Bools:
        return ~(self.parked | self.driving)


def judge_silences(tracks: Tracks) -> Silences:
    """Judge each silence by how far the vehicle moved across it, and by ignition and odometer if present."""
    steps = tracks.steps
    rows = np.flatnonzero(steps.duration_s > MIN_SILENCE_S)
    interval_s = tracks.interval_s[tracks.vehicle_of(rows)]
    # No logger's regular interval is as long as an hour.
    silent = steps.duration_s[rows] > np.minimum(2.5 * interval_s, 3600)
    rows, interval_s = rows[silent], np.minimum(interval_s[silent], 900)
    moved_m, span_s = steps.length_m[rows], steps.duration_s[rows]

    ignition_before, ignition_after = _around(tracks, "ignition", rows)
    odometer_before, odometer_after = _around(tracks, "odometer_m", rows)
    counted_m = odometer_after - odometer_before
    # Up to one interval of driving goes unseen on each side.
    unseen_m = COLD_START_M + (speed_of(tracks, rows - 1) + speed_of(tracks, rows + 1)) * interval_s
    parked = (moved_m <= unseen_m) & ((moved_m <= 50 + 0.25 * span_s) | (ignition_before == 0))
    # Odometers often count whole kilometres or miles.
    parked &= ~(counted_m > 2 * moved_m + 1700)

    driven_m = np.fmax(moved_m, counted_m)
    running = (ignition_before == 1) & (ignition_after == 1)
    driving = (driven_m > np.where(running, 1, 2) * span_s) & (span_s - driven_m / TOWN_SPEED_MPS < 900)
    # Far away with no wheel turned: a ferry or a tow.
    driving &= ~(counted_m < moved_m / 2 - 1700)
    return Silences(rows, parked, driving & ~parked)


def speed_of(tracks: Tracks, steps: Ints) -> Floats:
    """The mean speed of some steps, and 0 for those past a vehicle's ends."""
    length_m, duration_s = (column.take(steps, mode="wrap") for column in tracks.steps[2:])
    return np.fmax(length_m / np.maximum(duration_s, 1e-3), 0)


def _around(tracks: Tracks, name: str, rows: Ints) -> tuple[Floats, Floats]:
    signal = tracks.signal(name)
    if not len(signal):
        return np.full(len(rows), np.nan), np.full(len(rows), np.nan)
    return signal[rows], signal[rows + 1]
