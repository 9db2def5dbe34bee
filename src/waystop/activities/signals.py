"""Features of a halt from whatever signals the vehicle reports."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.core.jit import helper, kernel
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans

# Seconds from a span's start, and from its end, at which each signal is read.
FROM_START_S, FROM_END_S = (-6.0, -3.0, -1.0, 0.0, 1.0, 2.0), (-2.0, 0.0, 1.0, 3.0, 6.0)
AROUND_S = 12.0
MEASURES = (
    *(f"{part}{measure}" for part in ("", "before_", "after_", "spell_") for measure in ("mean", "min", "max")),
    "change",
    "rise_after",
    "fall_after",
    *(f"start{offset:+.0f}s" for offset in FROM_START_S),
    *(f"end{offset:+.0f}s" for offset in FROM_END_S),
)


class Channel(NamedTuple):
    """A signal as a number: itself, or whether a categorical one has a certain value."""

    signal: str
    category: str | None = None

    def __str__(self) -> str:
        return self.signal if self.category is None else f"{self.signal}={self.category}"

    def values(self, tracks: Tracks) -> Floats:
        """NaN where unknown, and empty if these tracks lack the signal."""
        if self.category is None:
            return tracks.signal(self.signal)
        if self.signal not in tracks.signals:
            return np.empty(0)
        return (tracks.signals[self.signal].cast(pl.String) == self.category).cast(pl.Float64).to_numpy(writable=True)


def signal_features(tracks: Tracks, spans: Spans, channels: tuple[Channel, ...]) -> Floats:
    """The MEASURES of each channel in turn, a row for each span."""
    features = np.full((len(channels), len(spans), len(MEASURES)), np.nan, np.float32)
    for channel, measures in zip(channels, features, strict=True):
        if len(values := channel.values(tracks)):
            _summarise(values, tracks.steps.duration_s, spans.first, spans.last, measures)
    return features.transpose(1, 0, 2).reshape(len(spans), len(channels) * len(MEASURES))


@helper
def _over(values: Floats, duration_s: Floats, first: int, last: int) -> tuple[float, float, float]:
    """Mean over time, least and greatest. A value holds until the next fix, so the last fix's is left out."""
    total, lasted, least, most = 0.0, 0.0, math.inf, -math.inf
    for i in range(first, max(last, first + 1)):
        if not math.isnan(values[i]):
            weight = duration_s[i] if duration_s[i] > 0 else 1e-3
            total, lasted = total + values[i] * weight, lasted + weight
            least, most = min(least, values[i]), max(most, values[i])
    return (total / lasted, least, most) if lasted else (math.nan, math.nan, math.nan)


@helper
def _fix_at(duration_s: Floats, fix: int, offset_s: float) -> int:
    """The vehicle's nearest fix that is at least so long after, or before, a fix. Failing that, its furthest."""
    while offset_s > 0 and duration_s[fix] >= 0:
        fix, offset_s = fix + 1, max(offset_s - duration_s[fix], 0.0)
    while offset_s < 0 and fix > 0 and duration_s[fix - 1] >= 0:
        fix, offset_s = fix - 1, offset_s + duration_s[fix - 1]
    return fix


@kernel
def _summarise(values: Floats, duration_s: Floats, first: Ints, last: Ints, measures: Floats) -> None:
    spell = 0
    for span in range(len(first)):
        row, low, high = measures[span], first[span], last[span]
        earlier, later = _fix_at(duration_s, low, -AROUND_S), _fix_at(duration_s, high, AROUND_S)
        for part, (begin, stop) in enumerate(((low, high), (earlier, low), (high, later))):
            row[3 * part], row[3 * part + 1], row[3 * part + 2] = _over(values, duration_s, begin, stop)
        row[12], row[13], row[14] = values[later] - values[earlier], row[8] - values[high], values[high] - row[7]
        for column, offset_s in enumerate(FROM_START_S + FROM_END_S):
            row[15 + column] = values[_fix_at(duration_s, low if column < len(FROM_START_S) else high, offset_s)]
        if span + 1 == len(first) or first[span + 1] != high:
            mean, least, most = _over(values, duration_s, first[spell], high)
            for member in range(spell, span + 1):
                measures[member, 9], measures[member, 10], measures[member, 11] = mean, least, most
            spell = span + 1
