"""Reading inputs in which signals come apart from the fixes: in long tables, in files of their own or as events."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import EVENTS, TEXT
from waystop.reading import motion, positions, values
from waystop.reading.columns import Signal, choose_signals
from waystop.reading.holding import ORDER, hold
from waystop.reading.plan import Options
from waystop.reading.roles import FIX_ROLES, matches
from waystop.reading.rows import CHANGE, Rows
from waystop.reading.shelves import Shelves
from waystop.reading.table import about, check_width, listing

_SAMPLE_ROWS = 200


def merged(fixes: Iterable[pl.DataFrame], tables: list[Rows], options: Options) -> Iterator[pl.DataFrame]:
    """The fixes, with ORDER and the signals of the tables that have no position columns, some vehicles at a time."""
    with closing(Shelves()) as shelves:
        vehicles: set[str] = set()
        samples: dict[str, pl.Series] = {}
        count = 0
        for frame in fixes:
            vehicles.update(frame["vehicle"].unique().drop_nulls())
            changes = [name for name in frame.columns if name.startswith(CHANGE)]
            shelves.add("fixes", frame.drop(changes).with_columns(pl.int_range(count, count + len(frame)).alias(ORDER)))
            count += len(frame)
            for name in changes:
                events = frame.select("vehicle", "time", name=pl.lit(name.removeprefix(CHANGE)), value=name)
                _shelve(shelves, events.drop_nulls(), samples)
        # Tables that hold positions among their signals go first, as the others need to know the vehicles.
        placed = {id(rows): _holds_positions(rows, options) for rows in tables}
        for rows in sorted(tables, key=lambda rows: not placed[id(rows)]):
            own: set[str] = set()
            for events in _events(rows, None if placed[id(rows)] else _owner(rows, vehicles)):
                own.update(events["vehicle"].unique())
                with about(rows.source.name):
                    _shelve(shelves, events, samples)
            if not placed[id(rows)] and not own & vehicles:
                raise _orphans(rows, own, vehicles)
            vehicles |= own if placed[id(rows)] else set()
        yield from _held(shelves, samples, tables, options)


def _shelve(shelves: Shelves, events: pl.DataFrame, samples: dict[str, pl.Series]) -> None:
    shelves.add("events", events)
    for name, first in events.group_by("name", maintain_order=True).agg(pl.col("value").head(_SAMPLE_ROWS)).iter_rows():
        samples[name] = pl.concat([samples.get(name, pl.Series(dtype=TEXT)), pl.Series(first, dtype=TEXT)])[
            :_SAMPLE_ROWS
        ]
    check_width(len(samples))


def _holds_positions(rows: Rows, options: Options) -> bool:
    if not rows.is_long or rows.has_position:
        return False
    with about(rows.source.name):
        names = {name for batch in rows.table.batches({}) for name in rows.read(batch, is_trial=True)["name"].unique()}
    given = options.declared.get("lat")
    named = any(match.rank[0] == 0 for match in matches(FIX_ROLES["lat"], filter(None, names)))
    return named or (given is not None and given.name in names)


def _owner(rows: Rows, vehicles: set[str]) -> str | None:
    """The vehicle of a table that has no column for it: the only one, or the one that the file is named after."""
    if "vehicle" in rows.roles or rows.has_position:
        return None
    stem = Path(rows.source.vehicle).with_suffix("").as_posix()
    alike = [
        name
        for name in vehicles
        if f"{stem}_".replace("-", "_").startswith(name.rsplit(".", 1)[0].replace("-", "_") + "_")
    ]
    return max(alike or (vehicles if len(vehicles) == 1 else []), key=len, default=None)


def _events(rows: Rows, owner: str | None) -> Iterator[pl.DataFrame]:
    for frame in rows.frames():
        frame = frame.drop("lat", "lon", f"^{CHANGE}.*$").with_columns(
            [pl.lit(owner).alias("vehicle")] if owner else []
        )
        if not rows.is_long:
            as_text = frame.with_columns(pl.exclude("vehicle", "time").cast(TEXT))
            frame = as_text.unpivot(index=["vehicle", "time"], variable_name="#name", value_name="#value")
            frame.columns = list(EVENTS)
        yield frame.select(list(EVENTS)).drop_nulls()


def _orphans(rows: Rows, own: set[str], vehicles: set[str]) -> InputError:
    remedy = (
        f"They are for {listing(sorted(own))}, but the fixes are of {listing(sorted(vehicles))}. Make the ids agree."
        if vehicles
        else "Give the fixes too (for CAN, the DBC file of the GPS), or add --column lat=NAME --column lon=NAME"
    )
    return InputError(f"{rows.source.name}: it holds signals, but no positions go with them. {remedy}")


def _held(
    shelves: Shelves, samples: dict[str, pl.Series], tables: list[Rows], options: Options
) -> Iterator[pl.DataFrame]:
    found = {role: matches(FIX_ROLES[role], samples) for role in ("lat", "lon")}
    roles = {role: found[role][0] for role in found if found[role] and found[role][0].rank[0] == 0}
    roles |= {role: match for role, match in options.declared.items() if role in found and match.name in samples}
    roles = roles if len(roles) == 2 else {}
    others = {
        name: values.examples(cells) for name, cells in samples.items() if name not in [m.name for m in roles.values()]
    }
    signals = choose_signals(
        others, options.declared, any(rows.commas for rows in tables), positions.is_radians(options.crs)
    )

    def frames(wanted: list[Signal]) -> Iterator[pl.DataFrame]:
        return (hold(fixes, events, wanted, roles, options.crs) for fixes, events in shelves.groups())

    name = listing([rows.source.name for rows in tables], 3)
    unsettled = [signal for signal in signals if signal.target in motion.UNSETTLED.values()]
    if roles or unsettled:
        sample = motion.sample(frames(unsettled), [signal.target for signal in unsettled])
        with about(name):
            positions.check_range(sample, roles)
            if roles and not options.crs:
                motion.check_not_radians(sample)
        for role, target in motion.UNSETTLED.items():
            for signal in (signal for signal in unsettled if signal.target == target):
                unit = motion.unit_by_distance(sample, role, target)
                motion.warn_if_unsettled(name, signal.source, role, unit)
                signals[signals.index(signal)] = replace(signal, target=role, unit=unit) if unit else signal
    for rows in tables:
        rows.held, rows.held_positions = signals, roles
    yield from frames(signals)
