"""Times as people write them.

One cell shows a layout, and Polars reads all cells that share it. The result is what the wall clock showed, and
the offset from UTC where one is given.
"""

import re
from typing import NamedTuple

import polars as pl

from waystop.core.schema import COUNT, SECOND_US

WALL = pl.Datetime("us")
HOUR_US = 3600 * SECOND_US
DAY_US = 24 * HOUR_US
ORDERS = {"day-first": ("%d", "%m", "%Y"), "month-first": ("%m", "%d", "%Y"), "year-first": ("%Y", "%m", "%d")}

_MAX_LAYOUTS = 300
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
    return Times(plausible(wall), constant(layout.offset_us, len(cells)))


def plausible(micros: pl.Series) -> pl.Series:
    """Times from 1900 to 2200. Polars would take the "24" of 24-06-03 for the year 24."""
    low, high = -25_567 * DAY_US, 84_006 * DAY_US
    if not micros.count() or (low <= int(micros.min()) and int(micros.max()) <= high):  # type: ignore[arg-type]
        return micros.cast(WALL)
    return micros.set(~micros.is_between(low, high).fill_null(True), None).cast(WALL)


def constant(offset: int | None, rows: int) -> pl.Series:
    """One offset for all rows."""
    return pl.Series([offset], dtype=COUNT).new_from_index(0, rows)
