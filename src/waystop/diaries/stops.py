"""What each stop was for, as far as its place, length and hour tell."""

import polars as pl

from waystop.core.arrays import Bools
from waystop.core.schema import DAY_S, SITES, WORD, empty
from waystop.diaries.timeline import Timeline
from waystop.places.bases import find_bases
from waystop.places.catalogue import LONG_STOP_S, find_places

GENERIC = ("stop", "parked")
DEAD_OF_NIGHT_S = 3 * 3600


def settle_stops(
    stops: pl.DataFrame, sites: pl.DataFrame | None, timeline: Timeline
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The stops with their `place`, final `activity` and `at_base`; the places; and the vehicles' bases."""
    row, places = find_places(stops, empty(SITES) if sites is None else sites)
    stops = stops.with_columns(
        places.select(pl.col("place", "site_activity").gather(row)), overnight=_overnight(stops, timeline)
    )
    bases = find_bases(stops)
    at_base = pl.col("site_activity").eq_missing("base") | (pl.col("place") == pl.col("base")).fill_null(False)
    stops = stops.join(bases, on="vehicle", how="left", maintain_order="left")
    stops = stops.with_columns(at_base=at_base).with_columns(activity=_activity().cast(WORD))
    is_base = pl.col("place").is_in(bases["base"].implode())
    places = places.with_columns(kind=pl.coalesce("kind", pl.when(is_base).then(pl.lit("base"))))
    return stops.with_columns(pl.col("at_base") | (pl.col("activity") == "base")), places, bases


def _overnight(stops: pl.DataFrame, timeline: Timeline) -> Bools:
    """Which stops are long and span the dead of night."""
    overnight = stops["duration_s"].to_numpy() >= LONG_STOP_S
    long_stops = stops.select("vehicle", "start", "end").filter(overnight)
    first, last = ((timeline.clock_s(long_stops, edge) - DEAD_OF_NIGHT_S) // DAY_S for edge in ("start", "end"))
    overnight[overnight] = last > first
    return overnight


def _activity() -> pl.Expr:
    of_site = pl.col("site_activity")
    is_open = pl.col("activity").is_in(GENERIC) | of_site.is_not_null()
    is_off = pl.col("overnight") | (pl.col("at_base") & (pl.col("duration_s") >= LONG_STOP_S))
    return (
        pl.when(pl.col("corrected") | ~is_open)
        .then("activity")
        .when(is_off)
        .then(pl.lit("off_shift"))
        .when("at_base")
        .then(pl.lit("base"))
        .otherwise(of_site.fill_null(pl.col("activity")))
    )
