"""The data behind the timelines: as many vehicle-days as fit, each with its episodes and halts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from waystop.core.activities import INCIDENTAL, PURPOSEFUL
from waystop.core.arrays import Ints
from waystop.core.schema import LABELS, empty
from waystop.diaries.account import Account
from waystop.report import wording
from waystop.report.chart import Part, clock_axis, figure, rows_axis
from waystop.report.days import DAY_S, with_clocks
from waystop.report.map import Plane
from waystop.report.palette import Palette

MAX_ROWS = 150_000
MAX_LABELS = 30_000

# A day's own figures take about as much room as this many episodes.
_ROWS_PER_DAY = 3


@dataclass(frozen=True)
class Explorer:
    """`days` refers to runs of rows in `episodes` and `halts`. A halt across midnight is in each of its days."""

    days: pl.DataFrame
    episodes: pl.DataFrame
    halts: pl.DataFrame
    labels: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """The tables, by the names that the page's script uses."""
        return dict(vars(self))


def explore(account: Account, diary: pl.DataFrame, featured: pl.DataFrame, labels: pl.DataFrame | None) -> Explorer:
    """The `featured` vehicles and dates, then every vehicle's latest days. `diary` is the account's, with clocks."""
    days = _day_rows(account, diary)
    first = pl.struct("vehicle", "date").is_in(featured.select(pl.struct("vehicle", "date").implode()).to_series())
    days = (
        days.sort(~first, pl.int_range(pl.len()).reverse().over("vehicle"), "first_episode")
        .filter((pl.col("episodes") + pl.col("halts") + _ROWS_PER_DAY).cum_sum() <= MAX_ROWS)
        .sort("first_episode")
    )
    episodes = diary.select("start_clock", "end_clock", "activity", "place")[_runs(days, "first_episode", "episodes")]
    halts = Plane.around(account).project(account.halts[_runs(days, "first_halt", "halts")])
    totals = account.days.select("vehicle", "date", "distance_m", "stops", "driving_s", "traffic_s", "idling_s")
    return Explorer(
        days.select("vehicle", "date", "episodes", "halts")
        .join(totals, on=["vehicle", "date"], how="left", maintain_order="left")
        .with_columns(pl.col("distance_m").round().cast(pl.Int64)),
        episodes.select("activity", "place", start=pl.col("start_clock") % DAY_S, length=_length()),
        _timed(halts, "activity", "purposeful", "place", "reason", "evidence", "truncated").with_columns(
            (halts["confidence"] * 100).round().cast(pl.Int64, strict=False),
            *((halts[side] * 1000).round().cast(pl.Int64).alias(f"{side}_m") for side in "xy"),
        ),
        _given_labels(empty(LABELS) if labels is None else labels, account.vehicles),
    )


def explorer_setup(account: Account, explorer: Explorer, palette: Palette) -> Part:
    """The frames of the timelines, and each activity's name, colour and whether it makes a stop."""
    seen = pl.concat(table.select("activity", "purposeful") for table in (explorer.halts, explorer.labels))
    choices = dict.fromkeys(sorted(PURPOSEFUL), True) | dict.fromkeys(sorted(INCIDENTAL - {"gap", "travel"}), False)
    choices = dict(seen.unique(maintain_order=True).rows()) | choices
    bars = {"barmode": "overlay", "xaxis": clock_axis(), "showlegend": True}
    return {
        "choices": list(choices.items()),
        "names": [(name, wording.activity(name)) for name in choices | palette],
        "colours": list(palette.items()),
        "calendar": figure([], bars | {"yaxis": rows_axis("Date", [])})["layout"],
        "timeline": figure([], bars | {"yaxis": rows_axis("", ["Diary", "Halts"])}, height=170)["layout"],
    }


def _day_rows(account: Account, diary: pl.DataFrame) -> pl.DataFrame:
    """For each vehicle and date, the first row and the number of rows that it has in the diary and the halts."""
    vehicle = pl.col("vehicle").cast(pl.Enum(account.vehicles["vehicle"])).to_physical().cast(pl.Int64)
    # One number that orders by vehicle and then time, so that a search replaces a join.
    start, end = (vehicle * 2**36 + pl.col(side).dt.epoch("s") for side in ("start", "end"))
    days = (
        diary.with_row_index()
        .with_columns(date=(pl.col("start_clock") // DAY_S).cast(pl.Date))
        .group_by("vehicle", "date", maintain_order=True)
        .agg(pl.col("start").first(), pl.col("end").last(), first_episode=pl.col("index").first(), episodes=pl.len())
    )
    (day_start, day_end), (halt_start, halt_end) = (
        table.lazy().select(start=start, end=end).collect().get_columns() for table in (days, account.halts)
    )
    first = np.minimum(np.searchsorted(halt_end, day_start, side="right"), np.searchsorted(halt_start, day_start))
    return days.with_columns(first_halt=first, halts=np.searchsorted(halt_start, day_end) - first)


def _runs(days: pl.DataFrame, first: str, length: str) -> Ints:
    starts, lengths = days[first].cast(pl.Int64).to_numpy(), days[length].cast(pl.Int64).to_numpy()
    rows: Ints = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    return rows


def _length() -> pl.Expr:
    return (pl.col("end_clock") - pl.col("start_clock")).clip(0)


def _timed(spans: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """The columns, with exact times in seconds and the local offset at each end."""
    start, end = (pl.col(side).dt.epoch("s") for side in ("start", "end"))
    offsets = {"start_offset": pl.col("start_clock") - start, "end_offset": pl.col("end_clock") - end}
    return with_clocks(spans).select(*columns, start=start, duration=end - start, **offsets)


def _given_labels(labels: pl.DataFrame, vehicles: pl.DataFrame) -> pl.DataFrame:
    """The run's corrections. Those of other vehicles may be another client's, and stay out of the page."""
    own = labels.join(vehicles.select("vehicle", "timezone"), on="vehicle", maintain_order="left")
    return _timed(own.tail(MAX_LABELS), "vehicle", "activity", "purposeful")
