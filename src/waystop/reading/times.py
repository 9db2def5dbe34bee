"""Times as people write them.

One cell shows a layout, and Polars reads all cells that share it. The result is what the wall clock showed, and
the offset from UTC where one is given.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import polars as pl

from waystop.core.errors import InputError, require
from waystop.core.schema import COUNT, SECOND_US, TEXT
from waystop.reading.values import examples, numbers, text

WALL = pl.Datetime("us")
HOUR_US = 3600 * SECOND_US
DAY_US = 24 * HOUR_US
ORDERS = {"day-first": ("%d", "%m", "%Y"), "month-first": ("%m", "%d", "%Y"), "year-first": ("%Y", "%m", "%d")}

_MAX_LAYOUTS = 300
_SPREADSHEET_EPOCH_DAYS = 25_569
# The size of a number tells what it counts, for dates from about 1980 to 2100.
_COUNTS = ((29e3, 73e3, DAY_US), (3e8, 4e9, 1e6), (3e11, 4e12, 1e3), (3e14, 4e15, 1.0), (3e17, 4e18, 1e-3))
# CST, IST, BST and others stand for several zones, so they count as none.
_ZONE_HOURS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AEST": 10,
    "AEDT": 11,
}
_ZONE = r"(?P<zone> ?(?P<name>[A-Z]{3,5}|Z)? ?(?P<offset>[+-]\d\d?(:?\d\d)?)?( ?\([\w ]+\)|\[[\w/]+\])?)"
_CLOCK = r"(?<![\d:])(?P<hour>\d\d?)(?P<colon>[:.])\d\d(?P<second>(?P=colon)\d\d(?P<fraction>[.,]\d+)?)?"
_CLOCK += r"(?P<half> ?[AP]M)?"
_COMPACT = r"^\d{8}(?P<gap>[T _-]?)\d{4}(?P<second>\d\d(?P<fraction>\.\d+)?)?"
_MONTH = r"(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*"
_WEEKDAY = r"\b(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*"
_SHORT_DATE = r"(?:^|\s)(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d)(?:$|[\sT,])"


class Layout(NamedTuple):
    """A format for `to_datetime`. The zone is literal text in it, so all cells that fit share one offset."""

    format: str
    offset_us: int | None
    extra_us: int = 0


class Times(NamedTuple):
    """Wall-clock times, null where unreadable, and their offsets from UTC, null where not given."""

    wall: pl.Series
    offset_us: pl.Series


def offset_us(offset: str) -> int:
    """An offset such as +05:30, -0800 or +1."""
    digits = offset[1:].replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    return int(offset[0] + "1") * (int(hours) * 60 + int(minutes)) * 60 * SECOND_US


def layout_of(cell: str, order: str) -> Layout | None:
    """The layout of one cell, if it is a date with or without a time of day."""
    if len(cell) > 80 or "%" in cell or not cell.isascii():
        return None
    upper = cell.upper()
    if hit := re.match(_COMPACT + _ZONE + "$", upper):
        clock = f"%Y%m%d{hit['gap']}%H%M{'%S' * bool(hit['second'])}{'%.f' * bool(hit['fraction'])}"
        return Layout(clock + cell[hit.start("zone") :], _offset_of(hit))
    hit = re.search(r"(?<![\d.])(?=\d\d?:)" + _CLOCK + _ZONE, upper) or re.search(
        r"(?<=[ T])" + _CLOCK + _ZONE + "$", upper
    )
    if not hit:
        date = _date_format(cell, order)
        return Layout(date, None) if date else None
    date = _date_format(f"{cell[: hit.start()]}@{cell[hit.start('zone') + len(hit['zone'].rstrip()) :]}", order)
    if not date or abs(_offset_of(hit) or 0) > 15 * HOUR_US:
        return None
    zone = cell[hit.start("zone") : hit.end("zone")].rstrip()
    if re.fullmatch(r"24:00(:00)?", upper[hit.start() : hit.start("zone")]):
        return Layout(date.replace("@", cell[hit.start() : hit.start("zone")] + zone), _offset_of(hit), DAY_US)
    return Layout(date.replace("@", _clock_format(hit) + zone), _offset_of(hit))


def _clock_format(hit: re.Match[str]) -> str:
    fraction, half = hit["fraction"] or "", hit["half"] or ""
    parts = ["%I" if half else "%H", "%M", *["%S"] * bool(hit["second"])]
    decimals = f"{fraction[:1]}%{len(fraction) - 1}f" if len(fraction) in (4, 7, 10) else "%.f" * bool(fraction)
    return hit["colon"].join(parts) + decimals + re.sub("[AP]M", "%p", half)


def _date_format(cell: str, order: str) -> str | None:
    """The format of a date, in which "@" may stand for the time of day."""
    cell = re.sub(_WEEKDAY, "%A", cell, flags=re.IGNORECASE)
    cell, named = re.subn(_MONTH, "%B", cell, flags=re.IGNORECASE)
    runs = re.findall(r"\d+", cell)
    if re.search(r"[^\d\s.,/@T_-]", re.sub(r"%[AB]|\bat\b", "", cell)):
        return None
    if not named and [len(run) for run in runs] == [8]:
        return cell.replace(runs[0], "%Y%m%d")
    if len(runs) != 3 - named or not runs:
        return None
    fields = [field for field in ORDERS["year-first" if len(runs[0]) == 4 else order] if not (named and field == "%m")]
    if named and len(runs[0]) < 4:
        fields = ["%d", "%Y"]
    short = iter("%y" if field == "%Y" and len(run) == 2 else field for field, run in zip(fields, runs, strict=True))
    return re.sub(r"\d+", lambda _: next(short), cell)


def _offset_of(hit: re.Match[str]) -> int | None:
    if hit["offset"]:
        return offset_us(hit["offset"])
    return _ZONE_HOURS[hit["name"]] * HOUR_US if hit["name"] in _ZONE_HOURS else None


def parse(cells: pl.Series, order: str) -> Times:
    """The times in a column of text."""
    first = next((layout for cell in cells.head(5) if cell and (layout := layout_of(cell, order))), None)
    times = _apply(cells, first or Layout("%Y-%m-%d", None))
    if times.wall.null_count() == cells.null_count():
        return times
    rows = (times.wall.is_null() & cells.is_not_null()).arg_true()
    rest = cells.gather(rows)
    tried: set[Layout | None] = {None}
    tidied = False
    while len(rest) and len(tried) < _MAX_LAYOUTS:
        spread = rest.gather_every(len(rest) // 200 + 1)
        layout = next((new for cell in spread if (new := layout_of(cell, order)) not in tried), None)
        if layout is None and tidied:
            break
        if layout is None:  # Few files need this, and it is slower than reading.
            rest, tried, tidied = (
                rest.str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars(),
                {None},
                True,
            )
            continue
        tried.add(layout)
        part = _apply(rest, layout)
        read = part.wall.is_not_null()
        for whole, found in zip(times, part, strict=True):
            whole.scatter(rows.filter(read), found.filter(read))
        rows, rest = rows.filter(~read), rest.filter(~read)
    return times


def _apply(cells: pl.Series, layout: Layout) -> Times:
    wall = cells.str.to_datetime(layout.format, time_unit="us", strict=False, cache=False).cast(COUNT) + layout.extra_us
    return Times(_plausible(wall), _constant(layout.offset_us, len(cells)))


def _plausible(micros: pl.Series) -> pl.Series:
    """Times from 1900 to 2200. Polars would take the "24" of 24-06-03 for the year 24."""
    low, high = -25_567 * DAY_US, 84_006 * DAY_US
    if not micros.count() or (low <= int(micros.min()) and int(micros.max()) <= high):  # type: ignore[arg-type]
        return micros.cast(WALL)
    return micros.set(~micros.is_between(low, high).fill_null(True), None).cast(WALL)


def _constant(offset: int | None, rows: int) -> pl.Series:
    return pl.repeat(offset, rows, dtype=COUNT, eager=True)


@dataclass(frozen=True)
class Clock:
    """How one column gives times: with a column of dates or alone, as text or as a count of `tick_us`."""

    column: str
    date: str | None = None
    tick_us: float | None = None
    utc: bool = False
    order: str = "day-first"

    def cells(self, batch: pl.DataFrame) -> pl.Series:
        """The times as text."""
        values = batch[self.column]
        if self.date is None:
            return values if values.dtype == TEXT else text(values)
        day = text(batch[self.date]).str.replace(r"[ T]00:00:00(\.0+)?Z?$", "")
        # A spreadsheet puts a time of day on the last day of 1899, and 24:00 on the next.
        clock = text(values).str.replace(r"^1899-12-3[01] ", "").str.replace(r"^1900-01-01 00:00:00.*", "24:00")
        return day + " " + clock

    def read(self, batch: pl.DataFrame) -> Times:
        values = batch[self.column]
        if isinstance(values.dtype, pl.Datetime) and self.date is None:
            times = _typed(values)
        elif self.tick_us is None:
            times = parse(self.cells(batch), self.order)
        elif self.tick_us == DAY_US:
            days = sum((numbers(batch[name], True) for name in (self.column, self.date) if name), pl.Series([0.0]))
            millis = ((days - _SPREADSHEET_EPOCH_DAYS) * (DAY_US / 1000)).round().cast(COUNT, strict=False)
            times = Times(_plausible(millis * 1000), _constant(None, len(batch)))
        else:
            micros = (numbers(values) * self.tick_us).round().cast(COUNT, strict=False)
            times = Times(_plausible(micros), _constant(0, len(batch)))
        return Times(times.wall, times.offset_us.fill_null(0)) if self.utc else times

    @property
    def unit(self) -> str:
        """How the times are written, in words."""
        ticks = {DAY_US: "spreadsheet days", 1e6: "epoch seconds", 1e3: "epoch milliseconds"}
        return "date and time" if self.tick_us is None else ticks.get(self.tick_us, "epoch micro- or nanoseconds")


def _typed(values: pl.Series) -> Times:
    instants = values.dt.cast_time_unit("us")
    if values.dtype.time_zone is None:  # type: ignore[attr-defined]
        return Times(instants, _constant(None, len(values)))
    wall = instants.dt.replace_time_zone(None)
    return Times(wall, wall.cast(COUNT) - instants.cast(COUNT))


def clock_of(head: pl.DataFrame, column: str, date: str | None = None, utc: bool = False) -> Clock | None:
    """How to read a column as times, if it holds any. `date` is a column that may give their dates."""
    sample = examples(head[column], 40)
    cells = text(sample)
    if 2 * cells.str.contains(r"^(1899-12-3[01] )?\d\d?:\d\d").sum() > len(cells):
        clock = Clock(column, date, None, utc)
        return clock if date and _are_dates(examples(clock.cells(head.head(1000)), 40)) else None
    if isinstance(sample.dtype, pl.Datetime):
        return Clock(column, None, None, utc)
    counts = numbers(cells, cells.str.contains(",").any())
    if 2 * counts.count() > len(cells):
        if date and counts.max() <= 1:  # type: ignore[operator]
            days = clock_of(head, date)
            return Clock(column, date, DAY_US, utc) if days and days.tick_us == DAY_US else None
        middle = float(counts.median())  # type: ignore[arg-type]
        tick_us = next((tick_us for low, high, tick_us in _COUNTS if low < middle < high), None)
        # Seconds since midnight can be as large as a spreadsheet's days, but spread far wider.
        if tick_us and not (tick_us == DAY_US and (counts - middle).abs().median() > 500):  # type: ignore[operator]
            return Clock(column, None, tick_us, utc)
    return Clock(column, None, None, utc) if _are_dates(cells) else None


def _are_dates(cells: pl.Series) -> bool:
    return any(2 * parse(cells, order).wall.count() > len(cells) for order in ("day-first", "month-first"))


def in_date_order(
    clocks: list[Clock], head: pl.DataFrame, rest: Iterable[pl.DataFrame], given: str | None
) -> list[Clock]:
    """The clocks, knowing which number is the day in dates such as 03/04/2024.

    The dates themselves decide if they can. `rest` is read only while they have not, and `given` is None.
    """
    written = [clock for clock in clocks if clock.tick_us is None and head[clock.date or clock.column].dtype == TEXT]
    spread = head.gather_every(len(head) // 200 + 1)
    if not written or _short_dates(written, spread).is_empty():
        return clocks
    dates = pl.DataFrame()
    for batch in chain([head], () if given else rest):
        dates = pl.concat([dates, _short_dates(written, batch)]).unique(maintain_order=True)
        if len(orders := _orders_for(dates)) == 1:
            return [replace(clock, order=orders[0]) for clock in clocks]
    if given in orders or (len(orders) == 2 and (dates["first"] == dates["second"]).all()):
        return [replace(clock, order=given if given in orders else orders[0]) for clock in clocks]
    example = examples(written[0].cells(spread))[0]
    if not orders:
        raise _mixed_orders(example)
    options = " or ".join(f"--dates {order}" for order in orders)
    raise InputError(f'dates such as "{example}" can be read in more than one order. Add {options}')


def check_one_order(clock: Clock, unread: pl.DataFrame) -> None:
    """Refuse rows that could not be read only because their dates are in the other order."""
    if clock.tick_us is None and len(unread):
        cells = clock.cells(unread)
        other = parse(cells, "day-first" if clock.order == "month-first" else "month-first").wall
        if other.count():
            raise _mixed_orders(cells.filter(other.is_not_null())[0])


def _mixed_orders(example: str) -> InputError:
    return InputError(
        f'some dates have the day first and others the month, such as "{example}". Write them all as 2024-04-23.'
    )


def _short_dates(clocks: list[Clock], batch: pl.DataFrame) -> pl.DataFrame:
    cells = pl.concat([batch[clock.date or clock.column] for clock in clocks])
    dates = cells.str.extract(_SHORT_DATE, 0).unique().str.extract_groups(_SHORT_DATE).struct.unnest().drop_nulls()
    dates.columns = ["first", "mark", "second", "third"]
    dates = dates.cast({"first": COUNT, "second": COUNT, "third": COUNT})
    return dates.filter(pl.min_horizontal("first", "second") <= 12)


def _orders_for(dates: pl.DataFrame) -> list[str]:
    first, second, third = dates["first"], dates["second"], dates["third"]
    # 24/06/03 is taken to end in its year, unless that part is the one that changes.
    may_end_in_day = (third <= 31).all() and ((dates["mark"] == "-").any() or third.n_unique() > first.n_unique())
    fits = {
        "day-first": (second <= 12).all(),
        "month-first": (first <= 12).all(),
        "year-first": (second <= 12).all() and may_end_in_day,
    }
    return [order for order in ORDERS if fits[order]]


def check_order(dates: str | None) -> None:
    """Refuse an unknown value of --dates."""
    require(dates is None or dates in ORDERS, f"--dates {dates}: give one of {', '.join(ORDERS)}.")
