"""Where each vehicle is based."""

import polars as pl

from waystop.places.catalogue import LONG_STOP_S

DEPOT_VEHICLES = 3


def find_bases(stops: pl.DataFrame) -> pl.DataFrame:
    """The `vehicle` and `base` of those vehicles that have one, from stops with `place`, `site_activity`, `overnight`.

    A site of the kind base comes first; then a depot, where several vehicles spend nights and this one calls
    regularly; then the place of most of its long stops, if these recur or other vehicles have theirs there too.
    """
    is_long, is_declared = pl.col("duration_s") >= LONG_STOP_S, pl.col("site_activity").eq_missing("base")
    parking = stops.select("place", "site_activity", "duration_s").filter(is_long, pl.col("site_activity").is_null())
    visits = (
        stops.select("vehicle", "place", "site_activity", "duration_s", "overnight")
        .filter(is_declared | pl.col("place").is_in(parking["place"].implode()))
        .group_by("vehicle", "place")
        .agg(
            declared=is_declared.first(),
            stops=pl.len(),
            nights=pl.col("overnight").sum(),
            long_stops=is_long.sum(),
            long_s=(is_long * pl.col("duration_s")).sum(),
        )
    )
    calls_regularly = 2 * pl.col("stops") >= pl.col("long_stops").sum().over("vehicle")
    recurs = (pl.col("long_stops") > 1) | _shared("long_stops")
    return (
        visits.with_columns(depot=_shared("nights") & calls_regularly)
        .filter(pl.col("declared") | recurs)
        .sort("declared", "depot", "long_s", "stops", "place", descending=True)
        .unique("vehicle", keep="first", maintain_order=True)
        .select("vehicle", base="place")
    )


def _shared(count: str) -> pl.Expr:
    return (pl.col(count) > 0).sum().over("place") >= DEPOT_VEHICLES
