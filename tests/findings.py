"""A tiny builder of what the pass over the fixes leaves: findings(Log().stop(20).drive(10).stop(20)).

Durations are minutes, and positions are metres east and north of the log's origin.
"""

import math
from datetime import UTC, datetime, timedelta

import polars as pl
from tracks import METRES_PER_DEGREE

from waystop.core import schema
from waystop.core.findings import Findings

START = datetime(2024, 6, 3, 6, tzinfo=UTC)  # 08:00 in Berlin.


def at(minutes):
    return START + timedelta(minutes=minutes)


def position(east, north=0, origin=(52.5, 13.4)):
    lon = origin[1] + east / (METRES_PER_DEGREE * math.cos(math.radians(origin[0])))
    return {"lat": origin[0] + north / METRES_PER_DEGREE, "lon": (lon + 180) % 360 - 180}


class Log:
    def __init__(self, vehicle="v1", start=START, zone="Europe/Berlin", origin=(52.5, 13.4)):
        self.vehicle, self.start, self.now, self.zone, self.origin = vehicle, start, start, zone, origin
        self.halts, self.gaps, self.engine_on, self.driven_m = [], [], [], 0.0

    def _span(self, minutes, engine=False):
        start, self.now = self.now, self.now + timedelta(seconds=round(minutes * 60))
        span = {"vehicle": self.vehicle, "start": start, "end": self.now}
        if engine:
            self.engine_on.append(span)
        return span

    def drive(self, minutes, metres=5000, engine=False):
        self._span(minutes, engine)
        self.driven_m += metres
        return self

    def gap(self, minutes, metres=5000):
        self.gaps.append({**self._span(minutes), "distance_m": metres})
        self.driven_m += metres
        return self

    def stop(self, minutes, east=0, north=0, activity="stop", engine=False):
        verdict = {"activity": activity, "purposeful": activity != "traffic", "confidence": 0.8, "reason": "a rule"}
        seen = {"evidence": "observed", "truncated": False, "driven_m": self.driven_m, "driven_end_m": self.driven_m}
        self.halts.append(self._span(minutes, engine) | position(east, north, self.origin) | verdict | seen)
        return self

    def wait(self, minutes, east=0, north=0, engine=False):
        return self.stop(minutes, east, north, "traffic", engine)

    def summary(self):
        span = {"vehicle": self.vehicle, "start": self.start, "end": self.now, "timezone": self.zone}
        counts = {"fixes": 100, "interval_s": 10, "distance_m": self.driven_m, "engine_known": bool(self.engine_on)}
        return span | counts | position(0, 0, self.origin)


def findings(*logs):
    def table(part, columns):
        return pl.DataFrame([row for log in logs for row in getattr(log, part)], schema=columns)

    return Findings(
        halts=table("halts", schema.FOUND_HALTS | schema.VERDICT),
        vehicles=pl.DataFrame([log.summary() for log in logs], schema=schema.VEHICLES),
        gaps=table("gaps", schema.GAPS),
        engine_on=table("engine_on", schema.ENGINE_ON),
        roads=schema.empty(schema.ROADS),
        dropped={},
        repaired={},
    )


def labels(*rows, vehicle="v1"):
    """From rows of first minute, last minute and activity."""
    rows = [(vehicle, at(a), at(b), name, name not in ("traffic", "driving", "gap")) for a, b, name in rows]
    return pl.DataFrame(rows, schema=schema.LABELS, orient="row")


def sites(*rows):
    """From dictionaries with `east` and perhaps `north` in place of a position."""
    return pl.DataFrame([row | position(row["east"], row.get("north", 0)) for row in rows], schema=schema.SITES)
