"""Labelled tracks as poorer equipment would have seen them, or as they would be in another town."""

from dataclasses import replace

import numpy as np
import polars as pl

from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.schema import SECOND_US, TIME
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.core.tracks import Tracks

STANDING_MPS = 0.8


def thinned(tracks: Tracks, interval_s: float) -> Tracks:
    """The first fix in each interval."""
    keep: Bools = np.diff(tracks.time // int(interval_s * SECOND_US), prepend=-1) != 0
    keep[tracks.offsets[:-1]] = True
    return tracks.where(keep)


def half_hours(tracks: Tracks) -> Ints:
    """A number for each fix, shared by its vehicle's fixes of the same half hour."""
    opens = np.diff(tracks.time // (1800 * SECOND_US), prepend=-1) != 0
    opens[tracks.offsets[:-1]] = True
    return np.asarray(np.cumsum(opens) - 1)


def with_signals_missing(tracks: Tracks, random: np.random.Generator) -> Tracks:
    """Each half hour loses its own choice of signals, from almost none to almost all."""
    stretch = half_hours(tracks)
    loss = _draw(stretch, 0.1, 0.9, random)
    kept = [pl.when(pl.Series(_draw(stretch, 0, 1, random) > loss)).then(signal) for signal in tracks.signals]
    return replace(tracks, signals=pl.select(kept))


def without_signals(tracks: Tracks, random: np.random.Generator) -> Tracks:
    """GPS alone."""
    return replace(tracks, signals=pl.DataFrame())


def with_noise(tracks: Tracks, random: np.random.Generator) -> Tracks:
    """Each half hour gains up to a few metres of jitter, and of slow drift."""
    stretch, knots = half_hours(tracks), np.arange(0, len(tracks) + 30, 30)
    jitter_m, drift_m = _draw(stretch, 0, 1.7, random) ** 2, _draw(stretch, 0, 4, random)
    north, east = (
        random.normal(0, jitter_m) + drift_m * np.interp(np.arange(len(tracks)), knots, random.normal(size=len(knots)))
        for _ in range(2)
    )
    lon = tracks.lon + east / (METRES_PER_DEGREE * np.cos(np.radians(tracks.lat)))
    return replace(tracks, lat=tracks.lat + north / METRES_PER_DEGREE, lon=(lon + 180) % 360 - 180)


def held(tracks: Tracks, random: np.random.Generator) -> Tracks:
    """As from a receiver that holds its position when slow, through a feed that repeats it when the next is late."""
    # Speed over two steps, so that jitter alone does not release the position.
    steps = tracks.steps
    speed = np.hypot(*(way + np.roll(way, 1) for way in steps[:2])) / (steps.duration_s + np.roll(steps.duration_s, 1))
    stretch = half_hours(tracks)
    late = (random.random(len(tracks)) < _draw(stretch, -0.1, 0.15, random)) & (np.roll(steps.duration_s, 1) < 3)
    source = np.arange(len(tracks))
    source = np.maximum.accumulate(np.where((speed < _draw(stretch, 0.4, 1.0, random)) | late, 0, source))
    return replace(tracks, lat=tracks.lat[source], lon=tracks.lon[source])


def retimed(
    tracks: Tracks, labels: pl.DataFrame, stop: float, wait: float, drive: float
) -> tuple[Tracks, pl.DataFrame]:
    """The same ways, with standing at stops, other standing and driving each taking so many times as long.

    The fixes are sampled anew. Changing the time between them instead would give the label away.
    """
    vehicle, steps = tracks.vehicle_of(np.arange(len(tracks))), tracks.steps
    fixes = pl.DataFrame({"vehicle": tracks.vehicles.gather(vehicle), "time": pl.Series(tracks.time, dtype=TIME)})
    latest = fixes.join_asof(labels, left_on="time", right_on="start", by="vehicle", check_sortedness=False)
    at_stop = (latest["purposeful"] & (latest["time"] < latest["end"])).fill_null(False).to_numpy()
    pace = np.where(steps.length_m < STANDING_MPS * steps.duration_s, np.where(at_stop, stop, wait), drive)
    # A fix on either side of a silence, or at a vehicle's ends, stays as it is.
    usual = steps.duration_s < 2.5 * tracks.interval_s[vehicle]
    fixed = ~usual | ~np.roll(usual, 1)
    counted = np.cumsum(pace) - pace
    anchor = np.maximum.accumulate(np.where(fixed, np.arange(len(tracks)), 0))
    counted -= counted[anchor]
    copies = np.where(usual, np.ceil(counted + pace) - np.ceil(counted), 1).astype(int)
    rows, first = np.repeat(np.arange(len(tracks)), copies), np.append(0, np.cumsum(copies))
    share = (np.arange(len(rows)) - first[rows] + (np.ceil(counted) - counted)[rows]) / pace[rows]

    offsets, step_us = first[tracks.offsets], np.diff(tracks.time, append=0)[rows]
    time = np.cumsum(step_us) - step_us
    time += (tracks.time[tracks.offsets[:-1]] - time[offsets[:-1]])[vehicle[rows]]
    lat = tracks.lat[rows] + share * np.diff(tracks.lat, append=0)[rows]
    lon = tracks.lon[rows] + share * ((np.diff(tracks.lon, append=0) + 180) % 360 - 180)[rows]
    fixes = fixes.with_columns(moved=pl.Series(time[first[:-1]], dtype=TIME))
    for edge in ("start", "end"):
        nearest = labels.join_asof(
            fixes, left_on=edge, right_on="time", by="vehicle", strategy="nearest", check_sortedness=False
        )
        labels = labels.with_columns(nearest["moved"].alias(edge))
    signals = tracks.signals[rows] if tracks.signals.width else tracks.signals
    return Tracks(tracks.vehicles, offsets, time, lat, (lon + 180) % 360 - 180, signals), labels.drop_nulls()


def _draw(stretch: Ints, low: float, high: float, random: np.random.Generator) -> Floats:
    """A number for each fix, drawn once for each stretch."""
    return random.uniform(low, high, int(stretch.max(initial=0)) + 1)[stretch]
