"""How a column gives times: as text, typed or counted, with a column of dates or alone, day or month first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from waystop.core.errors import InputError, require
from waystop.core.schema import COUNT, TEXT
from waystop.reading.times import DAY_US, ORDERS, Times, constant, parse, plausible
from waystop.reading.values import examples, numbers, text

_SPREADSHEET_EPOCH_DAYS = 25_569
# The size of a number tells what it counts, for dates from about 1980 to 2100.
_COUNTS = ((29e3, 73e3, DAY_US), (3e8, 4e9, 1e6), (3e11, 4e12, 1e3), (3e14, 4e15, 1.0), (3e17, 4e18, 1e-3))
_SHORT_DATE = r"(?:^|\s)(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d)(?:$|[\sT,])"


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
            times = Times(plausible(millis * 1000), constant(None, len(batch)))
        else:
            is_exact = values.dtype == COUNT and self.tick_us >= 1
            counted = values * int(self.tick_us) if is_exact else (numbers(values) * self.tick_us).round()
            micros = counted.cast(COUNT, strict=False)
            times = Times(plausible(micros), constant(0, len(batch)))
        return Times(times.wall, times.offset_us.fill_null(0)) if self.utc else times

    @property
    def unit(self) -> str:
        """How the times are written, in words."""
        ticks = {DAY_US: "spreadsheet days", 1e6: "epoch seconds", 1e3: "epoch milliseconds"}
        return "date and time" if self.tick_us is None else ticks.get(self.tick_us, "epoch micro- or nanoseconds")


def _typed(values: pl.Series) -> Times:
    instants = values.dt.cast_time_unit("us")
    if values.dtype.time_zone is None:  # type: ignore[attr-defined]
        return Times(instants, constant(None, len(values)))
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
            if "time" in column.lower() and cells.str.contains(r"^\d(\.\d{1,6})?E\+\d+$").all():
                raise InputError(f"a spreadsheet has rounded {column} to such as {cells[0]}. Use the original export.")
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
