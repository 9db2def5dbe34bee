"""A tiny track builder: Track().stand(20).drive(10).stand(20).fixes(). Durations are minutes."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

METRES_PER_DEGREE = 111_195


class Track:
    def __init__(self, vehicle="v1", start=datetime(2024, 6, 3, 8, tzinfo=UTC), lat=52.5, lon=13.4):
        self.vehicle, self.start, self.lat, self.lon = vehicle, start, lat, lon
        self.legs = []
        self.stops = []
        self.seconds = 0.0

    def drive(self, minutes, speed=12.0, heading=90, *, silent=False, **signals):
        self.legs.append((minutes * 60, speed, np.radians(heading), silent, signals))
        self.seconds += minutes * 60
        return self

    def wait(self, minutes, **options):
        """Stand without it being a stop."""
        return self.drive(minutes, 0.0, **options)

    def stand(self, minutes, **options):
        begin = self.start + timedelta(seconds=self.seconds)
        if self.stops and self.stops[-1][1] == begin:
            begin = self.stops.pop()[0]
        self.wait(minutes, **options)
        self.stops.append((begin, self.start + timedelta(seconds=self.seconds)))
        return self

    def fixes(self, interval_s=10, noise_m=3.0, seed=0):
        duration, speed, heading, silent, signals = map(np.array, zip(*self.legs, strict=True))
        edges = np.r_[0, np.cumsum(duration)]
        at = np.arange(0, edges[-1] + 1e-9, interval_s)
        leg = np.minimum(np.searchsorted(edges, at, side="right") - 1, len(duration) - 1)
        at, leg = at[~silent[leg]], leg[~silent[leg]]
        noise = np.random.default_rng(seed).normal(0, noise_m, (2, len(at)))
        east = np.interp(at, edges, np.r_[0, np.cumsum(duration * speed * np.sin(heading))]) + noise[0]
        north = np.interp(at, edges, np.r_[0, np.cumsum(duration * speed * np.cos(heading))]) + noise[1]
        lon = self.lon + east / (METRES_PER_DEGREE * np.cos(np.radians(self.lat)))
        micros = (self.start.timestamp() * 1e6 + at * 1e6).round().astype(np.int64)
        return pl.DataFrame(
            {
                "vehicle": [self.vehicle] * len(at),
                "time": pl.Series(micros).cast(pl.Datetime("us", "UTC")),
                "lat": self.lat + north / METRES_PER_DEGREE,
                "lon": (lon + 180) % 360 - 180,
                **{name: [signals[i].get(name) for i in leg] for name in sorted(set().union(*signals))},
            }
        )
