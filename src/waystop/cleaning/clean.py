"""From fixes as read to tracks, with a count of what was dropped and why."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from waystop.cleaning import faults
from waystop.cleaning.order import batches
from waystop.cleaning.reckoning import reckon
from waystop.core.arrays import Bools
from waystop.core.schema import QUALITY
from waystop.core.tracks import Tracks

MAX_ACCURACY_M = 100.0
MAX_HDOP = 20.0

# Counted with the causes, though these rows are put right and not dropped.
REORDERED = "out_of_order"
RECKONED = "position_from_speed"
REPAIRS = (REORDERED, RECKONED)


def to_tracks(fixes: pl.DataFrame, clean: bool = True) -> tuple[Tracks, dict[str, int]]:
    """Ordered tracks, and the rows dropped by cause. Without `clean`, only rows with no position go."""
    tracks, counts = cleaned(batches(fixes, len(fixes))[0].ordered()[0], clean)
    return tracks, {cause: count for cause, count in counts.items() if cause != RECKONED}


def cleaned(tracks: Tracks, clean: bool = True) -> tuple[Tracks, Counter[str]]:
    """Ordered tracks without their faulty fixes."""
    cause = np.empty(len(tracks), np.uint8)
    faults.mark_positions(tracks.lat, tracks.lon, cause)
    counts: Counter[str] = Counter()
    if clean:
        if any(name in tracks.signals for name in QUALITY):
            cause[_is_poor(tracks) & (cause == faults.GOOD)] = faults.POOR_ACCURACY
        faults.mark_tracks(tracks.offsets, tracks.time, tracks.lat, tracks.lon, cause)
        if "speed_mps" in tracks.signals and (missing := cause == faults.MISSING_POSITION).any():
            reckoned, lat, lon = reckon(tracks, cause == faults.GOOD, missing)
            tracks = replace(tracks, lat=lat, lon=lon)
            cause[reckoned] = faults.GOOD
            counts[RECKONED] = int(reckoned.sum())
    if any(name in tracks.signals for name in QUALITY):
        tracks = replace(tracks, signals=tracks.signals.drop(*QUALITY, strict=False))
    if not cause.any():
        return tracks, +counts
    keep = cause == faults.GOOD
    counts.update(dict(zip(faults.CAUSES, np.bincount(cause[~keep]).tolist(), strict=False)))
    return tracks.where(keep), +counts


def _is_poor(tracks: Tracks) -> Bools:
    poor = np.zeros(len(tracks), bool)
    for name, limit in (("accuracy_m", MAX_ACCURACY_M), ("hdop", MAX_HDOP)):
        if name in tracks.signals:
            poor |= tracks.signal(name) > limit
    if "valid" in tracks.signals:
        poor |= tracks.signal("valid") == 0
    return poor
