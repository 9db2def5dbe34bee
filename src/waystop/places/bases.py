"""Where each vehicle is based."""

import polars as pl

from waystop.places.catalogue import LONG_STOP_S

OWN_LONG_STOPS = 2
DEPOT_VEHICLES = 3


def find_bases(stops: pl.DataFrame) -> pl.DataFrame:
    """The `vehicle` and `base` of those vehicles that have one, from stops with their `place` and its `site_activity`.

    A site of the kind base comes first. Otherwise a base is a place of no other kind where the vehicle's long stops
    recur, or where it calls and several vehicles have long stops. Of several, it is the one where it stood longest.
    """
    is_long = pl.col("duration_s") >= LONG_STOP_S
    declared = pl.col("site_activity").eq_missing("base")
    parking = stops.filter(is_long & pl.col("site_activity").is_null())["place"].drop_nulls()
    candidates = stops.select("vehicle", "place", "site_activity", "duration_s").filter(
        declared | pl.col("place").is_in(parking.implode())
    )
    visits = candidates.group_by("vehicle", "place").agg(
        declared=declared.first(), long_stops=is_long.sum(), total_s=pl.col("duration_s").sum()
    )
    is_depot = (pl.col("long_stops") > 0).sum().over("place") >= DEPOT_VEHICLES
    return (
        visits.filter(pl.col("declared") | (pl.col("long_stops") >= OWN_LONG_STOPS) | is_depot)
        .sort("declared", "total_s", "place", descending=[True, True, False])
        .unique("vehicle", keep="first", maintain_order=True)
        .select("vehicle", base="place")
    )
