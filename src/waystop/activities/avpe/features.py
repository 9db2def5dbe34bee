"""AVPE's features: statistics of each signal over the rows of a halt."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.activities.avpe.rows import Rows
from waystop.activities.signals import Channel
from waystop.core.arrays import Floats, Ints
from waystop.core.errors import InputError
from waystop.core.jit import kernel
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans

MEASURES = ("min", "max", "range", "mean", "time_above_mean", "std", "derivative", "delta")
# Stands in for the speed signal where there is none, as a fleet with GPS alone would have no features.
GPS_SPEED = "gps_speed_mps"


class Feature(NamedTuple):
    channel: Channel
    measure: str

    def __str__(self) -> str:
        return f"{self.channel}_{self.measure}"


def list_features(channels: Sequence[Channel], kinds: pl.Schema) -> list[Feature]:
    """Four features of every channel, three more of numerical ones, and the change in each seatbelt."""
    if Channel("speed_mps") not in channels:
        channels = [Channel(GPS_SPEED), *channels]
    features = []
    for channel in channels:
        numerical = kinds.get(channel.signal, pl.Float64()).is_numeric()
        measures = [*MEASURES[: 7 if numerical else 4], *(["delta"] if "seatbelt" in channel.signal.lower() else [])]
        features += [Feature(channel, measure) for measure in measures]
    return features


def measure_features(tracks: Tracks, spans: Spans, features: Sequence[Feature]) -> Floats:
    """A row for each span. A feature is NaN where its signal has no value in the whole span."""
    speed_mps = tracks.steps.length_m / np.maximum(tracks.steps.duration_s, 1e-3)
    signals = tracks.signals.to_dict() | {GPS_SPEED: pl.Series(speed_mps, nan_to_null=True)}
    tracks = replace(tracks, signals=pl.DataFrame(signals))
    rows, measured = Rows.of(tracks), {}
    for channel in dict.fromkeys(feature.channel for feature in features):
        if len(values := channel.values(tracks)) < len(tracks):
            raise InputError(
                f"This AVPE model needs the signal {channel.signal!r}, which these fixes lack. Give fixes that have "
                "it, train without it (see --signals), or use the default recipe, which can do without."
            )
        measured[channel] = np.full((len(spans), len(MEASURES)), np.nan)
        if len(spans):
            source, valid = rows.latest(tracks.signals[channel.signal])
            values = values[source]
            _summarise(values, valid * np.isfinite(values), spans.first, spans.last, measured[channel])
    return np.column_stack([measured[channel][:, MEASURES.index(measure)] for channel, measure in features])


@kernel
def _summarise(values: Floats, valid: Ints, first: Ints, last: Ints, measures: Floats) -> None:
    """Each value counts for its valid rows, but a span ends with the first row of its last fix."""
    for span in range(len(first)):
        rows, total, least, most, opening, closing = 0, 0.0, math.inf, -math.inf, math.nan, math.nan
        for i in range(first[span], last[span] + 1):
            weight = valid[i] if i < last[span] else min(valid[i], 1)
            if weight:
                opening, closing = opening if rows else values[i], values[i]
                rows, total = rows + weight, total + weight * values[i]
                least, most = min(least, values[i]), max(most, values[i])
        if not rows:
            continue
        mean, above, squares = min(max(total / rows, least), most), 0, 0.0
        for i in range(first[span], last[span] + 1):
            weight = valid[i] if i < last[span] else min(valid[i], 1)
            if weight:
                above, squares = above + weight * (values[i] > mean), squares + weight * (values[i] - mean) ** 2
        row, delta = measures[span], closing - opening
        row[0], row[1], row[2], row[3], row[4] = least, most, most - least, mean, above
        row[5], row[6], row[7] = math.sqrt(squares / rows), delta / max(rows - 1, 1), delta
