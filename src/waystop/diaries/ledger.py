"""Trips, the diary and daily totals: three views of the same seconds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from waystop.core.arrays import Array, Ints
from waystop.core.schema import DAYS, DIARY, HALTS, TRIPS
from waystop.diaries.odometer import Odometer
from waystop.diaries.periods import Periods
from waystop.diaries.timeline import Timeline

# A shorter way that reaches no other place is a move in the yard: no departure and no tour.
MIN_OUTING_M = 1000
BATCH_HALTS = 2**17


def is_traffic() -> pl.Expr:
    """Which halts count as time in traffic."""
    return ~pl.col("purposeful") & ~pl.col("activity").is_in(["driving", "travel", "manoeuvre", "gap"])


@dataclass(frozen=True)
class Ledger:
    """What some vehicles did, as tables on the timeline. `found` has the halts as they were before corrections."""

    timeline: Timeline
    logs: pl.DataFrame
    found: pl.DataFrame
    halts: pl.DataFrame
    stops: pl.DataFrame
    gaps: pl.DataFrame
    engine_on: pl.DataFrame

    def batches(self) -> Iterator["Ledger"]:
        """Parts of whole vehicles, which keep memory low and can be worked on side by side. There is always one."""
        cuts = [0, *self.halts["vehicle"].gather_every(BATCH_HALTS, BATCH_HALTS).unique().sort(), len(self.logs)]
        tables = self.logs, self.found, self.halts, self.stops, self.gaps, self.engine_on
        rows = [table["vehicle"].search_sorted(pl.Series(cuts, dtype=pl.UInt32)) for table in tables]
        for at in range(len(cuts) - 1):
            yield Ledger(
                self.timeline, *(table[row[at] : row[at + 1]] for table, row in zip(tables, rows, strict=True))
            )

    def halt_table(self) -> pl.DataFrame:
        """The halts, of which the stops have their place and final activity."""
        rows = self.halts["purposeful"].arg_true()
        activity = self.halts["activity"].clone().scatter(rows, self.stops["activity"])
        place = activity.clear(len(activity)).scatter(rows, self.stops["place"])
        return self.timeline.leave(self.halts.with_columns(activity, place=place), HALTS)

    def trips(self) -> pl.DataFrame:
        """The ways between stops, and those before a vehicle's first stop and after its last."""
        return self.timeline.leave(self._trips, TRIPS)

    def diary(self) -> pl.DataFrame:
        """Every second of every log, in episodes that end at local midnight at the latest."""
        episodes = Periods.of(self._days).pieces(
            self._stopped.start, self._stopped.end, self._unknown.start, self._unknown.end
        )
        between = pl.DataFrame({"activity": ["gap", "travel"]})  # The rows -2 and -1.
        doings = pl.concat([self.stops.select("activity", "place"), between], how="diagonal", rechunk=True)
        row = self._stopped.holding(episodes.start) - (self._unknown.holding(episodes.start) >= 0)
        return self.timeline.leave(self.timeline.table(episodes).with_columns(doings[row]), DIARY)

    def days(self) -> pl.DataFrame:
        """A row for each vehicle and local date."""
        days = Periods.of(self._days)
        stopped_s, traffic_s, unknown_s = (
            kind.seconds_in(days) for kind in (self._stopped, self._traffic, self._unknown)
        )
        idling_s = pl.Series(Periods.of(self.engine_on).without(self._ways).seconds_in(days))
        goes_somewhere = (pl.col("from_place") != pl.col("to_place")) | (pl.col("distance_m") >= MIN_OUTING_M)
        travel, legs = (
            Periods.of(self._trips.filter(goes_somewhere)).without(self._unknown),
            self._ways.pieces(days.start),
        )
        table = self._days.with_columns(
            first_departure=_first_in(days, travel.start),
            last_arrival=_last_in(days, travel.end),
            distance_m=self._per_day(legs.start, self._odometer.distance_m(legs)),
            stops=self._per_day(self._stopped.start),
            tours=self._per_day(self._tour_starts()),
            driving_s=days.end - days.start - stopped_s - traffic_s - unknown_s,
            traffic_s=traffic_s,
            stopped_s=stopped_s,
            unknown_s=unknown_s,
            off_shift_s=Periods.of(self.stops.filter(pl.col("activity") == "off_shift")).seconds_in(days),
            idling_s=pl.when("engine_known").then(idling_s),
        )
        return self.timeline.leave(table, DAYS)

    @cached_property
    def _stopped(self) -> Periods:
        return Periods.of(self.stops)

    @cached_property
    def _traffic(self) -> Periods:
        return Periods.of(self.halts.select("start", "end").filter(self.halts.select(is_traffic()).to_series()))

    @cached_property
    def _unknown(self) -> Periods:
        return Periods.of(self.gaps).without(
            Periods.of(self.halts.select("start", "end").filter(self.halts["activity"] != "gap"))
        )

    @cached_property
    def _odometer(self) -> Odometer:
        return Odometer(self.logs, self.found, Periods.of(self.stops.filter(pl.col("evidence") == "label")))

    @cached_property
    def _ways(self) -> Periods:
        return Periods.of(self.logs).without(self._stopped)

    @cached_property
    def _trips(self) -> pl.DataFrame:
        ways, stops = self._ways, self.stops.select("vehicle", "place")
        stops = pl.concat([stops, stops.clear(1)], rechunk=True)  # A blank row for the first and last way to find.
        ended = np.searchsorted(self._stopped.end, ways.start, side="right")
        before, after = stops[ended - 1], stops[ended]
        return self.timeline.table(ways).with_columns(
            duration_s=ways.end - ways.start,
            distance_m=self._odometer.distance_m(ways),
            from_place=pl.when(before["vehicle"] == pl.col("vehicle")).then(before["place"]),
            to_place=pl.when(after["vehicle"] == pl.col("vehicle")).then(after["place"]),
            traffic_s=self._traffic.seconds_in(ways),
            gap_s=self._unknown.seconds_in(ways),
        )

    @cached_property
    def _days(self) -> pl.DataFrame:
        return self.timeline.days(self.logs)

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
        is_tour = (tours["calls"].to_numpy() > 0) | (self._odometer.distance_m(Periods.of(tours)) >= MIN_OUTING_M)
        return tours["start"].to_numpy()[is_tour]


def _first_in(days: Periods, moments: Ints) -> pl.Series:
    first = pl.Series(np.append(moments, np.iinfo(np.int64).max)[np.searchsorted(moments, days.start)])
    return first.set(first >= pl.Series(days.end), None)


def _last_in(days: Periods, moments: Ints) -> pl.Series:
    last = pl.Series(np.append(-1, moments)[np.searchsorted(moments, days.end, side="right")])
    return last.set(last <= pl.Series(days.start), None)
