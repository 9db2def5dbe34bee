"""From a diary to slots, and back."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from waystop.core.arrays import Bools, Ints
from waystop.core.errors import InputError, require
from waystop.core.jit import kernel
from waystop.core.schema import DIARY, WORD
from waystop.core.zones import wall_clock
from waystop.patterns.episodes import to_episodes
from waystop.patterns.slots import Layout, Pair, Slots
from waystop.patterns.survey import activities_in, rank

MAX_ZONES = 16
MAX_SLOTS = 2**32
MAX_EPISODE = timedelta(days=366)

_MICROSECOND = timedelta(microseconds=1)
_A_MONDAY_US = timedelta(days=4) // _MICROSECOND
_UNPAINTED = 255
_NOT_ATTRIBUTES = ("vehicle", "start", "end", "activity", "date", "duration_s", "place", "timezone")


def to_slots(
    diary: Any,
    *,
    slot: timedelta = timedelta(minutes=5),
    weekly: bool = False,
    where: str | None = None,
    max_unknown: float = 0.1,
    like: Layout | None = None,
    dates: str | None = None,
) -> Slots:
    """A row for each vehicle and local day, or week, of a diary: a table, a path or a list of them.

    Time that no episode covers is `gap`, and a row with a greater share of it than `max_unknown` is left out.
    `where` names a column of zones or places, whose commonest pairs with an activity get labels of their own.
    `like` gives the slots and labels of an earlier layout, and new activities come after those.
    `dates` says whether 03/04/2024 is "day-first" or "month-first".
    """
    layout = like or Layout((), (), slot, 7 if weekly else 1)
    require(0 <= max_unknown <= 1, "The greatest unknown share of a day must be from 0 to 1.")
    table = _on_wall_clock(diary, dates)
    require(where is None or where in table.columns, f"The diary has no column {where!r}. It has: {table.columns}.")
    spans, layout = _label(_to_spans(table, layout, where), layout, choose_zones=like is None)
    spans, days = _to_rows(spans, layout, table.select(table[c] for c in table.columns if _is_attribute(c, where)))
    slots = _paint(spans, days, layout)
    known = _known_enough(slots, max_unknown)
    slots = slots if known.all() else replace(slots.take(known), partial_days=int((~known).sum()))
    return _without_unused(slots, keep=len(like.activities) if like else 0)


def to_diary(slots: Slots) -> pl.DataFrame:
    """The episodes of slots, in wall-clock time: vehicle, start, end, activity, any zone, and attributes."""
    episodes, layout = to_episodes(slots.grid), slots.layout
    days = slots.days[episodes.row]
    midnight = days["date"].cast(pl.Datetime("us")).to_numpy()
    columns = [
        days["vehicle"],
        pl.Series("start", midnight + episodes.start * np.timedelta64(layout.slot)),
        pl.Series("end", midnight + episodes.end * np.timedelta64(layout.slot)),
        pl.Series("activity", layout.activities, pl.String)[episodes.activity],
    ]
    if any(layout.zones):
        columns.append(pl.Series("place", layout.zones, pl.String)[episodes.activity])
    return pl.DataFrame(columns + days.get_columns()[2:])


def _is_attribute(column: str, where: str | None) -> bool:
    return column not in _NOT_ATTRIBUTES and column != where


def _on_wall_clock(diary: Any, dates: str | None) -> pl.DataFrame:
    """Where clocks go back, the repeated hour becomes an overlap like any other."""
    own = isinstance(diary, pl.DataFrame) and diary.columns == list(DIARY)
    if own and getattr(diary.schema["start"], "time_zone", None):
        return pl.DataFrame(diary.with_columns(wall_clock(diary, "start"), wall_clock(diary, "end")))
    from waystop.reading.diaries import read_diary

    return read_diary(diary, dates=dates)


def _to_spans(table: pl.DataFrame, layout: Layout, where: str | None) -> pl.DataFrame:
    """Each episode's slots, first:last, counted from a Monday. Episodes that hold no slot's first second go."""
    endless = table.filter(pl.col("end") - pl.col("start") > MAX_EPISODE)
    if len(endless):
        vehicle, start, end = endless.select("vehicle", "start", "end").row(0)
        raise InputError(f"An episode of {vehicle!r} lasts over a year, from {start} to {end}. Check its dates.")
    slot_us = layout.slot // _MICROSECOND
    first, last = (-((_A_MONDAY_US - pl.col(time).dt.epoch("us")) // slot_us) for time in ("start", "end"))
    return table.select(
        # Numbers in order of name take a quarter of the memory, in joins too.
        pl.col("vehicle").cast(pl.Enum(table["vehicle"].unique().sort())),
        pl.col("activity").cast(WORD).fill_null("gap"),
        zone=table[where].cast(pl.String).cast(WORD) if where else pl.lit(None, WORD),
        first=first,
        last=last,
        episode=pl.int_range(pl.len(), dtype=pl.UInt32),
    ).filter(pl.col("last") > pl.col("first"))


def _label(spans: pl.DataFrame, layout: Layout, choose_zones: bool) -> tuple[pl.DataFrame, Layout]:
    """A span for each activity of each episode, with its position in the layout."""
    cells = spans.group_by("activity", "zone").agg(slots=(pl.col("last") - pl.col("first")).sum())
    cells = cells.cast({WORD: pl.String}).sort("slots", "activity", "zone", descending=True)
    named = activities_in(cells["activity"].unique(), layout.activities)
    activities = {activity for names in named.values() for activity in names}
    if {"pickup", "delivery"} <= activities or "pickup_delivery" in activities:
        activities |= {"pickup", "delivery", "pickup_delivery"}
    pairs: list[Pair] = [(activity, None) for activity in (*activities, "gap")]
    if choose_zones:
        zoned = dict.fromkeys((a, zone) for cell, zone, _ in cells.drop_nulls().iter_rows() for a in named[cell])
        pairs += [pair for pair in zoned if pair[0] != "gap" and pair[1]][:MAX_ZONES]
    pairs.sort(key=lambda pair: (rank(pair[0]), pair[1] or ""))
    layout = layout.holding(layout.pairs + pairs)
    codes = {pair: g for g, pair in enumerate(layout.pairs)}
    rows = [(cell, zone, codes.get((a, zone), codes[a, None])) for cell, zone, _ in cells.rows() for a in named[cell]]
    lookup = pl.DataFrame(rows, {"activity": WORD, "zone": WORD, "code": pl.UInt8}, orient="row")
    return spans.join(lookup, on=["activity", "zone"], nulls_equal=True).drop("activity", "zone"), layout


def _to_rows(spans: pl.DataFrame, layout: Layout, others: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Spans cut at the ends of rows, as positions in the flat grid; and the vehicle, date and attributes of rows."""
    n = layout.n_slots
    _check_size(int((spans["last"] - spans["first"]).sum()))
    period = pl.col("first") // n
    if spans.select(((pl.col("last") - 1) // n > period).any()).item():
        spans = spans.with_columns(period=pl.int_ranges(period, (pl.col("last") - 1) // n + 1)).explode("period")
    else:
        spans = spans.with_columns(period=period)
    days = spans.select("vehicle", "period").unique().sort("vehicle", "period")
    _check_size(len(days) * n)
    spans = spans.join(days.with_row_index("row"), on=["vehicle", "period"])
    inside = (pl.col("first", "last") - pl.col("period") * n).clip(0, n)
    spans = spans.select(inside + pl.col("row").cast(pl.Int64) * n, "code", "row", "episode")
    date = (pl.col("period") * layout.days_per_row + 4).cast(pl.Int32).cast(pl.Date)
    return spans, days.select(pl.col("vehicle").cast(pl.String), date=date).hstack(_attributes(others, spans))


def _check_size(n_slots: int) -> None:
    if n_slots > MAX_SLOTS:
        raise InputError(f"The diary has more than {MAX_SLOTS:,} slots. Use longer slots, or a part of the diary.")


def _attributes(others: pl.DataFrame, spans: pl.DataFrame) -> list[pl.Series]:
    """The columns that have one value in each row, by row. Blank cells do not count."""
    found = []
    for column in others:
        values = spans.select("row", value=column[spans["episode"]]).group_by("row")
        ends = values.agg(low=pl.col("value").min(), high=pl.col("value").max()).sort("row")
        if ends["low"].equals(ends["high"]) and ends["low"].is_not_null().any():
            found.append(ends["low"].alias(column.name))
    return found


def _paint(spans: pl.DataFrame, days: pl.DataFrame, layout: Layout) -> Slots:
    """Fill the grid. Of activities that overlap, the first in Table 1 is the main one."""
    first, last, code = (spans[c].to_numpy() for c in ("first", "last", "code"))
    labels, shape = layout.labels, (len(days), layout.n_slots)
    precedence = np.full(_UNPAINTED + 1, _UNPAINTED)
    precedence[sorted(range(len(labels)), key=lambda g: rank(layout.activities[g]))] = np.arange(len(labels))
    grid = np.full(shape, _UNPAINTED, dtype=np.uint8)
    overlaps = _paint_main(first, last, code, precedence, grid.reshape(-1))
    grid[grid == _UNPAINTED] = labels.index("gap")
    if not overlaps:
        return Slots(layout, grid, days)
    flags = np.left_shift(1, grid, dtype=layout.flag_type)
    _paint_flags(first, last, np.left_shift(1, code, dtype=flags.dtype), flags.reshape(-1))
    mark_pickup_delivery(grid, flags, layout)
    return Slots(layout, grid, days, flags)


def mark_pickup_delivery(grid: Ints, flags: Ints, layout: Layout) -> None:
    """Where pickup is the main activity and delivery goes on too, the two make a type of their own."""
    if "pickup_delivery" in layout.labels:
        is_pickup = np.array([activity == "pickup" for activity in layout.activities])
        deliveries = sum(1 << g for g, activity in enumerate(layout.activities) if activity == "delivery")
        grid[is_pickup[grid] & (flags & deliveries > 0)] = layout.labels.index("pickup_delivery")


@kernel
def _paint_main(first: Ints, last: Ints, code: Ints, precedence: Ints, grid: Ints) -> bool:
    overlaps = False
    for e in range(len(code)):
        for s in range(first[e], last[e]):
            overlaps |= grid[s] != _UNPAINTED and grid[s] != code[e]
            if precedence[code[e]] < precedence[grid[s]]:
                grid[s] = code[e]
    return overlaps


@kernel
def _paint_flags(first: Ints, last: Ints, bit: Ints, flags: Ints) -> None:
    for e in range(len(bit)):
        for s in range(first[e], last[e]):
            flags[s] |= bit[e]


def _known_enough(slots: Slots, max_unknown: float) -> Bools:
    """Days of the week that nobody reports, such as the weekend in a survey of weekdays, do not count as unknown."""
    per_day = slots.layout.n_slots // slots.layout.days_per_row
    gaps = slots.grid == slots.layout.labels.index("gap")
    unknown = gaps.reshape(len(slots), slots.layout.days_per_row, per_day).sum(axis=2, dtype=np.int32) / per_day
    surveyed = (unknown < 1).any(axis=0)
    return np.asarray((unknown[:, surveyed] if surveyed.any() else unknown).mean(axis=1) <= max_unknown)


def _without_unused(slots: Slots, keep: int) -> Slots:
    """Drop the labels that `_label` adds in case they are needed, if they were not."""
    used = [
        pair
        for g, pair in enumerate(slots.layout.pairs)
        if g < keep or pair not in (("pickup_delivery", None), ("gap", None)) or (slots.grid == g).any()
    ]
    return slots.relabel(slots.layout.holding(used))
