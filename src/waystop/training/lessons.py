"""Labelled halts to learn from, seen as they are and as poorer equipment would have seen them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from waystop.activities.boosted import describe_pieces
from waystop.activities.signals import Channel
from waystop.core.arrays import Bools, Floats, Ints
from waystop.core.schema import KNOWN_SIGNALS, SECOND_US, TIME
from waystop.core.sphere import METRES_PER_DEGREE
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans
from waystop.halts.passes import count_passes
from waystop.halts.silence import judge_silences
from waystop.halts.standstills import Standstills
from waystop.halts.survey import halt_table
from waystop.training.labels import majority

THINNED_S = (3, 6, 15, 30, 60)
GROUP_HALF_HOURS = (1, 2, 1, 3, 2, 8, 1, 2, 20)
MAX_CATEGORIES = 8
MAX_CHANNELS = 32


@dataclass(frozen=True)
class Lesson:
    """One view of a fleet. `pieces` has the columns that a model decides on, and `activity` and `purposeful`.

    Those two are null for a piece that gives context but is not learned from. The fixes are also dealt into
    small fleets, from one journey up: each piece has its `group`, and each group its passes.
    """

    features: Floats
    pieces: pl.DataFrame
    group_passes: list[pl.DataFrame]
    weight: float


def channels_of(tracks: Tracks) -> tuple[Channel, ...]:
    """The signals worth learning from. One that only counts up, as an odometer does, tells the time and no more."""
    channels: list[Channel] = []
    for signal in tracks.signals:
        values = signal.drop_nulls()
        if values.n_unique() < 2:
            continue
        if signal.dtype == pl.String:
            if values.n_unique() <= 4 * MAX_CATEGORIES:
                common = values.alias("value").value_counts().sort("count", "value", descending=True)["value"]
                channels += [Channel(signal.name, category) for category in common[:MAX_CATEGORIES]]
        elif signal.dtype == pl.Boolean or (values.diff() < 0).sum() >= max(
            len(tracks.vehicles), 0.01 * values.n_unique()
        ):
            channels.append(Channel(signal.name))
    # Of very many signals, those that are known to tell of stops come first.
    return tuple(sorted(channels, key=lambda channel: channel.signal not in KNOWN_SIGNALS)[:MAX_CHANNELS])


def lesson(tracks: Tracks, labels: pl.DataFrame, channels: tuple[Channel, ...], weight: float = 1.0) -> Lesson:
    """Find the halts in these tracks, and give each piece its label."""
    spans = Standstills().detect(tracks)
    features, pieces = describe_pieces(tracks, spans, channels)
    halts, _ = halt_table(tracks, spans, judge_silences(tracks))
    truth = _truth(labels, tracks, spans, halts)
    # Most groups are about a journey long, and some are many times that.
    stretch, count = _stretches(tracks)
    sizes = np.resize(GROUP_HALF_HOURS, count) * (count // (50 * sum(GROUP_HALF_HOURS)) + 1)
    group = np.searchsorted(np.cumsum(sizes), stretch, side="right")
    edges = np.append(np.flatnonzero(np.diff(group, prepend=-1)), len(tracks))
    passes = [count_passes(tracks, spans, slice(low, high)) for low, high in pairwise(edges)]
    pieces = halts.hstack(pieces).hstack(truth).with_columns(group=group[spans.first])
    return Lesson(features, pieces, passes, weight)


def _truth(labels: pl.DataFrame, tracks: Tracks, spans: Spans, halts: pl.DataFrame) -> pl.DataFrame:
    """Each piece's main label. A stop too short to be any piece's main label goes to the piece at its middle."""
    truth = majority(labels, tracks, spans).select("activity", "purposeful")
    middles = labels.filter("purposeful").select(
        "vehicle", "activity", middle=pl.col("start") + (pl.col("end") - pl.col("start")) / 2
    )
    pieces = halts.select("vehicle", "start", "end", taken=truth["purposeful"]).with_row_index("piece")
    hosts = middles.sort("middle").join_asof(
        pieces.sort("start"), left_on="middle", right_on="start", by="vehicle", check_sortedness=False
    )
    hosts = hosts.filter(pl.col("middle") <= pl.col("end"), ~pl.col("taken")).unique("piece", keep="first")
    return pl.DataFrame(
        [
            truth["activity"].scatter(hosts["piece"], hosts["activity"]),
            truth["purposeful"].scatter(hosts["piece"], True),
        ]
    )


def lessons(
    tracks: Tracks, labels: pl.DataFrame, channels: tuple[Channel, ...], random: np.random.Generator
) -> Iterator[Lesson]:
    """The tracks as they are, with signals missing, with a worse receiver, and at longer intervals."""
    # Most views lack the signals, and must not outweigh the one that has them all.
    yield lesson(tracks, labels, channels, 2.0 if channels else 1.0)
    bare = replace(tracks, signals=pl.DataFrame())
    if channels:
        # With blurred positions, the signals must do the work, and they tell less of the particular place.
        yield lesson(with_noise(tracks, random), labels, channels)
        yield lesson(bare, labels, channels, 0.5)
        yield lesson(_with_signals_missing(tracks, random), labels, channels, 0.5)
    yield lesson(with_noise(bare, random), labels, channels, 0.3)
    usual_s = np.nanmedian(np.append(tracks.interval_s, 1.0))
    if usual_s < THINNED_S[0]:  # Sparser fixes are too coarse to retime.
        yield lesson(*_elsewhere(_held(bare, random), labels, random), channels, 0.5)
    for interval_s in THINNED_S:
        if interval_s > 1.5 * usual_s:
            yield lesson(thinned(_with_signals_missing(tracks, random), interval_s), labels, channels, 0.4)


def thinned(tracks: Tracks, interval_s: float) -> Tracks:
    """The first fix in each interval."""
    keep: Bools = np.diff(tracks.time // int(interval_s * SECOND_US), prepend=-1) != 0
    keep[tracks.offsets[:-1]] = True
    return tracks.where(keep)


def _stretches(tracks: Tracks) -> tuple[Ints, int]:
    """A number for each fix, shared by its vehicle's fixes of the same half hour, and how many there are."""
    opens = np.diff(tracks.time // (1800 * SECOND_US), prepend=-1) != 0
    opens[tracks.offsets[:-1]] = True
    return np.cumsum(opens) - 1, int(opens.sum())


def _with_signals_missing(tracks: Tracks, random: np.random.Generator) -> Tracks:
    """Each half hour loses its own choice of signals, from almost none to almost all."""
    stretch, count = _stretches(tracks)
    loss = random.uniform(0.1, 0.9, count)
    kept = [pl.when(pl.Series((random.random(count) > loss)[stretch])).then(signal) for signal in tracks.signals]
    return replace(tracks, signals=pl.select(kept))


def with_noise(tracks: Tracks, random: np.random.Generator) -> Tracks:
    """Each half hour gains up to a few metres of jitter, and of slow drift."""
    stretch, count = _stretches(tracks)
    knots = np.arange(0, len(tracks) + 30, 30)
    jitter_m, drift_m = random.uniform(0, 1.7, count)[stretch] ** 2, random.uniform(0, 4, count)[stretch]
    north, east = (
        random.normal(0, jitter_m) + drift_m * np.interp(np.arange(len(tracks)), knots, random.normal(size=len(knots)))
        for _ in range(2)
    )
    lon = tracks.lon + east / (METRES_PER_DEGREE * np.cos(np.radians(tracks.lat)))
    return replace(tracks, lat=tracks.lat + north / METRES_PER_DEGREE, lon=(lon + 180) % 360 - 180)


def _elsewhere(tracks: Tracks, labels: pl.DataFrame, random: np.random.Generator) -> tuple[Tracks, pl.DataFrame]:
    """As in another town: stops are brisker and waits are longer.

    Fixes are left out or repeated. Changing the time between them instead would give the label away.
    """
    stretch, count = _stretches(tracks)
    vehicle = tracks.vehicle_of(np.arange(len(tracks)))
    fixes = pl.DataFrame({"vehicle": tracks.vehicles.gather(vehicle), "time": pl.Series(tracks.time, dtype=TIME)})
    within = fixes.join_asof(labels, left_on="time", right_on="start", by="vehicle", check_sortedness=False)
    brisker, longer = random.uniform(0.6, 1.2, count)[stretch], random.uniform(1, 2, count)[stretch]
    pace = np.where(within["purposeful"].fill_null(False), brisker, longer)
    still = (within["time"] < within["end"]).fill_null(False).to_numpy() & (tracks.steps.length_m < 2)
    copies = np.diff(np.cumsum(np.where(still, pace, 1)).astype(int), prepend=0)
    copies[tracks.offsets[:-1]] = copies[tracks.offsets[1:] - 1] = 1

    step_us = np.diff(tracks.time, append=0)
    added = np.cumsum((copies - 1) * step_us) - (copies - 1) * step_us
    fixes = fixes.with_columns(delay=added - added[tracks.offsets[vehicle]])
    for edge in ("start", "end"):
        nearest = labels.join_asof(
            fixes, left_on=edge, right_on="time", by="vehicle", strategy="nearest", check_sortedness=False
        )
        labels = labels.with_columns(pl.col(edge) + nearest["delay"].fill_null(0).cast(pl.Duration("us")))
    rows, first = np.repeat(np.arange(len(tracks)), copies), np.append(0, np.cumsum(copies))
    time = (tracks.time + fixes["delay"].to_numpy())[rows] + (np.arange(len(rows)) - first[rows]) * step_us[rows]
    return Tracks(
        tracks.vehicles, first[tracks.offsets], time, tracks.lat[rows], tracks.lon[rows], pl.DataFrame()
    ), labels


def _held(tracks: Tracks, random: np.random.Generator) -> Tracks:
    """As from a receiver that holds its position when slow."""
    stretch, count = _stretches(tracks)
    # Speed over two steps, so that jitter alone does not release the position.
    steps = tracks.steps
    speed = np.hypot(*(way + np.roll(way, 1) for way in steps[:2])) / (steps.duration_s + np.roll(steps.duration_s, 1))
    held = np.maximum.accumulate(np.where(speed < random.uniform(0.4, 1.0, count)[stretch], 0, np.arange(len(tracks))))
    return replace(tracks, lat=tracks.lat[held], lon=tracks.lon[held])
