"""Trips, the diary and daily totals: three views of the same seconds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from waystop.core.arrays import Array, Ints
from waystop.core.schema import DAYS, DIARY, TRIPS
from waystop.diaries.odometer import Odometer
from waystop.diaries.periods import Periods
from waystop.diaries.timeline import Timeline

# Leaving base and coming back with no stop between is a tour only from this distance: less is a move in the yard.
MIN_TOUR_M = 1000


@dataclass(frozen=True)
class Ledger:
    """What the vehicles did. `stops`, `gaps` and `traffic` do not overlap, and all other time is driving."""

    timeline: Timeline
    odometer: Odometer
    stops: pl.DataFrame
    gaps: Periods
    traffic: Periods
    engine_on: Periods

    def trips(self) -> pl.DataFrame:
        """The ways between stops, and those before a vehicle's first stop and after its last."""
        ways = self._ways
        ended = np.searchsorted(self._stopped.end, ways.start, side="right")
        trips = self.timeline.table(ways)
        before, after = self._stop(ended - 1), self._stop(ended)
        trips = trips.with_columns(
            duration_s=ways.end - ways.start,
            distance_m=self.odometer.distance_m(ways),
            from_place=pl.when(before["vehicle"] == trips["vehicle"]).then(before["place"]),
            to_place=pl.when(after["vehicle"] == trips["vehicle"]).then(after["place"]),
            traffic_s=self.traffic.seconds_in(ways),
            gap_s=self.gaps.seconds_in(ways),
        )
        return self.timeline.leave(trips, TRIPS)

    def diary(self) -> pl.DataFrame:
        """Every second of every log, in episodes that end at local midnight at the latest."""
        episodes = Periods.of(self._days).pieces(self._stopped.start, self._stopped.end, self.gaps.start, self.gaps.end)
        stop = self._stop(self._stopped.holding(episodes.start))
        in_gap = pl.Series(self.gaps.holding(episodes.start) >= 0)
        between = pl.when(in_gap).then(pl.lit("gap")).otherwise(pl.lit("travel"))
        diary = self.timeline.table(episodes).with_columns(
            stop["place"], activity=pl.coalesce(stop["activity"], between)
        )
        return self.timeline.leave(diary, DIARY)

    def days(self) -> pl.DataFrame:
        """A row for each vehicle and local date."""
        days = Periods.of(self._days)
        stopped_s, traffic_s, unknown_s = (kind.seconds_in(days) for kind in (self._stopped, self.traffic, self.gaps))
        engine_known = self.timeline.vehicles["engine_known"].gather(self._days["vehicle"])
        idling_s = pl.Series(self.engine_on.without(self._ways).seconds_in(days))
        travel, legs = self._ways.without(self.gaps), self._ways.pieces(days.start)
        table = self._days.with_columns(
            first_departure=_first_in(days, travel.start),
            last_arrival=_last_in(days, travel.end),
            distance_m=self._per_day(legs.start, self.odometer.distance_m(legs)),
            stops=self._per_day(self._stopped.start),
            tours=self._per_day(self._tour_starts()),
            driving_s=days.end - days.start - stopped_s - traffic_s - unknown_s,
            traffic_s=traffic_s,
            stopped_s=stopped_s,
            unknown_s=unknown_s,
            off_shift_s=Periods.of(self.stops.filter(pl.col("activity") == "off_shift")).seconds_in(days),
            idling_s=pl.when(engine_known).then(idling_s),
        )
        return self.timeline.leave(table, DAYS)

    @cached_property
    def _stopped(self) -> Periods:
        return Periods.of(self.stops)

    @cached_property
    def _ways(self) -> Periods:
        return self.timeline.logs.without(self._stopped)

    @cached_property
    def _days(self) -> pl.DataFrame:
        return self.timeline.days()

    def _stop(self, rows: Ints) -> pl.DataFrame:
        """These stops, and nulls for rows that do not exist."""
        missing = (rows < 0) | (rows >= len(self.stops))
        return self.stops.select("vehicle", "activity", "place")[pl.Series(rows).set(pl.Series(missing), None)]

    def _per_day(self, moments: Ints, amounts: Array | None = None) -> Array:
        """How many of the moments fall on each day, or the sum of their amounts."""
        begun = np.searchsorted(self._days["start"].to_numpy(), moments, side="right")
        return np.bincount(begun, amounts, len(self._days) + 1)[1:]

    def _tour_starts(self) -> Ints:
        tours = (
            self.stops.select("vehicle", "start", "end", "at_base", number=pl.int_range(pl.len()))
            .filter("at_base")
            .select(start="end", end=pl.col("start").shift(-1), calls=pl.col("number").diff().shift(-1) - 1,
                    returns=pl.col("vehicle") == pl.col("vehicle").shift(-1))
            .filter("returns")
        )  # fmt: skip
        is_tour = (tours["calls"].to_numpy() > 0) | (self.odometer.distance_m(Periods.of(tours)) >= MIN_TOUR_M)
        return tours["start"].to_numpy()[is_tour]


def _first_in(days: Periods, moments: Ints) -> pl.Series:
    first = pl.Series(np.append(moments, np.iinfo(np.int64).max)[np.searchsorted(moments, days.start)])
    return first.set(first >= pl.Series(days.end), None)


def _last_in(days: Periods, moments: Ints) -> pl.Series:
    last = pl.Series(np.append(-1, moments)[np.searchsorted(moments, days.end, side="right")])
    return last.set(last <= pl.Series(days.start), None)
