"""AVPE's rows: one a second, with each signal's latest value. They are counted per fix, and rarely built."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from waystop.core.arrays import Bools, Ints
from waystop.core.schema import SECOND_US, TIME
from waystop.core.tracks import Tracks

FIX_EXPIRES_S = 60
SIGNAL_EXPIRES_S = 3


@dataclass(frozen=True)
class Rows:
    """Each fix is the latest one for `count` whole seconds, from `first_s` on."""

    tracks: Tracks
    vehicle: Ints
    first_s: Ints
    count: Ints

    @classmethod
    def of(cls, tracks: Tracks) -> "Rows":
        first_s = -(-tracks.time // SECOND_US)
        until_s = np.roll(first_s, -1)
        until_s[tracks.offsets[1:] - 1] = first_s[tracks.offsets[1:] - 1] + 1
        count = np.minimum(until_s, tracks.time // SECOND_US + FIX_EXPIRES_S + 1) - first_s
        return cls(tracks, np.repeat(np.arange(len(tracks.vehicles)), np.diff(tracks.offsets)), first_s, count)

    def latest(self, signal: pl.Series) -> tuple[Ints, Ints]:
        """For each fix, the fix that last reported the signal, and in how many of its rows that value holds."""
        tracks, reported = self.tracks, signal.is_not_null().to_numpy()
        source = np.maximum.accumulate(np.where(reported, np.arange(len(tracks)), 0))
        # A slow logger's values must last until its next fix.
        lasts_s = np.fmax(SIGNAL_EXPIRES_S, 1.5 * tracks.interval_s)
        lasts_s = np.where(self._sent_on_change(signal, reported), np.inf, lasts_s)
        valid = (np.floor(tracks.time[source] / SECOND_US + lasts_s[self.vehicle]) + 1 - self.first_s).clip(
            0, self.count
        )
        return source, valid.astype(np.int64) * (reported[source] & (self.vehicle[source] == self.vehicle))

    def table(self) -> pl.DataFrame:
        """The rows themselves. An expired value is null."""
        tracks, fix = self.tracks, np.repeat(np.arange(len(self.count)), self.count)
        age_s = np.arange(len(fix)) - (self.count.cumsum() - self.count)[fix]
        signals = []
        for signal in tracks.signals:
            source, valid = self.latest(signal)
            signals.append(pl.when(pl.Series(age_s < valid[fix])).then(signal.gather(source[fix])))
        return pl.select(
            tracks.vehicles.gather(self.vehicle[fix]),
            pl.Series("time", (self.first_s[fix] + age_s) * SECOND_US, TIME),
            pl.Series("lat", tracks.lat[fix]),
            pl.Series("lon", tracks.lon[fix]),
            *signals,
        )

    def _sent_on_change(self, signal: pl.Series, reported: Bools) -> Bools:
        """For each vehicle, whether most fixes lack the signal and its reports hardly ever repeat a value."""
        vehicle, values, size = self.vehicle[reported], signal.drop_nulls(), len(self.tracks.vehicles)
        repeats = (values == values.shift()).fill_null(False).to_numpy() & (vehicle == np.roll(vehicle, 1))
        reports = np.bincount(vehicle, minlength=size)
        return (2 * reports < np.diff(self.tracks.offsets)) & (10 * np.bincount(vehicle, repeats, size) < reports)
