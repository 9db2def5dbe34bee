"""The diary on local clocks."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from waystop.core.arrays import Floats
from waystop.core.schema import DAY_S
from waystop.core.zones import wall_clock

_SLOTS = 288
_SLICE_ROWS = 500_000


@dataclass(frozen=True)
class LocalDays:
    """What the report needs of the whole diary."""

    #: A row for each vehicle and date: its start and end, and its `episodes` rows of the diary from `first_episode`.
    days: pl.DataFrame
    #: For each activity, the mean number of days that have it in each five minutes of the day.
    counts: dict[str, Floats]

    @classmethod
    def of(cls, diary: pl.DataFrame) -> "LocalDays":
        """Reads the diary in slices, so that a large fleet takes little more memory."""
        parts = []
        counts: dict[str, Floats] = defaultdict(lambda: np.zeros(_SLOTS))
        for first in range(0, max(len(diary), 1), _SLICE_ROWS):
            episodes = in_day(diary.slice(first, _SLICE_ROWS)).with_row_index("first_episode", first)
            parts.append(_by_day(episodes.with_columns(episodes=1)))
            for (activity,), spans in episodes.select("activity", "from", "to").group_by("activity"):
                counts[activity] += _passed(spans["from"]) - _passed(spans["to"])
        return cls(_by_day(pl.concat(parts)), dict(counts))


def with_clocks(spans: pl.DataFrame) -> pl.DataFrame:
    """The spans with `start_clock` and `end_clock`: what local clocks showed, as seconds since 1970."""
    return spans.with_columns(wall_clock(spans, end).dt.epoch("s").alias(f"{end}_clock") for end in ("start", "end"))


def in_day(episodes: pl.DataFrame) -> pl.DataFrame:
    """The episodes with their local `date`, and the seconds of its clock that they run `from` and `to`."""
    day = pl.col("start_clock") // DAY_S
    start, end = (pl.col(side) - day * DAY_S for side in ("start_clock", "end_clock"))
    return with_clocks(episodes).with_columns(start.alias("from"), to=end.clip(start, DAY_S), date=day.cast(pl.Date))


def _by_day(runs: pl.DataFrame) -> pl.DataFrame:
    ends = pl.col("start", "first_episode").first(), pl.col("end").last(), pl.col("episodes").sum()
    return runs.group_by("vehicle", "date", maintain_order=True).agg(ends)


def _passed(seconds: pl.Series) -> Floats:
    """How many of these times of day have passed, on average over each slot."""
    slot, into = np.divmod(seconds.to_numpy() * _SLOTS, DAY_S)
    passed: Floats = np.bincount(slot, minlength=_SLOTS).cumsum() - np.bincount(slot, into / DAY_S, _SLOTS)
    return passed[:_SLOTS]
