"""The data behind the timelines: as many vehicle-days as fit, each with its episodes and halts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from waystop.core.activities import INCIDENTAL, PURPOSEFUL
from waystop.core.schema import LABELS, empty
from waystop.diaries.account import Account
from waystop.report import wording
from waystop.report.chart import Part, clock_axis, figure, rows_axis
from waystop.report.days import LocalDays, in_day, with_clocks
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
    #: The texts that the `reason` of halts counts into. Repeated, they would be most of the data.
    reasons: list[str]
    labels: pl.DataFrame


def explore(account: Account, local: LocalDays, featured: pl.DataFrame, labels: pl.DataFrame | None) -> Explorer:
    """The `featured` vehicles and dates, then every vehicle's latest days."""
    days = _with_halt_rows(local.days, account)
    first = pl.struct("vehicle", "date").is_in(featured.select(pl.struct("vehicle", "date").implode()).to_series())
    days = (
        days.sort(~first, pl.int_range(pl.len()).reverse().over("vehicle"), "first_episode")
        .filter((pl.col("episodes") + pl.col("halts") + _ROWS_PER_DAY).cum_sum() <= MAX_ROWS)
        .sort("first_episode")
    )
    episodes = in_day(_runs(account.diary, days["first_episode"], days["episodes"]))
    halts = Plane.around(account).project(_runs(account.halts, days["first_halt"], days["halts"]))
    reasons = halts["reason"].drop_nulls().unique().cast(pl.String).sort()
    totals = account.days.select("vehicle", "date", "distance_m", "stops", "driving_s", "traffic_s", "idling_s")
    return Explorer(
        days.select("vehicle", "date", "episodes", "halts")
        .join(totals, on=["vehicle", "date"], how="left", maintain_order="left")
        .with_columns(pl.col("distance_m").round().cast(pl.Int64)),
        episodes.select("activity", "place", "from", length=pl.col("to") - pl.col("from")),
        _timed(halts, "activity", "purposeful", "place", "reason", "evidence", "truncated").with_columns(
            pl.col("reason").cast(pl.String).cast(pl.Enum(reasons)).to_physical(),
            (halts["confidence"] * 100).round().cast(pl.Int64, strict=False),
            *((halts[side] * 1000).round().cast(pl.Int64).alias(f"{side}_m") for side in "xy"),
        ),
        reasons.to_list(),
        _given_labels(empty(LABELS) if labels is None else labels, account.vehicles),
    )


def explorer_setup(account: Account, explorer: Explorer, palette: Palette) -> Part:
    """The frames of the timelines, and each activity's name, colour and whether it makes a stop."""
    seen = pl.concat(
        table.select(pl.col("activity").cast(pl.String), "purposeful") for table in (explorer.halts, explorer.labels)
    )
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


def _with_halt_rows(days: pl.DataFrame, account: Account) -> pl.DataFrame:
    """The days, with the number of `halts` that each touches and the row of the first."""
    vehicle = pl.col("vehicle").cast(pl.Enum(account.vehicles["vehicle"])).to_physical().cast(pl.Int64)
    # One number that orders by vehicle and then time, so that a search replaces a join.
    start, end = (vehicle * 2**36 + pl.col(side).dt.epoch("s") for side in ("start", "end"))
    (day_start, day_end), (halt_start, halt_end) = (
        table.lazy().select(start=start, end=end).collect().get_columns() for table in (days, account.halts)
    )
    first = np.minimum(np.searchsorted(halt_end, day_start, side="right"), np.searchsorted(halt_start, day_start))
    return days.with_columns(first_halt=first, halts=np.searchsorted(halt_start, day_end) - first)


def _runs(table: pl.DataFrame, first: pl.Series, length: pl.Series) -> pl.DataFrame:
    """These runs of rows, one after another."""
    starts, lengths = first.cast(pl.Int64).to_numpy(), length.cast(pl.Int64).to_numpy()
    return table[pl.Series(np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum()))]


def _timed(spans: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """The columns, with exact times in seconds and the local offset at each end."""
    start, end = (pl.col(side).dt.epoch("s") for side in ("start", "end"))
    offsets = {"start_offset": pl.col("start_clock") - start, "end_offset": pl.col("end_clock") - end}
    return with_clocks(spans).select(*columns, start=start, duration=end - start, **offsets)


def _given_labels(labels: pl.DataFrame, vehicles: pl.DataFrame) -> pl.DataFrame:
    """The run's corrections. Those of other vehicles may be another client's, and stay out of the page."""
    own = labels.join(vehicles.select("vehicle", "timezone"), on="vehicle", maintain_order="left")
    return _timed(own.tail(MAX_LABELS), "vehicle", "activity", "purposeful")
