"""From fixes as read to tracks, with a count of what was dropped and why."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from waystop.cleaning import faults
from waystop.cleaning.order import batches
from waystop.cleaning.reckoning import reckon
from waystop.cleaning.spikes import find_spikes
from waystop.core.arrays import Bools, Ints
from waystop.core.schema import QUALITY
from waystop.core.tracks import Tracks

MAX_ACCURACY_M = 100.0
MAX_HDOP = 20.0


def to_tracks(fixes: pl.DataFrame) -> Tracks:
    """All the fixes as one batch of clean tracks."""
    return cleaned(batches(fixes, len(fixes))[0].ordered()[0])[0]


def located(tracks: Tracks) -> Tracks:
    """Ordered tracks without just the fixes that have no position."""
    return _without(tracks, _by_position(tracks) != faults.GOOD)


def cleaned(tracks: Tracks) -> tuple[Tracks, Counter[str], int]:
    """Ordered tracks without their faulty fixes; those by cause; and how many were given a position instead."""
    cause, placed = _by_position(tracks), 0
    if any(name in tracks.signals for name in QUALITY):
        cause[_is_poor(tracks) & (cause == faults.GOOD)] = faults.POOR_ACCURACY
        tracks = replace(tracks, signals=tracks.signals.drop(*QUALITY, strict=False))
    faults.mark_times(tracks.offsets, tracks.time, tracks.lat, tracks.lon, cause)
    faulty = cause != faults.GOOD
    sound = _without(tracks, faulty)
    spike = find_spikes(sound)
    if "speed_mps" in tracks.signals and (missing := cause == faults.MISSING_POSITION).any():
        faulty[~faulty] = spike
        reckoned, lat, lon = reckon(tracks, ~faulty, missing)
        cause[reckoned], placed = faults.GOOD, int(reckoned.sum())
        tracks = _without(replace(tracks, lat=lat, lon=lon), faulty & ~reckoned)
    else:
        tracks = _without(sound, spike)
    dropped = dict(zip(faults.CAUSES, np.bincount(cause[cause != faults.GOOD]).tolist(), strict=False))
    return tracks, +Counter(dropped | {"spike": int(np.count_nonzero(spike))}), placed


def _by_position(tracks: Tracks) -> Ints:
    cause = np.empty(len(tracks), np.uint8)
    faults.mark_positions(tracks.lat, tracks.lon, cause)
    return cause


def _without(tracks: Tracks, faulty: Bools) -> Tracks:
    return tracks.where(~faulty) if faulty.any() else tracks


def _is_poor(tracks: Tracks) -> Bools:
    poor = np.zeros(len(tracks), bool)
    for name, limit in (("accuracy_m", MAX_ACCURACY_M), ("hdop", MAX_HDOP)):
        if name in tracks.signals:
            poor |= tracks.signal(name) > limit
    if "valid" in tracks.signals:
        poor |= tracks.signal("valid") == 0
    return poor
