"""Trips, the diary and daily totals: three views of the same seconds."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from waystop.core.arrays import Array, Ints
from waystop.core.schema import DAYS, DIARY, HALTS, TRIPS, WORD
from waystop.diaries.odometer import Odometer
from waystop.diaries.periods import Periods
from waystop.diaries.timeline import Timeline

# A shorter way that reaches no other place is a move in the yard: no departure and no tour.
MIN_OUTING_M = 1000
BATCH_HALTS = 2**17


def is_traffic() -> pl.Expr:
    """Which halts count as time in traffic."""
    return ~pl.col("purposeful") & ~pl.col("activity").is_in(["driving", "travel", "manoeuvre", "gap"])


class Entries(NamedTuple):
    """What some vehicles did, as tables on the timeline. `found` has the halts as they were before corrections."""

    logs: pl.DataFrame
    found: pl.DataFrame
    halts: pl.DataFrame
    stops: pl.DataFrame
    gaps: pl.DataFrame
    engine_on: pl.DataFrame

    def batches(self) -> Iterator["Entries"]:
        """Parts of whole vehicles, which keep memory low and can be worked on side by side. There is always one."""
        cuts = [0, *self.halts["vehicle"].gather_every(BATCH_HALTS, BATCH_HALTS).unique().sort(), len(self.logs)]
        rows = [np.searchsorted(table["vehicle"].to_numpy(), np.array(cuts, np.uint32)) for table in self]
        for lows, highs in pairwise(zip(*rows, strict=True)):
            yield Entries(*(table[low:high] for table, low, high in zip(self, lows, highs, strict=True)))


class Ledger:
    """Each second of a log is at a stop, in traffic, unknown, or else driving."""

    def __init__(self, entries: Entries, timeline: Timeline) -> None:
        logs, found, halts, stops, gaps, _ = self._entries = entries
        self._timeline, self._days = timeline, timeline.days(logs)
        self._stopped, self._traffic = Periods.of(stops), Periods.of(halts, is_traffic())
        self._unknown = Periods.of(gaps).without(Periods.of(halts, pl.col("activity") != "gap"))
        self._odometer = Odometer(logs, found, Periods.of(stops, pl.col("evidence") == "label"))
        self._ways = Periods.of(logs).without(self._stopped)
        self._trips = self._describe_ways()

    def tables(self) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """Halts, trips, diary and days."""
        leave = self._timeline.leave
        return (
            leave(self._halts(), HALTS),
            leave(self._trips, TRIPS),
            leave(self._diary(), DIARY),
            leave(self._totals(), DAYS),
        )

    def _halts(self) -> pl.DataFrame:
        """The halts, of which the stops have their place and final activity."""
        halts, stops = self._entries.halts, self._entries.stops
        rows = halts["purposeful"].arg_true()
        activity = halts["activity"].clone().scatter(rows, stops["activity"])
        return halts.with_columns(activity, place=stops["place"].clear(len(halts)).scatter(rows, stops["place"]))

    def _describe_ways(self) -> pl.DataFrame:
        ways, stops = self._ways, self._entries.stops.select("vehicle", "place")
        stops = pl.concat([stops, stops.clear(1)], rechunk=True)  # A blank row for the first and last way to find.
        ended = np.searchsorted(self._stopped.end, ways.start, side="right")
        before, after = stops[ended - 1], stops[ended]
        return self._timeline.table(ways).with_columns(
            duration_s=ways.end - ways.start,
            distance_m=self._odometer.distance_m(ways),
            from_place=pl.when(pl.col("vehicle") == before["vehicle"]).then(before["place"]),
            to_place=pl.when(pl.col("vehicle") == after["vehicle"]).then(after["place"]),
            traffic_s=self._traffic.seconds_in(ways),
            gap_s=self._unknown.seconds_in(ways),
        )

    def _diary(self) -> pl.DataFrame:
        stopped, unknown = self._stopped, self._unknown
        episodes = Periods.of(self._days).pieces(stopped.start, stopped.end, unknown.start, unknown.end)
        between = pl.DataFrame({"activity": ["gap", "travel"]}, {"activity": WORD})  # The rows -2 and -1.
        doings = pl.concat([self._entries.stops.select("activity", "place"), between], how="diagonal", rechunk=True)
        row = stopped.holding(episodes.start) - (unknown.holding(episodes.start) >= 0)
        return self._timeline.table(episodes).with_columns(doings[row])

    def _totals(self) -> pl.DataFrame:
        days = Periods.of(self._days)
        goes_somewhere = (pl.col("from_place") != pl.col("to_place")) | (pl.col("distance_m") >= MIN_OUTING_M)
        travel = Periods.of(self._trips, goes_somewhere).without(self._unknown)
        legs = self._ways.pieces(days.start)
        idling = Periods.of(self._entries.engine_on).without(self._ways)
        return self._days.with_columns(
            first_departure=_first_in(days, travel.start),
            last_arrival=_last_in(days, travel.end),
            distance_m=_per_day(days, legs.start, self._odometer.distance_m(legs)),
            stops=_per_day(days, self._stopped.start),
            tours=_per_day(days, self._tour_starts()),
            traffic_s=self._traffic.seconds_in(days),
            stopped_s=self._stopped.seconds_in(days),
            unknown_s=self._unknown.seconds_in(days),
            off_shift_s=Periods.of(self._entries.stops, pl.col("activity") == "off_shift").seconds_in(days),
            idling_s=pl.when("engine_known").then(pl.Series(idling.seconds_in(days))),
        ).with_columns(driving_s=pl.col("end") - pl.sum_horizontal("start", "traffic_s", "stopped_s", "unknown_s"))

    def _tour_starts(self) -> Ints:
        """A tour goes from one stop at base to the vehicle's next."""
        vehicle, at_base = self._entries.stops["vehicle"].to_numpy(), self._entries.stops["at_base"].to_numpy()
        rows = np.flatnonzero(at_base)
        leaves, returns = rows[:-1], rows[1:]
        tours = Periods(self._stopped.end[leaves], self._stopped.start[returns])
        goes_somewhere = (returns > leaves + 1) | (self._odometer.distance_m(tours) >= MIN_OUTING_M)
        return tours.start[np.flatnonzero(goes_somewhere & (vehicle[leaves] == vehicle[returns]))]


def _per_day(days: Periods, moments: Ints, amounts: Array | None = None) -> Array:
    """How many of the moments fall on each day, or the sum of their amounts."""
    return np.bincount(np.searchsorted(days.start, moments, side="right"), amounts, len(days.start) + 1)[1:]


def _first_in(days: Periods, moments: Ints) -> pl.Series:
    first = pl.Series(np.append(moments, np.iinfo(np.int64).max)[np.searchsorted(moments, days.start)])
    return first.set(first >= pl.Series(days.end), None)


def _last_in(days: Periods, moments: Ints) -> pl.Series:
    last = pl.Series(np.append(-1, moments)[np.searchsorted(moments, days.end, side="right")])
    return last.set(last <= pl.Series(days.start), None)
