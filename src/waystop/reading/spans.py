"""Small tables that people write, of which no row may be lost: what labels, diaries and sites share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from waystop.core.errors import InputError
from waystop.core.schema import COUNT
from waystop.reading import values
from waystop.reading.clocks import Clock, check_order, clock_of, in_date_order
from waystop.reading.inputs import Input
from waystop.reading.roles import SPAN_ROLES, UTC, Match, Role, has_role, matches, missing
from waystop.reading.table import FAULT, LINE, Request, names_of
from waystop.reading.times import DAY_US, WALL, Times

_NO_ENTRY = r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt)\b"


@dataclass(frozen=True)
class Sheet:
    """All rows of a table, and the column that takes each role."""

    kind: str
    rows: pl.DataFrame
    roles: dict[str, Match]
    is_csv: bool
    crs: str | None

    def text(self, role: str) -> pl.Series:
        """The column for a role as text, or nulls if there is none."""
        if role not in self.roles:
            return pl.repeat(None, len(self.rows), dtype=pl.String, eager=True).alias(role)
        return values.names(self.rows[self.roles[role].name], self.is_csv).alias(role)

    def need(self, *roles: str) -> None:
        for role in roles:
            if role not in self.roles:
                raise missing(
                    role, names_of(self.rows), f'Check that it is a {self.kind} file, or add a column named "{role}".'
                )

    def refuse(self, faulty: pl.Series, role: str, problem: str) -> None:
        """Refuse the first faulty row, quoting its cell for a role."""
        if faulty.any():
            row = faulty.fill_null(False).arg_true()[0]
            raise InputError(f'line {self.rows[LINE][row]}: the {role} "{(self.text(role)[row] or "")[:60]}" {problem}')


def load_sheet(source: Input, kind: str, known: Mapping[str, Role], essential: tuple[str, ...]) -> Sheet:
    """A table without its empty, total and repeated header rows. A total has none of the `essential` roles filled."""
    table = source.load(Request(kind, partial(has_role, known)))
    rows = pl.concat(table.batches({}), how="diagonal")
    if FAULT in rows and len(broken := rows.drop_nulls(FAULT)):
        raise InputError(
            f"line {broken[LINE][0]} is one of {len(broken):,} rows {broken[FAULT][0]}. Mend or remove it."
        )
    roles: dict[str, Match] = {}
    for role in known:
        free = [name for name in names_of(rows) if name not in {match.name for match in roles.values()}]
        if found := matches(known[role], free):
            roles[role] = found[0]
    texts = [name for name in names_of(rows) if rows[name].dtype == pl.String]
    needed = [roles[role].name for role in essential if role in roles]
    if texts and needed and table.format != "Parquet":
        is_header = pl.all_horizontal(rows[name].eq_missing(name) for name in texts)
        is_total = pl.lit(rows[texts[0]]).str.contains(_NO_ENTRY) & pl.any_horizontal(pl.col(needed).is_null())
        is_empty = pl.all_horizontal(rows[name].is_null() for name in names_of(rows))
        rows = rows.filter(~(is_header | is_total.fill_null(False) | is_empty))
    return Sheet(kind, rows, roles, table.format == "CSV", table.crs)


def load_spans(source: Input, kind: str, dates: str | None) -> tuple[Sheet, Times, Times]:
    """A table of spans, with their starts and ends."""
    check_order(dates)
    sheet = load_sheet(source, kind, SPAN_ROLES, ("start", "end"))
    sheet.need("start", "end", "activity")
    clocks = in_date_order([_clock(sheet, "start"), _clock(sheet, "end")], sheet.rows, (), dates)
    start, end = (clock.read(sheet.rows) for clock in clocks)
    remedy = 'Write it as 2024-04-23T08:15:00+02:00, or as 08:15 beside a column named "date".'
    for role, times in (("start", start), ("end", end)):
        sheet.refuse(times.wall.is_null(), role, f"is not a date and time. {remedy}")
    if clocks[0].date and clocks[0].date == clocks[1].date:  # One date serves both, so 22:00 to 06:00 is overnight.
        end = Times((end.wall.cast(COUNT) + (end.wall < start.wall).cast(COUNT) * DAY_US).cast(WALL), end.offset_us)
    sheet.refuse(sheet.text("activity").is_null(), "activity", "is empty. Fill it in, or remove the row.")
    if "vehicle" in sheet.roles:
        sheet.refuse(sheet.text("vehicle").is_null(), "vehicle", "is empty. Fill it in, or remove the row.")
    return sheet, start, end


def _clock(sheet: Sheet, role: str) -> Clock:
    match = sheet.roles[role]
    days = matches(Role((f"{role}(date|day)",), exact=True), names_of(sheet.rows))
    day = days[0] if days else sheet.roles.get("date")
    date = day.name if day and day.name != match.name else None
    return clock_of(sheet.rows, match.name, date, match.unit == UTC) or Clock(match.name)
