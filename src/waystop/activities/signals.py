"""Features of a halt from whatever signals the vehicle reports."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.core.arrays import Floats, Ints
from waystop.core.jit import helper, kernel
from waystop.core.tracks import Tracks
from waystop.halts.detector import Spans

MEASURES = ("mean", "min", "max", "first", "last", "before", "after", "change", "spell_mean", "spell_min", "spell_max")
AROUND_S = 12.0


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


@kernel
def _summarise(values: Floats, duration_s: Floats, first: Ints, last: Ints, measures: Floats) -> None:
    spell = 0
    for span in range(len(first)):
        row, low, high = measures[span], first[span], last[span]
        row[0], row[1], row[2] = _over(values, duration_s, low, high)
        row[3], row[4] = values[low], values[high]
        earlier, later, back_s, on_s = low, high, 0.0, 0.0
        while earlier > 0 and back_s < AROUND_S and duration_s[earlier - 1] >= 0:
            earlier -= 1
            back_s += duration_s[earlier]
        while on_s < AROUND_S and duration_s[later] >= 0:
            on_s += duration_s[later]
            later += 1
        row[5], row[6] = _over(values, duration_s, earlier, low)[0], _over(values, duration_s, high, later)[0]
        row[7] = values[later] - values[earlier]
        if span + 1 == len(first) or first[span + 1] != high:
            mean, least, most = _over(values, duration_s, first[spell], high)
            for member in range(spell, span + 1):
                measures[member, 8], measures[member, 9], measures[member, 10] = mean, least, most
            spell = span + 1
