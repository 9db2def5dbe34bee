"""From wall-clock times to instants, through the hour that repeats when clocks go back."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from waystop.core.arrays import Bools, Floats
from waystop.core.errors import InputError, require
from waystop.core.schema import COUNT, SECOND_US, TIME
from waystop.reading.table import LINE
from waystop.reading.times import Times, offset_us

_OFFSET = r"(?:UTC|GMT)?([+-](?:0?\d|1[0-4])(?::?[0-5]\d)?)"
_NEARBY = timedelta(hours=3)
# Trackers deliver some fixes late. A step back this short is not the clocks changing.
_JITTER_S = 60


def zone_named(name: str | None) -> str | None:
    """The zone that a user means: an IANA name in any letter case, or a fixed offset such as +01:00."""
    if name is None or name == "UTC" or re.fullmatch(_OFFSET, name):
        return name
    known = {zone.lower(): zone for zone in available_timezones() - {"Factory", "localtime"}}
    require(
        name.lower() in known, f"--timezone {name}: there is no such zone. Give UTC, or a name such as Europe/Berlin."
    )
    return known[name.lower()]


def no_zone(example: object, position: tuple[float, float] | None) -> InputError:
    """The error for times that have no zone, with the two likely remedies."""
    local = "Europe/Berlin (or the zone where they were recorded)"
    if position:
        from waystop.core.zones import zone_at

        local = zone_at(*position)
    return InputError(
        f'times such as "{example}" have no zone, so they could be UTC or local time. Add one of:\n'
        f"  --timezone UTC\n  --timezone {local}"
    )


@dataclass
class LocalTime:
    """Reads the times of one table in a zone.

    `everything` goes through the whole table again, as frames of LINE, vehicle and wall. That is needed only where
    a time falls in a repeated hour. A vehicle may have up to `spare` such rows that cannot be placed.
    """

    zone: str
    everything: Callable[[], Iterable[pl.DataFrame]]
    spare: int = 0
    _placed: dict[datetime, pl.DataFrame] = field(default_factory=dict)

    def instants(self, times: Times, keys: pl.Series) -> pl.Series:
        """UTC times for the rows with these LINE values. Null where a spare row cannot be placed."""
        if fixed := re.fullmatch(_OFFSET, "+0" if self.zone == "UTC" else self.zone):
            return utc(Times(times.wall, times.offset_us.fill_null(offset_us(fixed[1]))))
        wall = times.wall.set(times.offset_us.is_not_null(), None)
        local = wall.dt.replace_time_zone(self.zone, ambiguous="null", non_existent="null")
        if local.null_count() > wall.null_count():
            unsure = local.is_null() & wall.is_not_null()
            self._refuse_skipped_hour(wall.filter(unsure))
            placed = pl.concat([self._place(hour) for hour in wall.filter(unsure).dt.truncate("1h").unique().sort()])
            which = keys.replace_strict(placed[LINE], placed["which"], default="null")
            local = wall.dt.replace_time_zone(self.zone, ambiguous=which)
        return local.dt.convert_time_zone("UTC").fill_null(utc(times))

    def _refuse_skipped_hour(self, wall: pl.Series) -> None:
        never = wall.filter(wall.dt.replace_time_zone(self.zone, ambiguous="earliest", non_existent="null").is_null())
        if len(never):
            raise InputError(
                f"{never[0]} never happened in {self.zone}, where clocks went forward over it. The times may be in "
                "UTC or ignore summer time: try --timezone UTC, or a fixed offset such as --timezone +01:00"
            )

    def _place(self, hour: datetime) -> pl.DataFrame:
        """For each repeated time in this hour, whether it is the "earliest" or the "latest" of the two."""
        if hour not in self._placed:
            wall = pl.col("wall")
            near = pl.concat(rows.filter(wall.is_between(hour - _NEARBY, hour + _NEARBY)) for rows in self.everything())
            twice = wall.dt.replace_time_zone(self.zone, ambiguous="null", non_existent="null").is_null()
            vehicles = near.with_columns(twice=twice).filter(pl.col("twice").any().over("vehicle"))
            placed = pl.concat(self._place_vehicle(rows) for rows in vehicles.partition_by("vehicle"))
            self._placed[hour] = placed.filter(wall.dt.truncate("1h") == hour).select(LINE, "which")
        return self._placed[hour]

    def _place_vehicle(self, rows: pl.DataFrame) -> pl.DataFrame:
        steps = rows["wall"].diff().cast(COUNT)
        if (steps < 0).sum() > (steps > 0).sum():
            rows = rows.reverse()
        turn = _turn(rows["wall"].cast(COUNT).to_numpy() / SECOND_US, rows["twice"].to_numpy())
        rows = rows.filter("twice")
        if turn is not None:
            return rows.with_columns(which=pl.Series(["earliest"] * turn + ["latest"] * (len(rows) - turn)))
        if len(rows) > self.spare:
            raise InputError(
                f"{rows['wall'][0]} happened twice in {self.zone}, as clocks went back, and the order of the rows of "
                f"{rows['vehicle'][0]} does not tell which is meant. Export the times in UTC or with their offsets, "
                "or keep the rows in the order in which they were recorded."
            )
        return rows.with_columns(which=pl.lit("null"))


def utc(times: Times) -> pl.Series:
    """The instants of those times that have an offset."""
    return (times.wall.cast(COUNT) - times.offset_us).cast(TIME)


def _turn(wall_s: Floats, twice: Bools) -> int | None:
    """How many of a vehicle's repeated times came before the clocks went back, if their order tells."""
    first, last = np.flatnonzero(twice)[[0, -1]]
    steps = np.diff(wall_s)
    inside = steps[first:last]
    back = np.flatnonzero(steps < -_JITTER_S)
    if len(back):
        turn = int(steps.argmin())
        stands_out = len(back) == 1 or (steps[turn] < -1800 and np.sort(steps)[1] > -600)
        return int(twice[: turn + 1].sum()) if stands_out and twice[turn] and twice[turn + 1] else None
    # The vehicle reported in only one of the two hours: the one that its other rows run into or out of.
    if not len(steps) or not twice[first : last + 1].all():
        return None
    close = min(max(3 * np.median(steps), _JITTER_S), 1800)
    runs_in, runs_out = first > 0 and steps[first - 1] <= close, last < len(steps) and steps[last] <= close
    if runs_in == runs_out:
        return None
    # Two hours that were sorted into one show twice the usual rate of fixes.
    if len(inside) and np.median(inside) < 0.75 * np.median(steps[:first] if runs_in else steps[last:]):
        return None
    return int(twice.sum()) if runs_in else 0
