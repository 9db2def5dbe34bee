"""The whole fleet's time as one line of whole seconds, on which the vehicles follow one another.

A moment on it says both which vehicle and when, so work on spans needs no joins and no grouping by vehicle.
"""

import numpy as np
import polars as pl

from waystop.core.arrays import Ints
from waystop.core.schema import DAY_S, SECOND_US, WORD, Columns, conform
from waystop.core.zones import in_each_zone, wall_clock
from waystop.diaries.periods import Periods


class Timeline:
    """Tables on the line have moments for `start` and `end`, and the vehicle's number for `vehicle`.

    One of them is `logs`: the vehicles, each from its first fix to its last.
    """

    def __init__(self, vehicles: pl.DataFrame) -> None:
        self.vehicles = vehicles.rechunk()
        first, last = (vehicles[edge].dt.epoch("s").to_numpy() for edge in ("start", "end"))
        self._end = np.cumsum(last - first + 1) - 1  # A spare second keeps neighbours apart.
        self._start, self._epoch_s = self._end - (last - first), last - self._end
        zones = vehicles["timezone"].unique()
        self._zone = zones.item() if len(zones) == 1 else None
        self.logs = self.enter(vehicles)

    def enter(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table of known vehicles' spans, put on the line and cut to each vehicle's log."""
        number = table["vehicle"].cast(pl.Enum(self.vehicles["vehicle"])).to_physical().cast(pl.UInt32).to_numpy()
        shift, first, last = self._epoch_s[number], self._start[number], self._end[number]
        start, end = (np.clip(table[edge].dt.epoch("s").to_numpy() - shift, first, last) for edge in ("start", "end"))
        return table.with_columns(vehicle=number, start=start, end=end, duration_s=end - start)

    def leave(self, table: pl.DataFrame, columns: Columns) -> pl.DataFrame:
        """A table on the line as users get it: these columns, with times and the vehicles' own names."""
        number = table["vehicle"]
        epoch_s = pl.Series(self._epoch_s).gather(number)
        times = {name: pl.Datetime("us", self._zone or "UTC") for name, kind in columns.items() if kind == pl.Datetime}
        table = table.with_columns(
            *((pl.col(name) + epoch_s) * SECOND_US for name in times),
            vehicle=self.vehicles["vehicle"].gather(number),
            timezone=pl.lit(self._zone, WORD) if self._zone else self.vehicles["timezone"].gather(number),
        )
        return conform(table, columns | times)

    def table(self, periods: Periods) -> pl.DataFrame:
        """Spans as a table on the line."""
        number = np.searchsorted(self._end, periods.start).astype(np.uint32)
        return pl.DataFrame({"vehicle": number, "start": periods.start, "end": periods.end})

    def clock_s(self, table: pl.DataFrame, edge: str) -> Ints:
        """What local clocks showed at the `start` or `end` of each row, in seconds since 1970."""
        times = self.leave(table.select("vehicle", edge), {edge: pl.Datetime(), "timezone": pl.String()})
        return wall_clock(times, edge).dt.epoch("s").to_numpy()

    def days(self, logs: pl.DataFrame) -> pl.DataFrame:
        """The part of each of these logs that falls on each local `date`."""
        first, last = (pl.Series(self.clock_s(logs, edge) // DAY_S) for edge in ("start", "end"))
        days = (
            logs.with_columns(epoch_s=self._epoch_s[logs["vehicle"]], date=pl.int_ranges(first, last + 1))
            .explode("date", empty_as_null=False)
            .with_columns(pl.col("date").cast(pl.Date))
        )
        start = (in_each_zone(days, _first_second) - pl.col("epoch_s")).clip("start", "end")
        return (
            days.with_columns(start=start)
            .with_columns(end=pl.min_horizontal("end", pl.col("start").shift(-1)))
            .filter(pl.col("start") < pl.col("end"))
        )


def _first_second(days: pl.DataFrame, zone: str) -> pl.Series:
    """When each `date` begins. Where clocks skip midnight, that is a second after 23:59:59."""
    midnight = pl.col("date").cast(pl.Datetime("us"))

    def epoch_s(clock: pl.Expr) -> pl.Expr:
        return clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.epoch("s")

    return days.select(epoch_s(midnight).fill_null(epoch_s(midnight - pl.duration(seconds=1)) + 1)).to_series()
