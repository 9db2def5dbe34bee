"""Labelled halts to learn from, seen as they are and as poorer equipment would have seen them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from waystop.activities.boosted.model import describe_pieces
from waystop.activities.signals import Channel
from waystop.core.arrays import Floats
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans
from waystop.halts.passes import MAX_TRACED_S, count_passes
from waystop.halts.silence import judge_silences
from waystop.halts.standstills import Standstills
from waystop.halts.survey import halt_table
from waystop.training.boosted.views import (
    half_hours,
    held,
    retimed,
    thinned,
    with_noise,
    with_signals_missing,
    without_signals,
)
from waystop.training.labels import majority

THINNED_S = (3, 6, 15, 30, 60)
# Other towns: how many times as long stops, waits and driving take; the faults of the equipment; and a weight.
TOWNS = (
    ((0.65, 2.0, 1.1), (held, without_signals), 0.5),
    ((0.8, 1.6, 0.9), (with_noise,), 0.3),
    ((1.3, 2.5, 1.2), (with_noise, held), 0.3),
)
GROUP_HALF_HOURS = (1, 2, 1, 3, 2, 8, 1, 2, 20)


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


def lesson(tracks: Tracks, labels: pl.DataFrame, channels: tuple[Channel, ...], weight: float = 1.0) -> Lesson:
    """Find the halts in these tracks, and give each piece its label."""
    spans = Standstills().detect(tracks)
    features, pieces = describe_pieces(tracks, spans, channels)
    halts, _ = halt_table(tracks, spans, judge_silences(tracks))
    truth = _truth(labels, tracks, spans, halts)
    # Most groups are about a journey long, and some are many times that.
    stretch = half_hours(tracks)
    count = stretch.max(initial=0) + 1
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
    """The tracks as they are, with signals missing, with a worse receiver, in other towns, and at longer intervals."""
    # Most views lack the signals, and must not outweigh the one that has them all.
    yield lesson(tracks, labels, channels, 2.0 if channels else 1.0)
    bare = without_signals(tracks, random)
    if channels:
        # With blurred positions, the signals must do the work, and they tell less of the particular place.
        yield lesson(with_noise(tracks, random), labels, channels)
        yield lesson(bare, labels, channels, 0.5)
        yield lesson(with_signals_missing(tracks, random), labels, channels, 0.5)
    yield lesson(with_noise(bare, random), labels, channels, 0.3)
    usual_s = np.nanmedian(np.append(tracks.interval_s, 1.0))
    if usual_s <= MAX_TRACED_S:  # Sparser fixes are too coarse to retime.
        for pace, faults, weight in TOWNS:
            moved, moved_labels = retimed(tracks, labels, *pace)
            # The faults come last, or their own pace would give the label away.
            for fault in faults:
                moved = fault(moved, random)
            yield lesson(moved, moved_labels, channels, weight)
    for interval_s in THINNED_S:
        if interval_s > 1.5 * usual_s:
            yield lesson(thinned(with_signals_missing(tracks, random), interval_s), labels, channels, 0.4)
