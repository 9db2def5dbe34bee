"""Giving a table of telemetry its roles, by the names of its columns and by what they hold."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import FIXES, FLAG, KNOWN_SIGNALS, QUALITY, REAL, TEXT
from waystop.reading import values
from waystop.reading.clocks import Clock, clock_of
from waystop.reading.motion import UNSETTLED
from waystop.reading.positions import coordinates
from waystop.reading.roles import (
    ANGLES,
    FIX_ROLES,
    LAST_RESORT_TIME,
    RADIANS,
    UTC,
    Match,
    Unit,
    locate,
    matches,
    missing,
    snake,
    squash,
    unit_of,
)
from waystop.reading.table import distinct, names_of

SIGNAL_ROLES = {**QUALITY, **KNOWN_SIGNALS}
_WEAK_VEHICLE = r"id|(journey|jrn|traj|trajectory|mission)id"
_NO_OPEN_DOOR = "lock|charge|fuel|closed|shut|indoor|outdoor|count|position|angle|temp|time|fault|error|enabl"
_ONE_DOOR = re.compile(f"(?!.*({_NO_OPEN_DOOR})).*door")
_DOOR = values.Cells(FLAG, "door_open")


@dataclass(frozen=True)
class Signal:
    """A column that becomes a signal under the name `target`."""

    source: str
    target: str
    cells: values.Cells
    unit: Unit | None = None

    def read(self, cells: pl.Series) -> pl.Series:
        read = self.cells.read(cells).alias(self.target)
        return read * self.unit.factor if self.unit and self.unit.factor != 1 else read


def is_canonical(schema: Mapping[str, pl.DataType]) -> bool:
    """Whether a table already has the names and types that reading gives."""
    others = [name for name in schema if name not in FIXES and name not in SIGNAL_ROLES]
    return (
        list(schema.items())[:4] == list(FIXES.items())
        and all(schema[name] == kind for name, kind in SIGNAL_ROLES.items() if name in schema)
        and all(schema[name] in (FLAG, REAL, TEXT) and name == snake(name) for name in others)
        and not any(matches(FIX_ROLES[role], others) for role in SIGNAL_ROLES if role not in schema)
    )


def assign(head: pl.DataFrame, declared: Mapping[str, Match]) -> dict[str, Match]:
    """The columns that take the roles other than time and signals, and all that the user declared."""
    names = names_of(head)
    roles = {r: match._replace(name=name) for r, match in declared.items() if (name := locate(match.name, names))}
    refused = {role for role, match in declared.items() if not match.name}

    def take(role: str) -> None:
        free = [name for name in names if name not in {match.name for match in roles.values()}]
        found = sorted(matches(FIX_ROLES[role], free), key=lambda match: not head[match.name].count())
        if found and role not in roles and role not in refused:
            roles[role] = found[0]

    take("lat")
    take("lon")
    if ("lat" in roles) != ("lon" in roles):
        role, word = ("lon", "longitude") if "lat" in roles else ("lat", "latitude")
        raise missing(word, names, f"Name it with --column {role}=NAME")
    for role in ("north_south", "east_west") if "lat" in roles else ("position",):
        take(role)
    if "position" in roles and not coordinates(head, roles)[0].count():
        del roles["position"]
    # Beside a position, a plain "name" and "value" may be any two columns.
    is_named = matches(FIX_ROLES["unit"], names) or any(not m.rank[0] for m in matches(FIX_ROLES["name"], names))
    if not has_position(roles) or (is_named and all(matches(FIX_ROLES[role], names) for role in ("name", "value"))):
        for role in ("name", "value", "unit"):
            take(role)
    take("vehicle")
    take("date")
    weak = [
        name for name in names if re.fullmatch(_WEAK_VEHICLE, squash(name)) and 2 * head[name].n_unique() < len(head)
    ]
    if weak and "vehicle" not in {*roles, *refused}:
        roles["vehicle"] = Match((9, 0), weak[0], None)
    return roles


def has_position(roles: Mapping[str, Match]) -> bool:
    """Whether the roles include a position."""
    return "lat" in roles or "position" in roles


def choose_clock(head: pl.DataFrame, roles: Mapping[str, Match]) -> Clock | None:
    """The fix's time: the best-named column that holds times or, where none is named so, any that does."""
    date = roles["date"].name if "date" in roles else None
    free = [name for name in names_of(head) if name not in {match.name for match in roles.values()}]
    named = [roles["time"]] if "time" in roles else matches(FIX_ROLES["time"], free)
    clocks = {m: clock for m in named if (clock := clock_of(head, m.name, date, m.unit == UTC))}
    if clocks:
        # A time with a zone says more than the same time without.
        return clocks[min(clocks, key=lambda m: (m.rank, not clocks[m].read(head[:50]).offset_us.count()))]
    if "time" not in roles and date and (clock := clock_of(head, date, None, roles["date"].unit == UTC)):
        return clock
    if named and head.is_empty():
        return Clock(named[0].name)
    if named and not head[named[0].name].cast(REAL, strict=False).count():
        name, cells = named[0].name, values.examples(head[named[0].name])
        example = f'such as "{str(cells[0])[:60]}"' if len(cells) else "which are empty"
        raise InputError(
            f"the cells of {name}, {example}, are not dates with times. Write them as 2024-04-23T08:15:00Z, "
            "or name the right columns with --column time=NAME --column date=NAME"
        )
    found = [
        clock for name in free if (clock := clock_of(head, name)) and (not clock.tick_us or "time" in squash(name))
    ]
    return min(
        found if "time" not in roles else [],
        key=lambda clock: (bool(LAST_RESORT_TIME.search(squash(clock.column))), -head[clock.column].n_unique()),
        default=None,
    )


