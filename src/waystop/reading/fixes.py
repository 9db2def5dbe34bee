"""Fixes from files, folders and tables, as users have them."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, cast

import polars as pl

from waystop.core.errors import InputError, UsageError
from waystop.core.schema import FIXES
from waystop.reading import positions, roles
from waystop.reading.beside import merged
from waystop.reading.clocks import check_order
from waystop.reading.columns import SIGNAL_ROLES, is_canonical
from waystop.reading.holding import ORDER
from waystop.reading.inputs import Input, gather
from waystop.reading.local import zone_named
from waystop.reading.plan import NotTelemetry, Options, plan
from waystop.reading.rows import Rows
from waystop.reading.table import LINE, Table, Tally, about, names_of

log = logging.getLogger("waystop")

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass
class _Canonical:
    """A table that needs no reading."""

    source: Input
    table: Table
    names: list[str]
    count: int = 0
    skipped: Tally = field(default_factory=Tally)

    def fixes(self) -> Iterator[pl.DataFrame]:
        self.count, self.skipped = 0, Tally()
        with about(self.source.name):
            for batch in self.table.batches({}):
                self.count += len(batch)
                for name, cause in (("time", "with no readable time"), ("vehicle", "with no vehicle")):
                    if batch[name].null_count():
                        self.skipped.add(cause, batch[LINE].filter(batch[name].is_null()))
                        batch = batch.drop_nulls(name)
                yield batch.drop(LINE)
            if 2 * self.skipped.total() > self.count:
                raise InputError(f"most of its {self.count:,} rows are broken: {self.skipped}. Export it again.")
        if self.skipped.causes:
            log.warning("%s: rows skipped: %s.", self.source.name, self.skipped)

    def summary(self) -> dict[str, Any]:
        columns = {name: {"name": name, "unit": None} for name in self.names if name in {**FIXES, **SIGNAL_ROLES}}
        counts = {"rows": self.count, "skipped": self.skipped.causes, "unreadable": {}}
        return {"path": self.source.name, "format": self.table.format, **counts, "columns": columns}


@dataclass(frozen=True)
class Source:
    """Inputs whose columns are understood, and whose rows can be read a chunk at a time."""

    tables: list[Rows | _Canonical]
    options: Options

    @property
    def files(self) -> list[Path]:
        """The files that are read."""
        return [table.source.path for table in self.tables if table.source.path]

    def chunks(self) -> Iterator[pl.DataFrame]:
        """Frames of bounded size. Each vehicle's fixes come in the order of the files."""
        return (frame.drop(ORDER, strict=False) for frame in self._frames())

    def whole(self) -> pl.DataFrame:
        """All fixes, in the order of the files."""
        fixes = pl.concat(self._frames(), how="diagonal_relaxed")
        return fixes.sort(ORDER, nulls_last=True, maintain_order=True).drop(ORDER) if ORDER in fixes else fixes

    def summary(self) -> list[dict[str, Any]]:
        """For each input that was read: its format, its rows (skipped ones too), those skipped, and its columns."""
        return [table.summary() for table in self.tables]

    def _frames(self) -> Iterator[pl.DataFrame]:
        apart = [
            table for table in self.tables if isinstance(table, Rows) and (table.is_long or not table.has_position)
        ]
        placed = [table for table in self.tables if not isinstance(table, Rows) or table.has_position]
        frames = (frame for table in placed for frame in table.fixes())
        has_changes = any(isinstance(table, Rows) and (table.events or table.on_change) for table in placed)
        return merged(frames, apart, self.options) if apart or has_changes else frames


def open_fixes(
    inputs: Any,
    *,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    crs: str | None = None,
    dbc: Paths | None = None,
    dates: str | None = None,
) -> Source:
    """Like `read`, for inputs that may not fit in memory."""
    check_order(dates)
    if crs and not positions.is_radians(crs):
        positions.transformer(crs)
    dbc_files = [Path(path) for path in ([dbc] if isinstance(dbc, str | os.PathLike) else dbc or [])]
    options = Options(zone_named(timezone), roles.declared(columns or {}), crs, dbc_files, dates)
    sources = gather(inputs)
    unseen = {role: match.name for role, match in options.declared.items() if match.name}
    tables: list[Rows | _Canonical] = []
    for source in sources:
        try:
            with about(source.name):
                table = source.load(options.request())
                head = table.head()
                names = names_of(head)
                unseen = {role: name for role, name in unseen.items() if not roles.locate(name, names)}
                if len(sources) == 1 and unseen and "value" not in names:
                    raise roles.missing(next(iter(unseen)), names, "Check the name given with --column.")
                is_ready = not options.declared and not crs and is_canonical({n: head.schema[n] for n in names})
                tables.append(_Canonical(source, table, names) if is_ready else plan(source, table, head, options))
        except NotTelemetry as error:
            if len(sources) == 1:
                raise InputError(f"{error} Give the file with the vehicles' times and positions.") from error
            log.warning("Passed over %s", error)
    if not tables:
        raise InputError(f"{sources[0].name}: neither this nor any other input holds fixes. Check the paths.")
    if unseen and not any(isinstance(table, Rows) and table.is_long for table in tables):
        role, name = unseen.popitem()
        raise UsageError(f"--column {role}={name}: no input has such a column. Check its spelling.")
    return Source(tables, options)


def read(
    inputs: Any,
    *,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    crs: str | None = None,
    dbc: Paths | None = None,
    dates: str | None = None,
) -> pl.DataFrame:
    """The fixes in files, folders, globs or tables: vehicle, time (UTC), lat, lon, then signals. Nothing is cleaned.

    `timezone` is that of times written without one. `columns` names the column for a role, as in
    {"time": "fixTime", "speed_kmh": "v"}. `crs` is the projection of x and y, or "radians". `dbc` decodes CAN logs.
    `dates` is "day-first" or "month-first", for dates that fit both.
    """
    is_ready = isinstance(inputs, pl.DataFrame) and not columns and not crs and is_canonical(inputs.schema)
    if is_ready and not inputs["vehicle"].null_count() and not inputs["time"].null_count():
        return cast(pl.DataFrame, inputs)
    return open_fixes(inputs, timezone=timezone, columns=columns, crs=crs, dbc=dbc, dates=dates).whole()
