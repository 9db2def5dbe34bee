"""All that must be decided about a table of telemetry before its rows can be read in any order of batches."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import COUNT, FLAG, KNOWN_SIGNALS, REAL, TEXT
from waystop.reading import columns, motion, positions, values
from waystop.reading.clocks import clock_of, in_date_order
from waystop.reading.inputs import Input
from waystop.reading.roles import (
    FIX_ROLES,
    LAST_RESORT_TIME,
    SITE_ROLES,
    SPAN_ROLES,
    SPEEDS,
    Match,
    Role,
    Unit,
    has_role,
    locate,
    matches,
    missing,
    squash,
    unit_of,
)
from waystop.reading.rows import IGNITION_EVENT, Rows
from waystop.reading.table import HEAD_ROWS, LINE, Request, Table, names_of

_SEARCHED_ROWS = 1_000_000


class NotTelemetry(InputError):
    """A sound table of something else, which is passed over when it lies among other files."""


@dataclass(frozen=True)
class Options:
    """What the user said about the inputs."""

    timezone: str | None
    declared: Mapping[str, Match]
    crs: str | None
    dbc: list[Path]
    dates: str | None

    def request(self) -> Request:
        given = {squash(match.name) for match in self.declared.values()}
        known = {**FIX_ROLES, "start": SPAN_ROLES["start"], "end": SPAN_ROLES["end"]}
        return Request("fixes", lambda name: squash(name) in given or has_role(known, name), self.dbc)


def plan(source: Input, table: Table, head: pl.DataFrame, options: Options) -> Rows:
    """How to read a table."""
    names = names_of(head)
    _refuse_other_tables(source, names, options)
    roles = columns.assign(head, options.declared)
    clock = columns.choose_clock(head, roles)
    if clock is None or (names[0] == "1" and not columns.has_position(roles) and "value" not in roles):
        raise _lacking(head)
    (clock,) = in_date_order([clock], head, table.batches({}), options.dates)
    if "vehicle" in roles and not head[roles["vehicle"].name].count() and len(head) < HEAD_ROWS:
        del roles["vehicle"]
    crs = options.crs or table.crs
    rows = Rows(source, table, roles, clock, options.timezone, crs, values.has_decimal_commas(head))
    if not rows.is_long:
        _choose_signals(rows, head)
        rows.hints = _hints(head, rows)
    fixes = rows.read(head, is_trial=True)
    if rows.has_position:
        _check_motion(rows, fixes, is_whole=len(head) < HEAD_ROWS, options=options)
    return rows


def _choose_signals(rows: Rows, head: pl.DataFrame) -> None:
    telling = _telling_rows(rows, head, _other_columns(head, rows))
    samples = {name: values.examples(batch[name]) for name, batch in telling.items()}
    rows.signals = columns.choose_signals(samples, rows.roles, rows.commas, positions.is_radians(rows.crs))
    if not rows.has_position and not any(signal.cells.role for signal in rows.signals):
        raise missing("position", names_of(head), "Name its columns with --column lat=NAME --column lon=NAME")
    states = [signal for signal in rows.signals if KNOWN_SIGNALS.get(signal.cells.role, REAL) != REAL]
    rows.on_change = [signal for signal in states if _is_on_change(rows, telling[signal.source], signal.source)]
    if "ignition" not in [signal.target for signal in rows.signals]:
        texts = [signal.source for signal in rows.signals if signal.cells.kind == TEXT]
        rows.events = next((name for name in texts if head[name].cast(TEXT).str.contains(IGNITION_EVENT).any()), None)


def _telling_rows(rows: Rows, head: pl.DataFrame, names: list[str]) -> dict[str, pl.DataFrame]:
    """Rows that show what each column holds: the first or, for one that is silent there, later ones."""
    roles = {match.name: role for role in KNOWN_SIGNALS for match in matches(FIX_ROLES[role], names)}

    def tells(cells: pl.Series) -> bool:
        sample = values.examples(cells)
        if cells.name not in roles:
            return len(sample) > 0 or cells.dtype != TEXT
        is_dense = 2 * cells.count() > len(cells) and len(sample) > 0
        return sample.n_unique() > 1 or (is_dense and roles[cells.name] != "steering_deg")

    telling = dict.fromkeys(names, head)
    silent = {name for name in names if len(head) >= HEAD_ROWS and not tells(head[name])}
    batches = rows.table.batches({})
    while silent and (batch := next(batches, None)) is not None:
        telling |= {name: batch for name in silent if values.filled(batch[name]).any()}
        # Many exports have a column that is always empty, which is not worth reading a large file twice for.
        is_early = (batch[LINE] < _SEARCHED_ROWS).all()
        silent = {name for name in silent if not tells(batch[name]) and (is_early or name in roles)}
    return telling


def _is_on_change(rows: Rows, batch: pl.DataFrame, name: str) -> bool:
    """Whether a state is written in few rows, and mostly where it differs from the one before."""
    cells = pl.DataFrame({"vehicle": rows.vehicle(batch), "state": batch[name]}).filter(values.filled(batch[name]))
    if 2 * len(cells) > len(batch) or cells["state"].n_unique() < 2:
        return False
    state = pl.col("state")
    return bool(cells.select(state.ne_missing(state.shift()).over("vehicle").mean() > 0.5).item())


def _refuse_other_tables(source: Input, names: list[str], options: Options) -> None:
    def has(roles: Mapping[str, Role], *wanted: str) -> bool:
        return all(matches(roles[role], names) for role in wanted)

    if has(FIX_ROLES, "time") or ("time" in options.declared and locate(options.declared["time"].name, names)):
        return
    if has(SPAN_ROLES, "start", "end"):
        raise NotTelemetry("it holds spans with a start and an end, such as labels or a diary, and not fixes.")
    if source.path and all(
        any(source.path.with_name(name).exists() for name in group)
        for group in (["report.html"], ["run.json", "metrics.json"])
    ):
        raise NotTelemetry("it is one of waystop's own results, and not fixes.")
    is_placed = has(SITE_ROLES, "lat") or has(SITE_ROLES, "position")
    if has(SITE_ROLES, "name") and is_placed and not any("date" in squash(n) or "time" in squash(n) for n in names):
        raise NotTelemetry("it holds named places with no times, and not fixes.")


def _lacking(head: pl.DataFrame) -> InputError:
    names = names_of(head)
    if names[:1] != ["1"]:
        return missing("date and time", names, "Name it with --column time=NAME")
    time = next((name for name in names if clock_of(head, name)), "NUMBER")
    numbers = {name: values.numbers(head[name]).drop_nulls() for name in names if name != time}
    angles = [name for name, n in numbers.items() if len(n) and (n.abs() <= 180).all() and (n % 1 != 0).any()]
    lat, lon = sorted(angles[:2], key=lambda name: (numbers[name].abs() > 90).any()) if angles[1:] else ("NUMBER",) * 2
    first = ", ".join(str(cell)[:30] for cell in head.select(names[:12]).row(0)) if len(head) else ""
    return InputError(
        f"it has no header (its first row is: {first}). Give the columns by number, perhaps as\n"
        f"  --column lat={lat} --column lon={lon} --column time={time}\nwith --column vehicle=NUMBER if there is one."
    )


def _other_columns(head: pl.DataFrame, rows: Rows) -> list[str]:
    """The columns left for signals. A second time or position is no signal."""
    used = {match.name for role, match in rows.roles.items() if role not in columns.SIGNAL_ROLES}
    used |= {rows.clock.column}
    names = [name for name in names_of(head) if name not in used]
    copies = {match.name for role in ("lat", "lon", "time") for match in matches(FIX_ROLES[role], names)}
    copies |= {name for name in names if LAST_RESORT_TIME.search(squash(name)) and squash(name).endswith("time")}
    is_blank = {name: name.isdecimal() and not head[name].count() for name in names}
    return [name for name in names if name not in copies and not is_blank[name] and head[name].dtype != pl.Binary]


def _hints(head: pl.DataFrame, rows: Rows) -> dict[str, pl.DataType]:
    """The columns of text that Polars can turn into numbers and flags as it reads them."""
    numeric = [signal.source for signal in rows.signals if signal.cells.kind == REAL]
    numeric += [rows.roles[role].name for role in ("lat", "lon") if role in rows.roles]
    numeric += [rows.clock.column] if rows.clock.tick_us else []
    plain = [name for name in numeric if head[name].cast(REAL, strict=False).count() == head[name].count()]
    flags = [signal.source for signal in rows.signals if signal.cells.kind == FLAG]
    flags = [name for name in flags if head[name].cast(TEXT).str.contains("(?i)^(true|false)$").all()]
    hints = {**dict.fromkeys([] if rows.commas else plain, REAL), **dict.fromkeys(flags, FLAG)}
    if (time := rows.clock.column) in hints and head[time].cast(COUNT, strict=False).count() == head[time].count():
        hints[time] = COUNT
    return hints


def _check_motion(rows: Rows, fixes: pl.DataFrame, is_whole: bool, options: Options) -> None:
    """Check the positions against each other, and settle units against them."""

    def sample(names: list[str]) -> pl.DataFrame:
        return (
            fixes
            if is_whole
            else motion.sample((rows.read(b, is_trial=True) for b in rows.table.batches(rows.hints)), names)
        )

    positions.check_range(fixes, rows.roles)
    if rows.crs is None:
        motion.check_not_radians(fixes)
    if "vehicle" not in options.declared and ("vehicle" not in rows.roles or motion.is_tangled(fixes)):
        _check_one_vehicle(rows, fixes, sample)
    for at, signal in enumerate(rows.signals):
        role = signal.cells.role
        if role in motion.UNSETTLED and signal.unit is None:
            name = signal.target
            is_traccar = role == "speed_mps" and squash(rows.clock.column) == "fixtime"
            likely = unit_of("knots", SPEEDS) if is_traccar else None
            unit = motion.unit_by_distance(fixes, role, name, likely)
            unit = unit or motion.unit_by_distance(sample([name]), role, name, likely) or likely
            motion.warn_if_unsettled(rows.source.name, signal.source, role, unit)
            rows.signals[at] = replace(signal, target=role, unit=unit) if unit else signal
        elif role == "speed_mps" and signal.unit and role not in rows.roles and signal.source != role:
            _check_speed(fixes, signal.source, signal.unit)


def _check_speed(fixes: pl.DataFrame, name: str, stated: Unit) -> None:
    as_written = fixes.with_columns(pl.col("speed_mps") / stated.factor)
    found = motion.unit_by_distance(as_written, "speed_mps", "speed_mps", stated)
    if found and not 0.6 < found.factor / stated.factor < 1.5:
        remedies = [shlex.quote(f"speed_{squash(unit.name)}={name}") for unit in (found, stated)]
        raise InputError(
            f"{name} says {stated.name}, but the distance between fixes says {found.name}. "
            f"Add --column {remedies[0]} or --column {remedies[1]}"
        )


def _check_one_vehicle(rows: Rows, fixes: pl.DataFrame, sample: Callable[[list[str]], pl.DataFrame]) -> None:
    """Refuse rows that make sound tracks only when split by a column whose name we did not know."""
    ids = [s for s in rows.signals if not s.cells.role and (s.cells.kind != REAL or (fixes[s.target] % 1 == 0).all())]
    if not ids:
        return
    mixed = sample([signal.target for signal in ids])
    is_tangled = motion.is_tangled(mixed)
    for signal in sorted(ids, key=lambda signal: mixed[signal.target].n_unique()):
        split = mixed.with_columns(vehicle=pl.col(signal.target))
        parts = split["vehicle"].n_unique()
        # One vehicle's tracks or sheets follow each other in time, however close together they lie.
        take_turns = signal.source in ("track", "sheet") and len(split.sort("time")["vehicle"].rle()) > 5 * parts
        if (is_tangled or take_turns) and 2 * parts < len(split) and not motion.is_tangled(split):
            option = shlex.quote(f"vehicle={signal.source}")
            raise InputError(f"it holds several vehicles, which {signal.source} seems to name. Add --column {option}")