def choose_signals(
    samples: Mapping[str, pl.Series], declared: Mapping[str, Match], commas: bool, radians: bool
) -> list[Signal]:
    """A signal for each column, from some of its filled cells: first those of known roles, then the others."""
    signals: dict[str, Signal] = {}
    for role in SIGNAL_ROLES:
        free = [name for name in samples if name not in signals]
        given = role in declared and locate(declared[role].name, free)
        found = [declared[role]._replace(name=given)] if given else matches(FIX_ROLES[role], free)
        for match in sorted(found, key=lambda match: (match.name != role, not len(samples[match.name]))):
            if signal := _known(role, match, samples[match.name], commas, radians):
                signals[match.name] = signal
                break
    taken = {*FIXES, *SIGNAL_ROLES, *(signal.target for signal in signals.values())}
    open_roles = set(SIGNAL_ROLES) - {signal.target for signal in signals.values()}
    for name, sample in samples.items():
        if name not in signals:
            target = snake(name) if not name.isdecimal() else f"column_{name}"
            # A column that is named for a role but does not fit it must not be offered for it again.
            is_misfit = target in taken or any(matches(FIX_ROLES[role], [target]) for role in open_roles)
            target = distinct(f"{target}_raw" if is_misfit else target or "signal", taken)
            cells = values.cells_like(sample, commas) if len(sample) or sample.dtype != TEXT else values.Cells(TEXT)
            if "seatbelt" in target and sample.dtype != REAL and values.Cells(FLAG).fits(sample):
                cells = values.Cells(FLAG)
            if _ONE_DOOR.match(target) and len(sample) and _DOOR.fits(sample):
                cells = _DOOR
            signals[name] = Signal(name, target, cells)
            taken.add(target)
    return [signals[name] for name in samples]


def _known(role: str, match: Match, sample: pl.Series, commas: bool, radians: bool) -> Signal | None:
    units = FIX_ROLES[role].units
    suffix = values.suffix(sample) if SIGNAL_ROLES[role] == REAL else ""
    signal = Signal(match.name, role, values.Cells(SIGNAL_ROLES[role], role, commas, suffix))
    if not signal.cells.fits(sample):
        return None
    unit = match.unit or unit_of(suffix, units)
    if units is ANGLES and unit is None:
        # A steering wheel turns through hundreds of degrees. Small numbers could be either unit.
        if not radians and not (signal.read(sample).abs() > 15).any():
            return None
        unit = RADIANS if radians else None
    return replace(signal, unit=unit, target=role if unit else UNSETTLED.get(role, role))


def doors_of(fixes: pl.DataFrame) -> list[str]:
    """The flags that say whether a door is open."""
    return [name for name, kind in fixes.schema.items() if kind == FLAG and _ONE_DOOR.match(name)]


def with_any_door(fixes: pl.DataFrame) -> pl.DataFrame:
    """The fixes with `door_open`, where they have only a flag for each door."""
    doors = doors_of(fixes)
    return fixes.with_columns(door_open=pl.max_horizontal(doors)) if doors and "door_open" not in fixes else fixes
