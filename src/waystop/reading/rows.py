"""Reading the rows of one table of telemetry, once all is decided about it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import FIXES, REAL, TEXT
from waystop.reading import positions, values
from waystop.reading.clocks import Clock, check_one_order
from waystop.reading.columns import Signal, has_position, with_any_door
from waystop.reading.inputs import Input
from waystop.reading.local import LocalTime, no_zone, utc
from waystop.reading.roles import Match
from waystop.reading.table import FAULT, LINE, Hints, Table, Tally, about
from waystop.reading.times import Times

log = logging.getLogger("waystop")

IGNITION_EVENT = r"(?i)\b(?:ignition|engine|key)[ _:=\"-]*(on|off|true|false)\b"
# Starts the name of a column that gives a state only when it changes, to be held until the next.
CHANGE = "#"
_IDLE = "with neither vehicle nor position"
_UNPLACED_ROWS = 3


@dataclass
class Rows:
    """A table with its roles. It gives fixes or, if it has no positions, signals to be set beside fixes."""

    source: Input
    table: Table
    roles: dict[str, Match]
    clock: Clock
    timezone: str | None
    crs: str | None
    commas: bool
    signals: list[Signal] = field(default_factory=list)
    held: list[Signal] = field(default_factory=list)
    held_positions: dict[str, Match] = field(default_factory=dict)
    events: str | None = None
    on_change: list[Signal] = field(default_factory=list)
    hints: Hints = field(default_factory=dict)
    count: int = 0
    skipped: Tally = field(default_factory=Tally)
    unreadable: Tally = field(default_factory=Tally)
    _local: LocalTime | None = None

    @property
    def has_position(self) -> bool:
        return has_position(self.roles)

    @property
    def is_long(self) -> bool:
        """Whether each row holds the name and value of one signal."""
        return "name" in self.roles and "value" in self.roles

    def fixes(self) -> Iterator[pl.DataFrame]:
        """The frames as fixes. A long table repeats its position for every signal, so one a second is kept."""
        is_new = pl.struct("vehicle", pl.col("time").dt.truncate("1s")).is_first_distinct()
        return (frame.select(*FIXES).filter(is_new) if self.is_long else frame for frame in self.frames())

    def frames(self) -> Iterator[pl.DataFrame]:
        """All usable rows, batch by batch."""
        self.count, self.skipped, self.unreadable = 0, Tally(), Tally()
        with about(self.source.name):
            for batch in self.table.batches(self.hints):
                self.count += len(batch)
                yield self.read(batch)
            if not self.count:
                raise InputError("it has a header but no rows. Export it again, for a time when there was data.")
            if 2 * (self.skipped.total() - self.skipped.causes.get(_IDLE, {}).get("count", 0)) > self.count:
                raise InputError(f"most of its {self.count:,} rows are broken: {self.skipped}. Export it again.")
            position = {f"in {self.roles[role].name}" for role in ("lat", "lon") if role in self.roles}
            if any(2 * entry["count"] > self.count for at, entry in self.unreadable.causes.items() if at in position):
                raise InputError(f"most positions cannot be read: {self.unreadable}. Write them as decimal degrees.")
        if self.skipped.causes:
            log.warning("%s: rows skipped: %s.", self.source.name, self.skipped)
        if self.unreadable.causes:
            log.warning("%s: cells that could not be read are left empty: %s.", self.source.name, self.unreadable)

    def read(self, batch: pl.DataFrame, is_trial: bool = False) -> pl.DataFrame:
        """The usable rows of a batch. A trial counts nothing."""
        skipped, unreadable = (Tally(), Tally()) if is_trial else (self.skipped, self.unreadable)
        if FAULT in batch:
            for (cause,), broken in batch.drop_nulls(FAULT).group_by(FAULT, maintain_order=True):
                skipped.add(str(cause), broken[LINE])
            batch = batch.filter(pl.col(FAULT).is_null())
        place = self._place(batch, unreadable)
        times = self.clock.read(batch)
        frame = pl.DataFrame({"vehicle": self.vehicle(batch), "time": self._instants(batch, times, place)})
        frame = frame.hstack([*place, *self._signals(batch, unreadable)])
        if not frame["time"].null_count() and not frame["vehicle"].null_count():
            return with_any_door(frame)
        timed, named = frame["time"].is_not_null(), frame["vehicle"].is_not_null()
        check_one_order(self.clock, batch.filter(times.wall.is_null()))
        for cause, which in {
            "with no readable time": times.wall.is_null(),
            "in the repeated hour, on a side that cannot be told": ~timed & times.wall.is_not_null(),
            "with no vehicle": timed & ~named & place["lat"].is_not_null(),
            _IDLE: timed & ~named & place["lat"].is_null(),
        }.items():
            skipped.add(cause, batch[LINE].filter(which))
        return with_any_door(frame.filter(timed & named))

    def summary(self) -> dict[str, Any]:
        """What was read, for run.json."""
        roles = self.held_positions | self.roles if self.is_long else self.roles
        columns = {role: {"name": m.name, "unit": m.unit and m.unit.name} for role, m in roles.items()}
        columns["time"] = {"name": self.clock.column, "unit": self.clock.unit}
        known = self.held if self.is_long else self.signals
        columns |= {s.target: {"name": s.source, "unit": s.unit and s.unit.name} for s in known if s.cells.role}
        if self.events:
            columns["ignition"] = {"name": self.events, "unit": "event text"}
        return {
            "path": self.source.name,
            "format": self.table.format,
            "rows": self.count,
            "skipped": self.skipped.causes,
            "unreadable": self.unreadable.causes,
            "columns": {role: columns[role] for role in (*FIXES, *columns) if role in columns},
        }

    def vehicle(self, batch: pl.DataFrame) -> pl.Series:
        """The vehicle of each row."""
        if "vehicle" not in self.roles:
            return pl.repeat(self.source.vehicle, len(batch), dtype=TEXT, eager=True)
        return values.names(batch[self.roles["vehicle"].name], self.table.format == "CSV")

    def _place(self, batch: pl.DataFrame, unreadable: Tally) -> pl.DataFrame:
        if not self.has_position:
            return pl.DataFrame(schema={"lat": REAL, "lon": REAL}).clear(len(batch))
        place = positions.in_degrees(*positions.coordinates(batch, self.roles), self.roles, self.crs)
        for role in ("lat", "lon") if "lat" in self.roles else ():
            _count_lost(batch, self.roles[role].name, place[role], unreadable)
        return place

    def _instants(self, batch: pl.DataFrame, times: Times, place: pl.DataFrame) -> pl.Series:
        instants = utc(times)
        if instants.null_count() == times.wall.null_count():
            return instants
        naive = times.wall.filter(times.offset_us.is_null()).drop_nulls()
        if len(naive) > 3 and (naive.dt.truncate("1d") == naive).all() and not self._local:
            raise InputError(
                f"{self.clock.column} has no time of day. Name the column that does with --column time=NAME"
            )
        if self.timezone is None:
            known = place.filter(pl.col("lat").abs().is_between(1e-9, 90), pl.col("lon").abs() <= 180)
            raise no_zone(naive[0], known.sort("lat").row(len(known) // 2) if len(known) else None)
        self._local = self._local or LocalTime(self.timezone, self._wall_times, _UNPLACED_ROWS)
        return self._local.instants(times, batch[LINE])

    def _wall_times(self) -> Iterator[pl.DataFrame]:
        for batch in self.table.batches(self.hints):
            yield pl.DataFrame({LINE: batch[LINE], "vehicle": self.vehicle(batch), "wall": self.clock.read(batch).wall})

    def _signals(self, batch: pl.DataFrame, unreadable: Tally) -> Iterator[pl.Series]:
        if self.is_long:
            name, value = (values.text(batch[self.roles[role].name]) for role in ("name", "value"))
            if "unit" in self.roles:
                name = (name + " (" + values.text(batch[self.roles["unit"].name]) + ")").fill_null(name)
            if "event" in batch:  # OpenXC names the door in `value`, and gives its state in `event`.
                event = values.text(batch["event"])
                name, value = name.zip_with(event.is_null(), name + " " + value), event.fill_null(value)
            yield from (name.alias("name"), value.alias("value"))
        for signal in self.signals:
            read = signal.read(batch[signal.source])
            _count_lost(batch, signal.source, read, unreadable)
            yield read
            if signal in self.on_change:
                yield read.cast(TEXT).alias(CHANGE + signal.target)
        if self.events:
            yield batch[self.events].cast(TEXT).str.extract(IGNITION_EVENT).alias(f"{CHANGE}ignition")


def _count_lost(batch: pl.DataFrame, name: str, read: pl.Series, unreadable: Tally) -> None:
    if read.null_count() > batch[name].null_count():
        unreadable.add(f"in {name}", batch[LINE].filter(read.is_null() & values.filled(batch[name])))
